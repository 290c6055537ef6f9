"""Whether the shares of a word's senses differ between sides by more than chance."""

import numpy as np
from scipy import special, stats

LEVEL = 0.05
PERMUTATIONS, AT_ONCE = 2000, 250
ENOUGH_AS_EXTREME = 100
"""Once this many shuffles match the real sides, more of them would change no verdict."""
SMALLEST_P = 1e-12


def can_be_significant(sides: np.ndarray) -> bool:
    """Whether documents with these sides can be dealt in enough ways to reach the level."""
    return _least_p(sides) <= LEVEL


def permutation_p(counts: np.ndarray, sides: np.ndarray, seed: int) -> float:
    """The p-value of (documents, senses) counts, found by dealing the documents to sides anew.

    Whole documents move, because one document's mentions tend to share a sense.
    """
    counts = counts[:, counts.any(axis=0)].astype(float)
    if counts.shape[1] < 2:
        return 1.0
    generator, shuffled = np.random.default_rng(seed), np.empty(0)
    observed = _likelihood_ratios(counts, sides[None])[0]
    as_extreme = 0
    while len(shuffled) < PERMUTATIONS and as_extreme < ENOUGH_AS_EXTREME:
        dealt = generator.permuted(np.tile(sides, (AT_ONCE, 1)), axis=1)
        shuffled = np.append(shuffled, _likelihood_ratios(counts, dealt))
        as_extreme = int((shuffled >= observed - 1e-9).sum())
    p = (as_extreme + 1) / (len(shuffled) + 1)
    if as_extreme or not shuffled.var():
        return p
    # A correction for thousands of words needs smaller values than counting can give. So the tail
    # is read off a gamma distribution with the shuffles' mean and variance.
    scale = shuffled.var() / shuffled.mean()
    tail = stats.gamma.sf(observed, shuffled.mean() / scale, scale=scale)
    return float(np.clip(max(tail, _least_p(sides)), SMALLEST_P, p))


def corrected(p_values: list[float]) -> list[float]:
    """Benjamini and Hochberg's q-values: the share of false alarms among the words up to each."""
    return stats.false_discovery_control(p_values).tolist() if p_values else []


def _least_p(sides: np.ndarray) -> float:
    """The chance of one deal or its mirror image, below which no p-value can lie."""
    log_ways = special.gammaln(len(sides) + 1) - special.gammaln(np.bincount(sides) + 1).sum()
    return float(2 * np.exp(-log_ways))


def _likelihood_ratios(counts: np.ndarray, dealt: np.ndarray) -> np.ndarray:
    """The G statistic of the table of sides and senses, for each row of (deals, documents)."""
    tables = np.stack([(dealt == side) @ counts for side in np.unique(dealt[0])], axis=1)
    expected = tables.sum(axis=2, keepdims=True) * counts.sum(axis=0) / counts.sum()
    return 2 * special.xlogy(tables, tables / expected).sum(axis=(1, 2))
