"""One command's use of Ray and MLflow: runs stages, and skips those that are finished."""

import itertools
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
from amended.pipeline import unreadable
from amended.pipeline.inputs import Model
from amended.pipeline.runtime.cluster import Cluster
from amended.pipeline.runtime.resources import Resources
from amended.pipeline.runtime.stage import Stage
from amended.pipeline.runtime.tracking import TrackedRun, Tracker
from amended.pipeline.runtime.work import Work, load_space
from amended.storage import uris
from amended.storage.manifest import Manifest
from amended.storage.outputs import Output

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Finished:
    """A stage's output, whether it was built now or found."""

    out: str | None
    manifest: Manifest
    skipped: bool
    summary: str
    unreadable: list[str]
    """The corpus's files and pages that were not read, each with the cause."""


class Session:
    """Use as a context manager: leaving it stops a private Ray and completes the tracking."""

    def __init__(self, resources: Resources | None = None, overwrite: bool = False) -> None:
        self.cluster = Cluster(resources or Resources())
        self.tracker = Tracker()
        self.overwrite = overwrite
        self._directory = Path.cwd()
        self._updated: set[str] = set()
        self._temporary = ExitStack()
        """Outputs that are only shown. The tracker may read their plots until it closes."""

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, _type: type | None, error: object, _trace: TracebackType | None) -> None:
        load_space.cache_clear()
        try:
            with self._temporary:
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
            folder = out or self._temporary.enter_context(tempfile.TemporaryDirectory())
            roles = self._updating(stage, uris.resolve(folder))
            output = Output(folder, stage.wanted(), self.overwrite, roles, stage.updated_by)
            output.refuse_overlap(locations)
            manifest = output.finished() or stack.enter_context(output.claimed())
            run = self.tracker.stage_run(stage.name, output.folder, output.wanted, parent)
            skipped = manifest is not None
            if manifest is None:
                for started in filter(None, [parent, run]):
                    started.start()
                manifest = output.commit(self._build(stage, output, run))
            if output.is_update:
                self._updated.add(output.folder)
            lines = unreadable.stored_lines(output.folder, manifest)
            unreadable.report(lines, out and output.folder)
            logger.info(
                "%s: %s, %s.",
                stage.name,
                "already finished" if skipped else f"done in {manifest.details['seconds']:.0f} s",
                summary := stage.summary(manifest),
            )
            run.finish(manifest, registers=stage.registers)
            return Finished(out and output.folder, manifest, skipped, summary, lines)

    def _updating(self, stage: Stage, folder: str) -> list[str]:
        """The inputs that may have changed with no --overwrite."""
        if stage.updated_by:
            return [stage.updated_by] if stage.can_update(folder) else []
        if stage.registers is not None:  # A model is never replaced unasked.
            return []
        # What was made from an output that has just been brought up to date follows it.
        return [role for role, each in stage.declared().items() if self._updated & {*each.sources}]

    def _build(self, stage: Stage, output: Output, run: TrackedRun) -> Manifest:
        started = time.monotonic()
        earlier = []
        if stage.registers is not None:  # The new model may replace the one that is loaded.
            load_space.cache_clear()
        else:  # Training has read its inputs before its first checkpoint.
            by_role = {role: each.files() for role, each in stage.declared().items()}
            output.resume_only_with(files := [*itertools.chain(*by_role.values())])
            fixed = {f.uri for role in by_role if role != stage.updated_by for f in by_role[role]}
            earlier = output.earlier_attempts(files, fixed)
        stage.out = output.folder
        if output.is_update and not self.overwrite:
            stage.build_on(output.folder)
        work = Work(output.staging, output.scratch, self.cluster, run.log_points, earlier=earlier)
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
        return output.wanted.model_copy(update=update | {"files": outcome.kept})


def _check_inputs_again(stage: Stage, output: Output) -> None:
    """Work on an input that changed halfway belongs to neither version, and cannot be resumed."""
    for role, each in stage.declared().items():
        if each.fingerprint() != output.wanted.inputs.get(role):
            output.discard()
            raise InputError(
                f"The {role} ({', '.join(each.sources)}) changed while {stage.name} was running, "
                "so nothing was kept. Run the same command again."
            )
