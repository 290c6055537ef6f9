"""The one reader of users' tables: concept lists, pairs, mentions, glossaries and dictionaries."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from amended.errors import InputError
from amended.storage import files, limits
from amended.storage.manifest import data_files
from amended.tables import lexicons
from amended.tables.cleaning import NOT_FOUND, clean, skip_duplicates
from amended.tables.columns import Kind, Roles
from amended.tables.formats import from_json, read_sheets
from amended.tables.other_formats import HTML, TBX, other_format
from amended.tables.sheets import Rejection, Sheet, from_table, to_json

logger = logging.getLogger(__name__)

ONTOLOGY_SUFFIXES = (".ttl", ".owl", ".rdf", ".rdfs", ".skos", ".nt", ".n3", ".xml")
REJECTED = pa.schema(
    [("file", pa.string()), ("row", pa.int64()), ("reason", pa.string()), ("content", pa.string())]
)


@dataclass(frozen=True)
class Rows:
    """A table that was read, and an account of every row that is not in it."""

    table: pa.Table
    """The roles as columns, then the file's other columns."""
    read: int
    dropped: Counter[str]
    rejected: pa.Table
    """The dropped rows that were faulty, as `REJECTED`, for a stage to save."""


def read_table(
    uri: str | Sequence[str],
    kind: Kind,
    columns: Mapping[str, str] | None = None,
    language: str = "en",
    is_known: bool = False,
) -> Rows:
    """Read files, folders or globs as one table.

    `columns` gives roles their columns, by name or by number from 1. `language` chooses
    ConceptNet's edges, and the inflections by which a concept is found in its sentence. A table
    that `is_known` is from the catalogue, and gives no message about its lack of a header.
    """
    roles = Roles(kind, columns or {}, is_known)
    patterns = [uri] if isinstance(uri, str) else uri
    name = ", ".join(patterns)
    sheets = [
        sheet
        for pattern in patterns
        for file in _table_files(pattern)
        for sheet in _read_file(file, roles, language)
    ]
    if not sheets:
        raise InputError(f"{name}: an archive is read as WordNet, and this one has no data.noun.")
    return _rows(sheets, roles, language, name)


def read_rows(rows: Any, kind: Kind, name: str, language: str = "en") -> Rows:
    """Read what a JSON file could hold: rows, or words with their definitions."""
    roles = Roles(kind, {})
    return _rows([from_json(to_json(rows).encode(), name, roles)], roles, language, name)


def _rows(sheets: list[Sheet], roles: Roles, language: str, name: str) -> Rows:
    for sheet in sheets:
        lexicons.adapt(sheet, roles.kind)
        clean(sheet, roles, language)
    # In a dictionary the votes decide which duplicate stays.
    if roles.kind not in ("mentions", "dictionary"):
        skip_duplicates(sheets, roles)
    return account_for(sheets, name)


def account_for(sheets: list[Sheet], name: str) -> Rows:
    """Join cleaned sheets, and refuse them if too few of their rows can be used."""
    for sheet in sheets:
        _check_rejections(sheet)
    rejected = [row for sheet in sheets for row in sorted(sheet.rejected)]
    dropped = sum((sheet.skipped for sheet in sheets), Counter(row.reason for row in rejected))
    table = _concatenate([sheet.table for sheet in sheets], name)
    if not len(table):
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.most_common())
        raise InputError(f"{name} has no usable rows" + (f" ({reasons})." if reasons else "."))
    if rejected:
        logger.warning("Set aside %d of the rows: %s.", len(rejected), _describe(rejected))
    rejections = pa.Table.from_pylist([row._asdict() for row in rejected], REJECTED)
    return Rows(table, len(table) + dropped.total(), dropped, rejections)


def _table_files(pattern: str) -> list[str]:
    # Each once, however many symbolic links lead to it.
    listed = [file.uri for file in data_files(pattern)]
    found = sorted({os.path.realpath(uri): uri for uri in reversed(listed)}.values())
    found = [uri for uri in found if not files.name(uri).startswith("~$")] or found  # Excel's lock.
    # WordNet's folder also holds indexes and lists of exceptions.
    return [uri for uri in found if files.name(uri) in lexicons.WORDNET_FILES] or found


def _read_file(uri: str, roles: Roles, language: str) -> list[Sheet]:
    if files.suffix(uri) in ONTOLOGY_SUFFIXES:
        from amended.tables.rdf.glossary import read_glossary

        # An ending such as `.xml` says little.
        if other_format(files.as_utf8(files.head(uri), uri, warn=False)) not in (TBX, HTML):
            return [from_table(read_glossary(uri, language), uri, Roles(roles.kind, {}))]
    if lexicons.is_wordnet(uri):
        return lexicons.read_wordnet(uri, roles)
    if lexicons.is_semcor(uri):
        return [lexicons.read_semcor(uri, roles)]
    if lexicons.is_conceptnet(uri):
        return [lexicons.read_conceptnet(uri, roles, language)]
    return read_sheets(uri, roles, language)


def _check_rejections(sheet: Sheet) -> None:
    total = len(sheet.table) + len(sheet.rejected) + sheet.skipped.total()
    malformed = sum(row.reason != NOT_FOUND for row in sheet.rejected)
    if limits.too_many(malformed, total) or len(sheet.rejected) > total / 2:
        advice = "Repair them, or check the columns."
        if not sheet.has_header and len(sheet.rejected) > total / 4:
            advice = "It has no header either, so it may not be a table: CSV, TSV, xlsx or JSON."
        raise InputError(
            f"{len(sheet.rejected):,} of {total:,} rows cannot be used, which is too many: "
            f"{_describe(sorted(sheet.rejected))}. {advice}"
        )


def _describe(rejected: list[Rejection]) -> str:
    """The first row of each reason."""
    firsts = {row.reason: row for row in reversed(rejected)}
    counts = Counter(row.reason for row in rejected)
    return "; ".join(
        f"{row.file}, row {row.row}: {row.reason}"
        + (f" (and {counts[row.reason] - 1:,} more)" if counts[row.reason] > 1 else "")
        for row in sorted(firsts.values())
    )


def _concatenate(tables: list[pa.Table], name: str) -> pa.Table:
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InputError(f"{name}: the files disagree about a column ({error}).") from error
