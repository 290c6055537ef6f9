"""Training rows that are too many to hold: sorted on disk, and stored as blocks of Parquet."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from amended.storage import uris
from amended.storage.parquet import part_uri, write_table

BLOCK_ROWS = 65536
ROW_GROUP_ROWS = 2048
BUCKET_BITS = 8


class RowBlock(NamedTuple):
    """A stretch of a Parquet file's rows. Past the file's end, it goes on from the start."""

    uri: str
    first: int
    rows: int

    def read(self) -> pa.Table:
        """Fetch only the row groups that hold it."""
        with uris.open_file(self.uri) as source:
            file = pq.ParquetFile(source)
            sizes = [file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)]
            groups = np.repeat(np.arange(len(sizes)), sizes)
            rows = np.arange(self.first, self.first + self.rows) % len(groups)
            wanted = np.unique(groups[rows])
            table = file.read_row_groups(wanted.tolist(), use_threads=False)
        return table.take(np.flatnonzero(np.isin(groups, wanted)).searchsorted(rows))


def read_in_turn(blocks: Sequence[RowBlock]) -> Iterator[pa.Table]:
    """Read the blocks in this process."""
    return map(RowBlock.read, blocks)


@dataclass(frozen=True)
class StoredRows:
    """Rows that are read a block at a time. Training shuffles the blocks, and each one's rows."""

    blocks: tuple[RowBlock, ...]
    read: Callable[[Sequence[RowBlock]], Iterator[pa.Table]] = read_in_turn

    @classmethod
    def of(cls, files: Mapping[str, int]) -> Self:
        """A block for each Parquet file, given with its number of rows."""
        return cls(tuple(RowBlock(uri, 0, rows) for uri, rows in files.items() if rows))

    def __len__(self) -> int:
        return sum(block.rows for block in self.blocks)

    def __iter__(self) -> Iterator[pa.Table]:
        return self.read(self.blocks)

    def shard(self, rank: int, workers: int) -> Self:
        """One worker's stretch of every block. All are equally long, and leave no row out."""
        shares = ((block.uri, -(-block.rows // workers)) for block in self.blocks)
        return replace(self, blocks=tuple(RowBlock(uri, rank * rows, rows) for uri, rows in shares))


def store_rows(
    folder: str, tables: Iterable[pa.Table], block_rows: int | None = None
) -> StoredRows:
    """Write the rows in the order given, in blocks of about `BLOCK_ROWS`."""
    block_rows = block_rows or BLOCK_ROWS
    files: dict[str, int] = {}

    def write(block: pa.Table) -> None:
        uri = part_uri(folder, len(files))
        write_table(uri, block, ROW_GROUP_ROWS)
        files[uri] = len(block)

    waiting = None
    for table in tables:
        waiting = table if waiting is None else pa.concat_tables([waiting, table])
        # A few last rows join the block before them, and do not make a tiny batch.
        while len(waiting) > block_rows + block_rows // 8:
            write(waiting[:block_rows])
            waiting = waiting[block_rows:]
    if waiting:
        write(waiting)
    return StoredRows.of(files)


def cut(tables: Iterable[pa.Table], sizes: Iterable[int]) -> Iterator[pa.Table]:
    """The same rows in tables of these sizes."""
    coming = iter(tables)
    waiting: list[pa.Table] = []
    for size in sizes:
        while sum(map(len, waiting)) < size:
            waiting.append(next(coming))
        rows = pa.concat_tables(waiting)
        waiting = [rows[size:]] if len(rows) > size else []
        yield rows[:size]


class SortedRows:
    """Rows kept in a temporary file, and read back in the order of a uint64 column of hashes.

    That shuffles them, and brings equal hashes together: into one table, in the order added.
    """

    def __init__(self, key: str, tables: Iterable[pa.Table] = ()) -> None:
        self.key, self._rows = key, 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._buckets: list[list[tuple[int, int]]] = [[] for _ in range(2**BUCKET_BITS)]
        for table in tables:
            self.add(table)

    def add(self, table: pa.Table) -> None:
        """All tables must have the same columns."""
        if not len(table):
            return
        (rows,) = table.sort_by(self.key).combine_chunks().to_batches()
        self._schema, self._rows = rows.schema, self._rows + len(rows)
        buckets = rows[self.key].to_numpy() >> np.uint64(64 - BUCKET_BITS)
        found = np.unique(buckets, return_index=True, return_counts=True)
        self._file.seek(0, 2)
        for bucket, first, count in zip(*found, strict=True):
            content = rows.slice(first, count).serialize()
            self._buckets[bucket].append((self._file.tell(), self._file.write(content)))

    def __len__(self) -> int:
        return self._rows

    def __iter__(self) -> Iterator[pa.Table]:
        count = min(-(-self._rows // BLOCK_ROWS), len(self._buckets))
        for buckets in np.array_split(np.arange(len(self._buckets)), max(count, 1)):
            if batches := [self._read(*place) for n in buckets for place in self._buckets[n]]:
                yield pa.Table.from_batches(batches).sort_by(self.key)

    def __del__(self) -> None:
        self._file.close()

    def _read(self, offset: int, size: int) -> pa.RecordBatch:
        self._file.seek(offset)
        return pa.ipc.read_record_batch(pa.py_buffer(self._file.read(size)), self._schema)
