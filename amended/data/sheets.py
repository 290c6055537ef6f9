"""One file of any table format, as named columns whose rows know their numbers."""

import io
import itertools
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from amended.data import delimited, files, limits
from amended.data.columns import HEADER_WITHIN_ROWS, Roles
from amended.errors import InputError
from amended.storage import uris

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


class Rejection(NamedTuple):
    """A row that could not be used, kept so that its owner can repair it."""

    file: str
    row: int
    reason: str
    content: str


@dataclass
class Sheet:
    """A table on its way to being read: what is left of it, and where the rest went."""

    file: str
    table: pa.Table
    numbers: np.ndarray
    """Each row's number in the file, from 1."""
    positions: dict[str, int] = field(default_factory=dict)
    """Which column plays each role."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Sound rows that are not wanted, by reason."""
    rejected: list[Rejection] = field(default_factory=list)

    def take(self, rows: Any) -> None:
        """Keep these rows, in this order."""
        rows = np.asarray(rows, np.int64)
        self.table, self.numbers = self.table.take(rows), self.numbers[rows]

    def skip(self, mask: Any, reason: str) -> None:
        """Count and remove the rows where `mask` is true."""
        mask = np.asarray(mask, bool)
        if mask.any():
            self.skipped[reason] += int(mask.sum())
            self.take(np.flatnonzero(~mask))

    def reject(self, mask: Any, reason: str) -> None:
        """Save and remove the rows where `mask` is true."""
        mask = np.asarray(mask, bool)
        if mask.any():
            rows = zip(
                self.numbers[mask].tolist(), self.table.filter(mask).to_pylist(), strict=True
            )
            self.rejected += [Rejection(self.file, n, reason, _to_json(row)) for n, row in rows]
            self.take(np.flatnonzero(~mask))

    def refuse(self, mask: Any, cause: str) -> None:
        """Stop at the first row where `mask` is true."""
        if len(rows := self.numbers[np.asarray(mask, bool)]):
            more = f" (and in {len(rows) - 1:,} more rows)" if len(rows) > 1 else ""
            raise InputError(f"{self.file}, row {rows[0]}: {cause}{more}.")

    def put(self, name: str, values: pa.Array | pa.ChunkedArray) -> None:
        """Add or replace a column."""
        if name in self.table.column_names:
            self.table = self.table.set_column(self.table.column_names.index(name), name, values)
        else:
            self.table = self.table.append_column(name, values)


