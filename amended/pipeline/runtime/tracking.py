"""MLflow runs, written by one background thread so that tracking never holds up the work.

Runs are found again by their tags, so a resumed stage goes on in the run that it had, and a later
command records whatever an outage made an earlier one miss.
"""

import itertools
import logging
import os
import queue
import re
import shlex
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import mlflow
from filelock import FileLock
from mlflow.entities import Metric, Param

from amended.errors import AmendedError
from amended.pipeline.registry import register_model
from amended.storage import mlflow_store, uris
from amended.storage.cache import cache_root
from amended.storage.manifest import Manifest, digest

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 60
PRESUMED_DEAD_SECONDS = 600
SECONDS_TO_MARK_FAILURE = 10
RECORDED, HEARTBEAT, KEY = "amended.recorded", "amended.heartbeat", "amended.key"


class Tracker:
    """One command's connection to the store that `mlflow_store` finds."""

    def __init__(self) -> None:
        self.uri = mlflow_store.tracking_uri()
        self.is_local = urlsplit(self.uri).scheme in ("", "file", "sqlite")
        self.runs: list[TrackedRun] = []
        self._queue: queue.Queue[Callable[[], None]] = queue.Queue()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._client: mlflow.MlflowClient | None = None
        self._experiment: str | None = None
        self._warned = False

    def recipe_run(self, name: str, folder: str, recipe: Mapping[str, Any]) -> "TrackedRun":
        """The parent of a recipe's stages."""
        return TrackedRun(self, name, folder, flatten(recipe), parent=None)

    def stage_run(
        self, name: str, folder: str, wanted: Manifest, parent: "TrackedRun | None"
    ) -> "TrackedRun":
        """The one run of this output, however often it is resumed."""
        fingerprints = {"fingerprint": wanted.fingerprint, "data": wanted.inputs}
        return TrackedRun(self, name, folder, flatten(wanted.settings | fingerprints), parent)

    def how_to_open(self) -> str:
        """A command or address for people, without any password that the URI holds."""
        if self.is_local:
            return f"mlflow ui --backend-store-uri {shlex.quote(self.uri)}"
        parts = urlsplit(self.uri)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()

    def submit(self, operation: Callable[[], None]) -> None:
        """Do it in the background. If it fails, `close` makes up for it."""
        if self._thread.ident is None:
            self._thread.start()
        self._queue.put(operation)

    def close(self, error: object) -> None:
        """Record what is finished, and mark the rest as failed or killed."""
        if self._thread.ident is None:
            return
        problems: list[Exception] = []
        done = threading.Event()

        def settle() -> None:
            try:
                for run in reversed(self.runs):
                    if run.started and run.record is None:
                        run.end("KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
                for run in self.runs:
                    run.ensure_recorded()
            except Exception as problem:
                problems.append(problem)
            finally:
                self.runs = []
                done.set()

        # What still waits would each sit out an outage in turn, and `settle` covers all of it.
        with self._queue.mutex:
            self._queue.queue.clear()
        self._queue.put(settle)
        done.wait(SECONDS_TO_MARK_FAILURE if error else None)
        if problems and not error:
            logger.debug("Tracking failed.", exc_info=problems[0])
            raise AmendedError(
                f"The results are complete, but MLflow ({self.how_to_open()}) could not record "
                f"them: {_brief(problems[0])}. Run the same command again to record them, once "
                "that is put right or with another store in MLFLOW_TRACKING_URI."
            )

    @property
    def client(self) -> mlflow.MlflowClient:
        if self._client is None:
            with self._in_turn():
                self._client = mlflow.MlflowClient(self.uri)
        return self._client

    @property
    def experiment(self) -> str:
        if self._experiment is None:
            name = os.environ.get("MLFLOW_EXPERIMENT_NAME", "amended")
            client = self.client
            with self._in_turn():
                self._experiment = self._find_or_create(client, name)
            self._mark_dead_runs(self._experiment)
        return self._experiment

    def _find_or_create(self, client: mlflow.MlflowClient, wanted: str) -> str:
        """A deleted experiment keeps its name, and restoring it would bring its runs back."""
        name, numbers = wanted, itertools.count(2)
        while (found := client.get_experiment_by_name(name)) and found.lifecycle_stage != "active":
            name = f"{wanted}-{next(numbers)}"
        if name != wanted:
            logger.info("The MLflow experiment %s is deleted, so runs go to %s.", wanted, name)
        if found:
            return found.experiment_id
        return client.create_experiment(name, mlflow_store.artifact_location(self.uri))

    def _in_turn(self) -> AbstractContextManager:
        """Two commands that both create a local database's tables would leave it broken."""
        if not self.is_local:
            return nullcontext()
        return FileLock(cache_root() / "mlflow.lock")

    def _mark_dead_runs(self, experiment: str) -> None:
        """A driver that was killed outright could not say so itself."""
        for run in self.client.search_runs([experiment], "attributes.status = 'RUNNING'"):
            heartbeat = float(run.data.tags.get(HEARTBEAT, "inf"))
            if time.time() - heartbeat > PRESUMED_DEAD_SECONDS:
                self.client.set_terminated(run.info.run_id, "KILLED")

    def _serve(self) -> None:
        beaten = time.monotonic()
        while True:
            try:
                if time.monotonic() - beaten > HEARTBEAT_SECONDS:
                    beaten = time.monotonic()
                    for run in self.runs:
                        run.beat()
                self._queue.get(timeout=HEARTBEAT_SECONDS)()
            except queue.Empty:
                pass
            except Exception as error:
                logger.debug("Tracking failed.", exc_info=error)
                if not self._warned:
                    logger.warning("MLflow is failing; the work goes on. (%s)", _brief(error))
                    self._warned = True


class TrackedRun:
    """One MLflow run. `start`, `log_points` and `finish` return at once."""

    def __init__(
        self,
        tracker: Tracker,
        name: str,
        folder: str,
        parameters: dict[str, str],
        parent: "TrackedRun | None",
    ) -> None:
        self.tracker, self.name, self.folder, self.parent = tracker, name, folder, parent
        self.parameters = parameters
        self.record: Callable[[], None] | None = None
        self.started = False
        self._id: str | None = None
        self._recorded: str | None = None
        self._points: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._logged: dict[str, set[int]] = {}
        tracker.runs.append(self)

    def start(self) -> None:
        def running() -> None:
            self.tracker.client.update_run(self._open(), status="RUNNING")
            self.beat()

        if not self.started:
            self.started = True
            self.tracker.submit(running)

    def log_points(self, points: Sequence[dict[str, Any]]) -> None:
        """Add points of loss curves, as `training.checkpoint.Point` describes them."""

        def flush() -> None:
            if waiting := [self._points.get() for _ in range(self._points.qsize())]:
                self._log_curve(waiting)

        for point in points:
            self._points.put(point)
        self.tracker.submit(flush)

    def finish(
        self, manifest: Manifest, *, registers: str | None = None, files: Sequence[str] = ()
    ) -> None:
        """Record a finished output, unless an earlier command already did."""

        def record() -> None:
            client, run_id = self.tracker.client, self._open()
            if self._recorded != manifest.build:
                self._log_curve(manifest.details.get("curve", []))
                self._log_metrics(manifest)
                plots = [name for name in manifest.files if name.endswith((".png", ".svg"))]
                for name in [*files, *plots]:
                    _log_file(client, run_id, uris.join(self.folder, name))
                if registers is not None:
                    name = (self.parent.name if self.parent else "amended") + registers
                    model = register_model(client, run_id, name, self.folder, manifest)
                    logger.info("Registered %s.", model)
                client.set_tag(run_id, RECORDED, manifest.build)
                self._recorded = manifest.build
            if client.get_run(run_id).info.status != "FINISHED":
                client.set_terminated(run_id, "FINISHED")
            self.record = lambda: None

        self.record = record
        self.tracker.submit(self.ensure_recorded)

    def ensure_recorded(self) -> None:
        if self.record:
            self.record()

    def end(self, status: str) -> None:
        self.tracker.client.set_terminated(self._open(), status)

    def beat(self) -> None:
        if self._id and self.record is None:
            self.tracker.client.set_tag(self._id, HEARTBEAT, time.time())

    def _open(self) -> str:
        if self._id:
            return self._id
        client, experiment = self.tracker.client, self.tracker.experiment
        key = digest([self.folder, self.parameters])
        found = client.search_runs([experiment], f"tags.`{KEY}` = '{key}'")
        tags = {KEY: key, "amended.output": self.folder}
        if not found and self.parent:
            tags["mlflow.parentRunId"] = self.parent._open()
        run = found[0] if found else client.create_run(experiment, run_name=self.name, tags=tags)
        if not run.data.params:
            parameters = [Param(name, value) for name, value in self.parameters.items()]
            client.log_batch(run.info.run_id, params=parameters)
        self._id, self._recorded = run.info.run_id, run.data.tags.get(RECORDED)
        return run.info.run_id

    def _log_curve(self, points: Sequence[dict[str, Any]]) -> None:
        client, run_id, new = self.tracker.client, self._open(), []
        for point in points:
            name = f"{point['phase']}/{point['metric']}"
            if name not in self._logged:
                self._logged[name] = {old.step for old in client.get_metric_history(run_id, name)}
            # Steps after the last checkpoint are trained again on a resume.
            if point["step"] not in self._logged[name]:
                new.append(Metric(name, point["value"], int(time.time() * 1000), point["step"]))
        client.log_batch(run_id, metrics=list({(m.key, m.step): m for m in new}.values()))
        for metric in new:
            self._logged[metric.key].add(metric.step)

    def _log_metrics(self, manifest: Manifest) -> None:
        values = dict(manifest.metrics)
        if "seconds" in manifest.details:
            values |= {
                "seconds": manifest.details["seconds"],
                "rows_read": manifest.rows.read,
                "rows_written": manifest.rows.written,
                "rows_dropped": sum(manifest.rows.dropped.values()),
            }
        now = int(time.time() * 1000)
        metrics = [Metric(name, value, now, 0) for name, value in values.items()]
        self.tracker.client.log_batch(self._open(), metrics=metrics)


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Nested settings as `section.key` parameters, which MLflow can compare across runs."""
    flat: dict[str, str] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        elif value is not None:
            flat[f"{prefix}{key}"] = str(value)
    return flat


def _log_file(client: mlflow.MlflowClient, run_id: str, uri: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, uri.rpartition("/")[2])
        path.write_bytes(uris.read_bytes(uri))
        client.log_artifact(run_id, str(path))


def _brief(error: Exception) -> str:
    """The first line of an error, without any password in a URL that it quotes."""
    return re.sub(r"://[^/\s]*@", "://", str(error).partition("\n")[0])[:300]
