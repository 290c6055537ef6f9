import pyarrow as pa
import pytest

from amended.concepts import finding
from amended.concepts.search import VectorIndex
from amended.senses.glossary import Sense
from amended.storage.parquet import StoredTable, to_column
from tests.bag_of_words import BagOfWords
from tests.toy import write_stage


class Space(BagOfWords):
    def __init__(self):
        self.read = []

    def count_tokens(self, kind, texts):
        return sum(1 + len(text) // 8 for text in texts)

    def encode_names(self, names):
        return self.encode_definitions(names)

    def encode_definitions(self, definitions, headwords=None, related=None):
        self.read += definitions
        return super().encode_definitions(definitions)


@pytest.fixture
def space():
    return Space()


@pytest.fixture
def find(space, tmp_path):
    """Rows are (word, definition, what its mentions say), and either of the last may be None."""

    def find(description, *rows, tagged=None, k=10):
        words, definitions, said = zip(*rows, strict=True)
        texts = [mentions or definition or word for word, definition, mentions in rows]
        table = {
            "concept": words,
            "sense_id": pa.array(definitions, pa.string()),
            "definition": pa.array(definitions, pa.string()),
            "mention_count": [int(each is not None) for each in said],
            "embedding": to_column(Space().encode_names(texts)),
        }
        write_stage(tmp_path, pa.table(table))
        index = VectorIndex(StoredTable(str(tmp_path)))
        hits = finding.find_words(space, index, tagged or {}, description, k)
        return [(hit["concept"], hit["definition"]) for hit in hits]

    return find


def test_a_definition_counts_although_mentions_made_the_vector(find):
    ferry = ("ferry", "a ship for cars", "boat crossing")
    canoe = ("canoe", "a small boat with a paddle", "boat on a lake at dawn")
    assert find("small boat with paddle", ferry, canoe) == [canoe[:2], ferry[:2]]


def test_a_whole_words_definitions_are_those_that_it_was_tagged_with(find):
    rows = [("shore", None, "river waves"), ("bank", None, "river money loans")]
    tagged = {"bank": [Sense("bank", "1", "a lender"), Sense("bank", "2", "the edge of a river")]}
    assert find("river money loans", *rows, tagged=tagged, k=1) == [("bank", "the edge of a river")]
    assert find("edge of a river", *rows) == [("shore", None), ("bank", None)]
    assert find("edge of a river", *rows, tagged=tagged, k=1) == [("bank", "the edge of a river")]


def test_a_name_counts(find):
    rows = [(word, "bird that fishes", None) for word in ("heron", "sea gull", "egret")]
    assert find("sea bird", *rows)[0][0] == "sea gull"


def test_a_word_comes_once_in_its_best_sense(find):
    rows = [("car", "cabin of a vehicle on a cable", None), ("car", "road vehicle", None)]
    assert find("a vehicle", *rows) == [("car", "road vehicle")]


def test_phrases_and_rare_words_give_way_only_in_a_whole_dictionary(find, monkeypatch):
    extras = " ".join(f"word{number}" for number in range(8))
    words = ["tin can", "automobile", "car"]
    rows = [
        (word, f"vehicle {extras} {'more ' * (n > 0)}{'yet' * (n > 1)}", None)
        for n, word in enumerate(words)
    ]
    assert [word for word, _ in find("a vehicle", *rows)] == words
    monkeypatch.setattr(finding, "DICTIONARY_ROWS", 2)
    assert [word for word, _ in find("a vehicle", *rows)] == words[::-1]


def test_a_word_that_the_description_uses_is_not_the_answer_unless_it_is_all_of_it(find):
    rows = [("Boat", "boat", None), ("oat", "boat", None), ("skiff", "light boat", None)]
    long = "boat, " + " ".join(f"word{number}" for number in range(60))
    assert [word for word, _ in find(long, *rows)] == ["oat", "skiff", "Boat"]
    assert find("boat", *rows)[0][0] == "Boat"


def test_a_question_encodes_no_more_than_the_shortlists_names(find, space, monkeypatch):
    monkeypatch.setattr(finding, "SHORTLIST", 3)
    rows = [(f"word{number}", f"meaning{number}", None) for number in range(50)]
    assert find("meaning7", *rows, k=1) == [("word7", "meaning7")]
    assert len(space.read) == 1 + 3
    assert len(find("meaning7", *rows, k=20)) == 20
