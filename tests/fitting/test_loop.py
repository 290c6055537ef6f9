import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from amended.errors import AmendedError
from amended.fitting.checkpoint import Checkpoints, TrainingState
from amended.fitting.loop import Monitor, learning_rate, train
from amended.fitting.settings import TrainingSettings
from amended.fitting.stored import store_rows
from tests.toy_course import Line, LineCourse, phase, rows


def validation_losses(state):
    return [point.value for point in state.progress.curve if point.metric == "validation_loss"]


def test_the_schedule_warms_up_then_follows_a_cosine():
    settings = TrainingSettings(learning_rate=2, warmup_share=0.2)
    rates = [learning_rate(step, 10, settings) for step in (0, 1, 2, 6, 9)]
    assert rates == pytest.approx([1, 2, 2, 1, 0.0761205])
    assert learning_rate(9, 10, settings, decays=False) == 2


def test_training_lowers_the_held_out_loss():
    losses = validation_losses(train(LineCourse(), [phase(epochs=8)]))
    assert losses[-1] < losses[0] / 20


def test_training_that_only_harms_stops_early_and_keeps_the_first_weights():
    harmful = phase(epochs=50, patience=2, validation=rows(9, slope=-30))
    course, untrained = LineCourse(), LineCourse()
    assert len(validation_losses(train(course, [harmful]))) == 3
    train(untrained, [phase(epochs=0)])
    torch.testing.assert_close(course.objectives.state_dict(), untrained.objectives.state_dict())


def test_a_phase_that_changed_nothing_says_why():
    phases = [
        phase("learns"),
        phase("overfits", validation=rows(9, slope=-30)),
        phase("diverges", learning_rate=30, warmup_share=1, epochs=1),
        phase("idle", epochs=0),
    ]
    progress = train(LineCourse(), phases).progress
    assert progress.why_unchanged("learns") is None
    assert "does not carry over" in progress.why_unchanged("overfits")
    assert "another learning_rate" in progress.why_unchanged("diverges")
    assert progress.why_unchanged("idle") == "it took no steps"


@pytest.mark.parametrize("file", ["progress.json", "weights.safetensors", "best-line.safetensors"])
def test_a_checkpoint_that_is_not_whole_is_passed_over(tmp_path, file):
    checkpoints, state = Checkpoints(str(tmp_path)), train(LineCourse(), [phase(epochs=1)])
    checkpoints.save(state)
    (whole,) = tmp_path.iterdir()
    later = shutil.copytree(whole, f"{whole}1")
    os.truncate(f"{later}/{file}", 5)
    assert checkpoints.latest().progress == state.progress
    (whole / file).unlink()
    assert checkpoints.latest() is None


def test_a_checkpoint_that_ray_train_kept_is_found_and_then_replaced(tmp_path):
    released = Path(__file__).parents[1] / "fixtures" / "version-1" / "checkpoint"
    shutil.copytree(released, tmp_path / "checkpoint_2026-12-20_10-00-00.000000")
    (tmp_path / "checkpoint_manager_snapshot.json").write_text("{}")
    checkpoints = Checkpoints(str(tmp_path))
    state = checkpoints.latest()
    state.progress.step += 1
    checkpoints.save(state)
    assert checkpoints.latest().progress == state.progress
    assert len(list(tmp_path.glob("*/progress.json"))) == 1


def test_accumulation_and_max_steps_decide_how_many_batches_are_seen():
    course = LineCourse()
    train(course, [phase(gradient_accumulation=3, max_steps=4)])
    assert course.batches == 3 + 3 + 1 + 3  # An epoch has seven batches.


def test_an_epoch_of_stored_rows_sees_each_once_and_in_a_new_order(tmp_path, monkeypatch):
    seen, forward = [], Line.forward

    def watched(self, batch):
        seen.extend(batch["x"].to_pylist() if self.training else [])
        return forward(self, batch)

    monkeypatch.setattr(Line, "forward", watched)
    stored = store_rows(str(tmp_path), [rows(101)], block_rows=20)
    train(LineCourse(), [replace(phase(epochs=2, gradient_accumulation=3), train=stored)])
    assert sorted(seen[:101]) == sorted(seen[101:]) == sorted(rows(101)["x"].to_pylist())
    assert set(seen[:40]) != set(seen[101:141])


@pytest.mark.parametrize("block_rows", [None, 32])
def test_resuming_from_any_checkpoint_gives_the_unbroken_run(
    tmp_path, tmp_path_factory, block_rows
):
    class Keeper(Monitor):
        checkpoint_seconds = 0

        def on_checkpoint(self, state):
            folder = tmp_path / str(len(list(tmp_path.iterdir())))
            folder.mkdir()
            state.save(folder)

    phases = [
        phase("first", epochs=2, gradient_accumulation=2),
        phase("second", epochs=9, patience=2, validation=rows(9, slope=-30)),
    ]
    if block_rows:
        stored = store_rows(str(tmp_path_factory.mktemp("rows")), [rows(101)], block_rows)
        phases = [replace(each, train=stored) for each in phases]
    unbroken = LineCourse()
    expected = train(unbroken, phases, Keeper())
    assert len(list(tmp_path.iterdir())) == (8 + 1) + (14 + 1)
    for folder in tmp_path.iterdir():
        resumed = LineCourse()
        later_release = [phase("added since"), *phases]
        state = train(resumed, later_release, state=TrainingState.load(folder))
        assert state.progress.curve == expected.progress.curve
        assert resumed.batches < unbroken.batches
        torch.testing.assert_close(
            resumed.objectives.state_dict(), unbroken.objectives.state_dict(), rtol=0, atol=0
        )


def test_a_loss_that_is_not_finite_names_the_step():
    with pytest.raises(AmendedError, match="line loss is nan at step 4"):
        train(LineCourse("nan", at_batch=4), [phase()])
