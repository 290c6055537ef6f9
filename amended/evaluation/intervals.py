"""95% intervals, in percent."""

import numpy as np

RESAMPLES = 2000


def bootstrap(totals: np.ndarray, counts: np.ndarray | None = None) -> tuple[float, float]:
    """The interval of sum(totals) / sum(counts), resampling whole groups; each counts 1 by default.

    Questions that share a group are not independent, so resampling them would look too sure.
    """
    counts = np.ones(len(totals)) if counts is None else counts
    generator = np.random.default_rng(0)
    samples = (generator.integers(len(totals), size=len(totals)) for _ in range(RESAMPLES))
    means = [100 * totals[rows].sum() / counts[rows].sum() for rows in samples]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)
