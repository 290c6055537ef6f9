import textwrap

import pytest

from amended.text.occurrences import Finder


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
