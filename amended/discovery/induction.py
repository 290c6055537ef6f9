"""One word's mentions, divided among the glossary's senses and new ones."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import softmax

from amended.discovery.novelty import unexplained
from amended.discovery.settings import DiscoverySettings
from amended.discovery.yardstick import Yardstick
from amended.senses.groups import NOISE, cluster
from amended.storage.embeddings import best_first, unit
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.senses.tagger import Tagger


class Induced(NamedTuple):
    """A sense and its mentions."""

    sense_id: str
    definition: str | None
    is_new: bool
    rows: np.ndarray
    """Clearest first."""
    source: str | None = None
    """Where the corpus gives the definition of a new sense."""


def induce(
    word: str,
    mentions: Sequence[Mention],
    vectors: np.ndarray,
    tagger: "Tagger | None",
    yardstick: Yardstick,
    settings: DiscoverySettings,
) -> tuple[list[Induced], np.ndarray]:
    """The word's senses, commonest first, and each mention's probability.

    A mention that is in no sense is noise, and its probability is that of no sense fitting.
    """
    view, known = yardstick.view(vectors), tagger.glossary.senses_of(word) if tagger else []
    is_open = np.ones(len(mentions), bool)
    if tagger and known:
        is_open = unexplained(word, mentions, vectors, tagger, yardstick, settings)
        is_open &= [not tagger.knows(word, mention) for mention in mentions]
        is_open &= len(set(itertools.compress(mentions, is_open))) >= settings.min_mentions

    labels, probabilities = np.full(len(mentions), NOISE), np.ones(len(mentions))
    clarity = np.zeros(len(mentions))
    if is_open.any():
        grouped = _grouped(view[is_open], yardstick, settings)
        labels[is_open], probabilities[is_open], clarity[is_open] = grouped

    senses, others = [], np.flatnonzero(labels == NOISE)
    if tagger and known:
        rest = [mentions[row] for row in others.tolist()]
        tags = tagger.choose(rest, [word] * len(rest), vectors[others])
        # A fine sense's clearest mention need not be central to a group, but it is a sure one.
        clarity[others] = probabilities[others] = [tag.probability for tag in tags]
        for sense in known:
            rows = others[[tag.sense_id == sense.sense_id for tag in tags]]
            senses.append(Induced(sense.sense_id, sense.definition, False, rows))

    taken = {sense.sense_id for sense in known}
    names = (f"{word}.{'new' * bool(known)}{number}" for number in itertools.count(1))
    free = (name for name in names if name not in taken)
    for label in np.unique(labels[labels != NOISE]):
        senses.append(Induced(next(free), None, True, np.flatnonzero(labels == label)))
    senses.sort(key=lambda sense: -len(sense.rows))
    ordered = [s._replace(rows=s.rows[best_first(clarity[s.rows], len(s.rows))]) for s in senses]
    return ordered, probabilities


def _grouped(
    view: np.ndarray, yardstick: Yardstick, settings: DiscoverySettings
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each mention's group, its probability, and how clearly it shows the group's sense."""
    labels = cluster(view, yardstick.spread, settings.min_mentions, settings.granularity)
    centres = [view[labels == label].mean(axis=0) for label in range(labels.max() + 1)]
    cosines, own = view @ unit(np.stack(centres)).T, (np.arange(len(labels)), labels)
    probabilities = softmax(cosines / yardstick.temperature, axis=1)[own]
    return labels, np.where(labels == NOISE, 1, probabilities), cosines[own] * probabilities
