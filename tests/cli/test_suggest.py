import csv
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from rdflib import OWL, RDFS, Graph

from tests.toy_ontology import write_folds


def test_suggest_uses_a_corpus_and_places_terms(amended_command, tiny_space):
    Path("terms.csv").write_text("Word,Definition\nbanjo,it is plucked\nViolin,\n")
    arguments = ["--model", tiny_space, "--corpus", "example-corpus", "--terms", "terms.csv"]
    reply = amended_command(
        "suggest", "example-ontology", *arguments, "--per-concept", 2, "--out", "a.csv"
    )
    rows = list(csv.DictReader(Path("a.csv").read_text("utf-8-sig").splitlines()))
    assert reply["rows"]["written"] == len(rows)
    assert reply["rows"]["dropped"] == {"terms: repeated or already in the ontology": 1}
    assert 10 < reply["concepts_with_mentions"] < reply["concepts"]
    assert {row["concept"] for row in rows if "new term" in row["kind"]} == {"banjo"}
    assert {row["kind"] for row in rows} >= {"subclass", "restriction"}


def test_suggest_writes_turtle_above_a_score(amended_command, tiny_space):
    Path("a.ttl").write_text("old")
    arguments = ["--model", tiny_space, "--out", "a.ttl", "--min-score", 0.02, "--overwrite"]
    reply = amended_command("suggest", "example-ontology", *arguments)
    axioms = list(Graph().parse("a.ttl").subject_objects(RDFS.subClassOf))
    assert 0 < len(axioms) == reply["rows"]["written"] < reply["concepts"]


def test_evaluate_scores_each_fold_and_seed_beside_the_baselines(
    amended_command, tiny_space, tmp_path
):
    Path("mentions.tsv").write_text("row1\tThe first row1 is here.\nleaf_0x0\tA leaf_0x0 fell.\n")
    arguments = ["--mentions", "mentions.tsv", "--folds", 2, "--seeds", 2, "--out", "scores"]
    data = write_folds(tmp_path / "folds")
    reply = amended_command("evaluate", "ontology", data, "--model", tiny_space, *arguments)
    rows = pq.read_table("scores/predictions.parquet").to_pylist()
    f1 = {(row["fold"], row["seed"]): row["f1"] for row in rows if row["method"] == "ranker"}
    assert f1.keys() == {(1, 0), (1, 1), (2, 0), (2, 1)}
    assert reply["metrics"]["f1"] == pytest.approx(sum(f1.values()) / 4)
    assert reply["baselines"].keys() == {"every candidate", "similar names"}
    assert (reply["concepts_with_mentions"], reply["concepts"]) == (2, 35)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("suggest example-ontology --out a.txt", "ends in .csv or .ttl"),
        ("suggest example-ontology --out mine.ttl", "Add --overwrite"),
        ("suggest mine.ttl --out mine.ttl --overwrite", "is an input"),
        ("suggest absent.owl --out a.csv", "absent.owl: no such file"),
        ("suggest example-ontology --out a.csv --corpus absent.txt", "absent.txt: no such file"),
        ("suggest example-ontology --out a.csv --min-score nan", "from 0 to 1"),
        ("evaluate ontology . --strategy mean", "need --corpus or --mentions"),
        ("evaluate ontology . --seeds 0", "seeds"),
        ("evaluate ontology mine.ttl", "neither a folder nor"),
    ],
)
def test_bad_usage_is_refused_before_any_work(amended_command, arguments, message):
    Path("mine.ttl").write_text("# mine")
    assert message in amended_command(*arguments.split(), "--model", "builtin:small", exit_code=2)
    assert Path("mine.ttl").read_text() == "# mine"


def test_suggest_takes_the_labels_of_the_language(amended_command, tiny_space):
    labels = {"Animal": "Tier", "Dog": "Hund", "Cat": "Katze"}
    classes = (
        f':{en} a owl:Class; rdfs:label "{en}"@en, "{de}"@de-AT .' for en, de in labels.items()
    )
    prefixes = f"@prefix : <http://example.org/> . @prefix owl: <{OWL}> . @prefix rdfs: <{RDFS}> ."
    Path("pets.ttl").write_text("\n".join([prefixes, *classes, ":Dog rdfs:subClassOf :Animal ."]))
    amended_command("suggest", "pets.ttl", "--model", tiny_space, "--language=de", "--out=a.csv")
    rows = csv.DictReader(Path("a.csv").read_text("utf-8-sig").splitlines())
    assert {name for row in rows for name in (row["concept"], row["parent"])} == {*labels.values()}
