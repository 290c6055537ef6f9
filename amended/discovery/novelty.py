"""Which of a word's mentions use a sense that the glossary lacks.

A tagger rarely says *none*, because one sentence is weak evidence and some definition of the same
word is always fairly close. The mean over a group is far steadier. Every fit here is on the
yardstick's scale, from 0 for another word's definition to 1 for the usual right one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.cluster.hierarchy import linkage

from amended.discovery.settings import DiscoverySettings
from amended.discovery.yardstick import Yardstick
from amended.senses import groups
from amended.senses.rivals import rivals_of
from amended.senses.vectors import Likeness
from amended.senses.wording import Expression
from amended.storage.embeddings import unit
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.senses.tagger import Tagger

FINER = 2.3
"""A group must also fit no sense, so it need not stand out as clearly as without a glossary."""
LEAST_FIT, HOPELESS_FIT = 0.6, 0.3
"""Below the first a group may be new. Below the second it is, whatever the dictionary says."""
RIVAL_SHARE = 0.6
"""How much it counts that one of the dictionary's senses fits better than the glossary's."""
SAME_SENSE_DISCOUNT = 0.15
"""It counts for less the more alike the two definitions are."""
LEAST_EVIDENCE, DOUBT = 0.03, 0.42
"""A group needs the first, and the second over the square root of its size."""
EXPRESSION_SHARE, EXPRESSION_APART, EXPRESSION_GAP = 0.1, 0.25, 0.15
"""An expression this common, this far from the other uses and this much worse a fit is new."""
EXAMPLES_REACH = 0.45
"""How far a group can be from a sense's examples, in units of the usual spread."""


def unexplained(
    word: str,
    mentions: Sequence[Mention],
    vectors: np.ndarray,
    tagger: "Tagger",
    yardstick: Yardstick,
    settings: DiscoverySettings,
) -> np.ndarray:
    """Whether each mention is in a group that is like no definition and no sense's examples."""
    view, toward = yardstick.view(vectors), yardstick.toward_views(vectors)
    likeness = tagger.likeness(word, toward)
    fits = np.where(likeness.is_defined, yardstick.fit(likeness.to_definitions), -1)
    rivals = _rival_fits(word, toward, tagger, yardstick)
    # Repeats of a sentence are no further evidence.
    firsts = np.unique([hash(each) for each in mentions], return_index=True)[1]
    is_first = np.isin(np.arange(len(view)), firsts)
    expressions = list(_expressions(mentions, tagger.glossary.language))
    # Examples can vouch only for a whole sense, and not for each small group within it.
    if likeness.examples.any() or len(view) > groups.MOST_CLUSTERED:
        granularity = FINER * settings.granularity
        labels = groups.cluster(view, yardstick.spread, settings.min_mentions, granularity)
        candidates = [labels == label for label in range(labels.max() + 1)]
    else:
        candidates = _branches(view)

    def surplus(rows: np.ndarray) -> float:
        shortfall = LEAST_FIT - fits[rows].max(axis=1).mean()
        evidence = shortfall
        if rivals.shape[1]:
            lead = rivals[rows].mean(axis=0).max() - fits[rows].mean(axis=0).max()
            weighed = RIVAL_SHARE * lead + (1 - RIVAL_SHARE) * shortfall
            evidence = max(weighed, shortfall - LEAST_FIT + HOPELESS_FIT)
        size = np.sqrt((rows & is_first).sum())
        return float(evidence * size - (LEAST_EVIDENCE * size + DOUBT) / settings.granularity)

    def is_open(rows: np.ndarray) -> bool:
        is_large = (rows & is_first).sum() >= settings.min_mentions
        return is_large and not _is_like_examples(view, rows, likeness, yardstick, settings)

    found = np.zeros(len(view), bool)
    scored = [(surplus(rows), rows) for rows in [*candidates, *expressions] if rows.any()]
    for score, rows in sorted(scored, key=lambda each: -each[0]):
        if score > 0 and not (found & rows).any() and is_open(rows):
            found |= rows
    for rows in expressions:
        if is_open(rows) and _stands_apart(view, fits, rows, ~found & ~rows, yardstick, settings):
            found |= rows
    return found


def _rival_fits(
    word: str, toward: np.ndarray, tagger: "Tagger", yardstick: Yardstick
) -> np.ndarray:
    """(mentions, the dictionary's senses of the word)."""
    senses, known = tuple(tagger.glossary.senses_of(word)), tagger.scorer.known
    if not (rivals := rivals_of(senses, senses[0].headword, tagger.glossary.language)):
        return toward[:, :0]
    known.encode([*senses, *rivals])
    own, others = (known.definitions(each) for each in (senses, rivals))
    alike = yardstick.fit((yardstick.view(others) @ yardstick.view(own).T).max(axis=1))
    return yardstick.fit(toward @ others.T) - SAME_SENSE_DISCOUNT * (alike - 1)


def _branches(view: np.ndarray) -> list[np.ndarray]:
    """Every branch of Ward's tree, since a rare sense is a group in none of its best cuts."""
    branches = list(np.eye(len(view), dtype=bool))
    for left, right, *_ in linkage(unit(view - view.mean(axis=0)), "ward") if len(view) > 1 else ():
        branches.append(branches[int(left)] | branches[int(right)])
    return branches[len(view) :]


def _expressions(mentions: Sequence[Mention], language: str) -> Iterator[np.ndarray]:
    """The mentions of each common expression, such as "regular expression"."""
    members = defaultdict(list)
    for row, mention in enumerate(mentions):
        for key in sorted(Expression.of(mention, language).keys):
            members[key].append(row)
    for rows in members.values():
        if len(rows) >= max(EXPRESSION_SHARE * len(mentions), 2):
            yield np.isin(np.arange(len(mentions)), rows)


def _stands_apart(
    view: np.ndarray,
    fits: np.ndarray,
    rows: np.ndarray,
    others: np.ndarray,
    yardstick: Yardstick,
    settings: DiscoverySettings,
) -> bool:
    """Within one field every use fits fairly well, so the sense's other uses set the standard."""
    sense = fits[rows].mean(axis=0).argmax()
    others = others & (fits.argmax(axis=1) == sense)
    if others.sum() < settings.min_mentions:
        return False
    within = [max(1 - groups.spread_of(view[each]), 1e-3) for each in (rows, others)]
    across = view[rows].mean(axis=0) @ view[others].mean(axis=0)
    apart = (1 - across / np.sqrt(np.prod(within))) / yardstick.spread
    gap = fits[others, sense].mean() - fits[rows, sense].mean()
    return bool(min(apart / EXPRESSION_APART, gap / EXPRESSION_GAP) * settings.granularity >= 1)


def _is_like_examples(
    view: np.ndarray,
    rows: np.ndarray,
    likeness: Likeness,
    yardstick: Yardstick,
    settings: DiscoverySettings,
) -> bool:
    """As if a sense's examples were one more group, which clustering would merge with this one."""
    least = 1 - EXAMPLES_REACH * yardstick.spread / settings.granularity
    to_examples = likeness.to_examples[rows][:, likeness.examples > 0].mean(axis=0)
    lengths = np.sqrt(max(1 - groups.spread_of(view[rows]), 0) * max(1 - yardstick.spread, 0))
    return bool((to_examples >= least * lengths).any())
