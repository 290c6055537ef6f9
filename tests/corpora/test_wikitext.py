import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.corpora.wikitext import Renderer
from amended.text.documents import HOLE


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        (
            "'''Cats''' are ''small'' [[mammal]]s of the [[Felidae|cat family]].",
            "Cats are small mammals of the cat family.",
        ),
        (
            "A\n[[b|*c]] and [[d|e=f]], [[g|]] or <nowiki>[[h]]</nowiki>.",
            "A *c and e=f, g or [[h]].",
        ),
        ("A\n[[b|*c]] and [[d|e=f]], [[g|]] or [[h_i]].", "A *c and e=f, g or h i."),
        ("''Time'''s cover and '''''both'''''.", "Time's cover and both."),
        ('A<ref name="a"/> cat<ref>{{cite|x}}</ref> sat.<!-- why? -->', "A cat sat."),
        ("A cat{{citation needed|date=1}} sat.{{anything}} It slept.", "A cat sat. It slept."),
        ("It is {{convert|5|km|{{a}}}} long.", "It is _ long."),
        ("{{As of|2010}}, it grew by <math>x</math> to 10<sup>6</sup>.", "_, it grew by _ to 10_."),
        ("The sum\n{{formula}}\nis small.", "The sum _ is small."),
        ("{{Taxobox\n| name = [[Cat]]\n}}\nA cat\nsat.\n{{Navigation}}", "A cat sat."),
        ("[[File:a.png|thumb|A [[cat]] sat.]]Text.[[Category:Cats]] [[de:Katze]]", "Text."),
        ("See [[Star Trek: Voyager]] and [[wikt:cat|cats]].", "See Star Trek: Voyager and cats."),
        (
            "See [http://a.org the site][http://b.org] or http://c.org now.",
            "See the site or _ now.",
        ),
        ("One.\n{| class=a\n|-\n| A cell. || Two\n|}\nTwo.", "One.\nTwo."),
        ("== Head ==\nSome:\n* one\n*# two\nText.", "Some:\none\ntwo\nText."),
        ("R&amp;D&nbsp;&#233;&#xE9; H<sub>2</sub>O<br/>now __TOC__", "R&D\xa0éé H2O now"),
        ("Text.<gallery>\na.png|A caption.\n</gallery>", "Text."),
        ("Text.\n== References ==\nA book.\n== Legacy ==\nMore.", "Text.\nMore."),
    ],
)
def test_rendering(wikitext, expected):
    assert Renderer().plain_text(wikitext) == expected.replace("_", HOLE)


@pytest.mark.parametrize("opening", ["{{a|", "[[a|", "<b>", "{|\n"])
def test_a_page_of_unclosed_markup_is_given_up(opening):
    assert Renderer().plain_text("}} ]] </b>\n|}\n" * 1000 + opening * 1000) is None


def test_a_tag_that_never_ends_is_text():
    assert Renderer().plain_text('If a <b and c <i x="') == 'If a <b and c <i x="'


PIECES = (
    "{{ }} {{{ }}} [[ ]] [ ] {| |} | = == '' <b> </b> <ref> </ref> <!-- --> <br> &amp; &#x41; * :"
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*PIECES.split(), "\n", " ", "a", "http://a.org"]), max_size=25))
def test_no_tangle_of_markup_loses_the_paragraph_before_it(pieces):
    assert Renderer().plain_text("A cat sat.\n\n" + "".join(pieces)).startswith("A cat sat.")
