"""Every use of a private Ray name, for which Ray has no public call.

They are why Ray is pinned to one minor version. `tests/pipeline/test_ray_internals.py` fails if one
goes away, or if another module gains one. Train and Serve are slow to import, so each function
imports what it needs.
"""

import atexit
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import ray
from ray._private import accelerators, node, ray_constants, state, utils
from ray._private.runtime_env.constants import RAY_JOB_CONFIG_JSON_ENV_VAR
from ray._raylet import GcsClient  # type: ignore[attr-defined]
from ray.core.generated import autoscaler_pb2


@contextmanager
def without_outside_contact() -> Iterator[None]:
    """Let `ray.init` start a node on loopback, and no dashboard process.

    Even with the dashboard off, that process asks the cloud metadata addresses where it is.
    """
    ray_constants.ENABLE_RAY_CLUSTER = False  # Read from the environment when Ray was imported.
    with mock.patch.object(node.Node, "start_api_server"):
        yield


@contextmanager
def with_small_agent() -> Iterator[None]:
    """Let a new node's agent be that of Ray's smallest package, which collects no figures.

    The whole one uses processor time throughout, and on a busy machine it starts too late.
    """
    with mock.patch.object(utils, "get_dashboard_dependency_error", ImportError):
        yield


def restarts() -> int:
    """How often this job's actors have died and been started again."""
    job = ray.JobID.from_hex(ray.get_runtime_context().get_job_id())
    return sum(actor["NumRestarts"] for actor in state.actors(job_id=job).values())


def finds_a_gpu() -> bool:
    """Whether Ray would count a GPU on this machine. It counts Apple's, AMD's and Intel's too."""
    manager: Any = accelerators.get_accelerator_manager_for_resource("GPU")
    return manager.get_current_node_num_accelerators() > 0


def users_environment() -> Mapping[str, str]:
    """The variables that the user set. A submitted job also inherits Ray's `OMP_NUM_THREADS=1`."""
    if RAY_JOB_CONFIG_JSON_ENV_VAR in os.environ:
        return ray.get_runtime_context().runtime_env.get("env_vars", {})
    return os.environ


def has_autoscaler() -> bool:
    """Whether an autoscaler manages the nodes. Ray does not tell which ones it could launch."""
    nodes = _cluster_status().cluster_resource_state.node_states
    return any(each.instance_id or each.ray_node_type_name for each in nodes)


def autoscaler_refuses(group: Any) -> bool:
    """Whether no machines that the autoscaler may launch would hold a placement group."""
    refused = _cluster_status().autoscaling_state.infeasible_gang_resource_requests
    return any(group.id.hex() in each.details for each in refused)


def autoscaler_news() -> list[str]:
    """The machines that are starting, and why others could not be had."""
    state = _cluster_status().autoscaling_state
    starting = [*state.pending_instance_requests, *state.pending_instances]
    news = {f"Starting {each.ray_node_type_name}." for each in starting}
    for each in state.failed_instance_requests:
        news.add(f"Could not start {each.ray_node_type_name}: {each.reason}")
    return sorted(news)


def _cluster_status() -> Any:
    client = GcsClient(address=ray.get_runtime_context().gcs_address)
    reply = autoscaler_pb2.GetClusterStatusReply  # type: ignore[attr-defined]
    return reply.FromString(client.get_cluster_status(timeout_s=30))


def is_failed_health_check(error: BaseException) -> bool:
    """Whether Ray Train found a worker dead, or could not get or keep its machine."""
    from ray.train.v2._internal import exceptions
    from ray.train.v2.api.exceptions import PreemptionError

    return isinstance(
        error,
        exceptions.WorkerHealthCheckFailedError
        | exceptions.WorkerGroupStartupFailedError
        | exceptions.WorkerGroupStartupTimeoutError
        | PreemptionError,
    )


def raised_in_training(error: BaseException) -> BaseException:
    """The exception inside Ray Train's wrapper, or the error itself."""
    from ray.train.v2._internal.exceptions import UserExceptionWithTraceback

    return error._base_exc if isinstance(error, UserExceptionWithTraceback) else error


def torch_trainer(*arguments: Any, **keywords: Any) -> Any:
    """A `TorchTrainer` without the cleaner of placement groups, and whose controller ends.

    The cleaner frees what the end of our job frees anyway. It polls the dashboard, and without one
    it holds up the end of every training run for 12 seconds.

    Ray's C++ destructors sometimes deadlock as the controller exits, and its process then outlives
    Ray itself. By then it has left the cluster and has nothing to save, so it skips them.
    """
    from ray.train.torch import TorchTrainer
    from ray.train.v2._internal.callbacks import placement_group_callback
    from ray.train.v2._internal.execution.callback import ControllerCallback

    class SkipDestructors(ControllerCallback):
        def after_controller_start(self, train_run_context: Any) -> None:
            atexit.register(os._exit, 0)

    cleaner = placement_group_callback.PlacementGroupCleanerCallback
    trainer: Any = TorchTrainer(*arguments, **keywords)
    callbacks = trainer._create_default_callbacks
    trainer._create_default_callbacks = lambda: [
        *(each for each in callbacks() if not isinstance(each, cleaner)),
        SkipDestructors(),
    ]
    return trainer


def torch_config(meeting_file: Path) -> Any:
    """On a private Ray, let the training workers find each other through a new file.

    Ray has them meet at a port, which PyTorch opens on every interface and to anybody.
    """
    from ray.train.torch import TorchConfig, config

    class ThroughFile(config._TorchBackend):
        def on_start(self, worker_group: Any, backend_config: Any) -> None:
            backend = "nccl" if worker_group.get_resources_per_worker().get("GPU") else "gloo"
            size, join = len(worker_group), config._setup_torch_process_group
            worker_group.execute(config._set_torch_distributed_env_vars)
            ray.get(
                [
                    worker_group.execute_single_async(
                        rank, join, backend, rank, size, meeting_file.as_uri()
                    )
                    for rank in range(size)
                ]
            )

    class OnOneMachine(TorchConfig):
        backend_cls = ThroughFile

    return OnOneMachine() if _is_private() else TorchConfig()


def keep_replica_to_loopback() -> None:
    """On a private Ray, bind this Serve replica's gRPC port to loopback.

    Ray binds it to every interface once `__init__` returns, and has no setting for that.
    """
    from ray.serve._private import replica

    if _is_private():
        add_port = replica.add_port_to_grpc_server
        replica.add_port_to_grpc_server = lambda server, address: add_port(server, "127.0.0.1:0")


def _is_private() -> bool:
    return ray.util.get_node_ip_address() == "127.0.0.1"
