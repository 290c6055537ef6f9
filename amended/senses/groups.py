"""Groups of one word's mentions that share a meaning, and how many such groups there are."""

import functools
from collections.abc import Iterator

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from amended.storage.embeddings import best_first, unit

NOISE = -1
MOST_CLUSTERED = 1500
MOST_GROUPS = 12
SEPARATION, OUTLIER = 0.13, 1
"""How far apart two groups stay, and how far noise is from all, in units of the usual spread."""
SMALL_GROUP_PENALTY, LATER_PENALTY, LARGE_GROUP = 20, 10, 20
"""Beyond this size a group gains nothing, or senses would multiply as the sample grows."""
GROUP_BONUS = 0.02
"""What one more group is worth in silhouette, for each doubling of the granularity."""
_SAME_SENTENCE = 1 - 1e-4
_SLIGHT = 1e-3


def cluster(
    vectors: np.ndarray, spread: float, smallest: int, granularity: float = 1
) -> np.ndarray:
    """Number the groups among unit vectors from 0, largest first; outliers get `NOISE`.

    Of the cuts of Ward's tree in which every two groups are clearly apart, the one with the best
    silhouette wins. If there is none, there is one group. Repeats of a sentence count once.
    `spread` is the usual cosine distance within one sense, which sets the scale.
    """
    sample = _sample(vectors, spread)
    if len(sample) < 2 * smallest:
        return np.zeros(len(vectors), int)
    cosines = (sample @ sample.T).astype(float)
    cuts = [*_cuts(sample, cosines, smallest, granularity)]

    def are_apart(penalty: float, labels: np.ndarray) -> bool:
        return _separations(cosines, labels, penalty).min() >= SEPARATION * spread / granularity

    labels = np.zeros(len(sample), int)
    # A word that surely has two senses is likely to have a third, so that needs less proof.
    if any(are_apart(SMALL_GROUP_PENALTY, each) for each in cuts):
        clear = (each for each in cuts if are_apart(LATER_PENALTY, each))
        labels = max(clear, key=functools.partial(_merit, _centred_distances(sample), granularity))

    # A mention is measured against a group's other sentences, or it would vouch for itself.
    to_sample, members = vectors @ sample.T, np.eye(labels.max() + 1, dtype=np.float32)[labels]
    is_other = to_sample <= _SAME_SENTENCE
    to_groups = (to_sample * is_other) @ members / (is_other @ members).clip(min=1)
    shortfalls = 1 - to_groups / _likeness(cosines, labels)[1].clip(min=_SLIGHT)
    is_noise, own = (shortfalls > OUTLIER * spread).all(axis=1), labels[to_sample.argmax(axis=1)]
    if is_noise.all():
        return np.zeros(len(vectors), int)
    order = best_first(np.bincount(own[~is_noise], minlength=members.shape[1]), members.shape[1])
    return np.where(is_noise, NOISE, np.argsort(order)[own])


def spread_of(vectors: np.ndarray) -> float:
    """The mean cosine distance between two different rows, and never quite 0."""
    pairs = len(vectors) * (len(vectors) - 1)
    total = np.square(vectors.sum(axis=0)).sum() - np.square(vectors).sum()
    return max(1 - float(total) / pairs, _SLIGHT)


