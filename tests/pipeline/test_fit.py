from functools import partial

import pytest
import torch
from safetensors.torch import load_file

from amended.errors import AmendedError
from amended.pipeline.runtime.fit import fit, shard
from amended.pipeline.runtime.resources import Resources
from amended.pipeline.runtime.session import Session
from amended.pipeline.runtime.stage import Stage
from tests.toy_course import LineCourse, phase, rows


def run(folder, phases, **fault):
    course = partial(LineCourse, folder=str(folder.parent), **fault)
    with Session(Resources(workers=2)) as session:
        stage = Stage()
        stage.name, stage.build = "train", lambda work: fit(work, course, phases)
        return session.run(stage, str(folder)).manifest


@pytest.mark.parametrize(("count", "workers"), [(101, 2), (1, 4), (8, 4), (9, 4)])
def test_shards_are_equal_and_leave_no_row_out(count, workers):
    table = rows(count)
    shards = shard(table, workers)
    assert [len(part) for part in shards] == [-(-count // workers)] * workers
    assert {x for part in shards for x in part["x"].to_pylist()} == set(table["x"].to_pylist())


@pytest.mark.slow
def test_a_killed_worker_changes_nothing_but_the_time(ray_instance, tmp_path, monkeypatch):
    monkeypatch.setenv("AMENDED_CHECKPOINT_SECONDS", "0")
    # One row for two workers, then uneven shards; the second phase also stops early.
    phases = [
        phase("scarce", count=1, epochs=1, validation=rows(1)),
        phase("line", count=41, epochs=9, patience=2, validation=rows(9, slope=-30)),
    ]
    unbroken = run(tmp_path / "unbroken", phases)
    resumed = run(tmp_path / "resumed", phases, fault="kill", at_batch=6)

    assert (tmp_path / "killed").exists()
    assert resumed.details["curve"] == unbroken.details["curve"]
    seen = [int((tmp_path / name / "batches.txt").read_text()) for name in ("unbroken", "resumed")]
    assert seen[0] == 1 + 2 * 3
    assert 2 <= seen[1] <= 3  # It went on from the middle of the second epoch.
    torch.testing.assert_close(
        *(load_file(tmp_path / name / "weights.safetensors") for name in ("unbroken", "resumed"))
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [("error", ZeroDivisionError, "the real cause"), ("nan", AmendedError, "nan at step 3")],
)
def test_a_fault_in_one_worker_ends_training_with_its_cause(
    ray_instance, tmp_path, fault, error, message
):
    with pytest.raises(error, match=message):
        run(tmp_path / "model", [phase()], fault=fault, at_batch=3)
    assert not (tmp_path / "model" / "_manifest.json").exists()
