"""Training under Ray Train: DDP workers, to each of which Ray Data streams its own shard."""

import logging
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import ray
from ray.train import FailureConfig, RunConfig, ScalingConfig
from ray.util.queue import Queue

from amended.fitting import distributed
from amended.fitting.objective import Phase
from amended.fitting.stored import RowBlock, StoredRows, cut, store_rows
from amended.pipeline.runtime import ray_internals
from amended.pipeline.runtime.failures import surviving_losses
from amended.pipeline.runtime.pool import configure_ray_data
from amended.pipeline.runtime.resources import Allocation, Node
from amended.pipeline.runtime.work import Work
from amended.storage import uris

if TYPE_CHECKING:
    from amended.pipeline.runtime.fit import Trainee

logger = logging.getLogger(__name__)

# With fewer rows than this for each GPU, sending a whole model's gradients between machines takes
# longer than computing them. It is an estimate, for BERT-large and 10 Gbit/s.
ROWS_PER_GPU_ACROSS_MACHINES = 256
# Ray Data reads as far ahead as it is allowed, and all that it has read stays in memory.
BLOCKS_AT_ONCE = 4


def train_on_ray(
    work: Work,
    trainee: "Trainee",
    phases: Sequence[Phase],
    hear: Callable[..., None],
    whole_models: bool,
) -> None:
    """Run the trainee on every worker. After a loss, go on with the workers that are left."""
    heard: list[str] = []
    folder = uris.join(work.scratch, "tables")
    config = {"trainee": trainee, "phases": [_stored(phase, folder) for phase in phases]}

    def relay(kind: str, *content: Any) -> None:
        if kind == "checkpoint":
            heard.append(kind)
        hear(kind, *content)

    def attempt() -> None:
        allocation = work.cluster.reserve(at_most=limit(), together=True)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as private:
            _attempt(work, allocation, config, relay, Path(private, "workers"))

    def limit() -> int | None:
        if not whole_models or work.cluster.resources.workers:
            return None
        rows = min(
            each.settings.batch_size * each.settings.gradient_accumulation for each in phases
        )
        offered = work.cluster.allocate()
        workers = useful_workers(work.cluster.nodes(), offered, rows)
        if workers < offered.workers:
            logger.info(
                "train: %d of %d possible workers, since each holds whole models and sends their "
                "gradients. --workers overrules this.",
                *(workers, offered.workers),
            )
        return workers

    surviving_losses(attempt, lambda: len(heard))


def useful_workers(nodes: Sequence[Node], offered: Allocation, rows_per_step: int) -> int:
    """How many workers should fine-tune whole models. On processors, one for each machine."""
    if not offered.gpus:
        return max(sum(node.cpus > 0 for node in nodes), 1)
    on_one_machine = max(node.gpus for node in nodes)
    return max(on_one_machine or offered.workers, rows_per_step // ROWS_PER_GPU_ACROSS_MACHINES)


def _attempt(
    work: Work,
    allocation: Allocation,
    config: dict[str, Any],
    hear: Callable[..., None],
    meeting_file: Path,
) -> None:
    events = Queue(actor_options={"num_cpus": 0, "label_selector": _this_node()})
    filesystem, path = uris.locate_for_library(work.scratch)
    trainer = ray_internals.torch_trainer(
        _train_on_worker,
        train_loop_config=config | {"events": events},
        torch_config=ray_internals.torch_config(meeting_file),
        scaling_config=ScalingConfig(
            num_workers=allocation.workers,
            use_gpu=allocation.gpus > 0,
            resources_per_worker={"CPU": allocation.threads, "GPU": allocation.gpus},
        ),
        run_config=RunConfig(  # type: ignore[call-arg]
            name="ray-train",
            storage_path=path,
            storage_filesystem=filesystem,
            # Ray would try again for ever, in silence. Our next attempt says what it waits for.
            failure_config=FailureConfig(  # type: ignore[call-arg]
                controller_failure_limit=0, max_preemption_failures=0
            ),
            worker_runtime_env={"env_vars": allocation.environment()},
        ),
    )
    # Off the main thread, Ray Train leaves Ctrl-C to us, and we are free to relay events.
    result: Future[object] = Future()

    def run() -> None:
        try:
            result.set_result(trainer.fit())
        except BaseException as error:
            result.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    while not result.done() or not events.empty():
        thread.join(timeout=0.5)
        for event in events.get_nowait_batch(events.size()):
            hear(*event)
    events.shutdown()
    result.result()


def _stored(phase: Phase, folder: str) -> tuple[Phase, bool]:
    """The phase with its tables as files, and whether its training rows were one."""

    def store(split: str) -> StoredRows:
        rows = getattr(phase, split)
        if isinstance(rows, StoredRows):
            return rows
        return store_rows(uris.join(folder, phase.name, split), [rows], block_rows=len(rows))

    is_table = isinstance(phase.train, pa.Table)
    return replace(phase, train=store("train"), validation=store("validation")), is_table


def _train_on_worker(config: dict[str, Any]) -> None:
    def shard(phase: Phase, is_table: bool) -> Phase:
        place = distributed.rank(), distributed.world_size()
        train = replace(phase.train.shard(*place), read=_stream)
        validation = pa.concat_tables(phase.validation.shard(*place))
        return replace(
            phase, train=pa.concat_tables(train) if is_table else train, validation=validation
        )

    sent: list[ray.ObjectRef] = []

    def tell(*event: object) -> None:
        sent[:] = [config["events"].actor.put_nowait.remote(event)]

    config["trainee"].run([shard(*each) for each in config["phases"]], tell)
    ray.get(sent)


def _stream(blocks: Sequence[RowBlock]) -> Iterator[pa.Table]:
    """Ray Data reads the blocks on this worker's machine, in order and a few at a time.

    Ray's own split can neither start in the middle nor promise a worker the same rows again.
    """
    configure_ray_data()
    ray.data.DataContext.get_current().execution_options.preserve_order = True
    for first in range(0, len(blocks), BLOCKS_AT_ONCE):
        some = blocks[first : first + BLOCKS_AT_ONCE]
        tasks = ray.data.from_blocks([pa.Table.from_pylist([each._asdict()]) for each in some])
        rows = tasks.map_batches(
            lambda task: pa.concat_tables(RowBlock(**each).read() for each in task.to_pylist()),
            batch_size=None,
            batch_format="pyarrow",
            compute=ray.data.TaskPoolStrategy(size=1),
            num_cpus=0,  # The training workers hold them all.
            label_selector=_this_node(),
        )
        parts = list(rows.iter_batches(batch_size=None, batch_format="pyarrow"))
        yield from cut(parts, [each.rows for each in some])


def _this_node() -> dict[str, str]:
    return {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
