"""Parquet tables, and the `embedding` column that they carry."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from amended.errors import InputError, ReplacedError
from amended.storage import uris
from amended.storage.manifest import data_files

BATCH_ROWS = 8192


def part_uri(folder: str, number: int) -> str:
    """The name of one file of a table; the names sort in the order of their numbers."""
    return uris.join(folder, f"part-{number:06d}.parquet")


def write_table(uri: str, table: pa.Table, row_group_size: int | None = None) -> None:
    """Write one Parquet file, all or nothing."""
    content = pa.BufferOutputStream()
    # Dictionary-encoding floats costs time and saves nothing.
    text_columns = [field.name for field in table.schema if pa.types.is_string(field.type)]
    pq.write_table(table, content, row_group_size, use_dictionary=text_columns)
    uris.write_bytes(uri, content.getvalue())


def read_table(uri: str, columns: Sequence[str] | None = None) -> pa.Table:
    """Read a Parquet file, or a folder of them in name order."""
    return pa.concat_tables(piece.read(columns) for piece in StoredTable(uri).pieces())


def to_column(vectors: np.ndarray) -> pa.FixedSizeListArray:
    """A matrix as a column of fixed-size lists, which any Parquet reader opens."""
    return pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), vectors.shape[1])


def to_matrix(column: pa.ChunkedArray) -> np.ndarray:
    """A column of fixed-size lists as a read-only matrix."""
    return column.combine_chunks().flatten().to_numpy().reshape(-1, column.type.list_size)


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of one row group: a unit of work that any machine can read by itself."""

    file: uris.File
    row_group: int | None
    """None for a file without rows, which still has a schema."""
    offset: int = 0
    rows: int = 0
    first_row: int = 0
    """Its place in the file, for error messages."""
    size: int = 0
    """Roughly the bytes that it takes in memory."""

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        with _opened(self.file) as file:
            if self.row_group is None:
                return file.read(columns)
            group = file.read_row_group(self.row_group, columns)
        return group.slice(self.offset, self.rows or None)

    def whole_group(self) -> "Piece":
        return Piece(self.file, self.row_group)


class StoredTable:
    """A Parquet file or a folder of them, which may be larger than memory.

    It gives the rows that were there when it was opened, or an error.
    """

    def __init__(self, uri: str, required: Sequence[str] = ()) -> None:
        self.uri = uri
        with ThreadPoolExecutor(max_workers=16) as pool:
            footers = list(pool.map(_footer, data_files(uri)))
        if not footers:
            raise InputError(f"{uri}: the folder holds no data files.")
        self.schema, first = footers[0][0], footers[0][1][0].file
        for schema, groups in footers:
            if schema != self.schema:
                raise InputError(f"{groups[0].file.uri} has other columns than {first.uri}.")
        self._groups = [group for _, groups in footers for group in groups]
        for name in required:
            if name not in self.schema.names:
                raise InputError(
                    f"{uri} has no {name} column, only {', '.join(self.schema.names)}."
                )

    @property
    def dimension(self) -> int:
        kind = self.schema.field("embedding").type
        if not pa.types.is_fixed_size_list(kind):
            raise InputError(f"{self.uri}: embedding is {kind}, not a fixed-size list of floats.")
        return kind.list_size

    def count(self) -> int:
        return sum(group.rows for group in self._groups)

    def pieces(self, max_rows: int | None = None) -> list[Piece]:
        """The row groups, cut to at most `max_rows`. An empty file is one piece."""
        pieces = []
        for group in self._groups:
            total = max(group.rows, 1)
            for offset in range(0, total, max_rows or total):
                rows = min(max_rows or total, group.rows - offset)
                first_row, size = group.first_row + offset, group.size * rows // total
                pieces.append(Piece(group.file, group.row_group, offset, rows, first_row, size))
        return pieces

    def batches(
        self, columns: Sequence[str] | None = None, groups: Sequence[Piece] | None = None
    ) -> Iterator[pa.Table]:
        """The rows in order. A large row group is streamed, and not held whole."""
        for group in self._groups if groups is None else groups:
            if group.rows:
                with _opened(group.file) as file:
                    yield from map(
                        pa.table, file.iter_batches(BATCH_ROWS, [group.row_group], columns)
                    )

    def rows_of(self, concept: str) -> Iterator[pa.Table]:
        """The rows of one concept. Only the row groups that hold it are read."""
        numbers = self._places.filter(pc.field("concept") == concept)["group"].to_pylist()
        for batch in self.batches(groups=[self._groups[number] for number in numbers]):
            if rows := batch.filter(pc.equal(batch["concept"], concept)):
                yield rows

    def concepts(self) -> pa.ChunkedArray:
        """The concepts that have rows, some more than once."""
        return self._places["concept"]

    @cached_property
    def _places(self) -> pa.Table:
        schema = pa.schema({"concept": pa.string(), "group": pa.int32()})
        found = (group.read(["concept"])["concept"].unique() for group in self._groups)
        return pa.concat_tables(
            pa.table([concepts, pa.repeat(number, len(concepts))], schema=schema)
            for number, concepts in enumerate(found)
        )


def _footer(listed: uris.File) -> tuple[pa.Schema, list[Piece]]:
    # S3 gives a file's time more precisely in a folder's listing than when asked for the file.
    stored, groups, first_row = next(iter(uris.list_files(listed.uri)), listed), [], 0
    with _opened(stored) as file:
        for number in range(file.num_row_groups):
            group = file.metadata.row_group(number)
            groups.append(
                Piece(stored, number, 0, group.num_rows, first_row, group.total_byte_size)
            )
            first_row += group.num_rows
        return file.schema_arrow, groups or [Piece(stored, None)]


@contextmanager
def _opened(file: uris.File) -> Iterator[pq.ParquetFile]:
    try:
        yield pq.ParquetFile(uris.open_file(file.uri), buffer_size=1 << 20, pre_buffer=False)
    except (pa.ArrowException, OSError, InputError) as error:
        _refuse_if_replaced(file)
        if isinstance(error, pa.ArrowInvalid):
            raise InputError(f"{file.uri} is not a whole Parquet file: {error}") from None
        raise
    _refuse_if_replaced(file)


def _refuse_if_replaced(file: uris.File) -> None:
    if uris.list_files(file.uri) != [file]:
        raise ReplacedError(f"{file.uri} was replaced or removed while it was in use.")
