"""Training rows: cleaned, numbered, and split by concept."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from amended.data.records import Mention
from amended.encoders.layout import Kind
from amended.encoders.prompts import Text, remove_headword

# Fewer cannot give both the training and the held-out rows a negative.
MIN_CONCEPTS = 4
Numbers = TypeVar("Numbers", int, np.ndarray)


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
    true_pairs: np.ndarray
    """The sorted `pair_key` of every concept and text that belong together."""


def pair_key(concept: Numbers, text: Numbers) -> Numbers:
    """One number for a concept's number and a text's."""
    return concept * 2**32 + text


def normalised(text: str) -> str:
    """A text without the case, spacing and punctuation in which copies of it differ."""
    return re.sub(r"[\W_]+", "", text.casefold())


def draw(concept: str, seed: int = 0) -> float:
    """A number from 0 to 1 that a concept has in every table and on every machine."""
    return zlib.crc32(concept.casefold().encode(), seed % 2**32) / 2**32


def clean(table: pa.Table, kind: Kind, excluded: Collection[str], dropped: Counter) -> list[Row]:
    """The distinct rows that hold something to learn, and no `normalised` text that is excluded."""
    rows: dict[Row, None] = {}
    for row in _rows(table, kind):
        text = row.text.text if isinstance(row.text, Mention) else row.text
        if excluded and not {normalised(text), normalised(row.definition or "")}.isdisjoint(
            excluded
        ):
            dropped["part of a benchmark"] += 1
        elif kind == "definition" and not normalised(remove_headword(text, row.concept)):
            dropped["definition is only its headword"] += 1
        elif row in rows:
            dropped["repeated"] += 1
        else:
            rows[row] = None
    return list(rows)


def by_concept(rows: list[Row], seed: int) -> list[list[Row]]:
    """Each concept's rows, in an order that starts with the concepts to hold out."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.concept.casefold()].append(row)
    return [groups[concept] for concept in sorted(groups, key=lambda each: draw(each, seed))]


def hold_out(groups: list[list[Row]], share: float) -> tuple[list[Row], list[Row]]:
    """The rows to train on, and those of the held-out concepts."""
    count = int(np.clip(round(share * len(groups)), 2, len(groups) - 2))
    train, held_out = (
        [row for group in part for row in group] for part in (groups[count:], groups[:count])
    )
    return train, held_out


def number(
    kind: Kind, train: list[Row], validation: list[Row], known: list[Row]
) -> tuple[pa.Table, pa.Table, Relation]:
    """Both splits as tables, with columns named for the kind. `known` is all rows, unsampled."""
    concepts: dict[str, int] = {}
    texts: dict[Text, int] = {}
    names: list[str] = []

    def table(rows: list[Row]) -> pa.Table:
        for row in rows:
            if concepts.setdefault(row.concept.casefold(), len(names)) == len(names):
                names.append(row.concept)
        columns = {
            "concept": [concepts[row.concept.casefold()] for row in rows],
            "number": [texts.setdefault(row.text, len(texts)) for row in rows],
        } | text_columns(kind, rows)
        return pa.table({f"{kind}_{name}": column for name, column in columns.items()})

    train_table = table(train)
    trained_concepts = len(names)
    validation_table = table(validation)
    true_pairs = [
        pair_key(concepts[row.concept.casefold()], texts[row.text])
        for row in known
        if row.text in texts and row.concept.casefold() in concepts
    ]
    return train_table, validation_table, Relation(names, trained_concepts, np.unique(true_pairs))


def text_columns(kind: Kind, rows: list[Row]) -> dict[str, list]:
    """What an encoder of this kind is given, as columns."""
    if kind == "mention":
        return {name: [getattr(row.text, name) for row in rows] for name in Mention._fields}
    if kind == "definition":
        return {"text": [remove_headword(str(row.text), row.concept) for row in rows]}
    return {"text": [row.text for row in rows]}


def texts_of(table: pa.Table, kind: Kind) -> list[Text]:
    """The texts in a table that `number` made."""
    if kind == "mention":
        return list(map(Mention, *(table[f"mention_{n}"].to_pylist() for n in Mention._fields)))
    return table[f"{kind}_text"].to_pylist()


def _rows(table: pa.Table, kind: Kind) -> Iterator[Row]:
    def column(name: str) -> list:
        return table[name].to_pylist() if name in table.column_names else [None] * len(table)

    if kind == "mention":
        mentions = map(Mention, *map(column, Mention._fields))
        return map(Row, column("concept"), mentions, column("definition"))
    return map(Row, column("concept"), column(kind))
