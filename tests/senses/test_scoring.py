"""Each kind of evidence by itself, on a space whose similarities are shared words."""

from threading import Thread

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended import Mention, Tagger
from amended.senses import dictionary, evidence
from amended.senses.glossary import Sense
from amended.senses.wording import Expression, part_of_speech
from amended.text.documents import Document
from tests.bag_of_words import BagOfWords, Reader

DATABASE = {
    "vacuum": ["removing dead rows from a database table"],
    "index": ["a structure that finds rows of a database table quickly"],
    "view": ["a stored query that reads rows like a database table"],
}


def are_tagged(tagger, text):
    return [tag.sense_id is not None for tag in tagger.tag(text)]


def test_an_ordinary_sense_is_a_rival_unless_it_is_the_glossarys_own():
    space, cleaning = Reader(lead=20), "A vacuum is an electrical home appliance that cleans."
    assert are_tagged(Tagger(DATABASE, space), cleaning) == [False]
    assert are_tagged(Tagger(DATABASE, space), "Vacuum is removing dead rows.") == [True]
    appliance = {"vacuum": ["an electrical home appliance that cleans"]}
    assert are_tagged(Tagger(appliance, space), cleaning) == [True]
    assert are_tagged(Tagger(DATABASE, space, language="sv"), cleaning) == [True]


@pytest.mark.parametrize(
    ("term", "is_read"),
    [
        ("global interpreter lock", False),
        ("asynchronous iterator", False),
        ("cold start", True),
        ("point of entry", True),
        ("central processing unit", True),
        ("iterator", True),
    ],
)
def test_a_term_that_can_mean_nothing_else_is_tagged_unread(term, is_read):
    space, read = Reader(always=-50), []
    encode = space.encode_mentions
    space.encode_mentions = lambda mentions: encode(read.extend(some := list(mentions)) or some)
    text = f"It rains. We like the {term} here."
    tagger = Tagger({term: ["a thing"]}, space)
    assert (are_tagged(tagger, text), bool(read)) == ([not is_read], is_read)
    assert are_tagged(Tagger({term: ["a thing", "a place"]}, space), text) == [False]
    cleared = tagger.with_examples([{"concept": term, "sense_id": None, "text": f"No {term}."}])
    assert are_tagged(cleared, text) == [False]


def test_an_alias_has_its_own_rivals():
    rows = [{"concept": "tuple", "definition": "one line of a table", "aliases": "record"}]
    text = "The record is a sound on a disk with a continuous groove."
    assert are_tagged(Tagger(rows, Reader(lead=20)), text) == [False]


@pytest.mark.parametrize(
    ("figure", "other_use"),
    [
        ("compound", "Wash the index finger."),
        ("compound_head", "See the price index."),
        ("hyphenated", "Run the re-index now."),
        ("capital", "It is in the Index now."),
    ],
)
def test_the_wording_around_a_word_counts(figure, other_use):
    tagger = Tagger(DATABASE, Reader(**{figure: -5}))
    assert are_tagged(tagger, other_use) == [False]
    assert are_tagged(tagger, "Index the table. The index is there.") == [True, True]


@pytest.mark.parametrize(
    ("definition", "part"),
    [
        ("A list of rows.", "noun"),
        ("(databases) The first row.", "noun"),
        ("In Git, a line of work.", "noun"),
        ("To remove rows.", "verb"),
        ("Having no changes.", "adjective"),
        ("The act of removing rows.", None),
        ("A tree is clean if nothing has changed.", None),
        ("Removes rows.", None),
    ],
)
def test_a_definition_shows_its_part_of_speech(definition, part):
    assert part_of_speech(Sense("clean", "1", definition), "en") == part


def test_a_verb_does_not_get_a_sense_that_is_defined_as_a_noun():
    space = Reader(shown_part_of_speech=5)
    space.parts_of_speech = lambda vectors: np.tile([0.0, 1, 0, 0, 0], (len(vectors), 1))
    assert are_tagged(Tagger(DATABASE, space), "They view it, then vacuum.") == [False, True]


def test_the_same_sentence_is_the_term_in_a_manual_and_not_in_a_story():
    tagger, unclear = Tagger(DATABASE, Reader(always=-0.1, in_field=20)), "What a fine view."
    assert are_tagged(tagger, f"Rows of a database table\n\n{unclear}") == [True]
    assert are_tagged(tagger, f"Walking over hills\n\n{unclear}") == [False]
    assert are_tagged(tagger, unclear) == [False]


def test_a_title_counts_and_a_files_name_does_not():
    tagger, text = Tagger(DATABASE, Reader(always=-1, like_title=20)), "What a fine view."

    def sense(source, file):
        batch = next(tagger.find_batches([Document(text, source, file=file)]))
        return next(tagger.tag_batch(batch))[1][0].sense_id

    assert sense("stored query", "articles.jsonl")
    assert not sense("stored query", "stored query")


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(["view", "index", "rows", "hills", "table", ". A"]))))
def test_no_document_changes_the_tags_of_another(words):
    figures = ("in_field", "density", "like_nearby", "like_document", "other_uses", "lead")
    tagger = Tagger(DATABASE, Reader(always=-1, **dict.fromkeys(figures, 1)))
    texts = [" ".join(each) for each in words]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evidence, "MENTIONS_AT_ONCE", 3)
        for text, tags in zip(texts, tagger.tag_all(texts), strict=True):
            alone = [tag.probability for tag in tagger.tag(text)]
            assert [tag.probability for tag in tags] == pytest.approx(alone, abs=1e-5)


