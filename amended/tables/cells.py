"""Numbers and other values, from columns as people type them."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_NO_VALUE = ("", "-", "n/a", "na", "nan", "none", "null")
# "1,234" and "1.234" are both a thousand and more: these columns count things.
_GROUPED_DIGITS = re.compile(r"[-+]?[1-9]\d{0,2}(?:[,.' ]\d{3})+")
_FRACTION = r"^\s*(?:0[{mark}]\d+|\d+[{mark}](?:\d?[1-9]|\d\d\d\d+))\s*$"


def parse(
    column: pa.ChunkedArray, read: Callable[[str], Any], kind: pa.DataType
) -> tuple[pa.ChunkedArray, np.ndarray]:
    """What `read` makes of each cell of text, and the cells for which it gave None."""
    distinct = pc.unique(column)
    cells = [" ".join((cell or "").split()) for cell in distinct.to_pylist()]
    values = pa.array([read(cell) if cell else None for cell in cells], kind)
    is_given = np.array([cell.lower() not in _NO_VALUE for cell in cells], bool)
    places = pc.index_in(column, distinct)
    return pc.take(values, places), (is_given & np.asarray(values.is_null()))[np.asarray(places)]


def numbers(column: pa.ChunkedArray, decimal_marks: str = ".,") -> tuple[np.ndarray, np.ndarray]:
    """A column of text or numbers as floats, NaN if empty, and which cells hold something else."""
    is_bad = np.zeros(len(column), bool)
    if pa.types.is_string(column.type):
        # Beside a 0.5, the stop in "5.125" is a decimal point too.
        marks = [
            m
            for m in decimal_marks
            if pc.any(pc.match_substring_regex(column, _FRACTION.format(mark=m))).as_py()
        ]
        column, is_bad = parse(column, lambda cell: _number(cell, marks), pa.float64())
    values = np.asarray(pc.cast(column, pa.float64(), safe=False))
    return values, is_bad | np.isinf(values)


def _number(cell: str, decimal_marks: list[str]) -> float | None:
    cell = cell.replace("\N{MINUS SIGN}", "-").removesuffix("%")
    if _GROUPED_DIGITS.fullmatch(cell) and not any(cell.count(m) == 1 for m in decimal_marks):
        cell = re.sub(r"[,.' ]", "", cell)
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def whole_numbers(column: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The same as integers, with null for an empty cell."""
    values, is_bad = numbers(column, decimal_marks="")
    is_whole = (values == np.round(values)) & (np.abs(values) < 2**53)
    integers = pa.array(np.where(is_whole, values, 0).astype(np.int64), mask=~is_whole)
    return integers, is_bad | ~(is_whole | np.isnan(values))


def first_rows(table: pa.Table, names: Sequence[str], among: Any = True) -> np.ndarray:
    """For each row, the first one `among` those chosen that has the same values; or else -1."""
    groups = np.zeros(len(table), np.int64)
    for name in names:
        ranks = np.asarray(pc.rank(table[name], tiebreaker="dense")).astype(np.int64)
        groups = np.unique(groups * (len(table) + 1) + ranks, return_inverse=True)[1]
    rows = np.flatnonzero(np.broadcast_to(np.asarray(among), len(table)))
    found, places = np.unique(groups[rows], return_index=True)
    firsts = np.full(len(table), -1)
    firsts[found] = rows[places]
    return firsts[groups]
