"""The one way to score a mention against its senses."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from amended.encoders.layout import PARTS_OF_SPEECH
from amended.encoders.vector_cache import cached_vectors
from amended.senses.calibration import Evidence, log_prior, shared_topic, weigh
from amended.senses.glossary import Sense
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

FULL_EXAMPLE_CHARACTERS = 100

Choices = tuple[Sense, ...]


def choices_among(word: str, definitions: Sequence[str]) -> Choices:
    """Bare definitions as a word's senses. One given twice would halve its own probability."""
    distinct: dict[str, str] = {}
    for each in (" ".join(each.split()) for each in definitions):
        distinct.setdefault(each.casefold().rstrip(" .;,"), each)
    return tuple(Sense(word, each, each) for each in distinct.values())


class Verdict(NamedTuple):
    """How likely each of a mention's senses is. With `none`, the probabilities sum to 1."""

    senses: Choices
    probabilities: np.ndarray
    none: float

    def ranked(self) -> list[tuple[Sense, float]]:
        """The senses, likeliest first."""
        order = np.argsort(-self.probabilities, kind="stable")
        return [(self.senses[each], float(self.probabilities[each])) for each in order]


class Scorer:
    """Encodes senses when they are first needed, and keeps their vectors.

    Given `identity`, which tells the model from any other, they are kept on disk as well.
    """

    def __init__(self, space: "ConceptSpace", identity: str | None = None) -> None:
        self.space, self._identity = space, identity
        self._vectors: WeakKeyDictionary[Sense, np.ndarray] = WeakKeyDictionary()

    def weigh(self, vectors: np.ndarray, choices: Sequence[Choices]) -> list[Verdict]:
        """A verdict on each mention's vector, among its own choices."""
        verdicts: dict[int, Verdict] = {}
        for senses, rows, evidence in self.evidence(vectors, choices):
            probabilities = weigh(self.space.calibration, evidence)
            for row, each in zip(rows, probabilities, strict=True):
                verdicts[row] = Verdict(senses, each[:-1], float(each[-1]))
        return [verdicts[row] for row in range(len(choices))]

    def evidence(
        self, vectors: np.ndarray, choices: Sequence[Choices]
    ) -> list[tuple[Choices, list[int], Evidence]]:
        """For each distinct set of choices, the rows that have it and their evidence."""
        groups = defaultdict(list)
        for row, senses in enumerate(choices):
            groups[senses].append(row)
        self._encode(list({s: None for each in groups for s in each if s not in self._vectors}))
        parts = self.space.parts_of_speech(vectors)
        found = []
        for senses, rows in groups.items():
            known = np.stack([self._vectors[sense] for sense in senses], axis=1)
            to_definitions, to_examples = vectors[rows] @ known.mT  # (mentions, senses) each
            agreement = np.ones_like(to_definitions)
            for column, sense in enumerate(senses):
                if sense.pos and parts is not None:
                    agreement[:, column] = parts[rows, PARTS_OF_SPEECH.index(sense.pos)]
            evidence = Evidence(
                to_definitions,
                shared_topic(self.space.topics(vectors[rows]) @ self.space.topics(known[0]).T),
                to_examples,
                np.array([sense.definition is not None for sense in senses]),
                np.array([sum(map(_worth, sense.examples)) for sense in senses], float),
                log_prior(np.array([sense.count for sense in senses], float)),
                agreement,
            )
            found.append((senses, rows, evidence))
        return found

    def _encode(self, senses: list[Sense]) -> None:
        """Each sense gets two rows: its definition's vector, and the mean of its examples'."""
        vectors = np.zeros((len(senses), 2, self.space.dimension), np.float32)
        if defined := [row for row, sense in enumerate(senses) if sense.definition is not None]:
            vectors[defined, 0] = self._cached(
                [_entry(senses[row]) for row in defined], partial(_encode_entries, self.space)
            )
        owners = [row for row, sense in enumerate(senses) for _ in sense.examples]
        if owners:
            examples = [example for sense in senses for example in sense.examples]
            encoded = self._cached(examples, self.space.encode_mentions)
            for row, vector in zip(owners, encoded, strict=True):
                vectors[row, 1] += vector / len(senses[row].examples)
        self._vectors.update(zip(senses, vectors, strict=True))

    def _cached(
        self, items: Sequence[Hashable], encode: Callable[[list], np.ndarray]
    ) -> np.ndarray:
        maker = self._identity and f"glossary {self._identity}"
        return cached_vectors(maker, items, encode, np.float32)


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
