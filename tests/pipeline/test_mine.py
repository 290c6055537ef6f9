"""The mining stage, as a command."""

import gzip
import json
import signal

import pyarrow.parquet as pq
import pytest

from amended.corpora import planning
from amended.pipeline import corpus_steps
from amended.pipeline.stages import mine
from tests.publishers import dump, page


def test_a_dump_is_mined_and_what_is_missing_is_reported(tmp_path, amended_command, monkeypatch):
    monkeypatch.setattr(planning, "MIN_SHARD_BYTES", 1000)
    pages = [
        page(f"Page {n}", f"Here [[mouse|mice]] ran {n} laps. It is {{{{km}}}} far.")
        for n in range(30)
    ]
    (tmp_path / "wiki.xml").write_text(dump(*pages, page("Mice", "#REDIRECT [[Mouse]]")))
    (tmp_path / "words.csv").write_text("term;note\nmouse;small\nwalrus;large\n;lost\n")
    reply = amended_command("mine", "wiki.xml", "--concepts", "words.csv", "--out", "out")

    rows = pq.read_table(tmp_path / "out").to_pylist()
    assert {row["source"] for row in rows} == {f"Page {n}" for n in range(30)}
    assert {row["text"][row["start"] : row["end"]] for row in rows} == {"mice"}
    assert reply["rows"] == {
        "read": 60,
        "written": 30,
        "dropped": {"hole left by a template": 30, "redirect page": 1, "concepts: no concept": 1},
    }
    assert (tmp_path / "out" / "_not_found.txt").read_text() == "walrus\n"
    assert pq.read_table(tmp_path / "out" / "_rejected-concepts.parquet")["row"].to_pylist() == [4]


def test_an_archive_that_ends_early_is_never_a_success(tmp_path, amended_command):
    text = "".join(f"The cat has number {n} here.\n" for n in range(50_000))
    (tmp_path / "cut.txt.gz").write_bytes(gzip.compress(text.encode())[:-100])
    command = ["mine", "cut.txt.gz", "--concepts", "example-concepts", "--out", "out"]
    assert "cut.txt.gz is truncated" in amended_command(*command, exit_code=2)
    assert not (tmp_path / "out" / "_manifest.json").exists()


def test_a_damaged_document_is_listed_and_the_rest_is_mined(tmp_path, amended_command):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts" / "a.md").write_text("An [apple](https://a.org/axe) fell down.")
    (tmp_path / "texts" / "b.docx").write_text("An axe fell down.")
    reply = amended_command("mine", "texts", "--concepts", "example-concepts", "--out", "out")
    assert pq.read_table(tmp_path / "out")["text"].to_pylist() == ["An apple fell down."]
    assert reply["rows"]["dropped"] == {"unreadable file": 1}
    assert (tmp_path / "out" / "_unreadable.txt").read_text().startswith("b.docx (")


@pytest.mark.parametrize("is_stopped", [False, True])
def test_mining_goes_on_after_a_file_is_mended(tmp_path, amended_command, monkeypatch, is_stopped):
    monkeypatch.setattr(planning, "MIN_SHARD_BYTES", 100)
    (tmp_path / "texts").mkdir()
    for name in "abc":
        text = "".join(f"The apple {name}{number} fell down here.\n" for number in range(20))
        (tmp_path / "texts" / f"{name}.txt.gz").write_bytes(gzip.compress(text.encode()))
    mended = tmp_path / "texts" / "b.txt.gz"
    whole = mended.read_bytes()
    mended.write_bytes(whole[:-9])
    command = ["mine", "texts", "--concepts", "example-concepts", "--per-concept", 9, "--out"]
    with monkeypatch.context() as patch:
        if is_stopped:
            patch.setattr(mine, "plan_ranges", lambda _: signal.raise_signal(signal.SIGINT))
        amended_command(*command, "out", exit_code=130 if is_stopped else 0)

    mended.write_bytes(whole)
    read, real = [], corpus_steps.read_documents
    spy = lambda shard, counts: read.append(shard.name) or real(shard, counts)  # noqa: E731
    monkeypatch.setattr(corpus_steps, "read_documents", spy)
    reply = amended_command(*command, "out")
    assert (read, reply["files_read"], reply["files_unreadable"]) == (["b.txt.gz"], 3, 0)
    assert reply["rows"] == amended_command(*command, "fresh")["rows"]
    assert pq.read_table(tmp_path / "out") == pq.read_table(tmp_path / "fresh")
    mended.unlink()
    assert "the corpus changed" in amended_command(*command, "out", exit_code=2)


def test_what_was_made_from_a_mended_corpus_follows_it(tmp_path, amended_command, tiny_space):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts" / "a.txt").write_text("An apple fell down here.")
    (tmp_path / "texts" / "b.docx").write_text("damaged")
    inputs = {"corpus": "texts", "concepts": "example-concepts"}
    recipe = {"model": str(tiny_space), "inputs": inputs, "mine": {}, "embed": {}}
    (tmp_path / "r.yaml").write_text(json.dumps(recipe))
    assert amended_command("run", "r.yaml")["stages"]["mentions"]["unreadable"]
    (tmp_path / "texts" / "b.docx").unlink()
    (tmp_path / "texts" / "b.txt").write_text("An axe fell down here.")
    assert amended_command("run", "r.yaml")["stages"]["embeddings"]["rows"]["written"] == 2
