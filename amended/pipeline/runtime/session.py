"""One command's use of Ray and MLflow: runs stages, and skips those that are finished."""

import logging
import os
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType

from amended.errors import AmendedError, InputError, ReplacedError
from amended.pipeline.inputs import Model
from amended.pipeline.runtime.cluster import Cluster
from amended.pipeline.runtime.resources import Resources
from amended.pipeline.runtime.stage import Stage
from amended.pipeline.runtime.tracking import TrackedRun, Tracker
from amended.pipeline.runtime.work import Work, load_space
from amended.storage.manifest import Manifest
from amended.storage.outputs import Output

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Finished:
    """A stage's output, whether it was built now or found."""

    out: str | None
    manifest: Manifest
    skipped: bool


class Session:
    """Use as a context manager: leaving it stops a private Ray and completes the tracking."""

    def __init__(self, resources: Resources | None = None, overwrite: bool = False) -> None:
        self.cluster = Cluster(resources or Resources())
        self.tracker = Tracker()
        self.overwrite = overwrite
        self._directory = Path.cwd()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, _type: type | None, error: object, _trace: TracebackType | None) -> None:
        load_space.cache_clear()
        try:
            self.tracker.close(error)
        finally:
            self.cluster.disconnect()

    def check(self, locations: Iterable[str]) -> None:
        """Refuse what this cluster could not do, before any work starts."""
        if not self.cluster.is_private or self.cluster.resources.gpus_per_worker:
            self.cluster.allocate()
        self.cluster.refuse_local_paths(locations)
        if self.cluster.has_several_nodes() and self.tracker.is_local:
            raise InputError(
                "On a cluster, runs tracked in local SQLite would be lost with the head node. "
                "Set MLFLOW_TRACKING_URI to an MLflow server."
            )

    def run(self, stage: Stage, out: str | None, parent: TrackedRun | None = None) -> Finished:
        """Build the stage's output, go on with it, or find that it is already there.

        Without `out`, the result is only shown.
        """
        try:
            finished = self._run(stage, out, parent)
            # A node that shares the head's disk unpacks a submitted job's files over the head's
            # own, and PyTorch crashes in a working directory that was deleted.
            os.chdir(self._directory)
            return finished
        except OSError as error:
            raise AmendedError(
                f"{stage.name} could not use its storage: {error}\n"
                "Run the same command again to go on from what is saved."
            ) from error

    def _run(self, stage: Stage, out: str | None, parent: TrackedRun | None) -> Finished:
        locations = stage.check()
        self.check([*locations, *filter(None, [out])])
        with ExitStack() as stack:
            folder = out or stack.enter_context(tempfile.TemporaryDirectory())
            output = Output(folder, stage.wanted(), self.overwrite, stage.updated_by)
            output.refuse_overlap(locations)
            manifest = output.finished() or stack.enter_context(output.claimed())
            run = self.tracker.stage_run(stage.name, output.folder, output.wanted, parent)
            skipped = manifest is not None
            if manifest is None:
                for started in filter(None, [parent, run]):
                    started.start()
                manifest = output.commit(self._build(stage, output, run))
            rows = manifest.rows
            logger.info(
                "%s: %s, %s rows read, %s written, %s dropped.",
                stage.name,
                "already finished" if skipped else f"done in {manifest.details['seconds']:.0f} s",
                *(f"{n:,}" for n in (rows.read, rows.written, sum(rows.dropped.values()))),
            )
            run.finish(manifest, registers=stage.registers)
            return Finished(out and output.folder, manifest, skipped)

    def _build(self, stage: Stage, output: Output, run: TrackedRun) -> Manifest:
        started = time.monotonic()
        if stage.registers is not None:  # The new model may replace the one that is loaded.
            load_space.cache_clear()
        else:  # Training has read its inputs before its first checkpoint.
            output.resume_only_with(
                [file for each in stage.declared().values() for file in each.files()]
            )
        if output.is_update:
            stage.build_on(output.folder)
        work = Work(output.staging, output.scratch, self.cluster, run.log_points)
        try:
            outcome = work.build(stage)
        except (ReplacedError, ValueError):
            _check_inputs_again(stage, output)  # A changed input is then the cause.
            raise
        _check_inputs_again(stage, output)
        details = {**outcome.details, "seconds": round(time.monotonic() - started, 2)}
        if isinstance(model := stage.declared().get("model"), Model):
            details["model"] = model.reference.name
        update = {"rows": outcome.rows, "metrics": outcome.metrics, "details": details}
        return output.wanted.model_copy(update=update)


def _check_inputs_again(stage: Stage, output: Output) -> None:
    """Work on an input that changed halfway belongs to neither version, and cannot be resumed."""
    for role, each in stage.declared().items():
        if each.fingerprint() != output.wanted.inputs.get(role):
            output.discard()
            raise InputError(
                f"The {role} ({', '.join(each.sources)}) changed while {stage.name} was running, "
                "so nothing was kept. Run the same command again."
            )
