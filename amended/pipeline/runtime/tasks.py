"""Run repeatable tasks on a Ray Data actor pool, and remember which are done.

A task writes its own files under fixed names, so doing it twice leaves no duplicate row.
"""

import json
import logging
import os
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa
import ray
from ray import cloudpickle

from amended.pipeline.runtime.failures import surviving_losses
from amended.pipeline.runtime.progress import progress_bar
from amended.pipeline.runtime.resources import Allocation
from amended.pipeline.runtime.stage import Work
from amended.storage import uris

logger = logging.getLogger(__name__)

Worker = Callable[[Any], Any]

# Ray calls an actor off the main thread, where glibc gives each batch's activations back to the
# system, only to fault them in again for the next.
KEEP_FREED_MEMORY = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(256 * 2**20),
}


def run_tasks(
    work: Work,
    step: str,
    make_worker: Callable[[], Worker],
    tasks: Mapping[str, Any],
    *,
    runs_model: bool = True,
    load: Callable[[list[str]], ray.data.Dataset] | None = None,
) -> dict[str, Any]:
    """Call a worker, made once per actor, on each named task, and return the results by name.

    Results must be small and fit JSON: they are kept, so that a resumed stage skips the task.
    `load` gives the named tasks as a data set of `name` and pickled `task`, where they are too
    large for the driver.
    """
    receipts = uris.join(work.scratch, "done", step)
    results = _read_receipts(receipts)
    if results:
        logger.info("%s: %d of %d parts are already done.", step, len(results), len(tasks))

    def pickled(names: list[str]) -> ray.data.Dataset:
        rows = [{"name": [name], "task": [cloudpickle.dumps(tasks[name])]} for name in names]
        return ray.data.from_arrow([pa.table(row) for row in rows])

    def attempt() -> None:
        waiting = [name for name in tasks if name not in results]
        if not waiting:
            return
        allocation = work.allocate(runs_model=runs_model)
        configure_ray_data()
        # A second task in flight hides Ray's latency, but must not leave another worker idle.
        in_flight = 2 if len(waiting) >= 4 * allocation.workers else 1
        allocator = KEEP_FREED_MEMORY if runs_model and not allocation.gpus else {}
        replies = (load or pickled)(waiting).map_batches(
            _Actor,
            fn_constructor_args=(make_worker, receipts),
            batch_size=None,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(
                size=min(allocation.workers, len(waiting)), max_tasks_in_flight_per_actor=in_flight
            ),
            num_cpus=allocation.threads,
            num_gpus=allocation.gpus or None,
            runtime_env={"env_vars": thread_limits(allocation) | allocator},
            max_restarts=0,
            max_task_retries=0,
        )
        with progress_bar(step) as show:
            show(len(results), len(tasks))
            for bundle in replies.iter_internal_ref_bundles():
                for block in ray.get(list(bundle.block_refs)):
                    for reply in block.to_pylist():
                        result = cloudpickle.loads(reply["result"])
                        if isinstance(result, BaseException):
                            raise result
                        results[reply["name"]] = result
                show(len(results), len(tasks))

    surviving_losses(attempt, progress=lambda: len(results))
    return {name: results[name] for name in tasks}


def call(work: Work, step: str, function: Callable[[], Any]) -> Any:
    """Run one function where a model can run, and return its result, which is not kept."""

    def attempt() -> Any:
        allocation = work.allocate(alone=True)
        task = ray.remote(lambda: function()).options(
            num_cpus=allocation.threads,
            num_gpus=allocation.gpus,
            runtime_env={"env_vars": thread_limits(allocation)},
            max_retries=0,
        )
        with progress_bar(step):
            return ray.get(task.remote())

    return surviving_losses(attempt, progress=lambda: None)


def thread_limits(allocation: Allocation) -> dict[str, str]:
    """Variables that hold PyTorch, BLAS, Arrow and the tokenizers to a worker's share."""
    names = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")
    return dict.fromkeys(names, str(allocation.threads))


def configure_ray_data() -> None:
    """Leave progress to us, and wait as long as a cluster may take to scale up."""
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.enable_rich_progress_bars = False
    context.print_on_execution_start = False
    # One actor pool runs at a time, so there is nothing to keep resources back for.
    context.op_resource_reservation_enabled = False


class _Actor:
    def __init__(self, make_worker: Callable[[], Worker], receipts: str) -> None:
        self.make_worker, self.receipts = make_worker, receipts
        self.worker: Worker | None = None

    def __call__(self, batch: pa.Table) -> pa.Table:
        results = [cloudpickle.dumps(self._run(**row)) for row in batch.to_pylist()]
        return pa.table({"name": batch["name"], "result": results})

    def _run(self, name: str, task: bytes) -> Any:
        try:
            # Made here, because Ray reports an error in a constructor as the actor's death.
            self.worker = self.worker or self.make_worker()
            receipt = json.dumps(self.worker(cloudpickle.loads(task)))
            uris.write_bytes(uris.join(self.receipts, f"{name}.json"), receipt.encode())
        except Exception as error:
            # Sent as a value, so that the driver raises it with its own type and message.
            error.add_note(f"In worker process {os.getpid()}:\n{traceback.format_exc()}")
            return error
        return json.loads(receipt)


def _read_receipts(folder: str) -> dict[str, Any]:
    files = [file.uri for file in uris.list_files(folder) if file.uri.endswith(".json")]
    with ThreadPoolExecutor(max_workers=16) as pool:
        contents = pool.map(uris.read_bytes, files)
        return {
            uris.relative(uri, folder).removesuffix(".json"): json.loads(content)
            for uri, content in zip(files, contents, strict=True)
        }