def test_a_cleared_tag_takes_its_expression_with_it():
    cleared = [{"concept": "index", "sense_id": None, "text": "Refractive index of glass."}]
    text = "Water has lower refractive indexes. Rebuild this index."
    for space in (BagOfWords(), Reader({"cleared_expression": -5})):
        assert are_tagged(Tagger(DATABASE, space), text) == [True, True]
        assert are_tagged(Tagger(DATABASE, space, cleared), text) == [False, True]


def test_a_cleared_tag_speaks_for_its_own_document_and_never_for_a_sense():
    cleared = [{"concept": "view", "sense_id": None, "text": "What a view."}]
    tagger = Tagger(DATABASE, Reader({"cleared_here": -5}), cleared)
    assert are_tagged(tagger, "What a view. Enjoy the view.") == [False, False]
    assert are_tagged(tagger, "Hello there. Enjoy the view.") == [True]
    sceptic = Tagger(DATABASE, Reader({"cleared": 5}, always=-1), cleared)
    assert are_tagged(sceptic, "Enjoy the view.") == [False]


def test_an_unlike_example_counts_against_its_sense_but_not_for_none():
    glossary = [{"concept": "bank", "sense_id": each, "definition": each} for each in "xy"]
    example = [{"concept": "bank", "sense_id": "x", "text": "Ducks sat on the bank."}]
    mentions = [Mention("Ducks sat near the bank.", 19, 23), Mention("Some bank.", 5, 9)]
    plain = Tagger(glossary, BagOfWords()).weigh(mentions, ["bank"] * 2)
    like, unlike = Tagger(glossary, BagOfWords(), example).weigh(mentions, ["bank"] * 2)
    assert [each.ranked()[0][0].sense_id for each in (like, unlike)] == ["x", "y"]
    assert like.none < plain[0].none
    assert unlike.none == pytest.approx(plain[1].none)


def test_the_best_of_many_equal_senses_is_none():
    glossary = {"set": [f"meaning{number}" for number in range(30)]}
    assert are_tagged(Tagger(glossary, BagOfWords()), "A set.") == [False]
    assert are_tagged(Tagger(glossary, BagOfWords(), threshold=0), "A set.") == [True]


def test_a_documents_own_abbreviation_overrides_the_model():
    glossary = [
        {"concept": "horizontal pod autoscaler", "definition": "adds pods", "aliases": "HPA"}
    ]
    sceptic, believer = Tagger(glossary, Reader(always=-5)), Tagger(glossary, Reader(always=5))
    assert are_tagged(sceptic, "A horizontal pod autoscaler (HPA) runs. The HPA stops.")[-1]
    assert not any(are_tagged(believer, "A high power amplifier (HPA) hums. The HPA stops."))


def test_an_expression_is_made_of_content_words():
    def keys(text):
        return Expression.of(Mention(text, text.index("index"), text.index("index") + 5), "en").keys

    assert keys("two Price index funds") == {("before", "price"), ("after", "fund")}
    assert keys("the index is") == keys("price, index. Funds") == set()


def test_the_dictionary_gives_the_commonest_sense_first():
    assert "sloping land" in dictionary.senses_of("Bank")[0].definition
    assert dictionary.senses_of("glorp") == ()
    assert dictionary.has("Index fingers")


def test_a_cleared_tag_teaches_whichever_concept_it_names():
    glossary = {"saw": ["a tool"], "see": ["to notice"]}
    cleared = [{"concept": "see", "sense_id": None, "text": "The old saw says so."}]
    tagger = Tagger(glossary, Reader({"cleared_expression": -5}), cleared)
    assert are_tagged(tagger, "Another old saw. I saw it.") == [False, True]


def test_a_field_holds_no_lock_while_it_encodes():
    """A server's request pauses there for others, which may need a field of their own."""
    space, others = Reader(in_field=1), []

    def encode(*columns):
        other = Thread(
            target=Tagger(DATABASE, Reader(in_field=1)).tag, args=["A view. Of it."], daemon=True
        )
        other.start()
        other.join(timeout=20)
        others.append(other.is_alive())
        return BagOfWords.encode_definitions(space, *columns)

    space.encode_definitions = encode
    Tagger(DATABASE, space).tag("A view. Of it.")
    assert set(others) == {False}


def test_a_glossary_with_all_the_ordinary_senses_has_the_right_one():
    ordinary = [sense.definition for sense in dictionary.senses_of("descriptor")]
    sceptic = Reader(always=-9)
    assert are_tagged(Tagger({"descriptor": ordinary}, sceptic), "A descriptor.") == [True]
    assert are_tagged(Tagger({"descriptor": ordinary[1:]}, sceptic), "A descriptor.") == [False]
