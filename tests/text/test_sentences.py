import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.text.documents import BLANK, Document
from amended.text.occurrences import Finder

CATS = Finder(["cat"])


def found(concepts, text, language="en"):
    return [(o.concepts[0], text[o.start : o.end]) for o in Finder(concepts, language).find(text)]


def sentences(text, concepts, language="en"):
    return [each.mention.text for each in Finder(concepts, language).find(text)]


@pytest.mark.parametrize(
    ("concepts", "text", "expected"),
    [
        (["car", "pet", "carpet"], "A red car-\npet lay there.", ("carpet", "car-\npet")),
        (["car", "pet", "red"], "A red car-\npet lay there.", ("red", "red")),
        (["zorblat"], "Two zor‐ \r\n  blats met.", ("zorblat", "zor‐ \r\n  blats")),
        (["ice cream"], "An ice-\ncream van.", ("ice cream", "ice-\ncream")),
        (["salt"], "A salt-\nladen wind.", ("salt", "salt")),
        (["Saxon"], "An Anglo-\nSaxon word.", ("Saxon", "Saxon")),
        (["COVID-19"], "With COVID-\n19 about.", ("COVID-19", "COVID-\n19")),
        (["New York"], "At New\nYork", ("New York", "New\nYork")),
        (["St. John's wort"], "Pick St.\nJohn’s wort.", ("St. John's wort", "St.\nJohn’s wort")),
    ],
)
def test_a_term_is_read_across_the_end_of_a_line(concepts, text, expected):
    assert found(concepts, text) == [expected]


PROSE = [
    "The cargo was unloaded at the docks of New York by Dr. Amelia Stone of Harbour Works Limited.",
    "She saw approx. 300 crates of cargo, and wrote to London, Paris and Rome about it in May.",
    "No cargo came after section 7.",
]


@pytest.mark.parametrize("width", [24, 30, 40, 50, 60, 72, 80, 100])
def test_wrapping_changes_no_sentence(width):
    text = f"Harbour News\n\n{textwrap.fill(' '.join(PROSE), width)}\n"
    assert sentences(text, ["cargo"]) == PROSE


def test_titles_lists_and_lines_without_stops_stay_apart():
    text = (
        "Annual Report on Cat Safety\nThe cat sat on the\nmat all day.\n"
        "- a cat\n- another cat.\n\nno cat stops here\nnor a cat on this line\n"
    )
    assert sentences(text, ["cat"]) == [
        "Annual Report on Cat Safety",
        "The cat sat on the mat all day.",
        "- a cat",
        "- another cat.",
        "no cat stops here",
        "nor a cat on this line",
    ]


def test_wrapped_chinese_is_joined_without_spaces():
    text = "我今天和朋友一起去城里的银\n行取了一些钱。"
    assert sentences(text, ["银行"], "zh") == [text.replace("\n", "")]


@pytest.mark.parametrize(
    ("term", "sentence"),
    [
        ("Pseudomonas syringae pv. tomato", "We grew Pseudomonas syringae pv. tomato at home."),
        ("Bacillus sp. KR12", "We grew Bacillus sp. KR12 at home."),
        ("Panic! At The Disco", "We saw Panic! At The Disco play."),
        ("Roe v. Wade", "They cited Roe v. Wade twice."),
        ("moss", "Sample et al. [2004] counted the moss species."),
        ("moss", "Sample et al. [4], who saw moss, left."),
        ("moss", "The moss lies approx. 3 km north."),
        ("moss", "The moss grows at elev. 300 m, see eq. (4) and Fig. 2."),
        ("moss", "The Dept. Of Works cleared moss, ferns, etc. from the roof."),
        ("moss", "The moss, var. alba, is rare."),
    ],
)
def test_a_stop_that_ends_no_sentence_cuts_none(term, sentence):
    assert sentences(f"It rained. {sentence} It cleared.", [term]) == [sentence]


@pytest.mark.parametrize(
    "pair",
    [
        ("the cat sat down.", "the cat got up."),
        ("The cat went to war.", "300 cats followed."),
        ("A cat came to Paris.", "(A cat left.)"),
        ("Was it a cat?", "A cat it was."),
    ],
)
def test_a_stop_that_ends_a_sentence_still_does(pair):
    assert sentences(" ".join(pair), ["cat"]) == list(pair)


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        (
            "de",
            [
                "Beim 12. Versuch kam Max.",
                "Der 1. FC Köln sah Max.",
                "Zum 3. Großen Preis kam Max.",
            ],
        ),
        ("de", ["Nach 2. Lesung und 3. Lesung kam Max.", "Max wurde 12.", "Dann ging Max."]),
        (
            "de",
            [
                "Max steht auf Seite 12.",
                "Versuche zeigen Max.",
                "Max kam 1990.",
                "Regen fiel auf Max.",
            ],
        ),
        ("tr", ["Max 2. Dünya Savaşı gördü.", "Max için sayı 12.", "Sonra gitti Max."]),
        ("en", ["Max was 12.", "London knew Max."]),
    ],
)
def test_an_ordinal_ends_no_sentence(language, expected):
    finder = Finder(["Max"], language, inflections=False)
    assert [each.mention.text for each in finder.find(" ".join(expected))] == expected


def with_code(text):
    code = tuple(match.span(1) for match in re.finditer("`([^`]+)`", text))
    return Document(text, masked=text.replace("`", BLANK), code=code)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("A `queue`, a `queue()` and two `queue`s.", ["queue", "queue", "queue`s"]),
        ("Not `queue.put`, `my queue`, `queue(1)`, `--queue` or `queue = 1`.", []),
        ("The `try` block, but not `we try` block.", ["try` block", "block"]),
        ("In `/etc/hosts` and `/etc/hosts/queue`.", ["/etc/hosts"]),
        ("A work queue (WQ), `WQ` and `WQ + 1`.", ["work queue", "WQ", "WQ"]),
    ],
)
def test_a_term_is_found_in_code_only_as_the_whole_of_it(text, words):
    finder = Finder(["queue", "work queue", "block", "try block", "/etc/hosts"])
    assert [text[each.start : each.end] for each in finder.find(with_code(text))] == words


CODE = st.text("aB .?!\"'(\t。e\u0301\ufdd0\ufdd1", max_size=12).map("x{}y".format)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(CODE, min_size=1, max_size=4))
def test_no_sentence_ends_inside_code_and_code_can_start_one(pieces):
    text = "  ".join(f"`{code}` feeds the cat with `{code}`." for code in pieces)
    found = CATS.find(with_code(text))
    assert [text[each.start : each.end] for each in found] == ["cat"] * len(pieces)
    for each in found:
        before, after = each.mention.text.split(" feeds the cat with ")
        assert f"{before}." == after
