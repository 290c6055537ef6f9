"""A step as a Ray Data pipeline: reading on CPU tasks, and a model on a pool of actors."""

import functools
import logging
import os
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import ray
from ray import cloudpickle
from ray.data.block import BlockMetadata
from ray.data.exceptions import ExecutionTimeoutError

from amended.errors import AmendedError
from amended.pipeline.runtime import ray_internals
from amended.pipeline.runtime.buckets import BYTES_PER_BUCKET
from amended.pipeline.runtime.cluster import Cluster
from amended.pipeline.runtime.failures import RETRIES, explained
from amended.pipeline.runtime.receipts import Mark, Reading, Receipted, Step
from amended.pipeline.runtime.resources import Allocation, Need

logger = logging.getLogger(__name__)

# Ray calls an actor off the main thread, where glibc gives each batch's activations back to the
# system, only to fault them in again for the next.
KEEP_FREED_MEMORY = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(256 * 2**20),
}
SLIVER = 0.03
"""Of a CPU. Where the model's workers could hold every one, they leave this much to a reader."""
CORES_PER_READER = 32
MINUTES_PER_BATCH = 90
RESTARTS = 10
SECONDS_BETWEEN_LOOKS = 10


class Source(ray.data.Datasource):
    """A read task for each task, such as a group of a corpus's shards."""

    def __init__(self, read: Callable[[Any], Iterable[pa.Table]], tasks: Sequence[Any]) -> None:
        super().__init__()
        self.read, self.tasks = read, tasks

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, parallelism: int, *_: Any, **__: Any) -> list[ray.data.ReadTask]:
        unknown = BlockMetadata(num_rows=None, size_bytes=None, input_files=None, exec_stats=None)
        read = self.read
        return [ray.data.ReadTask(lambda task=task: read(task), unknown) for task in self.tasks]  # type: ignore[misc]

    def dataset(self, **options: Any) -> ray.data.Dataset:
        return ray.data.read_datasource(self, override_num_blocks=len(self.tasks), **options)


def run(
    cluster: Cluster,
    step: Step,
    tasks: list[Any],
    read: Reading,
    work: Receipted,
    record: Callable[[Mark, Any], None],
) -> None:
    """Record the result of each batch of the tasks."""
    has_readers = step.need != "core" and step.make_reader is not None
    allocation = cluster.reserve(step.need, max(step.batches, len(tasks)), step.seconds)
    context = configure_ray_data().copy()
    context.target_max_block_size = 1  # Each batch is a block, and moves on at once.
    context.op_resource_reservation_enabled = has_readers  # Which holds them back.
    minutes = cluster.resources.max_wait_minutes + MINUTES_PER_BATCH
    context.execution_no_progress_timeout_s = 60 * minutes
    with explained():
        loaded = step.load and step.load([name for name, *_ in tasks])
        with ray.data.DataContext.current(context):
            if step.need == "core":
                replies = _on_tasks(tasks, read, work, allocation.workers, 1)
            elif has_readers:
                replies = _read_for_actors(cluster, step, tasks, read, work, allocation)
            else:
                # `from_arrow` would start a task for each block, and the autoscaler a machine.
                blocks = loaded or ray.data.from_blocks([_row(*read(task)) for task in tasks])
                # A second task in flight hides Ray's latency, but must not leave a worker idle.
                in_flight = 2 if len(tasks) >= 4 * allocation.workers else 1
                pool = ray.data.ActorPoolStrategy(
                    size=allocation.workers, max_tasks_in_flight_per_actor=in_flight
                )
                replies = _on_actors(blocks, step, work, allocation, pool, allocation.threads)
        restarts, looked = ray_internals.restarts(), time.monotonic()
        try:
            for bundle in replies.iter_internal_ref_bundles():
                for reply in (each for b in ray.get(list(bundle.block_refs)) for each in _rows(b)):
                    if isinstance(reply, BaseException):
                        raise reply
                    record(*reply)
                if time.monotonic() - looked > SECONDS_BETWEEN_LOOKS:
                    restarts, looked = _report_losses(restarts), time.monotonic()
            _report_losses(restarts)
        except ExecutionTimeoutError:
            raise AmendedError(
                f"Gave up after {minutes:g} minutes in which no worker finished anything. "
                "Run the same command again to go on, or raise --max-wait-minutes."
            ) from None


def _report_losses(known: int) -> int:
    """Ray replaces a worker in silence, and the others may finish before the new one starts."""
    if (restarts := ray_internals.restarts()) > known:
        logger.warning("Lost a worker, and started another in its place.")
    return restarts


