"""The formats that a table can have: delimited text, JSON, xlsx, Parquet and a publisher's own."""

import codecs
import io
import itertools
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from amended.errors import InputError
from amended.storage import files, limits, uris
from amended.tables import definition_lists, delimited, tbx, yaml_files
from amended.tables.columns import HEADER_WITHIN_ROWS, Roles
from amended.tables.other_formats import BINARY_STARTS, HTML, TBX, YAML, not_a_table, other_format
from amended.tables.references import with_aliases
from amended.tables.sheets import Rejection, Sheet, from_rows, from_table, to_json, to_text

_MARKUP = re.compile(rb"\s*<[?!a-zA-Z]")  # Which says for itself how it is encoded.
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell\s+ref="([A-Z]+\d+:[A-Z]+\d+)"')


def read_sheets(uri: str, roles: Roles, language: str = "en") -> list[Sheet]:
    """The file's table; a workbook can hold several."""
    suffix = files.suffix(uri)
    if suffix == ".parquet" and not files.is_compressed(uri):
        return [_parquet(uris.open_file(uri), uri, roles)]
    content = _content(uri)
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return [_parquet(pa.BufferReader(content), uri, roles)]
    is_zip = content.startswith(b"PK\x03\x04")
    if (is_zip and b"xl/workbook.xml" in content) or suffix in (".xlsx", ".xlsm"):
        return _workbook(content, uri, roles)
    if content.startswith(BINARY_STARTS):
        raise not_a_table(uri, other_format(content, suffix))
    # The text stays in UTF-8: as one string, a single emoji would make it four times as large.
    stored, content = content, files.as_utf8(content, uri, warn=not _MARKUP.match(content))
    content = content.removeprefix(codecs.BOM_UTF8)
    if re.match(rb"[^\n\r]*\0", content):
        raise not_a_table(uri, other_format(content, suffix))
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(rb'\s*(\[\s*)?\{\s*"', content):
        return [from_json(content, uri, roles)]
    other = other_format(content, suffix)
    if roles.kind != "corpus" and other in (TBX, HTML, YAML):
        return [_published(content if other == YAML else stored, other, uri, roles, language)]
    rows = delimited.split_rows(_lines(content, uri), suffix, roles)
    # Whatever its name, a text whose header has the columns is a table, as one in Markdown is.
    if other:
        head = list(itertools.islice(rows, HEADER_WITHIN_ROWS))
        has_header = any(roles.is_header(cells) for _, cells in head)
        # Without bars, "Terms" or "terms, definitions" may be a glossary's title or its keywords.
        lines = itertools.islice(_lines(content, uri), 5 * HEADER_WITHIN_ROWS)
        is_drawn = any("|" in line and roles.is_header(line.split("|")) for line in lines)
        if not has_header or (not is_drawn and definition_lists.read_definitions(content, other)):
            return [_published(content, other, uri, roles, language)]
        rows = itertools.chain(head, rows)
    return [from_rows(rows, uri, roles)]


def _published(content: bytes, form: str, uri: str, roles: Roles, language: str) -> Sheet:
    """A glossary in one of the forms that publishers give it."""
    _check_size(len(content), uri, is_nested=True)
    if roles.kind == "corpus":
        raise not_a_table(uri, form)
    if form == YAML:
        document = yaml_files.read_yaml(content.decode(), uri, roles, language)
        rows = _entries(document, roles)
        if not rows or not all(isinstance(row, dict) for row in rows):
            return from_json(to_json(rows).encode(), uri, roles)
        rows = yaml_files.with_roles(rows, uri, roles)
    elif form == TBX:
        rows = tbx.read_tbx(content, uri, language)
    else:
        rows = definition_lists.read_definitions(content, form)
    if not rows:
        raise not_a_table(uri, form)
    return from_json(to_json(with_aliases(rows, uri)).encode(), uri, Roles(roles.kind, {}))


def _content(uri: str) -> bytes:
    content, line_bytes = io.BytesIO(), 0
    has_lines = files.suffix(uri) not in (".json", ".parquet", ".xlsx", ".xlsm")
    with files.open_bytes(uri) as stream:
        while block := stream.read(files.BLOCK_BYTES):
            content.write(block)
            _check_size(content.tell(), uri)
            # Seen while reading, so that an endless line is refused before it fills the memory.
            last_break = max(block.rfind(b"\n"), block.rfind(b"\r"))
            line_bytes = len(block) - last_break - 1 + (line_bytes if last_break < 0 else 0)
            if has_lines and line_bytes > limits.MAX_LINE_BYTES:
                row = content.getvalue().count(b"\n") + 1
                raise limits.too_long(f"{uri}, row {row}", "line", limits.MAX_LINE_BYTES)
    return content.getvalue()


