"""Parquet tables, and the `embedding` column that they carry."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from amended.storage import uris


def write_table(uri: str, table: pa.Table) -> None:
    """Write one Parquet file, all or nothing."""
    content = pa.BufferOutputStream()
    # Dictionary-encoding floats costs time and saves nothing.
    text_columns = [field.name for field in table.schema if pa.types.is_string(field.type)]
    pq.write_table(table, content, use_dictionary=text_columns)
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
