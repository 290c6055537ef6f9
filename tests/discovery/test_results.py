import json

import pytest

from amended.discovery.results import read_changes, read_words
from amended.errors import InputError
from amended.storage import uris
from amended.storage.manifest import MANIFEST, Manifest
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
        read_words(store(tmp_path, [], format_version=2))
    with pytest.raises(InputError, match="damaged"):
        read_words(store(tmp_path, [{"concept": "bank"}]))
