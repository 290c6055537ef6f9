import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.teaching import headwords


@pytest.mark.parametrize(
    ("word", "example", "expected"),
    [
        ("glorp", "Glorp! He glorps, and GLORPING is glorpy.", "___! He ___, and ___ is glorpy."),
        ("home girl", "my homegirl, my Home-Girl, my home", "my ___, my ___, my home"),
        ("Vanish!", "Vanish! Please vanish.", "___ Please ___."),
        ("C++", "C++ is fun", "___ is fun"),
        (":)", "fine :)", "fine ___"),
        ("vibe", "a vibe, vibing", "a ___, ___"),
        ("be", "to be in bed", "to ___ in bed"),
        ("glorp", "sign ____ and _glorp_", "sign _ and ___"),
        ("ht", "light", None),
        ("glorp", "only glorping", None),
    ],
)
def test_every_form_is_blanked(word, example, expected):
    assert headwords.blanked(example, word) == expected


def test_link_brackets_may_cut_through_a_word():
    assert headwords.clean("a [big gl]orp\r\n[here]") == "a big glorp here"


@settings(derandomize=True, deadline=None)
@given(
    word=st.from_regex(r"[x-z]{1,4}([ -][x-z]{1,3})?", fullmatch=True),
    gaps=st.lists(st.from_regex(r"[ ,.][a-c ]{0,5}[ (]", fullmatch=True), min_size=2, max_size=4),
    case=st.sampled_from([str.lower, str.upper, str.title]),
)
def test_no_trace_of_the_headword_is_left(word, gaps, case):
    text = case(word).join(gaps)
    assert headwords.blanked(text, word) == headwords.BLANK.join(gaps)
    assert not set("xyz") & set(headwords.without_headword(text, word).lower())


@pytest.mark.parametrize(
    ("word", "definition", "expected"),
    [
        ("branch", 'A "branch" is a line of work.', "a line of work."),
        ("heap", "In this manual, the heap (of a table) refers to its rows.", "its rows."),
        ("tag", 'A name, unlike a "tag" object.', "A name, unlike a object."),
        ("fork", "A file. A fork is not a process.", "A file. A is not a process."),
        ("fork", "What is left", "What is left"),
    ],
)
def test_a_definition_loses_the_words_that_lead_up_to_it(word, definition, expected):
    assert headwords.without_headword(definition, word) == expected
