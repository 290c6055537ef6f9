"""Corpora that come as rows, of which each is a document."""

import json
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from amended.corpora import pieces
from amended.corpora.shards import Shard
from amended.errors import InputError
from amended.storage import files, limits
from amended.tables.columns import Roles, column_named, normalise
from amended.tables.formats import read_sheets
from amended.tables.sheets import to_text
from amended.text.documents import Document, Origin

logger = logging.getLogger(__name__)

_ROWS_PER_BATCH = 256


def corpus_roles(column: str | None) -> Roles:
    """The columns of a corpus that comes as rows."""
    return Roles("corpus", {"text": column} if column else {})


def check_first_row(head: bytes, uri: str, column: str | None) -> None:
    """Refuse JSON Lines whose first row has no text column."""
    try:
        names = list(json.loads(head.partition(b"\n")[0]).keys())
    except (ValueError, AttributeError, RecursionError):
        return  # Longer than the head, or malformed: the worker will see which.
    corpus_roles(column).by_name(names, f"{uri}, line 1")


def check_text_column(schema: pa.Schema, shard: Shard) -> None:
    """Refuse a schema that has no column of text."""
    field = schema.field(corpus_roles(shard.column).by_name(schema.names, shard.uri)["text"])
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if "string" not in str(kind) or pa.types.is_nested(kind):
        raise InputError(f"{shard.uri}: the column {field.name!r} holds {kind}, not text.")


def read_json_lines(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    """A document for each line."""
    total, malformed, first_malformed = 0, 0, ""
    for first, text in pieces.blocks(shard):
        for number, line in enumerate(text.split("\n"), first):
            if not line.strip():
                continue
            total += 1
            try:
                yield from _row(files.json_line(line), number, shard, counts)
            except (ValueError, TypeError, KeyError, RecursionError):
                malformed += 1
                first_malformed = first_malformed or shard.place(number)
    if malformed:
        counts["malformed row"] += malformed
        message = f"{first_malformed}: not a JSON object with a text ({malformed} of {total} rows)."
        if limits.too_many(malformed, total):
            raise InputError(message)
        logger.warning(message)


@lru_cache(maxsize=64)
def _role_names(names: tuple[str, ...], column: str | None) -> dict[str, str]:
    return {role: names[at] for role, at in corpus_roles(column).by_name(names, "").items()}


def _row(
    row: dict[str, Any], number: int, shard: Shard, counts: Counter[str]
) -> Iterator[Document]:
    names = _role_names(tuple(map(str, row)), shard.column)
    text = row[names["text"]]
    if not isinstance(text, str) or not text.strip():
        counts["row without text"] += 1
        return
    source = to_text(row.get(names.get("source", ""))) or shard.name
    text, source = files.mended(text), files.mended(source)
    is_wiki = "wikipedia.org/" in str(row.get("url")) or "?curid=" in str(row.get("url"))
    origin = Origin.EXTRACTED if is_wiki else Origin.PROSE
    cells = (cell for name, cell in row.items() if _is_named(str(name), shard.label_column))
    label = files.mended(to_text(next(cells, None))) if shard.label_column else ""
    yield Document(text, source, origin, shard.name, number, is_row=True, label=label)


@lru_cache(maxsize=1024)
def _is_named(name: str, wanted: str | None) -> bool:
    return normalise(name) == normalise(wanted or "")


def _rows(
    batch: pa.RecordBatch, first: int, shard: Shard, counts: Counter[str]
) -> Iterator[Document]:
    column = _role_names(tuple(batch.column_names), shard.column)["text"]
    for number, row in enumerate(batch.select(_needed(batch.schema, shard)).to_pylist(), first + 1):
        if isinstance(text := row[column], str) and len(text.encode()) > limits.MAX_DOCUMENT_BYTES:
            raise limits.too_long(f"{shard.uri}, row {number}", "text", limits.MAX_DOCUMENT_BYTES)
        yield from _row(row, number, shard, counts)


def _needed(schema: pa.Schema, shard: Shard) -> list[str]:
    wanted = {"url", *_role_names(tuple(schema.names), shard.column).values()}
    if shard.label_column:
        wanted.add(column_named(shard.label_column, schema.names, shard.uri))
    return [name for name in schema.names if name in wanted]


def read_table(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    """A document for each row of a table that is read whole."""
    for sheet in read_sheets(shard.uri, corpus_roles(shard.column)):
        if limits.too_many(len(sheet.rejected), len(sheet.rejected) + len(sheet.table)):
            raise InputError(
                f"{sheet.file}, row {sheet.rejected[0].row}: {sheet.rejected[0].reason}."
            )
        counts["malformed row"] += len(sheet.rejected)
        roles = {role: sheet.table.column(at) for role, at in sheet.positions.items()}
        if wanted := shard.label_column:
            roles[wanted] = sheet.table[column_named(wanted, sheet.table.column_names, sheet.file)]
        for number, row in zip(sheet.numbers.tolist(), pa.table(roles).to_pylist(), strict=True):
            yield from _row(row, number, replace(shard, column=None), counts)


def read_parquet(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    """A document for each of the shard's rows."""
    with files.open_stored(shard.uri) as stored, files.naming_damage(shard.uri):
        file = pq.ParquetFile(stored, buffer_size=8 * files.BLOCK_BYTES, pre_buffer=False)
        columns = _needed(file.schema_arrow, shard)
        end = file.metadata.num_rows if shard.end is None else shard.end
        group_end = 0
        for group in range(file.num_row_groups):
            row, group_end = group_end, group_end + file.metadata.row_group(group).num_rows
            if group_end <= shard.start or row >= end:
                continue
            for batch in file.iter_batches(_ROWS_PER_BATCH, [group], columns, use_threads=False):
                skipped = max(0, shard.start - row)
                yield from _rows(batch[skipped : end - row], row + skipped, shard, counts)
                if (row := row + len(batch)) >= end:
                    break


def read_arrow(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    """The batches that begin in the shard. A stream has no index, but is quick to pass over."""
    with files.open_stored(shard.uri) as stored, files.naming_damage(shard.uri):
        row, begins = 0, 0
        for batch in pa.ipc.open_stream(stored):
            if begins >= shard.start:
                yield from _rows(batch, row, shard, counts)
            row, begins = row + len(batch), stored.tell()
            if shard.end is not None and begins >= shard.end:
                return
