import json

import pytest

from amended import InputError
from amended.tables.reading import read_table
from tests.publishers import WHOLE_WORDNET, wordnet_archive


def test_the_database_is_a_full_glossary_as_an_archive_or_a_folder(tmp_path):
    (tmp_path / "wordnet.tar.gz").write_bytes(wordnet_archive(WHOLE_WORDNET))
    (tmp_path / "dict").mkdir()
    for name, text in WHOLE_WORDNET.items():
        (tmp_path / "dict" / name).write_text(text)
    table = read_table(str(tmp_path / "wordnet.tar.gz"), "senses").table
    assert table == read_table(str(tmp_path / "dict"), "senses").table
    rows = table.select(["sense_id", "example", "pos", "count", "related"]).to_pylist()
    assert [tuple(row.values()) for row in rows] == [
        ("kettle%1:06:00::", "the kettle sang", "noun", 4, "tea kettle|pot"),
        ("kettle%1:06:00::", "two kettles boiled", "noun", 4, "tea kettle|pot"),
        ("pot%1:06:00::", None, "noun", 0.5, None),
        ("pot%2:35:00::", "she potted the fern", "verb", 1, None),
        ("tea_kettle%1:06:00::", None, "noun", 1, "kettle|pot"),
    ]


def test_an_index_of_another_version_is_refused(tmp_path):
    files = WHOLE_WORDNET | {"index.sense": "pot%1:06:00:: 00000999 1 0\n"}
    (tmp_path / "wordnet.tar.gz").write_bytes(wordnet_archive(files))
    with pytest.raises(InputError, match="two versions"):
        read_table(str(tmp_path / "wordnet.tar.gz"), "senses")


def test_semcor_reads_as_people_write(tmp_path):
    tags = [
        {"index": 1, "lemma": "person", "pos": "NNP", "keys": ["person%1:03:00::"]},
        {"index": 4, "lemma": "give_up", "pos": "VB", "keys": ["give_up%2:40:00::"]},
    ]
    sentence = {"doc": "brownv/a", "tokens": ["``", "Jo", "did", "n't", "give_up", ".", "''"]}
    (tmp_path / "semcor.jsonl").write_text(json.dumps(sentence | {"tags": tags}, separators=",:"))
    [row] = read_table(str(tmp_path / "semcor.jsonl"), "examples").table.to_pylist()
    assert (row["text"], row["start"], row["end"]) == ('"Jo didn\'t give up."', 11, 18)
