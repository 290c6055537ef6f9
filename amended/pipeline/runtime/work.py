"""What a stage builds with: its folders, and workers in this process or on Ray."""

import functools
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from amended.corpora.planning import Spread, in_threads
from amended.encoders import models
from amended.errors import InputError
from amended.pipeline.inputs import Corpus, Table
from amended.pipeline.runtime import buckets
from amended.pipeline.runtime.cluster import Cluster
from amended.pipeline.runtime.receipts import Mark, Reading, Receipted, Receipts, Step, Worker
from amended.pipeline.runtime.resources import Need
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.progress import progress_bar
from amended.storage import uris
from amended.storage.manifest import digest
from amended.storage.outputs import Attempt
from amended.storage.parquet import Piece, write_table

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

logger = logging.getLogger(__name__)

SPREAD_TASKS = 256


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
            on_ray = replace(self, in_process=False)
            for corpus in (each for each in stage.declared().values() if isinstance(each, Corpus)):
                try:
                    corpus.shards(on_ray.spread("divide", corpus))
                except InputError:  # Receipts would stand in the way of a command with other flags.
                    uris.delete(uris.join(self.scratch, "done", "divide"))
                    raise
            return stage.build(on_ray)
        logger.info("%s: started in this process; it is too small to gain from Ray.", stage.name)
        with self.cluster.as_only_worker():
            return stage.build(replace(self, in_process=True))

    def discard(self) -> None:
        """Drop what a refused command began, which would stand in the way of other flags."""
        uris.delete(self.staging)
        uris.delete(self.scratch)

    def workers(self, need: Need = "model", seconds: float = 0) -> int:
        """How many workers the next step gets."""
        return 1 if self.in_process else self.cluster.reserve(need, seconds=seconds).workers

    def stream(self, step: Step) -> dict[str, list[Any]]:
        """Run a step, less what is done already, and give each task's results in order."""
        receipts = Receipts(uris.join(self.scratch, "done", step.name))
        waiting = [name for name in step.tasks if not receipts.is_done(name)]
        if done := len(step.tasks) - len(waiting):
            logger.info("%s: %d of %d parts are already done.", step.name, done, len(step.tasks))
        if begun := sum(len(receipts.results[name]) for name in waiting):
            logger.info("%s: going on from %d batches of unfinished parts.", step.name, begun)
        sizes = step.sizes or dict.fromkeys(step.tasks, 1)
        shares = {name: receipts.share(name, size) for name, size in sizes.items()}
        done, total = sum(shares.values()), sum(sizes.values())
        with progress_bar(step.name, step.unit) as show:

            def record(mark: Mark, result: Any) -> None:
                nonlocal done
                receipts.add(mark, result)
                share = receipts.share(mark.task, sizes[mark.task])
                done, shares[mark.task] = done + share - shares[mark.task], share
                show(done, total)

            show(done, total)
            tasks = [(name, step.tasks[name], receipts.numbers(name)) for name in waiting]
            read, work = Reading(step.make_reader), Receipted(step.make_worker, receipts.folder)
            if self.in_process and tasks:
                batches: Iterator[Any] = (batch for task in tasks for batch in read(task))
                if step.make_reader and step.need == "model":
                    from amended.hardware import prepared_ahead  # Imports PyTorch.

                    batches = prepared_ahead(batches)
                for batch in batches:
                    record(*work(batch))
            elif tasks:
                from amended.pipeline.runtime import pool

                left = replace(step, seconds=step.seconds * (1 - done / max(total, 1)))
                pool.run(self.cluster, left, tasks, read, work, record)
        return {name: receipts.of(name) for name in step.tasks}

    def map(
        self,
        step: str,
        make_worker: Callable[[], Worker],
        tasks: Mapping[str, Any],
        need: Need = "model",
        **more: Any,
    ) -> dict[str, Any]:
        """A `Step` whose tasks need no reader, and so have one result each."""
        results = self.stream(Step(step, make_worker, tasks, need, **more))
        return {name: result for name, (result,) in results.items()}

    def spread(self, step: str, corpus: Corpus) -> Spread:
        """How to map a function that reads a corpus: on workers, if that is large."""

        def on_workers(function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
            size = -(-len(items) // SPREAD_TASKS) or 1
            runs = (items[first : first + size] for first in range(0, len(items), size))
            tasks = {digest(repr(run)): run for run in runs}
            results = self.map(step, lambda: functools.partial(in_threads, function), tasks, "core")
            return [each for result in results.values() for each in result]

        return on_workers if corpus.is_large() and not self.in_process else in_threads

    def done_earlier(self, step: str) -> Iterator[tuple[Attempt, Receipts]]:
        """Each earlier attempt, with what it did of a step."""
        for attempt in self.earlier:
            yield attempt, Receipts(uris.join(attempt.scratch, "done", step))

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
