"""The mining stage, as a command."""

import gzip

import pyarrow.parquet as pq

from amended.corpora import planning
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