def find_groups(vectors: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Group these rows of one word's mention vectors: largest group and most central row first."""
    if len(rows) < 2:
        return []
    # These are few, and known to be unlike the rest, so small groups are welcome.
    labels = cluster(vectors[rows], spread_of(vectors), smallest=2, granularity=2)
    groups = [rows[labels == label] for label in range(labels.max() + 1)]
    return [
        group[best_first(vectors[group] @ vectors[group].mean(axis=0), len(group))]
        for group in groups
    ]


def _cuts(
    sample: np.ndarray, cosines: np.ndarray, smallest: int, granularity: float
) -> Iterator[np.ndarray]:
    tree, most = linkage(sample, "ward"), round(MOST_GROUPS * max(granularity, 1))
    for count in range(2, min(most, len(sample) // 2) + 1):
        labels = _settled(cosines, fcluster(tree, count, "maxclust"), smallest)
        if labels.max():
            yield labels


def _centred_distances(sample: np.ndarray) -> np.ndarray:
    """Centring takes out what all the mentions share, which is mostly the word itself."""
    centred = unit(sample - sample.mean(axis=0))
    return np.sqrt((2 - 2 * centred @ centred.T).clip(min=0)) * (1 - np.eye(len(sample)))


def _merit(distances: np.ndarray, granularity: float, labels: np.ndarray) -> float:
    """The mean silhouette, and a bonus for each group where finer senses are wanted."""
    members = np.eye(labels.max() + 1)[labels]
    means = distances @ members / (members.sum(axis=0) - members).clip(min=1)
    own, nearest = means[members > 0], np.where(members, np.inf, means).min(axis=1)
    silhouettes = (nearest - own) / np.maximum(own, nearest).clip(min=_SLIGHT)
    return silhouettes.mean() + GROUP_BONUS * np.log2(granularity) * labels.max()


def _separations(cosines: np.ndarray, labels: np.ndarray, penalty: float) -> np.ndarray:
    """The cosine distance between each two groups' centres, were they known exactly.

    Dividing by the likeness within the groups takes out the scatter of single sentences, as in
    Spearman's correction for attenuation. So two samples of one sense are 0 apart, however varied
    it is. Small groups are discounted, because a few odd mentions can always be found.
    """
    sizes, within, across = _likeness(cosines, labels)
    lengths = np.sqrt(within.clip(min=_SLIGHT))
    apart = 1 - across / np.outer(lengths, lengths)
    sizes = sizes.clip(max=LARGE_GROUP)
    apart /= 1 + penalty * (1 / sizes[:, None] + 1 / sizes)
    np.fill_diagonal(apart, np.inf)
    return apart


def _sample(vectors: np.ndarray, spread: float) -> np.ndarray:
    """The vectors that set the groups: not too many, no repeats, and none that has no neighbour."""
    vectors = vectors[:: -(-len(vectors) // MOST_CLUSTERED)]
    vectors = vectors[~np.tril(vectors @ vectors.T > _SAME_SENTENCE, -1).any(axis=1)]
    nearest = (vectors @ vectors.T - 2 * np.eye(len(vectors))).max(axis=1)
    return vectors[nearest >= (1 - spread) * (1 - OUTLIER * spread)]


def _renumbered(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def _likeness(cosines: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The groups' sizes, the mean cosine of two mentions of each, and that across each two."""
    members = np.eye(labels.max() + 1)[labels]  # (mentions, groups)
    sizes, sums = members.sum(axis=0), members.T @ cosines @ members
    within = (sums.diagonal() - cosines.diagonal() @ members) / (sizes * (sizes - 1)).clip(min=1)
    return sizes, within, sums / np.outer(sizes, sizes)


def _settled(cosines: np.ndarray, labels: np.ndarray, smallest: int) -> np.ndarray:
    """Two steps of k-means, after which the groups that are too small join the others."""
    for _ in range(2):
        labels = _renumbered(labels)
        members = np.eye(labels.max() + 1)[labels]
        sizes, within, _ = _likeness(cosines, labels)
        # No mention counts toward its own group's centre, or a small group would never lose one.
        closeness = (cosines @ members - members) / (sizes - members).clip(min=1) - within / 2
        labels = np.where(sizes > 1, closeness, -np.inf).argmax(axis=1)
    sizes = np.bincount(labels)
    kept = np.flatnonzero(sizes >= smallest)
    if not len(kept):
        return np.zeros_like(labels)
    nearest = kept[(cosines @ (labels[:, None] == kept) / sizes[kept]).argmax(axis=1)]
    return _renumbered(np.where(sizes[labels] < smallest, nearest, labels))
