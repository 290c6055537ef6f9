"""A stage's tasks on a Ray Data actor pool, and single calls as Ray tasks."""

import os
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa
import ray
from ray import cloudpickle

from amended.pipeline.runtime.buckets import BYTES_PER_BUCKET
from amended.pipeline.runtime.cluster import Cluster
from amended.pipeline.runtime.failures import surviving_losses
from amended.pipeline.runtime.resources import Need

# Ray calls an actor off the main thread, where glibc gives each batch's activations back to the
# system, only to fault them in again for the next.
KEEP_FREED_MEMORY = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(256 * 2**20),
}


def run_tasks(
    cluster: Cluster,
    need: Need,
    worker: Callable[[str, Any], Any],
    tasks: Mapping[str, Any],
    record: Callable[[str, Any], None],
    load: Callable[[list[str]], ray.data.Dataset] | None,
) -> None:
    """Record each task's result. `load` gives a data set of `name` and pickled `task`."""
    waiting = dict(tasks)

    def pickled(names: list[str]) -> ray.data.Dataset:
        rows = [{"name": [name], "task": [cloudpickle.dumps(tasks[name])]} for name in names]
        # `from_arrow` would start a task for each block, and the autoscaler a machine for those.
        return ray.data.from_blocks([pa.table(row) for row in rows])

    def attempt() -> None:
        if not waiting:  # A worker was lost after the last task.
            return
        allocation = cluster.reserve(need, at_most=len(waiting))
        configure_ray_data()
        # A second task in flight hides Ray's latency, but must not leave another worker idle.
        in_flight = 2 if len(waiting) >= 4 * allocation.workers else 1
        allocator = KEEP_FREED_MEMORY if need == "model" and not allocation.gpus else {}
        replies = (load or pickled)(list(waiting)).map_batches(
            _Actor,
            fn_constructor_args=(worker,),
            batch_size=1,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(
                size=allocation.workers, max_tasks_in_flight_per_actor=in_flight
            ),
            num_cpus=allocation.threads,
            num_gpus=allocation.gpus or None,
            runtime_env={"env_vars": allocation.environment() | allocator},
            max_restarts=0,
            max_task_retries=0,
        )
        for bundle in replies.iter_internal_ref_bundles():
            for block in ray.get(list(bundle.block_refs)):
                for reply in block.to_pylist():
                    result = cloudpickle.loads(reply["result"])
                    if isinstance(result, BaseException):
                        raise result
                    record(reply["name"], result)
                    waiting.pop(reply["name"], None)

    surviving_losses(attempt, progress=lambda: len(waiting))


def call(cluster: Cluster, need: Need, function: Callable[[], Any]) -> Any:
    """The function's result, from a process that ends with it and so keeps no GPU memory."""

    def attempt() -> Any:
        allocation = cluster.reserve(need, at_most=1)
        task = ray.remote(
            num_cpus=allocation.threads,
            num_gpus=allocation.gpus,
            runtime_env={"env_vars": allocation.environment()},
            max_calls=1,
            max_retries=0,
        )(lambda: function())
        return ray.get(task.remote())

    return surviving_losses(attempt, progress=lambda: None)


def configure_ray_data() -> None:
    """Leave progress to us, let one actor pool have all that it was given, and bound a shuffle."""
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.enable_rich_progress_bars = False
    context.print_on_execution_start = False
    context.op_resource_reservation_enabled = False
    # A task of the shuffle holds several copies of its input, which by default is a gigabyte.
    context.shuffle_input_batch_bytes = 2 * BYTES_PER_BUCKET


class _Actor:
    def __init__(self, worker: Callable[[str, Any], Any]) -> None:
        self.worker = worker

    def __call__(self, batch: pa.Table) -> pa.Table:
        results = [cloudpickle.dumps(self._run(**row)) for row in batch.to_pylist()]
        return pa.table({"name": batch["name"], "result": results})

    def _run(self, name: str, task: bytes) -> Any:
        try:
            return self.worker(name, cloudpickle.loads(task))
        except Exception as error:
            # Sent as a value, so that the driver raises it with its own type and message.
            error.add_note(f"In worker process {os.getpid()}:\n{traceback.format_exc()}")
            return error
