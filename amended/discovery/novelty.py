"""Which of a word's mentions use a sense that the glossary lacks."""

import numpy as np

from amended.discovery.settings import DiscoverySettings
from amended.discovery.yardstick import Yardstick
from amended.senses import groups
from amended.senses.vectors import Likeness

FINER = 1.8
"""A group must also fit no sense, so it need not stand out as clearly as without a glossary."""
LEAST_FIT = 0.58
"""On a scale from 0, for another word's definition, to 1, for the usual right one."""
EXAMPLES_REACH = 0.45
"""How far a group can be from a sense's examples, in units of the usual spread."""


def least_fit(yardstick: Yardstick) -> float:
    """The mean cosine that a group of mentions has to a definition of its sense."""
    return yardstick.wrong_fit + LEAST_FIT * (yardstick.right_fit - yardstick.wrong_fit)


def unexplained(
    view: np.ndarray, likeness: Likeness, yardstick: Yardstick, settings: DiscoverySettings
) -> np.ndarray:
    """Whether each mention is in a group that is like no definition and no sense's examples.

    A tagger rarely says *none*, because one sentence is weak evidence and some definition of the
    same word is always fairly close. The mean over a group is far steadier.
    """
    granularity = FINER * settings.granularity
    labels = groups.cluster(view, yardstick.spread, settings.min_mentions, granularity)
    fits = np.where(likeness.is_defined, likeness.to_definitions, -1).max(axis=1)
    least_likeness = 1 - EXAMPLES_REACH * yardstick.spread / settings.granularity

    def is_explained(rows: np.ndarray) -> bool:
        if fits[rows].mean() >= least_fit(yardstick):
            return True
        # As if the examples were one more group, which clustering would merge with this one.
        to_examples = likeness.to_examples[rows][:, likeness.examples > 0].mean(axis=0)
        within = 1 - groups.spread_of(view[rows]) if rows.sum() > 1 else 1
        lengths = np.sqrt(max(within, 0) * max(1 - yardstick.spread, 0))
        return bool((to_examples >= least_likeness * lengths).any())

    return np.isin(labels, [n for n in range(labels.max() + 1) if not is_explained(labels == n)])
