"""The pieces of a side that a test may take to be independent: documents, or long runs of text."""

import numpy as np

RUNS = 32
"""A side with few documents is cut into this many runs of equal length."""


def dependence(values: np.ndarray) -> float:
    """How many consecutive runs count as one, since a topic can go on from one into the next.

    It is the autocorrelation time of a figure of each run, summed while it stays positive.
    """
    centred = values - values.mean()
    if not (variance := centred @ centred):
        return 1
    correlations = np.correlate(centred, centred, "full")[len(values) :] / variance
    return float(1 + 2 * correlations[np.logical_and.accumulate(correlations > 0)].sum())


def runs_of(positions: np.ndarray) -> np.ndarray:
    """The run of each place, which is between 0 and 1."""
    return (positions * RUNS).astype(int).clip(max=RUNS - 1)


def runs_to_join(runs: np.ndarray, senses: np.ndarray) -> int:
    """So many that neither a word nor a sense carries over, given its mentions on one side."""
    counts = [np.bincount(runs[senses == each], minlength=RUNS) for each in np.unique(senses)]
    totals = np.sum(counts, axis=0)
    # With few mentions, the empty runs between them would hide how a sense carries over.
    shares = [each[totals > 0] / totals[totals > 0] for each in counts]
    # So few runs understate it, and a test needs them all but independent.
    return round(2 * max(map(dependence, [*counts, totals, *shares])) - 1)
