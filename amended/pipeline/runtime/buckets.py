"""Bring all rows of each concept to one worker, without passing through the driver."""

import math
import pickle
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from amended.pipeline.runtime.receipts import Mark
from amended.storage.parquet import Piece

BYTES_PER_BUCKET = 64 * 2**20
Reader = Callable[[Piece], pa.Table]


def bucket_of(concept: str, buckets: int) -> int:
    """The bucket of a concept: the same in every process, unlike Python's own hash."""
    return zlib.crc32(concept.encode()) % buckets


def count_buckets(pieces: Sequence[Piece]) -> int:
    """Enough buckets that each fits in memory. It follows the data, so that a resume agrees."""
    return max(1, math.ceil(sum(piece.size for piece in pieces) / BYTES_PER_BUCKET))


class BucketWorker:
    """Gives a worker one bucket's rows, which it reads itself unless a shuffle brought them."""

    def __init__(
        self, make_worker: Callable[[], Any], pieces: Sequence[Piece], read: Reader, count: int
    ) -> None:
        self.worker, self.pieces, self.read, self.count = make_worker(), pieces, read, count

    def __call__(self, task: tuple[int, list[pa.Table] | None]) -> Any:
        bucket, parts = task
        parts = parts or [_split(self.read(each), self.count, [bucket])[0] for each in self.pieces]
        return self.worker(bucket, pa.concat_tables(parts))


def shuffle(pieces: Sequence[Piece], read: Reader, count: int, names: list[str]) -> Any:
    """The named buckets as tasks. Rows cross Ray as opaque values, to keep users' column types."""
    import ray.data

    def split(batch: pa.Table) -> pa.Table:
        (row,) = batch.to_pylist()
        parts = _split(read(pickle.loads(row["piece"])), count, list(map(int, names)))
        numbers = [row["number"]] * len(names)
        return pa.table({"name": names, "number": numbers, "part": _pack(parts)})

    def join(group: pa.Table) -> pa.Table:
        name = group["name"][0].as_py()
        parts = [pickle.loads(part) for part in group.sort_by("number")["part"].to_pylist()]
        return pa.table({"batch": _pack([(Mark(name), (int(name), parts))])})

    blocks = [pa.table({"number": [n], "piece": _pack([piece])}) for n, piece in enumerate(pieces)]
    return (
        ray.data.from_blocks(blocks)
        .map_batches(split, batch_size=1, batch_format="pyarrow")
        .groupby("name", num_partitions=len(names))
        .map_groups(join, batch_format="pyarrow")
        # Finish the shuffle first: it would wait for ever for CPUs that the actors hold.
        .materialize()
    )


def _split(table: pa.Table, count: int, buckets: Sequence[int]) -> list[pa.Table]:
    concepts = table["concept"].combine_chunks().dictionary_encode()
    homes = [bucket_of(concept, count) for concept in concepts.dictionary.to_pylist()]
    home = np.array(homes, np.int32)[concepts.indices.to_numpy()]
    return [table.take(np.flatnonzero(home == bucket)) for bucket in buckets]


def _pack(values: Sequence[object]) -> pa.Array:
    return pa.array([pickle.dumps(value) for value in values], pa.large_binary())
