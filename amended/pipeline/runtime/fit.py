"""Training as a step of a stage: in this process, or on the workers of Ray Train.

Both run the same `Trainee` on the same checkpoints, so either goes on where the other stopped.
"""

import logging
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from amended.errors import AmendedError, InputError
from amended.fitting import distributed
from amended.fitting.checkpoint import Checkpoints, Point, Progress, TrainingState
from amended.fitting.loop import Monitor, train
from amended.fitting.objective import Course, Phase
from amended.pipeline.runtime.stage import Outcome
from amended.pipeline.runtime.work import Work
from amended.progress import progress_bar
from amended.storage import uris
from amended.storage.manifest import RowCounts

logger = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 300


def fit(
    work: Work,
    build_course: Callable[[], Course],
    phases: Sequence[Phase],
    *,
    whole_models: bool = False,
) -> Outcome:
    """Train the phases in order, and save the course to `work.staging`.

    Training goes on from the last checkpoint when a worker dies or the stage is run again. If it
    fine-tunes `whole_models`, workers are costly, and it uses fewer by default.
    """
    for phase in phases:
        if not len(phase.train) or not len(phase.validation):
            raise InputError(f"Too few rows to train and validate the {phase.name} phase.")
    seconds = float(os.environ.get("AMENDED_CHECKPOINT_SECONDS", CHECKPOINT_SECONDS))
    trainee = Trainee(build_course, work.staging, work.scratch, seconds)
    with progress_bar("train") as show:

        def hear(kind: str, *content: Any) -> None:
            if kind == "step":
                show(*content)
            elif kind == "point":
                work.log_points(content)
            elif kind == "resume":
                logger.info("train: going on from step %d of the %s phase.", *content)

        if work.in_process:
            trainee.run(phases, hear)
        else:
            from amended.pipeline.runtime.train_group import train_on_ray

            train_on_ray(work, trainee, phases, hear, whole_models)
    return _outcome(phases, Progress.model_validate_json(uris.read_bytes(trainee.progress)))


@dataclass
class Trainee(Monitor):
    """What each worker does. The first tells the driver, which alone talks to MLflow."""

    build_course: Callable[[], Course]
    staging: str
    scratch: str
    checkpoint_seconds: float

    def __post_init__(self) -> None:
        self.checkpoints = Checkpoints(uris.join(self.scratch, "training"))
        self.progress = uris.join(self.scratch, "progress.json")

    def run(self, shards: Sequence[Phase], tell: Callable[..., None]) -> None:
        self.tell = tell if distributed.rank() == 0 else lambda *_: None
        state = self.checkpoints.latest()
        if state and (waiting := shards[len(state.progress.finished) :]):
            self.tell("resume", state.progress.step, waiting[0].name)
        course = self.build_course()
        try:
            state = train(course, shards, self, state)
        except torch.OutOfMemoryError as error:
            # Halving would change the result, since a batch's rows are each other's negatives.
            raise AmendedError(
                "Training ran out of GPU memory. Lower batch_size, or add workers. "
                f"({str(error).partition('. ')[0]})"
            ) from None
        if distributed.rank() == 0:
            with tempfile.TemporaryDirectory() as folder:
                course.save(Path(folder))
                uris.copy_folder(folder, self.staging)
            uris.write_bytes(self.progress, state.progress.model_dump_json().encode())

    def on_preparing(self, phase: str, done: int, total: int) -> None:
        self.tell("step", done, total, f"prepare {phase}")

    def on_step(self, phase: str, step: int, steps: int) -> None:
        self.tell("step", step, steps, f"train {phase}")

    def on_point(self, point: Point) -> None:
        self.tell("point", point.model_dump())

    def on_checkpoint(self, state: TrainingState) -> None:
        if distributed.rank() == 0:
            self.checkpoints.save(state)
        self.tell("checkpoint")


def _outcome(phases: Sequence[Phase], progress: Progress) -> Outcome:
    names = [phase.name for phase in phases]
    metrics = {f"{name}/best_validation_loss": min(progress.losses(name)) for name in names}
    if progress.seconds:
        metrics["rows_per_second"] = progress.rows / progress.seconds
    details: dict[str, Any] = {"curve": [point.model_dump() for point in progress.curve]}
    if unchanged := {name: why for name in names if (why := progress.why_unchanged(name))}:
        details["unchanged"] = unchanged
        for name, why in unchanged.items():
            logger.warning("The %s phase kept the weights that it started with: %s.", name, why)
        if len(unchanged) == len(names):
            logger.warning("Training changed nothing: no step beat the start.")
    rows = sum(len(phase.train) + len(phase.validation) for phase in phases)
    return Outcome(RowCounts(read=rows, written=rows), metrics, details)
