"""Examples whose sense is known, each to be told from the other senses of its word."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from importlib import resources
from typing import TYPE_CHECKING, cast

import numpy as np
import pyarrow as pa

from amended.data.records import Mention
from amended.encoders.prompts import remove_headword
from amended.encoders.rows import Row, by_concept, draw, normalised, text_columns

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


def reference() -> SenseExamples:
    """The model-written examples that ship in the package, for centring and as a last resort
    for calibration. Editing them would change the built-in models.
    """
    content = resources.files(__package__).joinpath("reference.tsv").read_text(encoding="utf-8")
    examples = SenseExamples([], [], [])
    for line in content.splitlines()[1:]:
        word, definition, example = line.split("\t")
        before, target, after = example.split("*")
        examples.words.append(word)
        examples.mentions.append(
            Mention(before + target + after, len(before), len(before + target))
        )
        examples.definitions.append(definition)
    return examples


def is_reserved(word: str) -> bool:
    """Whether a word is kept for the sense-choice benchmark: the senses phase never sees it."""
    return draw(word) >= 1 - RESERVED_SHARE


def ambiguous(rows: list[Row], seed: int = 0) -> list[list[Row]]:
    """The labelled examples of each word that has examples of several senses."""
    groups = by_concept([row for row in rows if row.definition], seed)
    return [group for group in groups if len({row.definition for row in group}) > 1]


def to_train_on(rows: list[Row], max_rows: int | None, seed: int) -> list[list[Row]]:
    """Whole words up to `max_rows`, with the ambiguous ones, which teach most, taken first."""
    groups = by_concept([r for r in rows if r.definition and not is_reserved(r.concept)], seed)
    groups.sort(key=lambda group: len({row.definition for row in group}) == 1)
    return by_concept(_first_words(groups, max_rows or len(rows)), seed)


def to_calibrate_on(held_out: list[Row]) -> SenseExamples | None:
    """Held-out examples to fit the calibration on, if there are enough."""
    groups = ambiguous([row for row in held_out if not is_reserved(row.concept)])
    rows = _first_words(groups, CALIBRATION_ROWS.stop)
    return SenseExamples.of(rows) if len(rows) >= CALIBRATION_ROWS.start else None


def number(train: list[Row], validation: list[Row]) -> list[pa.Table]:
    """Both splits as tables. A row's `choices` are its own definition, then its rivals."""
    rows = train + validation
    examples = SenseExamples.of(rows)
    choices = [
        [remove_headword(each, word) for each in [own, *(o for o in others if o != own)]]
        for word, own, others in zip(
            examples.words, examples.definitions, examples.choices(), strict=True
        )
    ]
    table = pa.table(
        {f"mention_{name}": column for name, column in text_columns("mention", rows).items()}
        | {
            "word": examples.words,
            "choices": [each[:MAX_CHOICES] for each in choices],
            "word_number": _numbers(examples.words),
            "sense_number": _numbers(list(map(normalised, examples.definitions))),
        }
    )
    return [table[: len(train)], table[len(train) :]]


def _first_words(groups: list[list[Row]], max_rows: int) -> list[Row]:
    totals = itertools.accumulate(map(len, groups))
    return [row for g, total in zip(groups, totals, strict=True) if total <= max_rows for row in g]


def _numbers(values: list[str]) -> pa.Array:
    return pa.array(values).dictionary_encode().indices
