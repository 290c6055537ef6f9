"""Corpora that come as rows, of which each is a document."""

import json
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, wraps
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from amended.corpora import cells, pieces
from amended.corpora.shards import Shard
from amended.errors import InputError
from amended.storage import files, hub, limits, uris
from amended.tables.columns import Roles, column_named
from amended.tables.formats import read_sheets
from amended.tables.sheets import Sheet, to_text
from amended.text.documents import Document, Origin

logger = logging.getLogger(__name__)

_ROWS_PER_BATCH = 256
_NO_TEXT = "row without text"

_Reader = Callable[[Shard, Counter[str]], Iterator[Document]]


def corpus_roles(column: str | None) -> Roles:
    """The columns of a corpus that comes as rows."""
    return Roles("corpus", {"text": column} if column else {})


def check_first_row(head: bytes, uri: str, column: str | None) -> None:
    """Refuse JSON Lines whose first row has no text column, or whose first rows lack its field."""
    rows = []
    for line in head.split(b"\n"):
        try:
            rows.append(dict(json.loads(line).items()))
        except (ValueError, AttributeError, RecursionError):
            break  # Longer than the head, or malformed: the worker will see which.
    if rows:
        names, path = _columns(tuple(rows[0]), column, f"{uri}, line 1")
        found = cells.values_at([row[names["text"]] for row in rows if names["text"] in row], path)
        if not found and len(rows) > 1:
            raise _no_text(uri, column)


def check_text_column(schema: pa.Schema, shard: Shard) -> None:
    """Refuse a schema that has no column of text."""
    names, path = _columns(tuple(schema.names), shard.column, shard.uri)
    field = schema.field(names["text"])
    unnumbered = ".".join(part for part in path.split(".") if not part.isdecimal())
    if not cells.text_of(cells.values_at(cells.sample_of(field.type), unnumbered)):
        there = f" at {path!r}" if path else ""
        raise InputError(
            f"{shard.uri}: the column {field.name!r} holds {field.type}, not text{there}."
        )


def _no_text(uri: str, column: str | None) -> InputError:
    return InputError(
        f"{uri}: no row has any text in {repr(column) if column else 'its text column'}. Name the "
        "right one with --column text=NAME, or one inside an object with text=OUTER.INNER."
    )


def _needing_text(read: _Reader) -> _Reader:
    """Refuse a whole file whose rows are all without text."""

    @wraps(read)
    def checked(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
        before, has_text = counts[_NO_TEXT], False
        for document in read(shard, counts):
            has_text = True
            yield document
        if not has_text and counts[_NO_TEXT] > before and not shard.start and shard.end is None:
            raise _no_text(shard.uri, shard.column)

    return checked


@_needing_text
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
def _columns(
    names: tuple[str, ...], column: str | None, place: str = ""
) -> tuple[dict[str, str], str]:
    """The column for each role, and the path to the text inside its column."""
    outer, path = cells.split_path(names, column) if column and "." in column else (None, "")
    found = corpus_roles(outer or column).by_name(names, place)
    return {role: names[at] for role, at in found.items()}, path if outer else ""


def _row(
    row: dict[str, Any], number: int, shard: Shard, counts: Counter[str]
) -> Iterator[Document]:
    names, path = _columns(tuple(map(str, row)), shard.column)
    text = row[names["text"]]
    if path or not isinstance(text, str):
        text = cells.text_of(cells.values_at(text, path))
    if not text.strip():
        counts[_NO_TEXT] += 1
        return
    source = to_text(row.get(names.get("source", ""))) or shard.name
    text, source = files.mended(text), files.mended(source)
    is_wiki = "wikipedia.org/" in str(row.get("url")) or "?curid=" in str(row.get("url"))
    origin = Origin.EXTRACTED if is_wiki else Origin.PROSE
    labels = cells.values_at(row, shard.label_column) if shard.label_column else []
    label = files.mended(to_text(labels[0])) if labels else ""
    yield Document(text, source, origin, shard.name, number, is_row=True, label=label)


def _rows(
    batch: pa.RecordBatch, first: int, shard: Shard, counts: Counter[str]
) -> Iterator[Document]:
    column = _columns(tuple(batch.column_names), shard.column)[0]["text"]
    for number, row in enumerate(batch.select(_needed(batch.schema, shard)).to_pylist(), first + 1):
        if isinstance(text := row[column], str) and len(text.encode()) > limits.MAX_DOCUMENT_BYTES:
            raise limits.too_long(f"{shard.uri}, row {number}", "text", limits.MAX_DOCUMENT_BYTES)
        yield from _row(row, number, shard, counts)


def _needed(schema: pa.Schema, shard: Shard) -> list[str]:
    wanted = {"url", *_columns(tuple(schema.names), shard.column)[0].values()}
    if shard.label_column:
        wanted.add(_outer(shard.label_column, schema.names, shard.uri))
    return [name for name in schema.names if name in wanted]


def _outer(path: str, names: list[str], place: str) -> str:
    return cells.split_path(names, path)[0] or column_named(path, names, place)


@_needing_text
def read_table(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    """A document for each row of a table that is read whole."""
    sheets, path = _sheets(shard)
    for sheet in sheets:
        if limits.too_many(len(sheet.rejected), len(sheet.rejected) + len(sheet.table)):
            raise InputError(
                f"{sheet.file}, row {sheet.rejected[0].row}: {sheet.rejected[0].reason}."
            )
        counts["malformed row"] += len(sheet.rejected)
        roles = {role: sheet.table.column(at) for role, at in sheet.positions.items()}
        if shard.label_column:
            outer = _outer(shard.label_column, sheet.table.column_names, sheet.file)
            roles[outer] = sheet.table[outer]
        inside = replace(shard, column=f"text.{path}" if path else None)
        for number, row in zip(sheet.numbers.tolist(), pa.table(roles).to_pylist(), strict=True):
            row = {name: _unpacked(cell) for name, cell in row.items()}
            yield from _row(row, number, inside, counts)


def _sheets(shard: Shard) -> tuple[list[Sheet], str]:
    """The sheets, and the path to the text inside its column."""
    outer, _, path = (shard.column or "").partition(".")
    if path:
        with suppress(InputError):
            return read_sheets(shard.uri, corpus_roles(shard.column)), ""
    return read_sheets(shard.uri, corpus_roles(outer)), path


def _unpacked(cell: Any) -> Any:
    """A table holds an object, or a list of mixed things, as its JSON."""
    if isinstance(cell, str) and re.match(r'\[*\s*\{\s*"|\[+\s*"', cell):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


@_needing_text
def read_parquet(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    """A document for each of the shard's rows."""
    with uris.open_file(shard.uri) as stored, files.naming_damage(shard.uri):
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


@_needing_text
def read_hub(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    """A document for each row of a file on the Hugging Face hub."""
    row = 0
    for batch in hub.read_batches(shard.uri):
        if not row:
            check_text_column(batch.schema, shard)
        yield from _rows(batch, row, shard, counts)
        row += len(batch)


@_needing_text
def read_arrow(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    """The batches that begin in the shard. A stream has no index, but is quick to pass over."""
    with uris.open_file(shard.uri) as stored, files.naming_damage(shard.uri):
        row, begins = 0, 0
        for batch in pa.ipc.open_stream(stored):
            if begins >= shard.start:
                yield from _rows(batch, row, shard, counts)
            row, begins = row + len(batch), stored.tell()
            if shard.end is not None and begins >= shard.end:
                return
