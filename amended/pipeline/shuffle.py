"""Bring all rows of each concept to one worker, without passing through the driver."""

import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import ray
from ray import cloudpickle

from amended.pipeline.stage import Work
from amended.pipeline.tasks import Worker, run_tasks
from amended.storage.parquet import Piece

BYTES_PER_BUCKET = 64 * 2**20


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
    read: Callable[[Piece], pa.Table] = Piece.read,
) -> list[Any]:
    """Call `worker(bucket, rows)` for every bucket, even an empty one, as `run_tasks` does.

    Rows keep their stored order. They cross Ray as one opaque value per piece and bucket, so
    users' columns arrive with their own types.
    """
    buckets = count_buckets(pieces)
    tasks = {f"{bucket:05d}": bucket for bucket in range(buckets)}

    def split(batch: pa.Table) -> pa.Table:
        rows = []
        for number, piece in zip(*batch.to_pydict().values(), strict=True):
            table = read(cloudpickle.loads(piece))
            concepts = table["concept"].combine_chunks().dictionary_encode()
            homes = [bucket_of(concept, buckets) for concept in concepts.dictionary.to_pylist()]
            home = np.array(homes, np.int32)[concepts.indices.to_numpy()]
            for name, bucket in tasks.items():
                part = cloudpickle.dumps(table.take(np.flatnonzero(home == bucket)))
                rows.append({"name": name, "number": number, "part": part})
        return pa.Table.from_pylist(rows, _PARTS)

    def join(group: pa.Table) -> pa.Table:
        name = group["name"][0].as_py()
        parts = group.sort_by("number")["part"].to_pylist()
        task = (tasks[name], pa.concat_tables(map(cloudpickle.loads, parts)))
        return pa.table({"name": [name], "task": pa.array([cloudpickle.dumps(task)], _BYTES)})

    def load(names: list[str]) -> ray.data.Dataset:
        def split_waiting(batch: pa.Table) -> pa.Table:
            parts = split(batch)
            return parts.filter(pa.compute.is_in(parts["name"], pa.array(names)))

        listed = [{"number": [n], "piece": [cloudpickle.dumps(p)]} for n, p in enumerate(pieces)]
        return (
            ray.data.from_arrow([pa.table(row) for row in listed])
            .map_batches(split_waiting, batch_size=None, batch_format="pyarrow")
            .groupby("name", num_partitions=len(names))
            .map_groups(join, batch_format="pyarrow")
            # Finish the shuffle first: it would wait for ever for CPUs that the actors hold.
            .materialize()
        )

    def make_unpacking_worker() -> Worker:
        worker = make_worker()
        return lambda task: worker(*task)

    results = run_tasks(work, step, make_unpacking_worker, tasks, runs_model=runs_model, load=load)
    return list(results.values())


_BYTES = pa.large_binary()
_PARTS = pa.schema([("name", pa.string()), ("number", pa.int64()), ("part", _BYTES)])
