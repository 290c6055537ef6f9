"""Bring all rows of each concept to one worker, without passing through the driver."""

import functools
import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import ray
from ray import cloudpickle

from amended.pipeline.runtime.stage import Work
from amended.pipeline.runtime.tasks import Worker, run_tasks
from amended.storage.parquet import Piece

BYTES_PER_BUCKET = 64 * 2**20
Reader = Callable[[Piece], pa.Table]


def bucket_of(concept: str, buckets: int) -> int:
    """The bucket of a concept: the same in every process, unlike Python's own hash."""
    return zlib.crc32(concept.encode()) % buckets


def count_buckets(pieces: Sequence[Piece]) -> int:
    """Enough buckets that each fits in memory. It follows the data, so that a resume agrees."""
    return max(1, math.ceil(sum(piece.size for piece in pieces) / BYTES_PER_BUCKET))


def run_by_concept(
    work: Work,
    step: str,
    make_worker: Callable[[], Callable[[int, pa.Table], Any]],
    pieces: Sequence[Piece],
    *,
    runs_model: bool = True,
    read: Reader = Piece.read,
) -> list[Any]:
    """Call `worker(bucket, rows)` for every bucket, even an empty one, as `run_tasks` does.

    Rows keep their stored order.
    """
    buckets = count_buckets(pieces)

    def make_bucket_worker() -> Worker:
        worker = make_worker()

        def run(task: tuple[int, list[pa.Table] | None]) -> Any:
            bucket, parts = task
            return worker(bucket, pa.concat_tables(parts or map(read, pieces)))

        return run

    tasks = {str(bucket): (bucket, None) for bucket in range(buckets)}
    # A lone bucket needs no shuffle, whose start-up would be most of a small job.
    load = functools.partial(_shuffle, pieces, read, buckets) if buckets > 1 else None
    results = run_tasks(work, step, make_bucket_worker, tasks, runs_model=runs_model, load=load)
    return list(results.values())


def _shuffle(
    pieces: Sequence[Piece], read: Reader, buckets: int, names: list[str]
) -> ray.data.Dataset:
    """Rows cross Ray as opaque values, so that users' columns keep their types."""

    def split(batch: pa.Table) -> pa.Table:
        (row,) = batch.to_pylist()
        table = read(cloudpickle.loads(row["piece"]))
        concepts = table["concept"].combine_chunks().dictionary_encode()
        homes = [bucket_of(concept, buckets) for concept in concepts.dictionary.to_pylist()]
        home = np.array(homes, np.int32)[concepts.indices.to_numpy()]
        parts = [table.take(np.flatnonzero(home == int(name))) for name in names]
        return pa.table(
            {"name": names, "number": [row["number"]] * len(names), "part": _pack(parts)}
        )

    def join(group: pa.Table) -> pa.Table:
        name = group["name"][0].as_py()
        parts = [cloudpickle.loads(part) for part in group.sort_by("number")["part"].to_pylist()]
        return pa.table({"name": [name], "task": _pack([(int(name), parts)])})

    blocks = [pa.table({"number": [n], "piece": _pack([piece])}) for n, piece in enumerate(pieces)]
    return (
        ray.data.from_arrow(blocks)
        .map_batches(split, batch_size=1, batch_format="pyarrow")
        .groupby("name", num_partitions=len(names))
        .map_groups(join, batch_format="pyarrow")
        # Finish the shuffle first: it would wait for ever for CPUs that the actors hold.
        .materialize()
    )


def _pack(values: Sequence[object]) -> pa.Array:
    return pa.array([cloudpickle.dumps(value) for value in values], pa.large_binary())
