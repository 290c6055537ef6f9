"""What a stage builds with: its folders, and workers in this process or on Ray.

A task writes its own files under fixed names and leaves a receipt. Doing it twice leaves no
duplicate row, and the receipts are all that resuming needs.
"""

import functools
import json
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from amended.encoders import models
from amended.pipeline.inputs import Table
from amended.pipeline.runtime import buckets
from amended.pipeline.runtime.cluster import Cluster
from amended.pipeline.runtime.resources import Need
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.progress import progress_bar
from amended.storage import uris
from amended.storage.outputs import Attempt
from amended.storage.parquet import Piece, write_table

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

logger = logging.getLogger(__name__)

Worker = Callable[[Any], Any]


@functools.lru_cache(maxsize=1)
def load_space(model: models.ModelReference) -> "ConceptSpace":
    """The model, loaded once for all the stages that use it in this process."""
    return models.load(model.name)


@dataclass(frozen=True)
class Work:
    """Only what a stage writes under `staging` ends up in its output."""

    staging: str
    scratch: str
    """Kept until the output is finished, so that a resumed stage finds it again."""
    cluster: Cluster
    log_points: Callable[[Sequence[dict[str, Any]]], None]
    in_process: bool = False
    earlier: Sequence[Attempt] = ()
    """Unfinished work for other versions of the stage's `updated_by`, kept until it is done."""

    def build(self, stage: Stage) -> Outcome:
        """Choose where the stage runs, say so, and run it."""
        if self.cluster.is_required or not stage.is_small():
            load_space.cache_clear()  # Its memory, a GPU's above all, is for the workers.
            logger.info("%s: started on Ray.", stage.name)
            return stage.build(replace(self, in_process=False))
        logger.info("%s: started in this process; it is too small to gain from Ray.", stage.name)
        with self.cluster.as_only_worker():
            return stage.build(replace(self, in_process=True))

    def workers(self, need: Need = "model") -> int:
        """How many workers the next step gets."""
        return 1 if self.in_process else self.cluster.reserve(need).workers

    def map(
        self,
        step: str,
        make_worker: Callable[[], Worker],
        tasks: Mapping[str, Any],
        need: Need = "model",
        load: Callable[[list[str]], Any] | None = None,
    ) -> dict[str, Any]:
        """Call a worker, made once per process, on each named task, and give the results by name.

        Results must be small and fit JSON: they are kept, so that a resumed stage skips the task.
        On Ray, `load` can give the named tasks as a data set, where they would outgrow the driver.
        """
        worker = _Receipted(make_worker, uris.join(self.scratch, "done", step))
        results = {n: each for n, each in _read_receipts(worker.folder).items() if n in tasks}
        if results:
            logger.info("%s: %d of %d parts are already done.", step, len(results), len(tasks))
        waiting = {name: task for name, task in tasks.items() if name not in results}
        with progress_bar(step) as show:

            def record(name: str, result: Any) -> None:
                results[name] = result
                show(len(results), len(tasks))

            show(len(results), len(tasks))
            if self.in_process:
                for name, task in waiting.items():
                    record(name, worker(name, task))
            elif waiting:
                from amended.pipeline.runtime import pool

                pool.run_tasks(self.cluster, need, worker, waiting, record, load)
        return {name: results[name] for name in tasks}

    def done_earlier(self, step: str) -> Iterator[tuple[Attempt, list[Any]]]:
        """Each earlier attempt, with the results of the tasks of a step that it finished."""
        for attempt in self.earlier:
            yield attempt, list(_read_receipts(uris.join(attempt.scratch, "done", step)).values())

    def map_by_concept(
        self,
        step: str,
        make_worker: Callable[[], Callable[[int, pa.Table], Any]],
        pieces: Sequence[Piece],
        read: buckets.Reader = Piece.read,
    ) -> list[Any]:
        """Call `worker(bucket, rows)` for every bucket of concepts, even an empty one.

        Rows keep their stored order.
        """
        count = buckets.count_buckets(pieces)
        tasks = {str(bucket): (bucket, None) for bucket in range(count)}
        # A lone bucket needs no shuffle, whose start-up would be most of the job.
        load = functools.partial(buckets.shuffle, pieces, read, count) if count > 1 else None
        worker = functools.partial(buckets.BucketWorker, make_worker, pieces, read, count)
        return list(self.map(step, worker, tasks, load=load).values())

    def call(self, step: str, function: Callable[[], Any], need: Need = "model") -> Any:
        """Run one function on one worker, and give its result, which is not kept."""
        with progress_bar(step):
            if self.in_process:
                return function()
            from amended.pipeline.runtime import pool

            return pool.call(self.cluster, need, function)

    def account(self, *tables: Table) -> Counter[str]:
        """Save the rows that readers rejected, and count all that they dropped."""
        dropped: Counter[str] = Counter()
        for role, rows in (each for table in tables for each in table.by_role().items()):
            dropped.update({f"{role}: {reason}": n for reason, n in rows.dropped.items()})
            if rows.rejected.num_rows:
                write_table(uris.join(self.staging, f"_rejected-{role}.parquet"), rows.rejected)
        return dropped


class _Receipted:
    """A worker that leaves a receipt for each task."""

    def __init__(self, make_worker: Callable[[], Worker], folder: str) -> None:
        self.make_worker, self.folder = make_worker, folder
        self.worker: Worker | None = None

    def __call__(self, name: str, task: Any) -> Any:
        # Made here, because Ray reports an error in a constructor as the actor's death.
        self.worker = self.worker or self.make_worker()
        receipt = json.dumps(self.worker(task))
        uris.write_bytes(uris.join(self.folder, f"{name}.json"), receipt.encode())
        return json.loads(receipt)


def _read_receipts(folder: str) -> dict[str, Any]:
    files = [file.uri for file in uris.list_files(folder) if file.uri.endswith(".json")]
    with ThreadPoolExecutor(max_workers=16) as threads:
        return {
            uris.relative(uri, folder).removesuffix(".json"): json.loads(content)
            for uri, content in zip(files, threads.map(uris.read_bytes, files), strict=True)
        }
