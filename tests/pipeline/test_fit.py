import json
import logging
from dataclasses import replace
from functools import partial

import pyarrow.parquet as pq
import pytest
import ray
import torch
from safetensors.torch import load_file

from amended.errors import AmendedError
from amended.fitting.space.settings import SpaceSettings
from amended.fitting.stored import store_rows
from amended.pipeline.inputs import Inputs
from amended.pipeline.recipe import InputSettings
from amended.pipeline.runtime.fit import fit
from amended.pipeline.runtime.resources import Allocation, Node, Resources
from amended.pipeline.runtime.session import Session
from amended.pipeline.runtime.stage import Stage
from amended.pipeline.runtime.train_group import useful_workers
from amended.pipeline.stages.train import Train
from amended.storage.manifest import read_manifest
from tests.toy_course import LineCourse, phase, rows
from tests.training_data import tables


def run(folder, phases, workers=2, **fault):
    course = partial(LineCourse, folder=str(folder.parent), **fault)
    with Session(Resources(workers=workers)) as session:
        stage = Stage()
        stage.name, stage.build = "train", lambda work: fit(work, course, phases)
        return session.run(stage, str(folder)).manifest


def phases(folder):
    """One row for two workers, then uneven shards of several blocks, which stop early."""
    line = phase("line", epochs=9, patience=2, validation=rows(9, slope=-30))
    return [
        phase("scarce", count=1, epochs=1, validation=rows(1)),
        replace(line, train=store_rows(str(folder / "rows"), [rows(41)], block_rows=16)),
    ]


def batches_seen(folder):
    return int((folder / "batches.txt").read_text())


def assert_same_model(first, second):
    weights = (load_file(folder / "weights.safetensors") for folder in (first, second))
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert read_manifest(str(first)).details["curve"] == read_manifest(str(second)).details["curve"]


@pytest.fixture
def always_checkpoint(monkeypatch):
    monkeypatch.setenv("AMENDED_CHECKPOINT_SECONDS", "0")


@pytest.mark.parametrize("on_ray", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_either_way_goes_on_exactly_from_a_checkpoint_of_this_process(
    request, tmp_path, always_checkpoint, monkeypatch, on_ray
):
    run(tmp_path / "unbroken", phases(tmp_path), workers=1)
    with pytest.raises(ZeroDivisionError):
        run(tmp_path / "resumed", phases(tmp_path), workers=1, fault="error", at_batch=3)
    if on_ray:
        request.getfixturevalue("ray_instance")
        monkeypatch.setattr(Stage, "is_small", lambda _: False)
    run(tmp_path / "resumed", phases(tmp_path), workers=1)
    assert [batches_seen(tmp_path / name) for name in ("unbroken", "resumed")] == [7, 5]
    assert_same_model(tmp_path / "unbroken", tmp_path / "resumed")


def test_training_that_never_beats_its_start_says_so(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("amended"), "propagate", True)
    manifest = run(tmp_path / "model", [phase(validation=rows(9, slope=-30))], workers=1)
    assert "Training changed nothing" in caplog.text
    assert "does not carry over" in manifest.details["unchanged"]["line"]
    assert "unchanged" not in run(tmp_path / "better", [phase()], workers=1).details


@pytest.mark.parametrize(
    ("nodes", "gpus", "rows_per_step", "expected"),
    [
        ([Node(0), Node(64, 8)], 1, 32, 8),
        ([Node(8, 1)] * 4, 1, 32, 1),
        ([Node(8, 1)] * 4, 1, 1024, 4),
        ([Node(0), Node(16), Node(16)], 0, 32, 2),
    ],
)
def test_whole_models_spread_only_where_it_pays(nodes, gpus, rows_per_step, expected):
    assert useful_workers(nodes, Allocation(8, 1, gpus), rows_per_step) == expected


@pytest.mark.slow
def test_a_killed_worker_changes_nothing_but_the_time(ray_instance, tmp_path, always_checkpoint):
    run(tmp_path / "unbroken", phases(tmp_path))
    run(tmp_path / "resumed", phases(tmp_path), fault="kill", at_batch=6)
    assert (tmp_path / "killed").exists()
    assert batches_seen(tmp_path / "unbroken") == 1 + 2 * 3
    assert 2 <= batches_seen(tmp_path / "resumed") <= 3  # From the middle of the second epoch.
    assert_same_model(tmp_path / "unbroken", tmp_path / "resumed")


@pytest.mark.slow
def test_a_fault_in_one_worker_ends_training_with_its_cause(ray_instance, tmp_path):
    with pytest.raises(ZeroDivisionError, match="the real cause"):
        run(tmp_path / "model", [phase()], fault="error", at_batch=3)
    assert not (tmp_path / "model" / "_manifest.json").exists()


@pytest.mark.slow
def test_workers_that_cannot_start_are_not_awaited_for_ever(ray_instance, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S", "1")
    monkeypatch.setattr("amended.pipeline.runtime.failures.RETRIES", 1)
    taken = ray.util.placement_group([{"CPU": 1}])
    assert taken.wait(30)
    try:
        with pytest.raises(AmendedError, match="startup timed out"):
            run(tmp_path / "model", [phase()])
    finally:
        ray.util.remove_placement_group(taken)


def test_sense_choice_refuses_a_model_that_saw_its_words(amended_command, tiny_backbone, tmp_path):
    pq.write_table(tables()[1], tmp_path / "examples.parquet")

    def train(name, **settings):
        section = {"backbone": str(tiny_backbone), "max_steps": 1} | settings
        recipe = {"version": 1, "inputs": {"mentions": "examples.parquet"}, "train": section}
        (tmp_path / f"{name}.yaml").write_text(json.dumps(recipe))
        amended_command("train", f"{name}.yaml", "--out", name)

    def score(name, exit_code):
        arguments = ["sense-choice", "examples.parquet", "--model", f"{name}/model"]
        return amended_command("evaluate", *arguments, exit_code=exit_code)

    train("fair", reserve_words=True)
    score("fair", 0)
    train("seen")
    train("later", start="seen/model", reserve_words=True)
    assert "has seen the words that sense choice holds out" in score("later", 2)

    # The first release's manifests have only the curve to go by.
    path = tmp_path / "seen" / "model" / "_manifest.json"
    manifest = json.loads(path.read_text())
    assert manifest["details"].pop("saw_reserved_words")
    path.write_text(json.dumps(manifest))
    assert "reserve_words: true" in score("seen", 2)


@pytest.mark.parametrize(
    ("section", "expected"),
    [({}, True), ({"trained_layers": 2}, True), ({"start": "builtin:small"}, False)],
)
def test_a_worker_is_costly_however_few_layers_it_tunes(section, expected):
    sources = InputSettings(pairs=["example-pairs"])
    assert (
        Train(Inputs("data"), sources, [], SpaceSettings(**section)).tunes_backbones() is expected
    )
