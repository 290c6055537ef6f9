"""The training loop under Ray Train: DDP workers, each fed by its own Ray Data shard."""

import logging
import os
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import ray
import ray.train
from ray.train import CheckpointConfig, RunConfig, ScalingConfig
from ray.util.queue import Queue

from amended.errors import InputError
from amended.pipeline.runtime import ray_internals
from amended.pipeline.runtime.failures import surviving_losses
from amended.pipeline.runtime.pool import configure_ray_data
from amended.pipeline.runtime.progress import progress_bar
from amended.pipeline.runtime.stage import Outcome
from amended.pipeline.runtime.work import Work
from amended.storage import uris
from amended.storage.manifest import RowCounts
from amended.training import distributed
from amended.training.checkpoint import Point, Progress, TrainingState
from amended.training.loop import Monitor, train
from amended.training.objective import Course, Phase

logger = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 300
SPLITS = ("train", "validation")


def fit(work: Work, build_course: Callable[[], Course], phases: Sequence[Phase]) -> Outcome:
    """Train the phases in order, and save the course to `work.staging`.

    Training goes on from the last checkpoint when a worker dies or the stage is run again.
    """
    for phase in phases:
        if not phase.train.num_rows or not phase.validation.num_rows:
            raise InputError(f"Too few rows to train and validate the {phase.name} phase.")
    checkpoints: list[object] = []
    surviving_losses(
        lambda: _attempt(work, build_course, phases, checkpoints), lambda: len(checkpoints)
    )
    progress = Progress.model_validate_json(uris.read_bytes(_progress_uri(work)))
    losses = [point for point in progress.curve if point.metric == "validation_loss"]
    metrics = {
        f"{phase.name}/best_validation_loss": min(p.value for p in losses if p.phase == phase.name)
        for phase in phases
    }
    if progress.seconds:
        metrics["rows_per_second"] = progress.rows / progress.seconds
    rows = sum(phase.train.num_rows + phase.validation.num_rows for phase in phases)
    curve = [point.model_dump() for point in progress.curve]
    return Outcome(RowCounts(read=rows, written=rows), metrics, {"curve": curve})


def shard(table: pa.Table, workers: int) -> list[pa.Table]:
    """Equally long stretches of a table; the last wraps round, so that no row is left out."""
    length = -(-len(table) // workers)
    rows = np.arange(length * workers) % len(table)
    return [table.take(part) for part in rows.reshape(workers, length)]


def _attempt(
    work: Work, build_course: Callable[[], Course], phases: Sequence[Phase], checkpoints: list[Any]
) -> None:
    allocation = work.cluster.reserve(together=True)
    configure_ray_data()
    # Ray's own split deals blocks to whichever worker asks first. Fixed shards make a resumed
    # run see exactly the batches of an unbroken one.
    datasets: dict[str, Any] = {
        f"{phase.name}-{split}-{rank}": ray.data.from_arrow(part)
        for phase in phases
        for split in SPLITS
        for rank, part in enumerate(shard(getattr(phase, split), allocation.workers))
    }
    events = Queue(actor_options={"num_cpus": 0, "label_selector": _this_node()})
    filesystem, path = uris.locate(work.scratch)
    trainer = ray_internals.torch_trainer(
        _train_on_worker,
        train_loop_config={
            "build_course": build_course,
            "phases": [replace(phase, train=None, validation=None) for phase in phases],
            "staging": work.staging,
            "progress": _progress_uri(work),
            "events": events,
            "checkpoint_seconds": float(
                os.environ.get("AMENDED_CHECKPOINT_SECONDS", CHECKPOINT_SECONDS)
            ),
        },
        datasets=datasets,
        dataset_config=ray.train.DataConfig(datasets_to_split=[]),
        scaling_config=ScalingConfig(
            num_workers=allocation.workers,
            use_gpu=allocation.gpus > 0,
            resources_per_worker={"CPU": allocation.threads, "GPU": allocation.gpus},
        ),
        run_config=RunConfig(  # type: ignore[call-arg]
            name="training",  # The same name and place is what makes Ray Train resume.
            storage_path=path,
            storage_filesystem=filesystem,
            checkpoint_config=CheckpointConfig(num_to_keep=1),
            worker_runtime_env={"env_vars": allocation.environment()},
        ),
    )
    # Off the main thread, Ray Train leaves Ctrl-C to us, and we are free to relay events.
    result: Future[object] = Future()

    def run() -> None:
        try:
            result.set_result(trainer.fit())
        except BaseException as error:
            result.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    with progress_bar("train") as show:
        while not result.done() or not events.empty():
            thread.join(timeout=0.5)
            for kind, *content in events.get_nowait_batch(events.size()):
                if kind == "step":
                    show(*content)
                elif kind == "point":
                    work.log_points(content)
                elif kind == "checkpoint":
                    checkpoints.append(content)
                else:
                    logger.info("train: going on from step %d of the %s phase.", *content)
    events.shutdown()
    result.result()


def _train_on_worker(config: dict[str, Any]) -> None:
    monitor = _Reporter(config["events"], config["checkpoint_seconds"])
    state = None
    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            state = TrainingState.load(Path(folder))
        waiting = [each.name for each in config["phases"][len(state.progress.finished) :]]
        if waiting:
            monitor.send("resume", state.progress.step, waiting[0])
    course = config["build_course"]()
    phases = (
        replace(phase, **{split: _read_shard(f"{phase.name}-{split}") for split in SPLITS})
        for phase in config["phases"]
    )
    state = train(course, phases, monitor, state)
    if distributed.rank() == 0:
        with tempfile.TemporaryDirectory() as folder:
            course.save(Path(folder))
            uris.copy_folder(folder, config["staging"])
        uris.write_bytes(config["progress"], state.progress.model_dump_json().encode())
    monitor.flush()


def _read_shard(name: str) -> pa.Table:
    rows = ray.train.get_dataset_shard(f"{name}-{distributed.rank()}")
    return pa.concat_tables(rows.iter_batches(batch_size=None, batch_format="pyarrow"))


class _Reporter(Monitor):
    """The first worker tells the driver, which alone talks to MLflow and the terminal."""

    def __init__(self, events: Queue, checkpoint_seconds: float) -> None:
        self.events, self.checkpoint_seconds = events, checkpoint_seconds
        self._sent: ray.ObjectRef | None = None

    def send(self, *event: object) -> None:
        if distributed.rank() == 0:
            self._sent = self.events.actor.put_nowait.remote(event)  # type: ignore[attr-defined]

    def flush(self) -> None:
        if self._sent is not None:
            ray.get(self._sent)

    def on_step(self, phase: str, step: int, steps: int) -> None:
        self.send("step", step, steps, f"train {phase}")

    def on_point(self, point: Point) -> None:
        self.send("point", point.model_dump())

    def on_checkpoint(self, state: TrainingState) -> None:
        with tempfile.TemporaryDirectory() as folder:
            checkpoint = None
            if distributed.rank() == 0:
                state.save(Path(folder))
                checkpoint = ray.train.Checkpoint.from_directory(folder)
            ray.train.report({"step": state.progress.step}, checkpoint)
        self.send("checkpoint")


def _progress_uri(work: Work) -> str:
    return uris.join(work.scratch, "progress.json")


def _this_node() -> dict[str, str]:
    return {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