def _check_size(size: int, uri: str, is_nested: bool = False) -> None:
    limit = limits.MAX_JSON_BYTES if is_nested else limits.MAX_TABLE_BYTES
    if size > limit:
        raise limits.too_long(uri, "JSON table" if is_nested else "table", limit)


def _lines(content: bytes, uri: str) -> Iterator[str]:
    # Not `splitlines`, which also breaks at characters that a cell may hold.
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(content), "utf-8", newline=""), 1):
        if len(line) > limits.MAX_LINE_BYTES:
            raise limits.too_long(f"{uri}, row {number}", "line", limits.MAX_LINE_BYTES)
        yield line


def _parquet(source: pa.NativeFile, uri: str, roles: Roles) -> Sheet:
    with source, files.naming_damage(uri):
        return from_table(pq.ParquetFile(source).read(), uri, roles)


def _workbook(content: bytes, uri: str, roles: Roles) -> list[Sheet]:
    import openpyxl

    with files.naming_damage(uri):
        archive = zipfile.ZipFile(io.BytesIO(content))
        _check_size(sum(member.file_size for member in archive.infolist()), uri)
        try:
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            pages = {
                f"{uri}, sheet {page.title!r}": _cells(page, archive, roles)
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


def _cells(page: Any, archive: zipfile.ZipFile, roles: Roles) -> list[tuple[int, list[str]]]:
    """The rows that hold anything. Each has the cells that are merged into it from above."""
    from openpyxl.utils import range_boundaries

    page.reset_dimensions()  # The size that a sheet declares is often wrong.
    numbered = enumerate(page.iter_rows(values_only=True), 1)
    rows = {n: cells for n, row in numbered if any(map(str.strip, cells := [*map(to_text, row)]))}
    # A sheet that is streamed does not give its merged cells. In a corpus, they would repeat text.
    source = b"" if roles.kind == "corpus" else archive.read(page._worksheet_path)
    for span in _MERGED.findall(source):
        column, top, _, bottom = range_boundaries(span.decode())
        if value := "".join(rows.get(top, [])[column - 1 : column]):
            for number in range(top + 1, min(bottom, next(reversed(rows))) + 1):
                if below := rows.get(number):
                    below += [""] * (column - len(below))
                    below[column - 1] = value
    return list(rows.items())


def from_json(content: bytes, uri: str, roles: Roles) -> Sheet:
    """One JSON document, or JSON Lines."""
    _check_size(len(content), uri, is_nested=True)
    rejected = []
    try:
        values = list(enumerate(_entries(json.loads(content), roles), 1))
    except (ValueError, RecursionError) as error:
        is_lines = files.suffix(uri) != ".json" or getattr(error, "msg", "") == "Extra data"
        if not is_lines:
            raise InputError(f"{uri} is not valid JSON: {error}.") from error
        values = []
        for number, line in enumerate(_lines(content, uri), 1):
            try:
                values += [(number, files.json_line(line))] if line.strip() else []
            except (ValueError, RecursionError):
                rejected.append(Rejection(uri, number, "not valid JSON", line.rstrip()))
    if rejected and not values:
        raise InputError(f"{uri}, row {rejected[0].row}: not valid JSON, nor is any later row.")
    records = [(number, value) for number, value in values if isinstance(value, dict)]
    if records:
        others = [(number, value) for number, value in values if not isinstance(value, dict)]
        rejected += [Rejection(uri, n, "not a JSON object", to_json(v)) for n, v in others]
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
    kinds = {type(value) for value in values} - {type(None)}
    try:
        if dict not in kinds and (len(kinds) <= 1 or kinds == {int, float}):
            return pa.array(values)
        if kinds == {str, list}:  # One definition here, several there.
            return pa.array([[value] if isinstance(value, str) else value for value in values])
    except (pa.ArrowException, OverflowError, UnicodeEncodeError):
        pass
    return pa.array([None if value is None else files.mended(to_text(value)) for value in values])
