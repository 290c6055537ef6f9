import csv
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended import InputError, Mention, Tagger
from amended.encoders.space import ConceptSpace
from tests.bag_of_words import BagOfWords

MONEY = {"concept": "bank", "sense_id": "money", "definition": "lends money"}
RIVER = {"concept": "bank", "sense_id": "river", "definition": "edge of a river"}
GLOSSARY = [MONEY, RIVER]


def senses(tagger, text):
    return [tag.sense_id for tag in tagger.tag(text)]


def test_every_occurrence_is_tagged_in_its_own_sentence(space):
    text = "Banks have money.\r\nThe river burst its  bank. Banks have money."
    tags = Tagger(GLOSSARY, space).tag(text)
    assert [(text[t.start : t.end], t.sense_id, t.runner_up, t.line) for t in tags] == [
        ("Banks", "money", "river", 1),
        ("bank", "river", "money", 2),
        ("Banks", "money", "river", 2),
    ]
    assert tags[1].definition == "edge of a river"


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(["bank", "river", "money", "é😀", ".\n", "BANKS"]))))
def test_many_texts_get_the_tags_that_each_gets_alone(words):
    tagger, texts = Tagger(GLOSSARY, BagOfWords()), [" ".join(each) for each in words]
    for text, tags in zip(texts, tagger.tag_all(texts), strict=True):
        assert [t[:5] for t in tags] == [t[:5] for t in tagger.tag(text)]
        assert [text[t.start : t.end] for t in tags] == [
            w for w in text.split() if "bank" in w.lower()
        ]


def test_an_endless_stream_is_tagged_lazily(space):
    tags = Tagger(GLOSSARY, space).tag_all(itertools.repeat("The bank of the river."))
    assert next(tags)[0].sense_id == "river"


def test_the_threshold_decides_when_there_is_no_sense(space):
    unclear = "Look, a bank."
    assert senses(Tagger(GLOSSARY, space, threshold=0), unclear) == ["money"]
    [tag] = Tagger(GLOSSARY, space, threshold=0.9).tag(unclear)
    assert (tag.sense_id, tag.definition, tag.runner_up) == (None, None, "money")
    space.calibration = space.calibration.model_copy(update={"none_similarity": 0.2})
    assert senses(Tagger(GLOSSARY, space), f"{unclear} A river bank.") == [None, "river"]


def test_counts_settle_what_the_sentence_leaves_open(space):
    tagger = Tagger([MONEY | {"count": 1}, RIVER | {"count": 20}], space)
    assert senses(tagger, "Look, a bank. The bank lends money.") == ["river", "money"]


def test_a_sense_can_be_known_by_examples_alone(space):
    tilt = {"concept": "bank", "sense_id": "tilt", "example": "The plane banked sharply."}
    tagger = Tagger([*GLOSSARY, tilt], space)
    assert senses(tagger, "A plane will bank. A river bank.") == ["tilt", "river"]


def test_an_alias_has_only_the_senses_that_list_it(space):
    tagger = Tagger([MONEY, RIVER | {"aliases": "shore"}], space)
    tags = tagger.tag("Money lay on the shores. Money lay in the bank.")
    assert [(tag.concept, tag.sense_id) for tag in tags] == [("bank", "river"), ("bank", "money")]


def test_a_verb_does_not_get_a_nouns_sense(space):
    space.parts_of_speech = lambda vectors: np.tile([1e-6, 1, 0, 0, 0], (len(vectors), 1))
    rely = {"concept": "bank", "sense_id": "rely", "definition": "rely", "pos": "v"}
    assert senses(Tagger([RIVER | {"pos": "n"}, rely], space), "Bank on a dry river bed.") == [
        "rely"
    ]


def test_an_example_teaches_at_once_and_a_correction_stays(space):
    tagger, text = Tagger(GLOSSARY, space), "Hello.  The bank lends money to ducks."
    assert senses(tagger, "Ducks sat on the bank.") == ["money"]
    [tag] = tagger.tag(text)
    tagger.add_example("river", Mention(text, tag.start, tag.end))
    tagger.add_example("river", "Ducks sat by the bank.")
    assert senses(tagger, "Ducks sat on the bank.") == ["river"]
    [tag] = tagger.tag("Elsewhere. The bank lends money to ducks.")
    assert (tag.sense_id, tag.probability, tag.runner_up) == ("river", 1, "money")
    tagger.add_example("money", tag.mention)
    assert senses(tagger, text) == ["money"]


