"""What the model says of a word's uses: which sense of the dictionary's is closest, and how close.

Counting cannot tell that a manual's *vacuum* is not the ordinary one, if it is no commoner there.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from amended.senses import dictionary
from amended.senses.glossary import Sense
from amended.senses.vectors import SenseVectors
from amended.senses.wording import lemma
from amended.text.forms import is_abbreviation
from amended.text.mentions import Mention

MOST_SENSES = 8
"""Of a word's commonest senses; each costs about as much to embed as a use does."""
FEWEST_TO_COMPARE = 8


class Meaning(NamedTuple):
    """How some uses of a word stand to the dictionary."""

    closest: Sense
    fit: float
    """The mean cosine of the uses to that sense."""
    usual_fit: float
    """The same to all its senses, each weighed by how common it is in general text."""


def senses_of(term: str) -> list[Sense]:
    """The dictionary's, commonest first. A term that can be a noun is taken for one."""
    if is_abbreviation(term):  # It would share a word's letters by chance.
        return []
    senses = dictionary.senses_of(term) or dictionary.senses_of(term.replace("-", " "))
    senses = senses or dictionary.senses_of(lemma(term, dictionary.LANGUAGE))
    return ([each for each in senses if each.pos == "noun"] or list(senses))[:MOST_SENSES]


def read(known: SenseVectors, uses: Mapping[str, Sequence[Mention]]) -> dict[str, Meaning]:
    """For words that the dictionary has, each with at least one use."""
    if not uses:
        return {}
    senses = {word: senses_of(word) for word in uses}
    known.encode(sense for own in senses.values() for sense in own)
    vectors = known.space.encode_mentions([each for own in uses.values() for each in own])
    parts = np.split(vectors, np.cumsum([len(own) for own in uses.values()])[:-1])
    return {
        word: _meaning(part, senses[word], known) for word, part in zip(uses, parts, strict=True)
    }


def _meaning(vectors: np.ndarray, senses: Sequence[Sense], known: SenseVectors) -> Meaning:
    fits = known.definitions(senses) @ vectors.mean(axis=0)
    counts = np.array([(each.count or 0) + 0.5 for each in senses])
    best = int(fits.argmax())
    return Meaning(senses[best], float(fits[best]), float(fits @ counts / counts.sum()))


def shortfalls(fits: Mapping[str, float], scale: Sequence[float]) -> dict[str, float]:
    """How much worse each fit is than most of those in `scale`, in standard deviations.

    The corpus's everyday words set the scale, so it is the same for any model.
    """
    middle, deviation = (np.median(scale), np.std(scale)) if scale else (0, 0)
    if len(scale) < FEWEST_TO_COMPARE or not deviation:
        return dict.fromkeys(fits, 0.0)
    return {word: float((middle - fit) / deviation) for word, fit in fits.items()}
