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
    """The dictionary's, commonest first. Nouns come first, since terms mostly are."""
    senses = dictionary.senses_of(term) or dictionary.senses_of(term.replace("-", " "))
    senses = senses or dictionary.senses_of(lemma(term, dictionary.LANGUAGE))
    nouns = [each for each in senses if each.pos == "noun"][: MOST_SENSES - 2]
    return [*nouns, *(each for each in senses if each not in nouns)][:MOST_SENSES]


def read(known: SenseVectors, uses: Mapping[str, Sequence[Mention]]) -> dict[str, Meaning]:
    """For words that the dictionary has, each with at least one use."""
    if not uses:
        return {}
    senses = {word: senses_of(word) for word in uses}
    known.encode(sense for own in senses.values() for sense in own)
    vectors = known.space.encode_mentions([each for own in uses.values() for each in own])
    parts = np.split(vectors, np.cumsum([len(own) for own in uses.values()])[:-1])
    return {
        word: meaning_of(part, senses[word], known) for word, part in zip(uses, parts, strict=True)
    }


def meaning_of(vectors: np.ndarray, senses: Sequence[Sense], known: SenseVectors) -> Meaning:
    """From the vectors of some uses of one word."""
    known.encode(senses)
    fits = known.definitions(senses) @ vectors.mean(axis=0)
    counts = np.array([(each.count or 0) + 0.5 for each in senses])
    best = int(fits.argmax())
    return Meaning(senses[best], float(fits[best]), float(fits @ counts / counts.sum()))


def strangeness(meanings: Mapping[str, Meaning]) -> dict[str, float]:
    """How much worse each word's usual senses fit than most words' do, in standard deviations.

    The corpus's other everyday words set the scale, so it is the same for any model.
    """
    fits = np.array([each.usual_fit for each in meanings.values()])
    if len(fits) < FEWEST_TO_COMPARE or not fits.std():
        return dict.fromkeys(meanings, 0.0)
    return dict(zip(meanings, ((np.median(fits) - fits) / fits.std()).tolist(), strict=True))