def test_examples_for_one_request_leave_the_tagger_unchanged(space):
    tagger, text = Tagger(GLOSSARY, space), "The bank lends money."
    taught = tagger.with_examples([{"concept": "bank", "sense_id": "river", "text": text}])
    assert (senses(taught, text), senses(tagger, text)) == (["river"], ["money"])


def test_only_the_corrected_rows_of_a_tagged_file_are_examples(space, tmp_path):
    text = "Ducks sat on the bank. Ducks sat near the bank. A bank of switches."
    rows = [t._asdict() | t.mention._asdict() for t in Tagger(GLOSSARY, space).tag(text)]
    assert [row["sense_id"] for row in rows] == ["money"] * 3
    rows[0]["sense_id"], rows[2]["sense_id"] = "river", ""
    with (tmp_path / "tags.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    assert senses(Tagger(GLOSSARY, space, tmp_path / "tags.csv"), text) == ["river", "river", None]


def test_embedded_mentions_get_the_same_tags(space):
    tagger = Tagger(GLOSSARY, space)
    mentions = [Mention("A river bank.", 8, 12), Mention("Bank money.", 0, 4)]
    tags = tagger.choose(mentions, ["bank", "Bank"])
    assert [tag.sense_id for tag in tags] == ["river", "money"]
    assert tagger.choose(mentions, ["bank"] * 2, space.encode_mentions(mentions)) == tags
    assert tagger.choose([], []) == []


def test_a_glossary_is_encoded_once_on_a_machine(tiny_space, monkeypatch):
    encoded, encode = [], ConceptSpace.encode_definitions

    def recording(self, definitions, *others):
        encoded.extend(definitions)
        return encode(self, definitions, *others)

    monkeypatch.setattr(ConceptSpace, "encode_definitions", recording)
    glossary = {"bank": ["red money", "green water"]}
    first = Tagger(glossary, tiny_space).tag("A bank.")
    assert Tagger(glossary, tiny_space).tag("A bank.") == first
    Tagger({"bank": ["red money", "small river"]}, tiny_space).tag("A bank.")
    assert encoded == ["red money", "green water", "small river"]


def example(**changes):
    return [{"concept": "bank", "sense_id": "river", "text": "A bank."} | changes]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: Tagger(GLOSSARY, s, example(sense_id="rivr")), "'rivr'.*one of: money, river"),
        (lambda s: Tagger(GLOSSARY, s, example(text="A shore.")), "'A shore.' lacks its word"),
        (lambda s: Tagger(GLOSSARY, s, example(start=1, end=5)), "mark ' ban'.*was edited"),
        (lambda s: Tagger(GLOSSARY, s, example(concept="bark")), "'bark' is not in the glossary"),
        (lambda s: Tagger([RIVER | {"example": "A shore."}], s), "of river lacks its word"),
        (lambda s: Tagger(GLOSSARY, s, threshold=50), "from 0 to 1"),
        (lambda s: Tagger(7, s), "Expected a file or rows"),
        (lambda s: Tagger(GLOSSARY, s).tag(None), "Expected text"),
        (lambda s: Tagger(GLOSSARY, s).tag_all("A bank."), "not one string"),
        (lambda s: Tagger(GLOSSARY, s).choose([("A bark.", 2, 6)], ["bark"]), "no concept 'bark'"),
        (lambda s: Tagger(GLOSSARY, s).choose([("A bank.", 2, 6)], []), "one for each"),
        (lambda s: Tagger(GLOSSARY, s).add_example("rivr", "A bank."), "no sense 'rivr'"),
        (lambda s: Tagger(GLOSSARY, s).add_example("river", ("A big bank.", 2, 5)), "'big' lacks"),
    ],
)
def test_bad_input_is_named(space, call, message):
    with pytest.raises(InputError, match=message):
        call(space)
