import contextlib
import itertools
import json
import subprocess
import sys

import pyarrow as pa
import pytest

from amended.errors import AmendedError, InputError
from amended.storage import claim, uris
from amended.storage.manifest import Manifest, RowCounts, read_manifest
from amended.storage.outputs import Output
from amended.storage.parquet import write_table


class Crash(Exception):  # noqa: N818
    pass


def output(folder, k, overwrite=False):
    return Output(folder, Manifest(stage="s", fingerprint=f"f{k}", settings={"k": k}), overwrite)


def build(target, files, fail=False):
    if found := target.finished():
        return found
    with target.claimed() as found:
        if found:
            return found
        for name, text in files.items():
            uris.write_bytes(uris.join(target.staging, name), text.encode())
        if fail:
            raise Crash
        return target.commit(target.wanted)


def contents(folder):
    return {
        uris.relative(file.uri, folder): uris.read_bytes(file.uri).decode()
        for file in uris.expand(folder)
    }


@pytest.fixture
def folder(storage):
    return f"{storage}/out"


def test_a_finished_output_is_found_and_holds_nothing_else(folder):
    made = build(output(folder, 1), {"a": "1", "sub/b": "2"})
    assert output(folder, 1).finished() == made
    assert made.files == ["a", "sub/b"]
    assert uris.list_names(folder) == ["_manifest.json", "a", "sub"]


def test_other_settings_are_refused_by_name(folder):
    build(output(folder, 1), {"a": "old"})
    with pytest.raises(InputError, match=r"k was 1, now 2.*--overwrite"):
        build(output(folder, 2), {"a": "new"})


def test_old_results_survive_a_failed_replacement_and_are_never_mixed_in(folder):
    old = build(output(folder, 1), {"a": "old", "b": "old"})
    with pytest.raises(Crash):
        build(output(folder, 2, overwrite=True), {"a": "failed", "c": "failed"}, fail=True)
    assert contents(folder) == {"a": "old", "b": "old"}
    assert output(folder, 1).finished() == old
    build(output(folder, 3, overwrite=True), {"a": "new"})
    assert contents(folder) == {"a": "new"}


def test_unfinished_work_is_resumed_only_with_the_same_settings(folder):
    with pytest.raises(Crash):
        build(output(folder, 1), {"a": "1"}, fail=True)
    with pytest.raises(InputError, match="unfinished"):
        read_manifest(folder)
    with pytest.raises(InputError, match="unfinished work"):
        build(output(folder, 2), {})
    build(output(folder, 1), {"b": "2"})
    assert contents(folder) == {"a": "1", "b": "2"}


def test_a_replacement_cut_short_at_any_point_is_completed(storage, monkeypatch):
    for limit in itertools.count():
        folder = f"{storage}/{limit}"
        build(output(folder, 1), {"a": "old", "b": "old"})
        calls = itertools.count()

        def crashing(real, calls=calls, limit=limit):
            def operation(*paths):
                if "/claims/" not in paths[0] and next(calls) >= limit:
                    raise Crash
                return real(*paths)

            return operation

        with monkeypatch.context() as patch:
            patch.setattr(uris, "move", crashing(uris.move))
            patch.setattr(uris, "delete", crashing(uris.delete))
            try:
                build(output(folder, 2, overwrite=True), {"a": "new", "c": "new"})
                break
            except Crash:
                pass
        build(output(folder, 2), {})
        assert contents(folder) == {"a": "new", "c": "new"}
        assert read_manifest(folder).fingerprint == "f2"
    assert limit >= 6


@pytest.mark.parametrize("finished_first", [False, True])
def test_a_users_own_file_is_refused_and_kept_even_with_overwrite(folder, finished_first):
    if finished_first:
        build(output(folder, 1), {"a": "old"})
    uris.write_bytes(f"{folder}/thesis.docx", b"mine")
    before = contents(folder)
    with pytest.raises(InputError, match=r"thesis\.docx"):
        build(output(folder, 2, overwrite=True), {"a": "new"})
    assert contents(folder) == before


def test_an_output_that_lost_a_file_is_built_again(folder):
    build(output(folder, 1), {"a": "1", "b": "2"})
    uris.delete(f"{folder}/b")
    assert output(folder, 1).finished() is None
    build(output(folder, 1), {"a": "1", "b": "2"})
    assert contents(folder) == {"a": "1", "b": "2"}


@pytest.mark.parametrize("is_finished", [True, False])
def test_another_stages_output_is_refused_even_with_overwrite(folder, is_finished):
    with contextlib.suppress(Crash):
        build(output(folder, 1), {"a": "weights"}, fail=not is_finished)
    before = uris.list_files(folder)
    other = Output(folder, Manifest(stage="mine", fingerprint="m"), overwrite=True)
    with pytest.raises(InputError, match=r"output of another command \(s\)"):
        build(other, {"a": "mentions"})
    assert uris.list_files(folder) == before


def test_parts_that_do_not_hold_the_counted_rows_are_never_committed(folder):
    target = output(folder, 1)
    with target.claimed():
        write_table(f"{target.staging}/part-0.parquet", pa.table({"x": range(72)}))
        with pytest.raises(AmendedError, match="hold 72 rows, and should hold 293"):
            target.commit(target.wanted.model_copy(update={"rows": RowCounts(written=293)}))
    assert uris.list_files(folder) == []


@pytest.mark.parametrize(
    ("source", "is_refused"),
    [
        *[(each, True) for each in ("g", "g/*", "*", "g/**", "g/**/*.parquet", "g/m*/*")],
        *[(each, False) for each in ("g/*.txt", "g/**/*.txt", "g/a.txt", "g/mentions-old")],
        ("g/mentions/own.txt", True),
    ],
)
def test_an_output_that_its_input_would_read_is_refused(tmp_path, source, is_refused):
    uris.write_bytes(f"{tmp_path}/g/a.txt", b"")
    refusal = pytest.raises(InputError, match="overlaps")
    with refusal if is_refused else contextlib.nullcontext():
        output(f"{tmp_path}/g/mentions", 1).refuse_overlap([f"{tmp_path}/{source}"])


def test_a_newer_format_is_refused(tmp_path):
    manifest = {"format_version": 2, "stage": "s", "fingerprint": "f"}
    (tmp_path / "_manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="Upgrade amended"):
        read_manifest(str(tmp_path))


HOLD_CLAIM = """
import sys, time
from amended.storage import claim
claim.RENEW_SECONDS = 0.3
with claim.Claim(sys.argv[1] + "/_amended/claims", sys.argv[1]):
    print("held", flush=True)
    time.sleep(300)
"""


def test_a_live_job_keeps_its_folder_and_a_dead_ones_claim_lapses(folder, monkeypatch):
    command = [sys.executable, "-c", HOLD_CLAIM, folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as rival:
        try:
            assert rival.stdout.readline() == b"held\n"
            with pytest.raises(InputError, match=f"process {rival.pid} .* is writing to"):
                build(output(folder, 1, overwrite=True), {"a": "1"})
        finally:
            rival.kill()
    monkeypatch.setattr(claim, "LAPSE_SECONDS", 1.0)
    assert build(output(folder, 1), {"a": "1"}).files == ["a"]


def test_a_job_whose_claim_was_taken_over_cannot_commit(folder):
    target = output(folder, 1)
    with target.claimed():
        uris.delete(f"{folder}/_amended/claims")
        with pytest.raises(AmendedError, match="took over"):
            target.commit(target.wanted)
