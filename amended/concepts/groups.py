"""Groups of mentions that seem to share a meaning."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from amended.concepts.embeddings import best_first, unit

SMALLEST_GROUP = 2
MOST_CLUSTERED = 2000
# Without a margin, a word with one meaning would always be split: half its pairs are below average.
MARGIN = 0.05


def find_groups(vectors: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Group these rows of one word's mention vectors: largest group and most central row first.

    Mentions join a group while they are about as alike as two of the word's mentions usually are.
    That yardstick needs no setting, though each model has its own scale of similarities.
    """
    if len(rows) < SMALLEST_GROUP:
        return []
    size = len(vectors)
    usual = (np.square(vectors.sum(axis=0)).sum() - size) / (size * (size - 1))
    labels = _cluster(vectors[rows], threshold=usual - MARGIN)
    groups = [rows[labels == label] for label in np.unique(labels)]
    return [
        group[best_first(vectors[group] @ vectors[group].mean(axis=0), len(group))]
        for group in sorted(groups, key=len, reverse=True)
        if len(group) >= SMALLEST_GROUP
    ]


def _cluster(vectors: np.ndarray, threshold: float) -> np.ndarray:
    """Average linkage. It is quadratic, so past a limit a sample sets the groups for the rest."""
    sample = vectors[:: -(-len(vectors) // MOST_CLUSTERED)]
    distances = (1 - sample @ sample.T)[np.triu_indices(len(sample), 1)].clip(min=0)
    labels = fcluster(linkage(distances, "average"), 1 - threshold, "distance")
    if len(sample) == len(vectors):
        return labels
    centres = unit(np.stack([sample[labels == label].mean(axis=0) for label in np.unique(labels)]))
    return (vectors @ centres.T).argmax(axis=1)
