"""The machines that a command has: the cluster at `RAY_ADDRESS`, or this one.

Ray is imported and started only when a step needs it, so that small jobs take seconds.
"""

import contextlib
import logging
import os
import secrets
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import joblib
import psutil

import amended
from amended.errors import AmendedError, InputError
from amended.pipeline.runtime.resources import (
    NO_SCALING_BY_RAY_DATA,
    SECONDS_PER_GPU,
    THREAD_VARIABLES,
    Allocation,
    Need,
    Node,
    Resources,
    allocate,
    grown,
)
from amended.storage import uris
from amended.storage.mlflow_store import tracking_uri

logger = logging.getLogger(__name__)

LOCAL_ENVIRONMENT = {
    # Despite its name, this makes a node's address 127.0.0.1 on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Only the dashboard would read these.
    "RAY_task_events_report_interval_ms": "0",
    "RAY_TRAIN_ENABLE_STATE_TRACKING": "0",
    "RAY_TRAIN_METRICS_ENABLED": "0",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.25",
    # At Ray's usual niceness, workers starve beside any other busy program.
    "RAY_worker_niceness": "0",
    "NCCL_SOCKET_IFNAME": "lo",
}
if sys.platform != "win32":  # There the loopback interface has no fixed name.
    LOCAL_ENVIRONMENT["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
SECONDS_BETWEEN_REMINDERS = 60


def start_local_ray(cpus: int, *, with_gpus: bool = True, metrics: bool = False) -> None:
    """Start a Ray that listens on loopback, wants a token, and contacts nobody."""
    # Collecting metrics costs CPU time, and only a server lives long enough to be scraped.
    os.environ.update(LOCAL_ENVIRONMENT, RAY_enable_metrics_collection=str(int(metrics)))
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    import ray

    from amended.pipeline.runtime import ray_internals

    gpus = _usable_gpus() if with_gpus else []
    # Some workers have a working directory of their own, and must still find the same store.
    inherited = {"MLFLOW_TRACKING_URI": tracking_uri()}
    inherited |= {"CUDA_VISIBLE_DEVICES": ",".join(gpus)} if gpus else {}
    agent = contextlib.nullcontext() if metrics else ray_internals.with_small_agent()
    with ray_internals.without_outside_contact(), agent, _also_in_environment(inherited):
        ray.init(
            address="local",
            num_cpus=cpus,
            num_gpus=len(gpus),
            include_dashboard=False,
            configure_logging=False,
        )


def _usable_gpus() -> list[str]:
    """This machine's GPUs that PyTorch can use, as `CUDA_VISIBLE_DEVICES` names them."""
    from amended.pipeline.runtime import ray_internals

    wanted = os.environ.get("AMENDED_DEVICE", "")
    if wanted in ("", "cpu") and not ray_internals.finds_a_gpu():
        return []  # A command that runs no model is spared importing PyTorch.
    from amended import hardware

    if not (numbers := hardware.usable_gpus()):
        hardware.default_device()  # Explains, if the variable insists on a GPU.
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [visible.split(",")[number].strip() if visible else str(number) for number in numbers]


@contextlib.contextmanager
def _also_in_environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


class Cluster:
    """Gives each step its workers, and waits for them if they have to be launched."""

    def __init__(self, resources: Resources) -> None:
        os.environ.update(NO_SCALING_BY_RAY_DATA)
        if resources.gpus_per_worker is None and os.environ.get("AMENDED_DEVICE") == "cpu":
            resources = resources.model_copy(update={"gpus_per_worker": 0})
        self.resources = resources
        self.is_private = not os.environ.get("RAY_ADDRESS")
        asks_for_ray = (resources.workers or 1) > 1 or bool(resources.gpus_per_worker)
        self.is_required = asks_for_ray or not self.is_private
        """Whether even a small job runs on Ray."""
        self._started: list[psutil.Process] | None = None
        self._announced: Allocation | None = None
        self._seen: set[Node] = set()

    @contextlib.contextmanager
    def as_only_worker(self) -> Iterator[None]:
        """Hold this process to what a lone worker would get. It uses a GPU if PyTorch has one."""
        threads = str(min(joblib.cpu_count(), _max_threads(os.environ) or sys.maxsize))
        device = {"AMENDED_DEVICE": "cpu"} if self.resources.gpus_per_worker == 0 else {}
        wanted = dict.fromkeys(THREAD_VARIABLES, threads) | device
        added = {name: value for name, value in wanted.items() if name not in os.environ}
        with _also_in_environment(added):
            yield

    def connect(self, *, metrics: bool = False) -> None:
        """Start or join Ray, unless this process already has. A private one may export METRICS."""
        import ray

        if ray.is_initialized():
            return
        before, self._started = psutil.Process().children(), []
        if self.is_private:
            # Asking for more workers than cores is slow, but must not wait for CPUs for ever.
            cpus = max(joblib.cpu_count(), self.resources.workers or 1)
            start_local_ray(cpus, with_gpus=self.resources.gpus_per_worker != 0, metrics=metrics)
            self._started = [each for each in psutil.Process().children() if each not in before]
            return
        try:
            ray.init(configure_logging=False)
        except (ConnectionError, ray.exceptions.AuthenticationError) as error:
            raise AmendedError(f"Cannot join the Ray cluster at RAY_ADDRESS: {error}") from None

    def disconnect(self) -> None:
        """Leave the cluster, or stop the private Ray and every process that it started."""
        if self._started is None:
            return
        import ray

        family = list(self._started)
        for process in self._started:
            with contextlib.suppress(psutil.NoSuchProcess):
                family += process.children(recursive=True)
        ray.shutdown(wait_for_processes=True)
        # Ray leaves a worker to notice that its node has gone, and one that is stuck never does.
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()

    def allocate(
        self, need: Need = "model", at_most: int | None = None, seconds: float = 0
    ) -> Allocation:
        """The workers for a step that would take one core so many `seconds`.

        Refuses what the cluster can never provide.
        """
        nodes = self.nodes(need, seconds)
        from amended.pipeline.runtime.ray_internals import users_environment

        limits = {"at_most": at_most, "max_threads": _max_threads(users_environment())}
        return allocate(self.resources, nodes, need, can_grow=self._can_grow(), **limits)

    def reserve(
        self,
        need: Need = "model",
        at_most: int | None = None,
        seconds: float = 0,
        *,
        together: bool = False,
    ) -> Allocation:
        """Wait until a step can start, and size it to the machines that have come or will come.

        A pool starts with the workers that were asked for, or with one; training needs all its
        workers `together`.
        """
        if need == "model" and seconds >= SECONDS_PER_GPU:
            self._try_for_a_gpu()
        asked = self.allocate(need, at_most, seconds)
        if not self.is_private:
            needed = asked.workers if together else min(asked.workers, self.resources.workers or 1)
            self._wait_for(replace(asked, workers=needed))
        allocation = self.allocate(need, at_most, seconds)
        if allocation != self._announced:
            logger.info("Using %s.", allocation)
            self._announced = allocation
        return allocation

    def has_several_nodes(self) -> bool:
        """Whether work may run on a machine other than this one, now or after autoscaling."""
        return not self.is_private and (len(self.nodes()) > 1 or self._can_grow())

    def refuse_local_paths(self, locations: Iterable[str]) -> None:
        """Refuse paths that other nodes could not see. The package's own files are on each."""
        package = Path(amended.__file__).parent
        for uri in locations if self.has_several_nodes() else ():
            if not uris.is_remote(uri) and not Path(uris.resolve(uri)).is_relative_to(package):
                raise InputError(
                    f"{uri} is a local path, which the cluster's other nodes cannot see. "
                    "Use an s3:// URI."
                )

    def nodes(self, need: Need = "model", seconds: float = 0) -> list[Node]:
        """The machines that are up, and those that so many `seconds` of work would bring up."""
        self.connect()
        import ray

        alive = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        nodes = [Node(int(each.get("CPU", 0)), int(each.get("GPU", 0))) for each in alive]
        self._seen.update(nodes)
        if not seconds or self.resources.workers or not self._can_grow():
            return nodes
        return grown(self.resources, nodes, self._seen, need, seconds)

    def _try_for_a_gpu(self) -> None:
        """Asking for one is the only way to learn whether the autoscaler has any."""
        is_open = self.resources.gpus_per_worker is None and not self.resources.workers
        if is_open and not any(node.gpus for node in self.nodes()) and self._can_grow():
            try:
                self._wait_for(Allocation(workers=1, threads=1, gpus=1), is_optional=True)
            except AmendedError:
                logger.info("No GPU can be had, so the model runs on processors.")
                self.resources = self.resources.model_copy(update={"gpus_per_worker": 0})

    def _can_grow(self) -> bool:
        from amended.pipeline.runtime import ray_internals

        # A head without CPUs is of no use unless workers are on their way.
        return not self.is_private and (
            ray_internals.has_autoscaler() or not any(node.cpus for node in self.nodes())
        )

    def _wait_for(self, needed: Allocation, is_optional: bool = False) -> None:
        """A placement group is a demand that the autoscaler sees, and that ends with this job."""
        import ray

        from amended.pipeline.runtime import ray_internals

        bundle = {"CPU": float(needed.threads), "GPU": float(needed.gpus)}
        group = ray.util.placement_group([bundle] * needed.workers)
        started = reminder = time.monotonic()
        minutes, refusals = self.resources.max_wait_minutes, 0
        # The last step's workers take a moment to leave, which is not worth a message.
        total = ray.cluster_resources()
        is_short = any(total.get(name, 0) < needed.workers * n for name, n in bundle.items())
        try:
            while is_short or not group.wait(timeout_seconds=2):
                is_short = False
                news = "".join(f" {line}" for line in ray_internals.autoscaler_news())
                # While another job holds machines, the autoscaler's no is not for ever.
                free, total = ray.available_resources(), ray.cluster_resources()
                is_final = is_optional or all(free.get(name) == total.get(name) for name in bundle)
                refusals = (
                    refusals + 1 if is_final and ray_internals.autoscaler_refuses(group) else 0
                )
                if refusals > 2:
                    raise InputError(
                        f"Cannot place {needed}, even by autoscaling. "
                        "Lower --workers or --gpus-per-worker."
                    )
                if time.monotonic() - started > 60 * minutes:
                    raise AmendedError(
                        f"Gave up after {minutes:g} minutes of waiting for {needed}.{news} "
                        "Run the same command again to go on, or raise --max-wait-minutes."
                    )
                if time.monotonic() >= reminder:
                    logger.info("Waiting for %s, for up to %g minutes.%s", needed, minutes, news)
                    reminder += SECONDS_BETWEEN_REMINDERS
        finally:
            ray.util.remove_placement_group(group)


def _max_threads(environment: Mapping[str, str]) -> int | None:
    ceiling = environment.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(ceiling) if ceiling.isdecimal() else None
