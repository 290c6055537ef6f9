"""Stored tables, read a piece at a time."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from amended.errors import InputError
from amended.storage import uris

BATCH_ROWS = 8192


def open_parquet(uri: str) -> pq.ParquetFile:
    """Open one file so that a large row group is streamed, not held whole."""
    try:
        return pq.ParquetFile(uris.open_file(uri), buffer_size=1 << 20, pre_buffer=False)
    except pa.ArrowInvalid as error:
        raise InputError(f"{uri} is not a Parquet table that can be read: {error}") from error


class StoredTable:
    """A Parquet file or a folder of them, which may be larger than memory."""

    def __init__(self, uri: str, required: Sequence[str] = ()) -> None:
        self.uri = uri
        self.files = [file.uri for file in uris.expand(uri)]
        self.schema = open_parquet(self.files[0]).schema_arrow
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
        return sum(open_parquet(file).metadata.num_rows for file in self.files)

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        for uri in self.files:
            file = open_parquet(uri)
            if file.schema_arrow != self.schema:
                raise InputError(f"{uri} has other columns than {self.files[0]}.")
            for batch in file.iter_batches(BATCH_ROWS, columns=columns):
                yield pa.table(batch)

    def rows_of(self, concept: str) -> Iterator[pa.Table]:
        """The rows of one concept. Only the row groups that hold it are read."""
        places = self._places.filter(pc.equal(self._places["concept"], concept))
        for place in places.to_pylist():
            file = open_parquet(self.files[place["file"]])
            for batch in file.iter_batches(BATCH_ROWS, row_groups=[place["group"]]):
                rows = pa.table(batch.filter(pc.equal(batch["concept"], concept)))
                if rows.num_rows:
                    yield rows

    def concepts(self) -> pa.ChunkedArray:
        """The concepts that have rows, some more than once."""
        return self._places["concept"]

    @cached_property
    def _places(self) -> pa.Table:
        schema = pa.schema({"concept": pa.string(), "file": pa.int32(), "group": pa.int32()})
        places = [schema.empty_table()]
        for number, uri in enumerate(self.files):
            file = open_parquet(uri)
            for group in range(file.num_row_groups):
                concepts = file.read_row_group(group, ["concept"])["concept"].unique()
                place = [pa.repeat(value, len(concepts)) for value in (number, group)]
                places.append(pa.table([concepts, *place], schema=schema))
        return pa.concat_tables(places)
