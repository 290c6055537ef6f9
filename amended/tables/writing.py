"""Tables as CSV for a spreadsheet."""

import json
from collections.abc import Iterable
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from amended.storage.embeddings import vectors_of

# What a spreadsheet would run as a formula, the full-width forms included.
FORMULA = r"^([\t\r\n]|[\s\p{Z}]*[=+\-@＝＋－＠])"


def write_csv(schema: pa.Schema, batches: Iterable[pa.Table], file: IO[bytes]) -> None:
    """Write rows for a spreadsheet, in which text stays text."""
    file.write("\ufeff".encode())  # Without this mark, Excel does not read the file as UTF-8.
    with csv.CSVWriter(file, _cells(schema.empty_table()).schema) as writer:
        for batch in batches:
            writer.write_table(_cells(batch))


def _cells(batch: pa.Table) -> pa.Table:
    """Numbers as numbers, an embedding as a column for each dimension, and the rest as text."""
    columns: dict[str, object] = {}
    for name, column in zip(batch.column_names, batch.columns, strict=True):
        if name == "embedding" and pa.types.is_fixed_size_list(column.type):
            columns |= {f"{name}_{n}": values for n, values in enumerate(vectors_of(batch).T)}
        elif pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type):
            columns[name] = column
        else:
            columns[name] = inert(as_text(column))
    return pa.table(list(columns.values()), inert(pa.array(list(columns))).to_pylist())


def inert(texts: pa.Array) -> pa.Array:
    """With an apostrophe before whatever a spreadsheet would run as a formula."""
    return pc.replace_substring_regex(texts, FORMULA, r"'\1")


def as_text(column: pa.ChunkedArray) -> pa.Array:
    """Any column as strings, with lists and structures in JSON."""
    values = [
        value
        if value is None or isinstance(value, str)
        else json.dumps(value, ensure_ascii=False, default=str)
        for value in column.to_pylist()
    ]
    return pa.array(values, pa.string())
