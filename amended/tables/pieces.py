"""Dictionaries and mentions in Parquet, read a piece at a time so that they may outgrow memory."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from amended.storage import files, uris
from amended.storage.manifest import data_files
from amended.tables import lexicons
from amended.tables.cleaning import clean
from amended.tables.columns import Kind, Roles
from amended.tables.reading import Rows, account_for
from amended.tables.sheets import Sheet, from_table

PIECE_ROWS = 32_768


class ParquetPieces:
    """Iterating gives the rows that `read_table` would, except that it never drops duplicates."""

    def __init__(
        self, patterns: Sequence[str], kind: Kind, columns: Mapping[str, str], language: str = "en"
    ) -> None:
        self.name, self.roles, self.language = ", ".join(patterns), Roles(kind, columns), language
        self.files = [file.uri for pattern in patterns for file in data_files(pattern)]

    def is_parquet(self) -> bool:
        """Whether these files can be read in pieces at all."""
        return all(uri.lower().endswith(".parquet") for uri in self.files)

    def __iter__(self) -> Iterator[pa.Table]:
        return (sheet.table for uri in self.files for sheet in self._sheets(uri))

    def check(self) -> Rows:
        """Refuse what `read_table` would, and give its account, with a blank for each kept row."""
        wholes = []
        for uri in self.files:
            whole, kept = Sheet(uri, pa.table({}), np.zeros(0)), 0
            for sheet in self._sheets(uri):
                kept += len(sheet.table)
                whole.skipped += sheet.skipped
                whole.rejected += sheet.rejected
            wholes.append(replace(whole, table=pa.table({"kept": pa.nulls(kept)})))
        return account_for(wholes, self.name)

    def _sheets(self, uri: str) -> Iterator[Sheet]:
        first = 0
        with uris.open_file(uri) as source, files.naming_damage(uri):
            file = pq.ParquetFile(source, buffer_size=2**20, pre_buffer=False)
            for batch in file.iter_batches(PIECE_ROWS, use_threads=False):
                sheet = from_table(pa.table(batch), uri, self.roles)
                sheet.numbers += first
                first += len(batch)
                lexicons.adapt(sheet, self.roles.kind)
                clean(sheet, self.roles, self.language)
                yield sheet
