"""Training rows: cleaned, and split by concept, without ever holding all of them."""

import itertools
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import xxhash

from amended.encoders.layout import Kind
from amended.encoders.prompts import Text, remove_headword
from amended.fitting.stored import SortedRows
from amended.text.mentions import Mention

# Fewer cannot give both the training and the held-out rows a negative.
MIN_CONCEPTS = 4


class Row(NamedTuple):
    """A text about a concept; for a mention, perhaps also the definition of the sense used."""

    concept: str
    text: Text
    definition: str | None = None


@dataclass(frozen=True)
class Relation:
    """What every worker must know about one kind of row, whichever shard it holds."""

    concepts: list[str]
    """By concept number; the held-out ones come last."""
    trained_concepts: int
    shared_pairs: np.ndarray
    """The sorted `pair_key` of each text that several concepts have, with each of them."""


class ShuffledRows:
    """The distinct rows of one kind, on disk and in a seeded order."""

    def __init__(self, kind: Kind, parts: Iterable[list[Row]], seed: int) -> None:
        self.kind, self._rows = kind, SortedRows("order")
        for rows in parts:
            columns = {
                "order": hashes(rows, seed),
                "concept": [row.concept for row in rows],
                "number": hashes(row.text for row in rows),
            }
            self._rows.add(pa.table(columns | text_columns(kind, rows)))
        self.sizes: Counter[str] = Counter()
        """The rows of each concept, in lower case."""
        for table in self._distinct():
            self.sizes.update(map(str.casefold, table["concept"].to_pylist()))
        self.repeated = len(self._rows) - self.sizes.total()
        self._numbers: dict[str, int] = {}
        self.concepts: list[str] = []
        """Those that `take` has met, by number."""

    def take(self, concepts: Collection[str], count: int) -> Iterator[pa.Table]:
        """The first rows of these concepts, with columns that are named for the kind."""
        for table in self._distinct():
            wanted = [name.casefold() in concepts for name in table["concept"].to_pylist()]
            table = table.filter(wanted)[:count].drop_columns("order")
            numbers = pa.array(map(self._number, table["concept"].to_pylist()), pa.int64())
            table = table.set_column(0, "concept", numbers)
            yield table.rename_columns([f"{self.kind}_{name}" for name in table.column_names])
            if not (count := count - len(table)):
                return

    def shared_pairs(self) -> np.ndarray:
        """Those of the numbered concepts, from all rows: one that was not taken is still true."""
        keys = [np.zeros(1, np.uint64)]  # A search needs an entry.
        pairs = (table.select(["number", "concept"]) for table in self._distinct())
        for table in SortedRows("number", pairs):
            texts = table["number"].to_numpy()
            shared = np.isin(texts, texts[1:][texts[1:] == texts[:-1]])
            names = table["concept"].filter(shared).to_pylist()
            concepts = np.array([self._numbers.get(name.casefold(), -1) for name in names], int)
            keys.append(pair_key(concepts, texts[shared])[concepts >= 0])
        return np.unique(np.concatenate(keys))

    def _distinct(self) -> Iterator[pa.Table]:
        for table in self._rows:
            yield table.take(np.unique(table["order"].to_numpy(), return_index=True)[1])

    def _number(self, concept: str) -> int:
        number = self._numbers.setdefault(concept.casefold(), len(self.concepts))
        if number == len(self.concepts):
            self.concepts.append(concept)
        return number


def hashes(values: Iterable[object], seed: int = 0) -> np.ndarray:
    """A uint64 for each text or tuple, which it has on every machine."""
    numbers = (xxhash.xxh3_64_intdigest(ascii(value).encode(), seed) for value in values)
    return np.fromiter(numbers, np.uint64)


def pair_key(concepts: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """One number for a concept's number and a text's hash."""
    return concepts.astype(np.uint64) + texts


def normalised(text: str) -> str:
    """A text without the case, spacing and punctuation in which copies of it differ."""
    return re.sub(r"[\W_]+", "", text.casefold())


def draw(concept: str, seed: int = 0) -> float:
    """A number from 0 to 1 that a concept has in every table and on every machine."""
    return zlib.crc32(concept.casefold().encode(), seed % 2**32) / 2**32


def clean(table: pa.Table, kind: Kind, excluded: Collection[str], dropped: Counter) -> list[Row]:
    """The distinct rows that hold something to learn, and no `normalised` text that is excluded."""
    rows: dict[Row, None] = {}
    for row in rows_of(table, kind):
        text = row.text.text if isinstance(row.text, Mention) else row.text
        if excluded and any(normalised(each or "") in excluded for each in (text, row.definition)):
            dropped["part of a benchmark"] += 1
        elif kind == "definition" and not normalised(remove_headword(text, row.concept)):
            dropped["definition is only its headword"] += 1
        elif row in rows:
            dropped["repeated"] += 1
        else:
            rows[row] = None
    return list(rows)


def by_concept(rows: Iterable[Row], seed: int) -> list[list[Row]]:
    """Each concept's rows, in an order that starts with the concepts to hold out."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.concept.casefold()].append(row)
    return [groups[concept] for concept in sorted(groups, key=lambda each: draw(each, seed))]


def hold_out(concepts: Iterable[str], share: float, seed: int) -> tuple[set[str], set[str]]:
    """The concepts to train on, and the held-out ones, which are the same in every phase."""
    ordered = sorted(concepts, key=lambda each: draw(each, seed))
    count = int(np.clip(round(share * len(ordered)), 2, len(ordered) - 2))
    return set(ordered[count:]), set(ordered[:count])


def text_columns(kind: Kind, rows: list[Row]) -> dict[str, list]:
    """What an encoder of this kind is given, as columns."""
    if kind == "mention":
        return {name: [getattr(row.text, name) for row in rows] for name in Mention._fields}
    if kind == "definition":
        return {"text": [remove_headword(str(row.text), row.concept) for row in rows]}
    return {"text": [row.text for row in rows]}


def texts_of(table: pa.Table, kind: Kind) -> list[Text]:
    """The texts in a phase's table."""
    if kind == "mention":
        return list(map(Mention, *(table[f"mention_{n}"].to_pylist() for n in Mention._fields)))
    return table[f"{kind}_text"].to_pylist()


def rows_of(table: pa.Table, kind: Kind) -> Iterator[Row]:
    """The rows of a table of pairs, mentions or definitions."""

    def column(name: str) -> Iterable:
        return table[name].to_pylist() if name in table.column_names else itertools.repeat(None)

    if kind == "mention":
        mentions = map(Mention, *map(column, Mention._fields))
        return map(Row, column("concept"), mentions, column("definition"))
    return map(Row, column("concept"), column(kind))
