"""What is known of some mentions, and the table of figures that the scorer makes of it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from amended.senses.glossary import Sense
from amended.senses.labels import Label
from amended.text.documents import BLANK, Document
from amended.text.mentions import Mention
from amended.text.occurrences import Occurrence

MENTIONS_AT_ONCE = 2048
OPENING_CHARACTERS = 500

Choices = tuple[Sense, ...]
Found = list[tuple[Document, list[Occurrence]]]


class Passage(NamedTuple):
    """A document, or a part of a long one, as far as it bears on the words that were found."""

    opening: str
    """Its title and first lines."""
    characters: int
    occurrences: Sequence[Occurrence]
    first_row: int
    """That of its first occurrence among the mentions. The others follow."""

    @property
    def rows(self) -> range:
        """Those of its occurrences among the mentions."""
        return range(self.first_row, self.first_row + len(self.occurrences))


def passages_of(batch: Found) -> Iterator[tuple[list[Occurrence], list[Passage]]]:
    """The occurrences in order, as many at a time as can be held, with their documents.

    Where a document is cut depends on it alone, and never on the others.
    """
    together: list[Occurrence] = []
    passages: list[Passage] = []
    for document, found in batch:
        if not found:
            continue
        # A file's name is no title: renaming a file must not change its tags.
        title = document.source if document.source != document.file else ""
        prose = (document.text if document.masked is None else document.masked).replace(BLANK, "")
        opening = " ".join(f"{title} {prose[: 4 * OPENING_CHARACTERS]}".split())[
            :OPENING_CHARACTERS
        ]
        for first in range(0, len(found), MENTIONS_AT_ONCE):
            some = found[first : first + MENTIONS_AT_ONCE]
            if len(together) + len(some) > 2 * MENTIONS_AT_ONCE:
                yield together, passages
                together, passages = [], []
            if title or some[0].before or some[0].after:  # A lone sentence adds nothing to itself.
                characters = len(prose) * len(some) // len(found)
                passages.append(Passage(opening, characters, some, len(together)))
            together += some
    if together:
        yield together, passages


class Uses(NamedTuple):
    """Mentions to weigh, each with its vector and the senses that it can have."""

    mentions: Sequence[Mention]
    vectors: np.ndarray
    choices: Sequence[Choices]
    passages: Sequence[Passage] = ()
    """A mention that is in none of them is read alone."""
    labels: Mapping[int, Label] = {}
    """What the user has said of these very mentions, by row."""
    cleared: Mapping[str, Sense] = {}
    """By the word in lower case, a stand-in whose examples are the uses that have no sense."""


class Evidence:
    """Named figures, with a value for each sense of each mention. One that was never set is 0."""

    def __init__(self, sizes: Sequence[int] | np.ndarray) -> None:
        """`sizes` has each mention's number of senses."""
        self.sizes = np.asarray(sizes, int)
        self.firsts = self.sizes.cumsum() - self.sizes
        self._columns: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._columns:
            self._columns[name] = np.zeros(self.sizes.sum())
        return self._columns[name]

    def put(self, rows: Sequence[int] | np.ndarray, **figures: np.ndarray | float) -> None:
        """For mentions with the same senses, values that broadcast to (mentions, senses)."""
        cells = self.firsts[rows][:, None] + np.arange(self.sizes[rows[0]])
        for name, values in figures.items():
            self[name][cells] = values

    def total(self, weights: Mapping[str, float]) -> np.ndarray:
        """The weighted sum of the figures."""
        terms = (w * self._columns[name] for name, w in weights.items() if name in self._columns)
        return sum(terms, np.zeros(self.sizes.sum()))

    def log_sum(self, scores: np.ndarray) -> np.ndarray:
        """For each mention, the logarithm of the sum of its senses' exponentiated scores."""
        return np.logaddexp.reduceat(scores, self.firsts) if len(self.sizes) else scores

    def shares(self, scores: np.ndarray) -> np.ndarray:
        """The softmax over each mention's senses."""
        return np.exp(scores - self.log_sum(scores).repeat(self.sizes))

    @classmethod
    def joined(cls, parts: Sequence["Evidence"]) -> "Evidence":
        """The mentions of several tables, one after another."""
        whole = cls(np.concatenate([part.sizes for part in parts]))
        for name in {name for part in parts for name in part._columns}:
            whole._columns[name] = np.concatenate([part[name] for part in parts])
        return whole

    def take(self, is_kept: np.ndarray) -> "Evidence":
        """Some of the mentions."""
        some, cells = Evidence(self.sizes[is_kept]), is_kept.repeat(self.sizes)
        some._columns = {name: column[cells] for name, column in self._columns.items()}
        return some


def by_choices(uses: Uses, rows: Sequence[int]) -> Iterator[tuple[Choices, np.ndarray]]:
    """The rows that have each distinct set of senses."""
    groups = defaultdict(list)
    for row in rows:
        groups[uses.choices[row]].append(row)
    return ((senses, np.array(own)) for senses, own in groups.items())
