"""Single stages, as commands."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import amended
from amended.catalogue import EXAMPLE
from amended.storage.parquet import to_matrix
from tests.servers import ROOT


def rows_of(folder, key):
    return sorted(pq.read_table(folder).to_pylist(), key=lambda row: row[key])


def test_the_sample_is_the_same_for_any_shards_and_ranges(tmp_path, amended_command, monkeypatch):
    lines = (EXAMPLE / "corpus.txt").read_text().splitlines()
    (tmp_path / "corpus").mkdir()
    for number in range(5):
        (tmp_path / "corpus" / f"{number}.txt").write_text("\n".join(lines[number::5]))
    command = ["mine", "corpus", "--concepts", "example-concepts", "--per-concept", 3]
    reply = amended_command(*command, "--out", "one")
    monkeypatch.setattr("amended.mining.merging.ROWS_PER_BATCH", 8)
    monkeypatch.setattr("amended.mining.merging.BATCHES_PER_RANGE", 4)
    monkeypatch.setattr("amended.corpora.planning.MIN_SHARD_BYTES", 2_000)
    amended_command(*command, "--out", "two")

    assert len(list((tmp_path / "two").glob("*.parquet"))) > 2
    assert rows_of(tmp_path / "one", "id") == rows_of(tmp_path / "two", "id")
    assert 80 < reply["rows"]["written"] <= 3 * 44


def test_a_corpus_without_any_mention_still_gives_name_vectors(
    tmp_path, amended_command, tiny_space
):
    (tmp_path / "corpus.txt").write_text("Nothing of any interest happens in this sentence.\n")
    (tmp_path / "words.txt").write_text("walrus\ncello\n")
    mined = amended_command("mine", "corpus.txt", "--concepts", "words.txt", "--out", "mentions")
    amended_command("embed", "mentions", "--model", tiny_space, "--out", "embeddings")
    amended_command("concepts", "embeddings", "--concepts", "words.txt", "--out", "concepts")
    assert (mined["rows"]["written"], mined["concepts_not_found"]) == (0, 2)
    concepts = rows_of(tmp_path / "concepts", "concept")
    assert [(row["concept"], row["mention_count"]) for row in concepts] == [
        ("cello", 0),
        ("walrus", 0),
    ]


def test_one_row_keeps_its_columns_and_loses_its_headword(tmp_path, amended_command, tiny_space):
    (tmp_path / "terms.csv").write_text("Term;Meaning;Owner\ncrane;a crane is a tall bird;007\n")
    command = ["embed", "terms.csv", "--kind", "definition", "--column", "definition=Meaning"]
    amended_command(*command, "--model", tiny_space, "--out", "out")
    table = pq.read_table(tmp_path / "out")
    assert table["Owner"].to_pylist() == ["007"]
    expected = amended.load(tiny_space).encode_definitions(["a crane is a tall bird"], ["crane"])
    np.testing.assert_allclose(to_matrix(table["embedding"]), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "end", "cause"),
    [("a bat", 9, "the span 2 to 9 is outside"), ("", 5, "the text is empty")],
)
def test_a_bad_row_of_a_large_file_is_named_before_any_work(
    tmp_path, amended_command, tiny_space, text, end, cause
):
    rows = [{"concept": "bat", "text": "a bat", "start": 2, "end": 5} for _ in range(50)]
    rows[36] |= {"text": text, "end": end}
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "mentions.parquet", row_group_size=10)
    command = ["embed", "mentions.parquet", "--model", tiny_space, "--out", "out"]
    assert f"mentions.parquet, row 37: {cause}" in amended_command(*command, exit_code=2)
    assert not (tmp_path / "out").exists()


def test_the_stage_in_the_manual_is_complete(amended_command):
    mine = ["mine", "example-corpus", "--concepts", "example-concepts"]
    amended_command(*mine, "--out", "runs/quickstart/mentions")
    page = (ROOT / "docs/reference/architecture.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], {})
    counts = {row["concept"]: row["mentions"] for row in rows_of("counts", "concept")}
    assert counts == Counter(pq.read_table("runs/quickstart/mentions")["concept"].to_pylist())
