"""Parquet tables, and the `embedding` column that they carry."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from amended.errors import InputError
from amended.storage import uris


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
    return pa.concat_tables(
        pq.ParquetFile(uris.open_file(file.uri)).read(columns) for file in uris.expand(uri)
    )


def to_column(vectors: np.ndarray) -> pa.FixedSizeListArray:
    """A matrix as a column of fixed-size lists, which any Parquet reader opens."""
    return pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), vectors.shape[1])


def to_matrix(column: pa.ChunkedArray) -> np.ndarray:
    """A column of fixed-size lists as a read-only matrix."""
    return column.combine_chunks().flatten().to_numpy().reshape(-1, column.type.list_size)


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of one row group: a unit of work that any machine can read by itself."""

    uri: str
    row_group: int | None
    """None for a file without rows, which still has a schema."""
    offset: int = 0
    rows: int = 0
    first_row: int = 0
    """Its place in the file, for error messages."""
    size: int = 0
    """Roughly the bytes that it takes in memory."""

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        file = pq.ParquetFile(uris.open_file(self.uri))
        if self.row_group is None:
            return file.read(columns)
        return file.read_row_group(self.row_group, columns).slice(self.offset, self.rows or None)

    def whole_group(self) -> "Piece":
        return Piece(self.uri, self.row_group)


def plan_pieces(uri: str, max_rows: int | None = None) -> list[Piece]:
    """Cut a Parquet file or folder into pieces, from the footers alone. An empty file is one."""

    def of_file(file: uris.File) -> list[Piece]:
        try:
            metadata = pq.read_metadata(uris.open_file(file.uri))
        except pa.ArrowInvalid as error:
            raise InputError(f"{file.uri} is not a whole Parquet file: {error}") from None
        pieces: list[Piece] = []
        for number in range(metadata.num_row_groups):
            group = metadata.row_group(number)
            for offset in range(0, group.num_rows, max_rows or group.num_rows or 1):
                rows = min(max_rows or group.num_rows, group.num_rows - offset)
                size = group.total_byte_size * rows // group.num_rows
                first_row = pieces[-1].first_row + pieces[-1].rows if pieces else 0
                pieces.append(Piece(file.uri, number, offset, rows, first_row, size))
        return pieces or [Piece(file.uri, None)]

    with ThreadPoolExecutor(max_workers=16) as pool:
        return [piece for pieces in pool.map(of_file, uris.expand(uri)) for piece in pieces]
