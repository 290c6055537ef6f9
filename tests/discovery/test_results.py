import json
import shutil

import pytest

from amended.discovery.publishing import publish
from amended.errors import InputError
from amended.pipeline.recipe_files import load_recipe
from amended.runs import report
from amended.runs.discoveries import read_changes, read_words
from amended.senses.glossary import Glossary
from amended.storage import uris
from amended.storage.manifest import MANIFEST, Manifest
from amended.storage.parquet import read_table
from tests.servers import ROOT


def store(run, summary, **details):
    manifest = Manifest(stage="discover", fingerprint="", details=details)
    uris.write_bytes(f"{run}/senses/{MANIFEST}", manifest.model_dump_json().encode())
    uris.write_bytes(f"{run}/senses/_summary.json", json.dumps(summary).encode())
    return str(run)


def test_a_run_that_only_tagged_has_no_discoveries():
    run = str(ROOT / "tests" / "fixtures" / "version-1" / "run")
    assert (read_words(run), read_changes(run)) == (None, None)


def test_a_later_version_and_a_damaged_file_are_refused(tmp_path):
    assert read_words(store(tmp_path, [])) == []
    with pytest.raises(InputError, match="Upgrade amended"):
        read_words(store(tmp_path, [], format_version=3))
    with pytest.raises(InputError, match="damaged"):
        read_words(store(tmp_path, [{"concept": "bank"}]))


def test_a_comparison_of_version_1_opens_whole():
    """Never rewrite the fixture: add a folder for a new version."""
    run = str(ROOT / "tests" / "fixtures" / "comparison-1")
    bank, _ = read_words(run)
    assert [(each.sense_id, each.is_new, each.count) for each in bank.senses] == [
        ("money", False, 24),
        ("edge", False, 12),
        ("bank.new1", True, 12),
    ]
    assert [sense.trend for sense in read_changes(run).words[0].senses] == [None, "lost", "gained"]
    assert read_table(f"{run}/senses")["side"].unique().to_pylist() == ["old", "new"]
    assert len(Glossary(f"{run}/glossary.tsv").sense("bank", "bank.new1").examples) == 5
    assert load_recipe(f"{run}/recipe.yaml").compare.periods == 10
    assert "Gained:" in report.render(run)


def test_the_receipt_of_version_1_tells_an_edited_file_from_a_stale_one(tmp_path):
    run = shutil.copytree(ROOT / "tests" / "fixtures" / "comparison-1", tmp_path / "run")
    (run / "senses" / "_draft.tsv").write_text("a later draft")
    assert publish(str(run), f"{run}/senses", None) == ["glossary.tsv"]
    (run / "glossary.tsv").write_text("my edits")
    (run / "senses" / "_draft.tsv").write_text("the latest draft")
    assert publish(str(run), f"{run}/senses", None) == ["glossary.new.tsv"]
    assert (run / "glossary.tsv").read_text() == "my edits"
