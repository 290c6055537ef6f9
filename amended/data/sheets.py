"""A table as named columns whose rows know their numbers, whatever format it came in."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from amended.data import files
from amended.data.columns import HEADER_WITHIN_ROWS, Roles
from amended.errors import InputError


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
            self.rejected += [Rejection(self.file, n, reason, to_json(row)) for n, row in rows]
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


def from_rows(numbered: Iterable[tuple[int, list[str]]], file: str, roles: Roles) -> Sheet:
    """Rows of cells, with or without a header and a title above it."""
    rows = without_margins(numbered)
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
            Rejection(file, number, "more fields than columns", to_json(cells))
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
        return to_json(value)
    return "" if value is None else str(value)


def without_margins(numbered: Iterable[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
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


def to_json(value: Any) -> str:
    """A row or a nested value as text."""
    return files.mended(json.dumps(value, ensure_ascii=False, default=str))
