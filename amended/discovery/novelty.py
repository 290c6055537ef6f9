"""Which groups of a word's mentions use a sense that the glossary lacks."""

from collections.abc import Sequence

import numpy as np

from amended.tagging.scoring import Verdict

WORSE_FIT = 2.5
"""In log odds: a definition has to suit a group about twelve times worse than its own group."""
_SURE = 1e-6


def new_groups(labels: np.ndarray, verdicts: Sequence[Verdict]) -> list[int]:
    """The groups that no sense fits, or that the senses fit far worse than they fit other groups.

    A tagger rarely says *none*, because some definition of the same word is always fairly close.
    But each definition shows how well it can fit, in the group that it suits best.
    """
    senses = np.stack([verdict.probabilities for verdict in verdicts])
    none = np.array([verdict.none for verdict in verdicts])
    odds = np.log(senses.clip(min=_SURE) / none.clip(min=_SURE)[:, None])  # (mentions, senses)
    groups = [labels == label for label in range(labels.max() + 1)]
    at_best = np.max([odds[group].mean(axis=0) for group in groups], axis=0)
    fit, possible = odds.max(axis=1), at_best[odds.argmax(axis=1)]
    return [
        label
        for label, group in enumerate(groups)
        if fit[group].mean() < max(0, possible[group].mean() - WORSE_FIT)
    ]