def call(cluster: Cluster, need: Need, function: Callable[[], Any]) -> Any:
    """The function's result, from a process that ends with it and so keeps no GPU memory."""
    allocation = cluster.reserve(need, at_most=1)
    task = ray.remote(
        num_cpus=allocation.threads,
        num_gpus=allocation.gpus,
        runtime_env={"env_vars": allocation.environment()},
        max_calls=1,
        max_retries=RETRIES,
    )(lambda: function())
    with explained():
        return ray.get(task.remote())


def configure_ray_data() -> ray.data.DataContext:
    """Leave progress to us, let one actor pool have all that it was given, and bound a shuffle."""
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.enable_rich_progress_bars = False
    context.print_on_execution_start = False
    context.op_resource_reservation_enabled = False
    # A task of the shuffle holds several copies of its input, which by default is a gigabyte.
    context.shuffle_input_batch_bytes = 2 * BYTES_PER_BUCKET
    return context


def _read_for_actors(
    cluster: Cluster,
    step: Step,
    tasks: list[Any],
    read: Reading,
    work: Receipted,
    allocation: Allocation,
) -> ray.data.Dataset:
    held = allocation.workers * allocation.threads
    readers = allocation.workers if allocation.gpus else -(-held // CORES_PER_READER)
    cores = sum(node.cpus for node in cluster.nodes(step.need, step.seconds))
    has_room = allocation.gpus and cores >= held + readers
    batches = _on_tasks(tasks, read, None, readers, 1 if has_room else SLIVER)
    # The least size is a demand that the cluster's autoscaler sees. Beyond it, Ray Data adds
    # actors where machines have room, and it lets them all go as the batches run out.
    is_fixed = cluster.is_private or cluster.resources.workers
    most = allocation.workers * (1 if is_fixed else 2)
    pool = ray.data.ActorPoolStrategy(min_size=allocation.workers, max_size=most)
    cpus = allocation.threads - (0 if has_room else SLIVER)
    return _on_actors(batches, step, work, allocation, pool, cpus)


def _on_tasks(
    tasks: list[Any], read: Reading, work: Receipted | None, count: int, cpus: float
) -> ray.data.Dataset:
    return Source(functools.partial(_read, ray.put((read, work))), tasks).dataset(
        compute=ray.data.TaskPoolStrategy(size=count),
        num_cpus=cpus,
        runtime_env={"env_vars": Allocation(1, 1, 0).environment()},
        # Unlike Ray Data's own strategy, this one spares the machines that have GPUs.
        ray_remote_args={"max_retries": RETRIES, "scheduling_strategy": "DEFAULT"},
    )


def _on_actors(
    batches: ray.data.Dataset,
    step: Step,
    work: Receipted,
    allocation: Allocation,
    pool: ray.data.ActorPoolStrategy,
    cpus: float,
) -> ray.data.Dataset:
    allocator = KEEP_FREED_MEMORY if step.need == "model" and not allocation.gpus else {}
    return batches.map_batches(
        _Actor,
        fn_constructor_args=(work,),
        batch_size=1,
        batch_format="pyarrow",
        compute=pool,
        num_cpus=cpus,
        num_gpus=allocation.gpus or None,
        runtime_env={"env_vars": allocation.environment() | allocator},
        # A limit on a task's retries would be used up at once when its node is lost.
        max_restarts=RESTARTS,
    )


def _read(shared: ray.ObjectRef, task: Any) -> Iterator[pa.Table]:
    read, work = _kept_in_process(shared)
    try:
        for batch in read(task):
            yield _row(work(batch) if work else batch)
    except Exception as error:
        yield _row(_noted(error))


@functools.lru_cache(maxsize=1)
def _kept_in_process(shared: ray.ObjectRef) -> Any:
    return ray.get(shared)


class _Actor:
    def __init__(self, work: Receipted) -> None:
        self.work = work

    def __call__(self, batches: pa.Table) -> pa.Table:
        return _row(*map(self._run, _rows(batches)))

    def _run(self, batch: Any) -> Any:
        try:
            return batch if isinstance(batch, Exception) else self.work(batch)
        except Exception as error:
            return _noted(error)


def _noted(error: Exception) -> Exception:
    """An error travels as a value, so that the driver raises it with its own type and message."""
    error.add_note(f"In worker process {os.getpid()}:\n{traceback.format_exc()}")
    return error


def _row(*values: Any) -> pa.Table:
    return pa.table({"batch": pa.array(map(cloudpickle.dumps, values), pa.large_binary())})


def _rows(block: pa.Table) -> list[Any]:
    return [cloudpickle.loads(each) for each in block["batch"].to_pylist()] if len(block) else []
