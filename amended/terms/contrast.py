"""The terms that are worth comparing between corpora."""

import itertools
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy.special import xlogy

from amended.terms.counting import ALL_WORDS, key_of, totals
from amended.terms.ranking import MOST_TERMS, Term, distinct_aliases, rank


def terms_to_compare(tallies: Sequence[pa.Table], code: str, top: int) -> tuple[list[Term], int]:
    """The chosen terms, and from how many they were chosen.

    They take turns: the best of each side, however small it is, and then as many of those whose
    frequencies differ most, since a word that has just arrived need not be among the best.
    """
    pool: dict[str, Term] = {}
    best = []
    for tally in tallies:
        own = [term for term in rank(tally, code, top) if term.is_likely][: max(top, MOST_TERMS)]
        best.append([key_of(term.concept, code).replace(" ", "") for term in own])
        for key, term in zip(best[-1], own, strict=True):
            first = pool.setdefault(key, term)
            names = [*first.aliases, term.concept, *term.aliases]
            first.aliases = distinct_aliases(names, first.concept)
    if not pool:
        return [], 0
    sums = list(map(totals, tallies))
    counts = np.array([[each[key] for each in sums] for key in pool])
    sizes = np.array([each[ALL_WORDS] for each in sums]).clip(min=1)
    expected = counts.sum(axis=1, keepdims=True).clip(min=1) * sizes / sizes.sum()
    surprise = xlogy(counts, counts / expected).sum(axis=1)  # Half of the G statistic.
    differing = [list(pool)[row] for row in np.argsort(-surprise, kind="stable")[:top]]
    in_turns = filter(None, itertools.chain(*itertools.zip_longest(*best)))
    both = filter(None, itertools.chain(*itertools.zip_longest(in_turns, differing)))
    return [pool[key] for key in list(dict.fromkeys(both))[:top]], len(pool)
