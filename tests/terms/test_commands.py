import csv
from pathlib import Path

import pytest

from amended.tables.reading import read_table
from tests.terms.manual import DEFINITION, TERMS, write_manual


def read_terms(name="terms.csv"):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return {row["concept"]: row for row in csv.DictReader(file)}


@pytest.fixture
def terms(amended_command, tiny_space):
    write_manual()
    return lambda *flags, **expected: amended_command(
        "terms", "manual", "--model", tiny_space, *flags, **expected
    )


def test_terms_are_found_with_their_other_names_and_defined(terms, amended_command, tiny_space):
    terms("--out", "terms.csv")
    rows = read_terms()
    assert set(TERMS) <= set(list(rows)[:8])
    assert ",".join(rows["rotor"]) == "concept,aliases,definition,source,count,documents,score"
    scores = [int(row["score"]) for row in rows.values()]
    assert scores == sorted(scores, reverse=True)
    assert set(rows["gearbox"]["aliases"].split("|")) == {"gear box", "gear-box"}
    unit = rows["PCU"]
    assert (unit["aliases"], unit["count"], unit["documents"]) == ("pitch control unit", "4", "1")
    assert "pitch control unit" not in rows

    def defined(term):
        return rows[term]["definition"], rows[term]["source"]

    assert defined("flux valve") == (DEFINITION, "intro.md:5")
    assert defined("torque limiter")[1] == "more.md:7"
    assert defined("rotor")[1] == "WordNet (closest sense)"
    assert defined("spindle lock") == ("", "")

    flags = ("--glossary", "terms.csv", "--model", tiny_space)
    found = [tag["concept"] for tag in amended_command("tag", "manual", *flags)["tags"]]
    assert found.count("spindle lock") == int(rows["spindle lock"]["count"])
    taught = read_table("terms.csv", "dictionary")
    assert not len(taught.rejected)
    assert DEFINITION in taught.table["definition"].to_pylist()


def test_a_glossarys_terms_are_left_out_and_an_edited_file_is_kept(terms):
    Path("known.csv").write_text("term,aliases\nFlux Valves,\nblade turner,PCU\n")
    terms("--glossary", "known.csv", "--top", 4, "--out", "terms.csv")
    assert len(rows := read_terms()) == 4
    assert rows.keys().isdisjoint(["flux valve", "PCU", "valve"])
    Path("terms.csv").write_text("mine")
    assert "--glossary" in terms("--out", "terms.csv", exit_code=2)
    assert Path("terms.csv").read_text() == "mine"


def test_mistakes_are_refused(terms, amended_command):
    assert ".csv" in terms("--out", "terms.xlsx", exit_code=2)
    assert "top" in terms("--top", 0, "--out", "terms.csv", exit_code=2)
    assert "'ja'" in terms("--language", "ja", "--out", "terms.csv", exit_code=2)
    Path("numbers.txt").write_text("1 2 3.\n")
    command = ("terms", "numbers.txt", "--language", "nl", "--out", "terms.csv")
    assert "no word that could be a term" in amended_command(*command, exit_code=2)


def test_the_terms_are_scored_beside_baselines(terms, amended_command, tiny_space):
    Path("gold.txt").write_text("\n".join([*TERMS, "unicorn"]))
    flags = ("--corpus", "manual", "--model", tiny_space)
    reply = amended_command("evaluate", "terms", "gold.txt", *flags)
    assert reply["metrics"]["recall"] == pytest.approx(600 / 7)
    assert reply["metrics"]["common_in_first_500"] == 100
    assert reply["baselines"].keys() == {"frequency", "C-value"}


def test_discover_takes_the_terms_where_no_words_are_given(terms, amended_command, tiny_space):
    flags = ("--top", 6, "--model", tiny_space, "--out", "run")
    words = {word["concept"] for word in amended_command("discover", "manual", *flags)["words"]}
    assert words == read_terms("run/terms.csv").keys()
    assert len(words) == 6


@pytest.mark.ray
def test_ray_and_many_parts_give_what_one_process_does(terms, ray_instance, monkeypatch):
    # Repeats count once within a part, so they would count differently.
    seen = set()
    for page in sorted(Path("manual").iterdir()):
        lines = [x for x in page.read_text().split("\n\n") if not (x in seen or seen.add(x))]
        page.write_text("\n\n".join(lines))
    terms("--out", "here.csv")
    monkeypatch.setattr("amended.corpora.planning.MIN_SHARD_BYTES", 600)
    monkeypatch.setattr("amended.pipeline.passes.ADDED_AT_ONCE", 3)
    terms("--out", "ray.csv", "--workers", 2)
    assert Path("ray.csv").read_text() == Path("here.csv").read_text()
