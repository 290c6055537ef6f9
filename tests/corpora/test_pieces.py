import gzip
import random
from collections import Counter

import pytest

from amended.corpora import pieces, planning
from amended.corpora.planning import place_shards, plan_shards
from amended.corpora.reading import UNREADABLE, read_documents


def read(path, counts=None):
    counts = Counter() if counts is None else counts
    shards = place_shards(plan_shards([str(path)]))
    return [document for shard in shards for document in read_documents(shard, counts)]


@pytest.mark.parametrize("seed", range(12))
def test_the_pieces_of_a_text_depend_on_it_alone(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 64)
    parts = ["café ", "tea", ".\n", "\n", "\r\n", "\r", "\n\n", "long " * 30]
    text = "".join(random.Random(seed).choices(parts, [9, 9, 2, 2, 1, 1, 1, 0.3], k=600))
    content = text.encode("cp1252" if seed % 2 else "utf-8")
    (tmp_path / "a.txt").write_bytes(content)
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(content))
    expected = [(d.text, d.line, d.offset) for d in read(tmp_path / "a.txt.gz")]
    assert len(expected) > 10
    assert "".join(piece for piece, _, _ in expected) == text
    assert all(text.startswith(piece, offset) for piece, _, offset in expected)
    for size in (1, 100, 333, 1000, 10**6):
        monkeypatch.setattr(planning, "MIN_SHARD_BYTES", size)
        assert [(d.text, d.line, d.offset) for d in read(tmp_path / "a.txt")] == expected


def test_a_short_text_is_one_document(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "MIN_SHARD_BYTES", 100)
    (tmp_path / "a.txt").write_text("A cat.\n\n" * (pieces.PIECE_BYTES // 8))
    assert len(read(tmp_path)) == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.txt.gz", gzip.compress(b"A dog.")[:-9]),
        ("b.txt.gz", gzip.compress(b"A dog.\n" * 20_000)[:-9]),
        ("b.md.gz", gzip.compress(b"A dog.\n" * 20_000)[:-9]),
        ("b.parquet", b"PAR1\x15 and no more"),
        ("b.xlsx", b"PK\3\4"),
        ("b.xml", b"<mediawiki><page><title>Dog"),
        ("b.jsonl", b'{"version": 3}'),
    ],
    ids=range(7),
)
def test_one_damaged_file_among_others_is_counted(tmp_path, name, content):
    (tmp_path / "a.txt").write_text("A cat.")
    (tmp_path / name).write_bytes(content)
    counts = Counter()
    assert [document.text for document in read(tmp_path, counts)] == ["A cat."]
    [reason] = counts
    assert reason.startswith(f"{UNREADABLE}: {name} (")
    assert str(tmp_path) not in reason
