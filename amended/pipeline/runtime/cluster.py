"""The Ray that stages run on: the cluster at `RAY_ADDRESS`, or a private one on this machine."""

import logging
import os
import secrets
import sys
from collections.abc import Iterable
from pathlib import Path
from unittest import mock

import ray
import ray._private.node
import ray._private.state
from ray._private import ray_constants
from ray._private.utils import get_num_cpus

import amended
from amended.errors import AmendedError, InputError
from amended.pipeline.runtime.resources import Allocation, Node, Resources, allocate
from amended.storage import uris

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
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}
UNLIMITED_NODES = 1_000_000


def start_local_ray(cpus: int, *, metrics: bool = False) -> None:
    """Start a Ray that listens on loopback, wants a token, and contacts nobody."""
    # Collecting metrics costs CPU time, and only a server lives long enough to be scraped.
    os.environ.update(LOCAL_ENVIRONMENT, RAY_enable_metrics_collection=str(int(metrics)))
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    ray_constants.ENABLE_RAY_CLUSTER = False
    # Even with the dashboard off, its process starts and asks the cloud metadata addresses
    # where it is. No setting prevents that, so the process is not started.
    with mock.patch.object(ray._private.node.Node, "start_api_server"):
        ray.init(
            address="local",
            num_cpus=cpus,
            include_dashboard=False,
            log_to_driver=False,
            configure_logging=False,
        )


class Cluster:
    """Connects when first needed, so that a run with nothing left to do starts no Ray."""

    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self.is_private = not ray.is_initialized() and not os.environ.get("RAY_ADDRESS")
        self._connected = False

    def connect(self, *, metrics: bool = False) -> None:
        """Start or join Ray, unless this process already has. A private one may export METRICS."""
        if ray.is_initialized():
            return
        self._connected = True
        if self.is_private:
            start_local_ray(self._local_node().cpus, metrics=metrics)
            return
        try:
            ray.init(log_to_driver=False, configure_logging=False)
        except (ConnectionError, ray.exceptions.AuthenticationError) as error:
            raise AmendedError(f"Cannot join the Ray cluster at RAY_ADDRESS: {error}") from None

    def disconnect(self) -> None:
        """Stop the private Ray, or leave the cluster."""
        if self._connected:
            ray.shutdown(wait_for_processes=True)

    def allocate(self, *, runs_model: bool = True, alone: bool = False) -> Allocation:
        """The workers for a stage, as the cluster is now. Refuses what it can never provide."""
        wanted = self.resources.model_copy(update={"workers": 1}) if alone else self.resources
        return allocate(wanted, self._nodes(), self._launchable(), runs_model=runs_model)

    def has_several_nodes(self) -> bool:
        """Whether work may run on a machine other than this one, now or after autoscaling."""
        return len(self._nodes()) > 1 or sum(node.count for node in self._launchable()) > 1

    def refuse_local_paths(self, locations: Iterable[str]) -> None:
        """Refuse paths that other nodes could not see. The package's own files are on each."""
        package = Path(amended.__file__).parent
        for uri in locations if self.has_several_nodes() else ():
            if not uris.is_remote(uri) and not Path(uris.resolve(uri)).is_relative_to(package):
                raise InputError(
                    f"{uri} is a local path, which the cluster's other nodes cannot see. "
                    "Use an s3:// URI."
                )

    def _nodes(self) -> list[Node]:
        if self.is_private:
            return [self._local_node()]
        self.connect()
        alive = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        return [Node(int(each.get("CPU", 0)), int(each.get("GPU", 0))) for each in alive]

    def _local_node(self) -> Node:
        manager = ray._private.accelerators.get_accelerator_manager_for_resource("GPU")
        gpus = manager.get_current_node_num_accelerators() if manager else 0
        # Asking for more workers than cores is slow, but must not wait for CPUs for ever.
        cpus = max(int(get_num_cpus()), self.resources.workers or 1)
        return Node(cpus, gpus)

    def _launchable(self) -> list[Node]:
        if self.is_private:
            return []
        self.connect()
        config = ray._private.state.state.get_cluster_config()
        return [
            Node(
                int(group.resources.get("CPU", 0)),
                int(group.resources.get("GPU", 0)),
                group.max_count if group.max_count >= 0 else UNLIMITED_NODES,
            )
            for group in (config.node_group_configs if config else ())
        ]
