import gzip
import json

import pytest

from amended.errors import InputError
from amended.tables.reading import read_table
from tests.publishers import WORDNET, wordnet_archive


def rows(path, kind, *names, **options):
    table = read_table(str(path), kind, **options).table
    return [tuple(row.values()) for row in table.select(names).to_pylist()]


def test_conceptnet_edges_become_properties_in_one_language(tmp_path):
    edges = [
        ("IsA", "en/sea_lion/n/wn/animal", "en/mammal/n"),
        ("PartOf", "en/wheel", "en/car"),
        ("AtLocation", "en/fish", "en/open_sea"),
        ("UsedFor", "en/knife", "en/cutting"),
        ("HasProperty", "en/ice", "en/cold"),
        ("Antonym", "en/hot", "en/cold"),
        ("IsA", "fr/chat", "fr/animal"),
        ("IsA", "fr/chien", "en/animal"),
    ]
    path = tmp_path / "assertions.csv.gz"
    lines = [
        f'/a/[/r/{r}/,/c/{a}/,/c/{b}/]\t/r/{r}\t/c/{a}\t/c/{b}\t{{"w": 1}}\n' for r, a, b in edges
    ]
    path.write_bytes(gzip.compress("".join(lines).encode()))
    assert rows(path, "pairs", "concept", "property") == [
        ("sea lion", "mammal"),
        ("wheel", "part of car"),
        ("fish", "located in open sea"),
        ("knife", "used for cutting"),
        ("ice", "cold"),
    ]
    assert read_table(str(path), "pairs").dropped == {"another relation": 1, "another language": 2}
    assert rows(path, "pairs", "concept", "property", language="fr") == [("chat", "animal")]


@pytest.mark.parametrize("packed", [False, True])
def test_wordnet_database(tmp_path, packed):
    path = tmp_path / "WNdb.tar.gz" if packed else tmp_path
    if packed:
        path.write_bytes(wordnet_archive())
    else:
        for name, content in WORDNET.items():
            (tmp_path / name).write_text(content)
    assert sorted(rows(path, "glossary", "concept", "definition", "sense_id", "example")) == [
        ("galore", "in plenty", "00000300-s", "apples galore"),
        ("kettle", "a pot for boiling; often of metal", "00000100-n", "the kettle sang"),
        ("tea kettle", "a pot for boiling; often of metal", "00000100-n", None),
    ]
    assert sorted(rows(path, "mentions", "text", "start")) == [
        ("apples galore", 7),
        ("the kettle sang", 4),
        ("two kettles boiled", 4),
    ]


def test_a_truncated_wordnet_archive_is_refused(tmp_path):
    (tmp_path / "WNdb.tar.gz").write_bytes(wordnet_archive()[:-6])
    with pytest.raises(InputError, match=r"WNdb\.tar\.gz is truncated"):
        read_table(str(tmp_path / "WNdb.tar.gz"), "glossary")


def test_codwoe(tmp_path):
    entry = {"id": "en.1", "word": "fiver", "pos": "n", "gloss": "a note .", "sgns": [0.5, 1]}
    (tmp_path / "en.json").write_text(json.dumps([entry]))
    assert rows(tmp_path / "en.json", "glossary", "concept", "definition") == [
        ("fiver", "a note .")
    ]
    del entry["word"]  # As in the files of the shared task itself.
    (tmp_path / "en.json").write_text(json.dumps([entry]))
    with pytest.raises(InputError, match="no 'concept' column among 'id', 'pos', 'gloss'"):
        read_table(str(tmp_path / "en.json"), "glossary")


UNIFIED = """WORD,DEFINITION,EXAMPLES_LIST,DATASETS_LIST
cat,a feline,"['a cat sat', ""the cat's hat""]",['WordNet']
cap,a lie,"['no cap', 'a cap fits']","['Urban', 'CHA']"
ion,a charged atom,['an ion moves'],['Sci-definition']
elk,a deer,[],['Hei++']
"""
PER_SOURCE = """WORD,DEFINITION,EXAMPLE,DATASET_NAME,SPLIT_TYPE
cat,a feline,a cat sat,WordNet,train
cat,a feline,the cat's hat,WordNet,train
cap,a lie,no cap,Urban,train
cap,a lie,a cap fits,CHA,train
ion,a charged atom,an ion moves,Sci-definition,test
elk,a deer,,Hei++,test
"""


@pytest.mark.parametrize("content", [UNIFIED, PER_SOURCE], ids=["unified", "per source"])
def test_3dex_omits_the_examples_that_the_paper_omits(tmp_path, content):
    path = tmp_path / "3D-EX.csv"
    path.write_text(content)
    assert rows(path, "mentions", "text") == [("a cat sat",), ("the cat's hat",), ("a cap fits",)]
    assert read_table(str(path), "mentions").dropped["no example"] == 1
    assert {("ion", None), ("elk", None)} < set(rows(path, "glossary", "concept", "example"))
    assert ("no cap",) in rows(path, "dictionary", "example")


ENTRY = {"defid": 7, "word": "yeet", "definition": "to [throw]", "thumbs_up": 9, "thumbs_down": 2}
URBAN = {
    "response.json": json.dumps({"list": [ENTRY]}),
    "daily.json": json.dumps([ENTRY]),
    "by-word.json": json.dumps({"Yeet": [ENTRY]}),
    "entries.jsonl": json.dumps(ENTRY),
    "kaggle.csv": "word_id,word,up_votes,down_votes,author,definition\n7,yeet,9,2,a,to [throw]\n",
}


@pytest.mark.parametrize("name", URBAN)
def test_urban_dictionary(tmp_path, name):
    (tmp_path / name).write_text(URBAN[name])
    found = rows(tmp_path / name, "dictionary", "concept", "definition", "sense_id", "votes")
    assert found == [("yeet", "to [throw]", "7", 7)]


def test_slanginterp_gets_its_word_back(tmp_path):
    (tmp_path / "a.csv").write_text("Slang,Definition,Usage Context\nyeet,throw,[*SLANGAAAP*] it\n")
    assert rows(tmp_path / "a.csv", "dictionary", "example") == [("yeet it",)]


@pytest.mark.parametrize(
    ("path", "kind", "read", "kept"),
    [
        ("concept-property/conceptnet_assertions_sample.csv", "pairs", 645, 8),
        ("definitions/oewn_validation.csv", "glossary", 981, 981),
        ("definitions/3dex/Hei++.csv", "glossary", 713, 713),
        ("urban/formats/api_response.json", "dictionary", 8, 8),
        ("urban/formats/archive_*.json", "dictionary", 400, 400),
        ("urban/urban_dictionary_votes.csv.gz", "dictionary", 2587, 2587),
        ("wikipedia/mentions/dummy_train_con_sent.tsv.gz", "mentions", 2000, 2000),
    ],
)
def test_real_files(shared_data, path, kind, read, kept):
    found = read_table(str(shared_data / path), kind)
    assert (found.read, found.table.num_rows) == (read, kept)


def test_the_chatgpt_pairs_as_published(shared_data):
    found = read_table(str(shared_data / "concept-property/109K_*"), "pairs")
    assert found.table.to_pylist()[0] == {"concept": "sofa", "property": "used for seating"}
    assert found.dropped["more fields than columns"] == 179
