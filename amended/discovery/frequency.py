"""Whether a word arrived, left, or became more or less common, by more than chance."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import numpy as np
from scipy import stats

from amended.discovery.census import BUCKETS, Side, are_versions
from amended.discovery.results import Frequency, Shift
from amended.discovery.significance import SMALLEST_P
from amended.discovery.units import RUNS, dependence

LEAST_FACTOR = 1.5
"""In a large corpus the slightest difference is more than chance, and of no interest."""


def measure_frequencies(
    words: Iterable[str], sides: Mapping[str, Side], cut: Collection[str]
) -> dict[str, Frequency]:
    """Each word's, over the sides in their order. Those that are `cut` have few documents."""
    read = {name: side for name, side in sides.items() if side.sizes.total()}
    units = [side.units(name in cut) for name, side in read.items()]
    is_cut, is_paired = [name in cut for name in read], are_versions(list(read.values()))

    def by_unit(counts: Iterable[Mapping[int, int]]) -> list[np.ndarray]:
        return [
            np.bincount(
                np.array([unit[p] for p in own], int), [*own.values()], RUNS if c else BUCKETS
            )
            for own, unit, c in zip(counts, units, is_cut, strict=True)
        ]

    sizes, found = by_unit(side.sizes for side in read.values()), {}
    for word in words:
        uses = {name: side.counts.get(word, Counter()).total() for name, side in sides.items()}
        # Where a word is absent from a side, even a footer brings it.
        is_everywhere = all(uses[name] for name in read)
        counted = (side.fresh if is_everywhere else side.counts for side in read.values())
        counts = by_unit(each.get(word, {}) for each in counted)
        tests = [_test(counts, sizes, is_cut, is_paired, at) for at in range(1, len(read))]
        p_value, factor = min(tests, default=(1, 1))
        found[word] = Frequency(
            uses=list(uses.values()),
            p_value=float(np.clip(p_value * max(len(tests), 1), SMALLEST_P, 1)),
            factor=factor,
            shift=_shift([uses[name] for name in read], factor),
        )
    return found


def _test(
    counts: list[np.ndarray], sizes: list[np.ndarray], is_cut: list[bool], is_paired: bool, at: int
) -> tuple[float, float]:
    """The p-value of the sides before a place against those from it on, and the ratio of rates."""

    def halves(figures: Iterable[float]) -> np.ndarray:
        return np.add.reduceat([*figures], [0, at])

    uses, lengths = halves(map(np.sum, counts)), halves(map(np.sum, sizes))
    if not (total := round(uses.sum())):
        return 1, 1
    rates, rate = uses / lengths, total / lengths.sum()
    earlier, later = (uses + 0.5) / lengths
    # As if each use fell by itself, which no test may be surer than.
    binomial = (round(uses[0]), total, lengths[0] / lengths.sum())
    p_value = 2 * min(stats.binom.cdf(*binomial), stats.binom.sf(binomial[0] - 1, *binomial[1:]))
    # Between versions, no chance decided which documents a side has.
    if not is_paired:
        scatter = halves(
            np.square(own - rate * size).sum()
            * (dependence(own - own.sum() / size.sum() * size) if runs else 1)
            for own, size, runs in zip(counts, sizes, is_cut, strict=True)
        )
        # A small side may lack a word's few long bursts, which then only the other one shows.
        pooled = scatter.sum() / lengths.sum() * (1 / lengths).sum()
        deviation = np.sqrt(max(pooled, (scatter / lengths**2).sum()))
        if deviation:
            p_value = max(p_value, 2 * stats.norm.sf(abs(rates[1] - rates[0]) / deviation))
    return float(p_value), float(later / earlier)


def _shift(uses: list[int], factor: float) -> Shift | None:
    if len(uses) > 1 and bool(uses[0]) != bool(uses[-1]):
        return "new" if uses[-1] else "gone"
    if max(factor, 1 / factor) < LEAST_FACTOR:
        return None
    return "more common" if factor > 1 else "less common"
