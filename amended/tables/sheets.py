"""A table as named columns whose rows know their numbers, whatever format it came in."""

import array
import itertools
import json
import logging
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amended.errors import InputError
from amended.storage import files
from amended.tables.columns import HEADER_WITHIN_ROWS, Roles

logger = logging.getLogger(__name__)

ROWS_PER_BATCH = 10_000

_CELLS = pa.list_(pa.string())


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
    has_header: bool = True

    def take(self, rows: Any) -> None:
        """Keep these rows, in this order."""
        rows = np.asarray(rows, np.int64)
        self.table, self.numbers = self.table.take(rows), self.numbers[rows]

    def keep(self, mask: np.ndarray) -> None:
        """Keep the rows where `mask` is true."""
        self.table, self.numbers = self.table.filter(mask), self.numbers[mask]

    def skip(self, mask: Any, reason: str) -> None:
        """Count and remove the rows where `mask` is true."""
        mask = np.asarray(mask, bool)
        if mask.any():
            self.skipped[reason] += int(mask.sum())
            self.keep(~mask)

    def reject(self, mask: Any, reason: str) -> None:
        """Save and remove the rows where `mask` is true."""
        mask = np.asarray(mask, bool)
        if mask.any():
            rows = zip(
                self.numbers[mask].tolist(), self.table.filter(mask).to_pylist(), strict=True
            )
            self.rejected += [Rejection(self.file, n, reason, to_json(row)) for n, row in rows]
            self.keep(~mask)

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


def from_rows(numbered: Iterable[tuple[int, list[str]]], file: str, roles: Roles) -> Sheet:
    """Rows of cells, with or without a header and a title above it."""
    numbers, rows = _as_lists(numbered)
    if not len(rows):
        raise InputError(f"{file} is empty.")
    head = list(
        zip(
            numbers[:HEADER_WITHIN_ROWS].tolist(),
            rows[:HEADER_WITHIN_ROWS].to_pylist(),
            strict=True,
        )
    )
    widths = np.asarray(pc.list_value_length(rows))
    at = roles.find_header(head, file)
    if at is None:
        width = _usual_width(widths, roles)
        positions = roles.by_position(
            [cells for _, cells in head], width, f"{file}, row {numbers[0]}"
        )
        header = roles.unnamed_header(width)
    else:
        header = head[at][1]
        positions = roles.by_name(header, f"{file}, row {numbers[at]}")
        numbers, rows, widths = numbers[at + 1 :], rows[at + 1 :], widths[at + 1 :]
    columns = [
        pc.list_flatten(pc.list_slice(rows, i, i + 1, return_fixed_size_list=True))
        for i in range(len(header))
    ]
    sheet = Sheet(file, pa.table(columns, names=_distinct(header)), numbers, positions)
    sheet.has_header = at is not None
    _continue_entries(sheet, roles)
    sheet.skipped += Counter({"above the header": at or 0})
    if (is_wide := widths > len(header)).any():
        wide = zip(numbers[is_wide].tolist(), rows.filter(is_wide).to_pylist(), strict=True)
        sheet.rejected = [
            Rejection(file, n, "more fields than columns", to_json(c)) for n, c in wide
        ]
        sheet.keep(~is_wide)
    if at is not None and len(header) > 1:  # Pasted exports repeat it.
        # A header of two rows repeats only its merged cells.
        named = positions.values() if len(positions) > 1 else range(len(header))
        is_same = [pc.equal(sheet.table.column(i), header[i]).fill_null(False) for i in named]
        sheet.skip(np.all(is_same, axis=0), "repeated header")
    return sheet


def _continue_entries(sheet: Sheet, roles: Roles) -> None:
    """In a glossary, a row with no term goes on with the entry above it, as in a dictionary."""
    if "definition" not in roles.all and roles.kind != "concepts":
        return
    positions = Roles("senses", roles.chosen).match(sheet.table.column_names) | sheet.positions

    def is_blank(role: str) -> np.ndarray:
        if role not in positions:
            return np.ones(len(sheet.table), bool)
        cells = pc.utf8_trim_whitespace(sheet.table.column(positions[role]))
        return np.asarray(pc.equal(cells, "").fill_null(True))

    if not (lacks_term := is_blank("concept")).any():
        return
    is_same_sense = is_blank("definition") & is_blank("sense_id")
    goes_on = lacks_term & ~(is_same_sense & is_blank("example") & is_blank("aliases"))
    rows = np.arange(len(sheet.table))
    for role in {"concept", "definition", "sense_id"} & positions.keys():
        is_filled = goes_on if role == "concept" else goes_on & is_same_sense
        name = sheet.table.column_names[positions[role]]
        sheet.put(name, sheet.table[name].take(np.maximum.accumulate(np.where(is_filled, 0, rows))))
    if (continued := sheet.numbers[goes_on & ~is_blank("concept")]).size:
        logger.info(
            "%s, row %d has no term, and is read as part of the entry above it (%d such rows).",
            *(sheet.file, continued[0], len(continued)),
        )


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
        return to_json(value)
    return "" if value is None else str(value)


def _as_lists(numbered: Iterable[tuple[int, list[str]]]) -> tuple[np.ndarray, pa.ChunkedArray]:
    """Numbers and rows, less blank rows, empty cells on the right and empty columns on the left.

    A batch at a time, since a cell takes several times its size while it is a Python string.
    """
    numbers, chunks, margin = array.array("q"), [], sys.maxsize
    numbered = iter(numbered)
    while batch := list(itertools.islice(numbered, ROWS_PER_BATCH)):
        for number, cells in batch:
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                numbers.append(number)
                margin = margin and min(margin, next(i for i, c in enumerate(cells) if c.strip()))
        chunks.append(pa.array([cells for _, cells in batch if cells], _CELLS))
    rows = pa.chunked_array(chunks, _CELLS)
    return np.array(numbers), pc.list_slice(rows, margin) if numbers and margin else rows


def _usual_width(widths: np.ndarray, roles: Roles) -> int:
    common = Counter(widths.tolist()).most_common()
    return next((width for width, _ in common if width >= len(roles.required)), widths.max())


def _distinct(header: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = cell.strip() or f"column_{position}"
        names[f"{name}_{position}" if name in names else name] = None
    return list(names)


def to_json(value: Any) -> str:
    """A row or a nested value as text."""
    return files.mended(json.dumps(value, ensure_ascii=False, default=str))
