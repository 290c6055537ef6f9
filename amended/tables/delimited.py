"""CSV, TSV and plain lists, as rows of cells."""

import contextlib
import copy
import csv
import itertools
import re
from collections.abc import Iterable, Iterator

from amended.storage import limits
from amended.tables.columns import HEADER_WITHIN_ROWS, Roles

_DELIMITERS = "\t,;|"
_CODE_FENCE = re.compile(r"```\w*\s*")  # Around a table that was pasted from a chat.
_RULE = re.compile(r"[ |]*(?::?-+:?[ |]+)+:?-+:?[ |]*\s*")  # Under the header of one in Markdown.
_SAMPLE_LINES = 100
_SAMPLE_LINE_CHARACTERS = 2000

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))


def split_rows(text: Iterable[str], suffix: str, roles: Roles) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line number and cells, given the lines with their endings.

    A quote that opens no well-formed field is an ordinary character, so it swallows no rows.
    """
    # A copy of a `tee` reads ahead without moving the original.
    (lines,) = itertools.tee(text, 1)
    sample = itertools.islice(copy.copy(lines), _SAMPLE_LINES)
    head = ["" if _CODE_FENCE.fullmatch(line) else line for line in sample] or [""]
    declared = re.fullmatch(r"sep=(.)\W*", head[0].strip(" "))  # Excel's own hint.
    delimiter = declared[1] if declared else _delimiter(head, suffix, roles)
    # A space after every delimiter is layout. It must go, or it would shift the texts' spans.
    first = next((line for line in head if delimiter in line), "")
    is_spaced = first.count(delimiter) == first.count(f"{delimiter} ") > 0
    taken = 1 if declared else 0
    for number, line in enumerate(lines, 1):
        is_rule = delimiter == "|" and _RULE.fullmatch(line)
        if number <= taken or is_rule or _CODE_FENCE.fullmatch(line):
            continue
        cells = line.rstrip("\r\n").split(delimiter)
        if is_spaced:
            cells = [cell.lstrip(" ") for cell in cells]
        if '"' in line and any(cell.lstrip(" ").startswith('"') for cell in cells):
            row = _quoted_row(line, lines, delimiter, is_spaced)
            if row and not _swallows_rows(*row, is_csv=suffix == ".csv" or delimiter != "\t"):
                cells, taken = row[0], number + row[1] - 1
        yield number, cells


def _delimiter(lines: list[str], suffix: str, roles: Roles) -> str:
    sample = [line[:_SAMPLE_LINE_CHARACTERS].replace("\0", "") for line in lines if line.strip()]
    # A header that names the columns settles it, whatever a title above it holds.
    for line in sample[:HEADER_WITHIN_ROWS]:
        for delimiter in _DELIMITERS:
            if delimiter in line and roles.is_header(line.split(delimiter)):
                return delimiter
    has_lone_header = any(roles.is_header([line]) for line in sample[:5])
    is_list = len(roles.all) == 1 and (suffix != ".csv" or has_lone_header)
    if is_list or 2 * sum("\t" in line.strip() for line in sample) > len(sample):
        return "\t"  # In a list, the comma of "Washington, D.C." divides nothing.

    import clevercsv

    dialect = clevercsv.Detector().detect("".join(sample), delimiters=list(_DELIMITERS))
    return (dialect and dialect.delimiter) or ("," if len(roles.all) > 1 else "\t")


def _quoted_row(
    first: str, lines: Iterator[str], delimiter: str, is_spaced: bool
) -> tuple[list[str], int] | None:
    """The row that starts at a line and how many lines it takes, if its quotes are well formed."""
    edge = re.escape(delimiter)
    is_spaced = is_spaced or bool(re.search(f'(?:^|{edge}) +"', first))
    for unpad in (False, True):
        rest: Iterator[str] = itertools.chain([first], copy.copy(lines))
        if unpad:
            rest = (re.sub(f'" +(?={edge}|\\r?$)', '"', line) for line in rest)
        reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
        with contextlib.suppress(csv.Error):
            return next(reader), reader.line_num
    return None


def _swallows_rows(cells: list[str], length: int, is_csv: bool) -> bool:
    """Two stray quotes can pair up across rows. In a TSV, the tabs between them show it."""
    if length == 1 or is_csv:
        return False
    return len(cells) == 1 or any("\t" in cell and "\n" in cell for cell in cells)
