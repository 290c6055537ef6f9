"""The parts of a tagged corpus, and the index that says which rows come from which file.

Rows are in the corpus's order. So that a new file's rows need move no others, a part's number can
have decimals: `part-0000035` lies between `part-000003` and `part-000004`.
"""

import functools
import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from fractions import Fraction
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from amended.corpora.reading import UNREADABLE
from amended.errors import InputError
from amended.senses.corrections import Corrections
from amended.senses.rows import TAGS, upgraded
from amended.storage import uris
from amended.storage.parquet import BATCH_ROWS, StoredTable

INDEX, INDEX_VERSION = "_files.json", 3
WANTED_PARTS, MAX_PART_ROWS = 256, 500_000
MAX_NAME_LENGTH = 100


@dataclass
class Tagged:
    """An entry of the index: consecutive rows of one part, which come from one file."""

    name: str
    content: str
    part: str = ""
    first_row: int = 0
    rows: int = 0
    counts: dict[str, int] = field(default_factory=dict)
    precision: str | None = None
    start: int = 0
    first: int = 0
    last: int = 0
    """Its shard's `start`, and the numbers in that shard of its first and last documents."""
    vectors: str = ""
    """The name of the folder that keeps its mentions' vectors."""


class Rows(NamedTuple):
    """An entry's rows where they lie now, for a file that may have another name by now."""

    folder: str
    source: Tagged
    name: str
    content: str

    def entry(self, part: str, first_row: int) -> Tagged:
        """Their entry in a new output."""
        old, new = (f"{UNREADABLE}: {name} (" for name in (self.source.name, self.name))
        counts = {reason.replace(old, new): count for reason, count in self.source.counts.items()}
        place: Any = {"part": part, "first_row": first_row, "counts": counts}
        return replace(self.source, name=self.name, content=self.content, **place)


def read_index(folder: str) -> tuple[int, list[Tagged]]:
    """The format version and the entries of an output, or no entries if it has no index."""
    if not uris.exists(uri := uris.join(folder, INDEX)):
        return INDEX_VERSION, []
    index = json.loads(uris.read_bytes(uri))
    if index["format_version"] > INDEX_VERSION:
        raise InputError(f"{folder} was written by a later version. Upgrade amended.")
    known = {each.name for each in fields(Tagged)}
    entries = [{key: each[key] for key in known & each.keys()} for each in index["files"]]
    for entry in entries if index["format_version"] < 3 else ():
        entry["part"] = f"part-{entry['part']:06d}.parquet"
    return index["format_version"], [Tagged(**entry) for entry in entries]


def write_index(folder: str, entries: Iterable[Tagged]) -> None:
    """Store the entries of a new output."""
    index = {"format_version": INDEX_VERSION, "files": list(map(asdict, entries))}
    uris.write_bytes(uris.join(folder, INDEX), json.dumps(index).encode())


def plan_parts(
    everything: Sequence[Rows], folder: str, old: Sequence[Tagged]
) -> tuple[dict[str, list[Rows]], list[str]]:
    """The rows of each part in order, and which of the `old` parts of `folder` stay as they are."""
    lengths = Counter(entry.part for entry in old if entry.rows)
    everything = [rows for rows in everything if rows.source.rows]
    room = min(sum(rows.source.rows for rows in everything) // WANTED_PARTS, MAX_PART_ROWS)
    parts: dict[str, list[Rows]] = {}
    staying: list[str] = []
    waiting: list[Rows] = []

    def place(before: str | None) -> None:
        groups = _grouped(waiting, room)
        names = names_between(staying[-1] if staying else None, before, len(groups))
        parts.update(zip(names, groups, strict=True))
        waiting.clear()

    for (home, part), each in itertools.groupby(everything, lambda r: (r.folder, r.source.part)):
        run = list(each)
        is_whole = home == folder and len(run) == lengths[part]
        starts = [rows.source.first_row for rows in run]
        is_same = starts == sorted(starts) and all(r.name == r.source.name for r in run)
        if is_whole and is_same and [part] > staying[-1:] and len(part) < MAX_NAME_LENGTH:
            place(part)
            parts[part] = run
            staying.append(part)
        else:
            waiting += run
    place(None)
    return parts or {_name(Fraction(0)): []}, staying


def _grouped(everything: Sequence[Rows], room: int) -> list[list[Rows]]:
    """Files share a part only if they have few rows, since a change to one rewrites them all."""
    groups: list[list[Rows]] = []
    size = 0
    for _, each in itertools.groupby(everything, lambda rows: rows.name):
        own = list(each)
        size += sum(rows.source.rows for rows in own)
        if groups and size <= room:
            groups[-1] += own
            continue
        groups.append([])
        size = 0
        for rows in own:
            if size >= MAX_PART_ROWS:
                groups.append([])
                size = 0
            groups[-1].append(rows)
            size += rows.source.rows
    return groups


def names_between(low: str | None, high: str | None, count: int) -> list[str]:
    """So many names of parts, as short as may be, that sort between two others."""
    first, step = _number(low) if low else Fraction(-1), Fraction(1)
    while high and (first // step + count) * step >= _number(high):
        step /= 10
    # Where there is room, some is left on both sides, for files that come later.
    spare = -(-_number(high) // step) - first // step - count - 1 if high else 0
    return [_name((first // step + spare // 2 + n + 1) * step) for n in range(count)]


def _name(number: Fraction) -> str:
    """A number from -1 to 0 has `-` for its whole part, which sorts before any digit."""
    whole, rest = divmod(number, 1)
    digits = "-" if whole < 0 else f"{whole:06d}"
    while rest:
        digit, rest = divmod(10 * rest, 1)
        digits += str(digit)
    return f"part-{digits}.parquet"


def _number(name: str) -> Fraction:
    digits = name.removeprefix("part-").removesuffix(".parquet")
    whole, rest = (-1, digits[1:]) if digits.startswith("-") else (int(digits[:6]), digits[6:])
    return whole + Fraction(f"0.{rest}0")


class PartWriter:
    """Writes one part from rows that lie elsewhere, a batch at a time."""

    def __init__(self, make_corrections: Callable[[], Corrections]) -> None:
        self.groups = functools.lru_cache(1)(lambda uri: StoredTable(uri).pieces())
        corrections = functools.cache(make_corrections)
        self.read = functools.lru_cache(1)(lambda group: upgraded(group.read(), corrections))

    def __call__(self, task: tuple[str, Sequence[Rows]]) -> None:
        uri, everything = task
        waiting, size = [TAGS.empty_table()], 0
        with uris.writing(uri) as file, pq.ParquetWriter(file, TAGS) as out:
            for table in (table for rows in everything for table in self._tables(rows)):
                if size >= BATCH_ROWS:
                    out.write_table(pa.concat_tables(waiting))
                    waiting, size = [], 0
                waiting.append(table)
                size += len(table)
            out.write_table(pa.concat_tables(waiting))

    def _tables(self, rows: Rows) -> Iterator[pa.Table]:
        source = rows.source
        for group in self.groups(uris.join(rows.folder, source.part)):
            first = source.first_row - group.first_row
            if -source.rows < first < group.rows:
                table = self.read(group)[max(first, 0) : first + source.rows]
                # A document with no title goes by its file's name.
                for column in ("file", "document") if rows.name != source.name else ():
                    cells = table[column]
                    cells = pc.if_else(pc.equal(cells, source.name), rows.name, cells)
                    table = table.set_column(TAGS.get_field_index(column), column, cells)
                yield table