def read_sheets(uri: str, roles: Roles) -> list[Sheet]:
    """The file's table; a workbook can hold several."""
    suffix = files.suffix(uri)
    if suffix == ".parquet" and not files.is_compressed(uri):
        return [_parquet(uris.open_file(uri), uri, roles)]
    content = _content(uri)
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return [_parquet(pa.BufferReader(content), uri, roles)]
    if suffix in (".xlsx", ".xlsm"):
        return _workbook(content, uri, roles)
    decoded = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{uri} is not a table. Save it as CSV in UTF-8, or as xlsx or Parquet.")
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*)?\{\s*"', text):
        return [_json(text, uri, roles)]
    return [from_rows(delimited.split_rows(_lines(text, uri), suffix, roles), uri, roles)]


def from_rows(numbered: Iterable[tuple[int, list[str]]], file: str, roles: Roles) -> Sheet:
    """Rows of cells, with or without a header and a title above it."""
    rows = _without_margins(numbered)
    if not rows:
        raise InputError(f"{file} is empty.")
    at = roles.find_header(rows, file)
    if at is None:
        width = _usual_width([cells for _, cells in rows], roles)
        sample = [cells for _, cells in rows[:HEADER_WITHIN_ROWS]]
        positions = roles.by_position(sample, width, f"{file}, row {rows[0][0]}")
        header = roles.unnamed_header(width)
    else:
        (number, header), rows = rows[at], rows[at + 1 :]
        positions = roles.by_name(header, f"{file}, row {number}")
    width = len(header)
    fitting = [(number, cells) for number, cells in rows if len(cells) <= width]
    columns = [
        pa.array([cells[i] if i < len(cells) else None for _, cells in fitting], pa.string())
        for i in range(width)
    ]
    sheet = Sheet(
        file,
        pa.table(columns, names=_distinct(header)),
        np.array([number for number, _ in fitting], np.int64),
        positions,
        skipped=+Counter({"above the header": at or 0}),
        rejected=[
            Rejection(file, number, "more fields than columns", _to_json(cells))
            for number, cells in rows
            if len(cells) > width
        ],
    )
    if at is not None and width > 1:  # Pasted exports repeat it.
        sheet.skip([cells == header for _, cells in fitting], "repeated header")
    return sheet


def from_table(table: pa.Table, file: str, roles: Roles) -> Sheet:
    """Columns that have names already."""
    positions = roles.by_name(table.column_names, file)
    table = table.rename_columns(_distinct(table.column_names)).replace_schema_metadata()
    return Sheet(file, table, np.arange(1, len(table) + 1), positions)


def to_text(value: Any) -> str:
    """A typed cell as its owner sees it: a spreadsheet's 7.0 is `7`."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | dict):
        return _to_json(value)
    return "" if value is None else str(value)


def _content(uri: str) -> bytes:
    content = io.BytesIO()
    with files.open_bytes(uri) as stream:
        while block := stream.read(files.BLOCK_BYTES):
            content.write(block)
            _check_size(content.tell(), uri)
    return content.getvalue()


def _check_size(size: int, uri: str) -> None:
    if size > limits.MAX_TABLE_BYTES:
        raise limits.too_long(uri, "table", limits.MAX_TABLE_BYTES)


def _lines(text: str, uri: str) -> list[str]:
    lines = io.StringIO(text, newline="").readlines() or [""]
    for number, line in enumerate(lines, 1):
        if len(line) > limits.MAX_LINE_BYTES:
            raise limits.too_long(f"{uri}, row {number}", "line", limits.MAX_LINE_BYTES)
    return lines


def _without_margins(numbered: Iterable[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
    """The rows less blank ones, empty cells on the right and empty columns on the left."""
    rows = []
    for number, cells in numbered:
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            rows.append((number, cells))
    while rows and not any(cells[0].strip() for _, cells in rows):
        rows = [(number, cells[1:]) for number, cells in rows]
    return rows


def _usual_width(rows: Sequence[list[str]], roles: Roles) -> int:
    widths = Counter(len(cells) for cells in rows)
    full = [width for width, _ in widths.most_common() if width >= len(roles.required)]
    return full[0] if full else max(widths)


def _distinct(header: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = cell.strip() or f"column_{position}"
        names[f"{name}_{position}" if name in names else name] = None
    return list(names)


def _parquet(source: pa.NativeFile, uri: str, roles: Roles) -> Sheet:
    with source, files.naming_damage(uri):
        return from_table(pq.ParquetFile(source).read(), uri, roles)


def _workbook(content: bytes, uri: str, roles: Roles) -> list[Sheet]:
    import openpyxl

    with files.naming_damage(uri):
        _check_size(sum(m.file_size for m in zipfile.ZipFile(io.BytesIO(content)).infolist()), uri)
        try:
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            pages = {
                f"{uri}, sheet {page.title!r}": _without_margins(_cells(page))
                for page in book.worksheets
                if page.sheet_state == "visible"
            }
        except (KeyError, OSError, SyntaxError, ValueError) as error:
            raise InputError(f"{uri} is not a sound xlsx workbook ({error}).") from error
    pages = {name: rows for name, rows in pages.items() if rows}
    if len(pages) <= 1:
        return [from_rows(next(iter(pages.values()), []), uri, roles)]
    tables = [name for name, rows in pages.items() if roles.find_header(rows, name) is not None]
    if not tables:
        raise InputError(
            f"{uri} has {len(pages)} sheets, and none has a header with "
            f"{' and '.join(roles.required)}. Add one to the sheet that should be read."
        )
    sheets = [from_rows(pages.pop(name), name, roles) for name in tables]
    sheets[0].skipped += Counter({"on a sheet with no header": sum(map(len, pages.values()))})
    return sheets


def _cells(page: Any) -> Iterator[tuple[int, list[str]]]:
    page.reset_dimensions()  # The size that a sheet declares is often wrong.
    for number, values in enumerate(page.iter_rows(values_only=True), 1):
        yield number, [to_text(value) for value in values]


def _json(text: str, uri: str, roles: Roles) -> Sheet:
    rejected = []
    try:
        values = list(enumerate(_entries(json.loads(text), roles), 1))
    except (ValueError, RecursionError) as error:
        is_lines = files.suffix(uri) != ".json" or getattr(error, "msg", "") == "Extra data"
        if not is_lines:
            raise InputError(f"{uri} is not valid JSON: {error}.") from error
        values = []
        for number, line in enumerate(_lines(text, uri), 1):
            try:
                values += [(number, json.loads(line))] if line.strip() else []
            except (ValueError, RecursionError):
                rejected.append(Rejection(uri, number, "not valid JSON", line.rstrip()))
    if rejected and not values:
        raise InputError(f"{uri}, row {rejected[0].row}: not valid JSON, nor is any later row.")
    records = [(number, value) for number, value in values if isinstance(value, dict)]
    if records:
        others = [(number, value) for number, value in values if not isinstance(value, dict)]
        rejected += [Rejection(uri, n, "not a JSON object", _to_json(v)) for n, v in others]
        names = dict.fromkeys(itertools.chain.from_iterable(record for _, record in records))
        table = pa.table({name: _column([r.get(name) for _, r in records]) for name in names})
        sheet = from_table(table, uri, roles)
        sheet.numbers = np.array([number for number, _ in records])
    else:
        rows = ((n, value if isinstance(value, list) else [value]) for n, value in values)
        sheet = from_rows(
            ((n, [files.mended(to_text(c)) for c in row]) for n, row in rows), uri, roles
        )
    sheet.rejected += rejected
    return sheet


def _entries(document: Any, roles: Roles) -> list[Any]:
    """The rows of a JSON document: a list, a wrapped list, columns, or words with meanings."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = [value for value in document.values() if isinstance(value, list)]
    if roles.is_header(list(document)):
        if len(lists) < len(document):
            return [document]  # JSON Lines of one line.
        return [dict(zip(document, row, strict=True)) for row in itertools.zip_longest(*lists)]
    if len(lists) == 1 and any(isinstance(v, dict) and roles.is_header(list(v)) for v in lists[0]):
        return lists[0]
    meaning = roles.required[1] if len(roles.required) > 1 else "definition"
    word = roles.required[0]
    entries = []
    for key, value in document.items():
        for entry in value if isinstance(value, list) else [value]:
            entry = entry if isinstance(entry, dict) else {meaning: entry}
            entries.append(entry if word in roles.match(list(entry)) else {word: key, **entry})
    return entries


def _column(values: list[Any]) -> pa.Array:
    """JSON values with their type if they share one, and as text if they do not."""
    try:
        if len({type(value) for value in values} - {type(None), int}) <= 1:
            return pa.array(values)
    except (pa.ArrowException, OverflowError, UnicodeEncodeError):
        pass
    return pa.array([None if value is None else files.mended(to_text(value)) for value in values])


def _to_json(value: Any) -> str:
    return files.mended(json.dumps(value, ensure_ascii=False, default=str))
