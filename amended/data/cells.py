"""Numbers and other values, from columns as people type them."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_NO_VALUE = ("", "-", "n/a", "na", "nan", "none", "null")
# "1,234" and "1.234" are both a thousand and more: these columns count things.
_GROUPED_DIGITS = re.compile(r"[-+]?[1-9]\d{0,2}(?:[,.' ]\d{3})+")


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


def to_number(cell: str) -> float | None:
    """A finite number, with a decimal point or comma, or with its digits in groups."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if _GROUPED_DIGITS.fullmatch(cell):
        cell = re.sub(r"[,.' ]", "", cell)
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def whole_numbers(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, np.ndarray]:
    """A column of text or integers as integers, and which cells hold something else."""
    if pa.types.is_signed_integer(column.type):
        return column.cast(pa.int64()), np.zeros(len(column), bool)
    return parse(column, _whole_number, pa.int64())


def _whole_number(cell: str) -> int | None:
    number = to_number(cell)
    return (
        int(number) if number is not None and number.is_integer() and abs(number) < 2**53 else None
    )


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
