"""One word's mentions, divided among the glossary's senses and new ones."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import softmax

from amended.concepts.embeddings import best_first, unit
from amended.concepts.groups import NOISE, cluster
from amended.data.records import Mention
from amended.discovery.novelty import new_groups
from amended.discovery.settings import DiscoverySettings

if TYPE_CHECKING:
    from amended.tagging.tagger import Tagger


class Scale(NamedTuple):
    """What a model's cosines mean."""

    spread: float
    """The usual cosine distance between two mentions of one sense."""
    temperature: float


class Induced(NamedTuple):
    """A sense and its mentions."""

    sense_id: str
    definition: str | None
    is_new: bool
    rows: np.ndarray
    """Clearest first."""


def induce(
    word: str,
    mentions: Sequence[Mention],
    vectors: np.ndarray,
    tagger: "Tagger | None",
    scale: Scale,
    settings: DiscoverySettings,
) -> tuple[list[Induced], np.ndarray]:
    """The word's senses, commonest first, and each mention's probability.

    A mention that is in no sense is noise, and its probability is that of no sense fitting.
    """
    labels = cluster(vectors, scale.spread, settings.min_mentions, settings.granularity)
    numbers = range(labels.max() + 1)
    centres = unit(np.stack([vectors[labels == label].mean(axis=0) for label in numbers]))
    to_centres = vectors @ centres.T
    own = (np.arange(len(labels)), labels)
    probabilities = np.where(
        labels == NOISE, 1, softmax(to_centres / scale.temperature, axis=1)[own]
    )
    clarity = to_centres[own] * probabilities

    known = tagger.glossary.senses_of(word) if tagger else []
    senses, new, is_open = [], list(numbers), np.ones(len(labels), bool)
    if tagger and known:
        verdicts = tagger.weigh(mentions, [word] * len(mentions), vectors)
        is_open = np.array([not tagger.knows(word, mention) for mention in mentions])
        new = [
            label
            for label in new_groups(labels, verdicts)
            if len({mentions[row] for row in _rows(is_open & (labels == label))})
            >= settings.min_mentions
        ]
        is_open &= np.isin(labels, new)
        tags = {row: tagger.decide(mentions[row], verdicts[row]) for row in _rows(~is_open)}
        for row, tag in tags.items():
            probabilities[row] = tag.probability
        # A fine sense's clearest mention need not be central to its group, but it is a sure one.
        clarity = np.where(is_open, clarity, probabilities)
        for sense in known:
            rows = np.array([row for row, t in tags.items() if t.sense_id == sense.sense_id], int)
            senses.append(Induced(sense.sense_id, sense.definition, False, rows))

    taken = {sense.sense_id for sense in known}
    names = (f"{word}.{'new' * bool(known)}{number}" for number in itertools.count(1))
    for label, name in zip(new, (name for name in names if name not in taken), strict=False):
        senses.append(Induced(name, None, True, np.flatnonzero(is_open & (labels == label))))
    senses.sort(key=lambda sense: -len(sense.rows))
    ordered = [s._replace(rows=s.rows[best_first(clarity[s.rows], len(s.rows))]) for s in senses]
    return ordered, probabilities


def _rows(is_chosen: np.ndarray) -> list[int]:
    return np.flatnonzero(is_chosen).tolist()
