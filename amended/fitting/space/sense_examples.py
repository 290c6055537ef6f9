"""Examples whose sense is known, each to be told from the other senses of its word."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np
import pyarrow as pa

from amended.encoders.prompts import remove_headword
from amended.fitting.space.rows import (
    Row,
    by_concept,
    draw,
    hashes,
    normalised,
    rows_of,
    text_columns,
)
from amended.fitting.stored import SortedRows
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

RESERVED_SHARE = 0.1
CALIBRATION_ROWS = range(100, 1000)
MAX_CHOICES = 16


@dataclass(frozen=True)
class SenseExamples:
    """Parallel lists. A word's senses are the definitions that its examples have."""

    words: list[str]
    mentions: list[Mention]
    definitions: list[str]

    @classmethod
    def of(cls, rows: list[Row]) -> "SenseExamples":
        return cls(
            [row.concept.casefold() for row in rows],
            [cast(Mention, row.text) for row in rows],
            [str(row.definition) for row in rows],
        )

    def choices(self) -> list[list[str]]:
        """For each example, the definitions of its word."""
        by_word = defaultdict(set)
        for word, definition in zip(self.words, self.definitions, strict=True):
            by_word[word].add(definition)
        return [sorted(by_word[word]) for word in self.words]

    def similarities(self, space: "ConceptSpace") -> tuple[np.ndarray, np.ndarray]:
        """Each example's cosine to each of its choices, padded with -inf, and the right column."""
        choices = self.choices()
        counts = np.array([len(each) for each in choices])
        definitions = space.encode_definitions(
            [definition for each in choices for definition in each],
            [word for word, each in zip(self.words, choices, strict=True) for _ in each],
        )
        mentions = space.encode_mentions(self.mentions).repeat(counts, axis=0)
        similarities = np.full((len(counts), counts.max()), -np.inf)
        similarities[np.arange(counts.max()) < counts[:, None]] = (mentions * definitions).sum(1)
        return similarities, np.array(list(map(list.index, choices, self.definitions)))


class LabelledMentions:
    """Mentions that have a definition, kept on disk and read a word at a time."""

    def __init__(self, seed: int) -> None:
        self.seed, self._rows = seed, SortedRows("draw")

    def add(self, rows: list[Row]) -> None:
        columns = {
            "draw": np.array([draw(row.concept, self.seed) * 2**64 for row in rows], np.uint64),
            "concept": [row.concept for row in rows],
            "definition": [row.definition for row in rows],
        }
        self._rows.add(pa.table(columns | text_columns("mention", rows)))

    def to_train_on(self, max_rows: int | None) -> list[str]:
        """Whole words up to `max_rows`, with the ambiguous ones, which teach most, taken first."""
        words = [
            (group[0].concept.casefold(), len(group), len({row.definition for row in group}))
            for table in self._rows
            for group in self._groups(table)
            if not is_reserved(group[0].concept)
        ]
        words.sort(key=lambda word: word[2] == 1)
        totals = itertools.accumulate(rows for _, rows, _ in words)
        limit = max_rows or len(self._rows)
        return [word[0] for word, total in zip(words, totals, strict=True) if total <= limit]

    def tables(self, words: Collection[str]) -> Iterator[pa.Table]:
        """These words' examples, as the senses phase takes them."""
        return map(number, filter(None, self._parts(words)))

    def first(self, words: Collection[str], count: int) -> list[Row]:
        """The first of these words' examples."""
        return list(itertools.islice(itertools.chain.from_iterable(self._parts(words)), count))

    def _parts(self, words: Collection[str]) -> Iterator[list[Row]]:
        for table in self._rows:
            wanted = [word.casefold() in words for word in table["concept"].to_pylist()]
            yield [row for group in self._groups(table.filter(wanted)) for row in group]

    def _groups(self, table: pa.Table) -> list[list[Row]]:
        return by_concept(dict.fromkeys(rows_of(table, "mention")), self.seed)


def is_reserved(word: str) -> bool:
    """Whether a word is kept for the sense-choice benchmark, and out of the senses phase."""
    return draw(word) >= 1 - RESERVED_SHARE


def ambiguous(rows: list[Row], seed: int = 0) -> list[list[Row]]:
    """The labelled examples of each word that has examples of several senses."""
    groups = by_concept([row for row in rows if row.definition], seed)
    return [group for group in groups if len({row.definition for row in group}) > 1]


def to_calibrate_on(held_out: list[Row]) -> SenseExamples | None:
    """Held-out examples to fit the calibration on, if there are enough."""
    groups = ambiguous([row for row in held_out if not is_reserved(row.concept)])
    rows = _first_words(groups, CALIBRATION_ROWS.stop)
    return SenseExamples.of(rows) if len(rows) >= CALIBRATION_ROWS.start else None


def number(rows: list[Row]) -> pa.Table:
    """Whole words as a table. A row's `choices` are its own definition, then its rivals."""
    examples = SenseExamples.of(rows)
    choices = [
        [remove_headword(each, word) for each in [own, *(o for o in others if o != own)]]
        for word, own, others in zip(
            examples.words, examples.definitions, examples.choices(), strict=True
        )
    ]
    return pa.table(
        {f"mention_{name}": column for name, column in text_columns("mention", rows).items()}
        | {
            "word": examples.words,
            "choices": [each[:MAX_CHOICES] for each in choices],
            "word_number": hashes(examples.words),
            "sense_number": hashes(map(normalised, examples.definitions)),
        }
    )


def _first_words(groups: list[list[Row]], max_rows: int) -> list[Row]:
    totals = itertools.accumulate(map(len, groups))
    return [row for g, total in zip(groups, totals, strict=True) if total <= max_rows for row in g]
