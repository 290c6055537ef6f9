"""The vectors of senses: of their definitions, and of their examples."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from amended.encoders.vector_cache import cached_vectors
from amended.senses.glossary import Sense
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

FULL_EXAMPLE_CHARACTERS = 100


class Likeness(NamedTuple):
    """How near some mentions are to each sense of their word."""

    to_definitions: np.ndarray  # (mentions, senses) cosines
    to_examples: np.ndarray  # (mentions, senses) mean cosines
    is_defined: np.ndarray  # (senses,)
    examples: np.ndarray  # (senses,) how many each has, with a short one as a fraction


class SenseVectors:
    """Encodes senses when they are first needed, and keeps their vectors.

    Given `identity`, which tells the model from any other, they are kept on disk as well.
    """

    def __init__(self, space: "ConceptSpace", identity: str | None = None) -> None:
        self.space, self._identity = space, identity
        # The definition's vector, which is 0 if there is none, and then those of the examples.
        self._rows: WeakKeyDictionary[Sense, np.ndarray] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return SenseVectors, (self.space, self._identity)

    def definitions(self, senses: Sequence[Sense]) -> np.ndarray:
        """A row for each sense, which must have been encoded."""
        return np.stack([self._rows[sense][0] for sense in senses])

    def examples(self, sense: Sense) -> np.ndarray:
        """A row for each of its examples."""
        return self._rows[sense][1:]

    def likeness(self, vectors: np.ndarray, senses: Sequence[Sense]) -> Likeness:
        """Of these mentions' vectors to each of the senses."""
        means = np.stack([self.examples(s).sum(axis=0) / max(len(s.examples), 1) for s in senses])
        return Likeness(
            vectors @ self.definitions(senses).T,
            vectors @ means.T,
            np.array([sense.definition is not None for sense in senses]),
            np.array([sum(map(_worth, sense.examples)) for sense in senses], float),
        )

    def encode(self, wanted: Iterable[Sense]) -> None:
        """Encode at one go those that are not known yet."""
        senses = [sense for sense in dict.fromkeys(wanted) if sense not in self._rows]
        entries = [_entry(sense) for sense in senses if sense.definition is not None]
        definitions = iter(self._cached(entries, partial(_encode_entries, self.space)))
        mentions = [example for sense in senses for example in sense.examples]
        examples = iter(self._cached(mentions, self.space.encode_mentions))
        nothing = np.zeros(self.space.dimension, np.float32)
        for sense in senses:
            first = nothing if sense.definition is None else next(definitions)
            self._rows[sense] = np.stack([first, *(next(examples) for _ in sense.examples)])

    def _cached(self, items: Sequence[Hashable], encode: Callable[[list], np.ndarray]) -> Iterable:
        maker = self._identity and f"glossary {self._identity}"
        return cached_vectors(maker, items, encode, np.float32) if items else ()


def encode_senses(space: "ConceptSpace", senses: Sequence[Sense]) -> np.ndarray:
    """What each sense's mentions should be near: its definition's vector, or else its name's."""
    anchors = np.empty((len(senses), space.dimension), np.float32)
    is_defined = np.array([sense.definition is not None for sense in senses], bool)
    if names := [sense.concept for sense in senses if sense.definition is None]:
        anchors[~is_defined] = space.encode_names(names)
    if entries := [_entry(sense) for sense in senses if sense.definition is not None]:
        anchors[is_defined] = _encode_entries(space, entries)
    return anchors


def _entry(sense: Sense) -> tuple:
    return sense.definition, sense.concept, sense.described_by


def _encode_entries(space: "ConceptSpace", entries: list[tuple]) -> np.ndarray:
    return space.encode_definitions(*zip(*entries, strict=True))


def _worth(example: Mention) -> float:
    """A dictionary's phrase of three words says less than a whole sentence."""
    return min(len(example.text) / FULL_EXAMPLE_CHARACTERS, 1)
