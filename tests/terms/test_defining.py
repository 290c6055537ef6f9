import pytest

from amended.terms.defining import quote
from amended.text.mentions import Mention


def quoted(marked, language="en", **neighbours):
    start, end = marked.index("["), marked.index("]") - 1
    mention = Mention(marked.replace("[", "").replace("]", ""), start, end)
    return (found := quote(mention, language, **neighbours)) and found.text


@pytest.mark.parametrize(
    "sentence",
    [
        "A [domain] is a user-defined data type that is based on another type.",
        "In this manual, a [spool] (or queue) is the folder in which letters wait.",
        "[Gaskets] are rings of rubber that seal a joint.",
        'A rope that raises a sail is called a "[halyard]".',
        "The term [drift] refers to the slow change of a clock.",
        "A branch is said to be [stale] if nobody has touched it for a year.",
        "[Ballast]: a weight that keeps a ship upright.",
    ],
)
def test_definitions_are_quoted_whole(sentence):
    assert quoted(sentence) == sentence.replace("[", "").replace("]", "")


@pytest.mark.parametrize(
    "sentence",
    [
        "A domain is a user-defined [data type] that is based on another type.",
        "The name of a [domain] is a string of letters.",
        "The [string] is a command which is run in a separate process.",
        'A hints database called "[callout]" is used for the cache.',
        "A [backup] is a good idea before you upgrade.",
        "This hook is called [once] per file when you commit.",
        "A rope that raises a sail is called a [main] halyard.",
        "[Gaskets] are not included in the price of the kit.",
        "A [domain] is a type that can be any of these:",
    ],
)
def test_other_sentences_and_other_words_are_not(sentence):
    assert not quoted(sentence)


def test_a_definition_that_points_back_brings_the_sentence_before():
    before = "The two histories are joined in one commit."
    assert quoted("This is called a [merge].", before=before) == f"{before} This is called a merge."
    assert not quoted("This is called a [merge].")


def test_other_languages_have_the_commonest_frames():
    assert quoted("Le [piaffer] est un trot sur place très rassemblé.", "fr")
    assert quoted("Een [gondel] is de behuizing boven op de mast.", "nl")
