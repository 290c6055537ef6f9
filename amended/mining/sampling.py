"""A random sample per concept that is the same however the corpus is divided.

Each mention gets a key by hashing its concept, its sentence and the seed, and a concept keeps the
mentions with the smallest keys. A duplicate has its original's key, and the smallest keys of a
corpus are among the smallest keys of its shards, so shards can be sampled alone and then merged.
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from amended.text.mentions import MENTIONS, Mention

CANDIDATES = MENTIONS.append(pa.field("key", pa.uint64()))

_NUMBER = re.compile(r"\d+")
_HALF = np.uint64(32)
_LOW_HALF = np.uint64(2**32 - 1)


def hashes(texts: Sequence[str]) -> np.ndarray:
    """A 64-bit hash of each text, the same in every process."""
    return np.array([xxhash.xxh3_64_intdigest(text.encode()) for text in texts], np.uint64)


def pattern_of(mention: Mention) -> tuple[str, int]:
    """A sentence and a place in it, less its numbers: a footer is the same on every page."""
    text, start, _ = mention
    return _NUMBER.sub("0", text), len(_NUMBER.sub("0", text[:start]))


def mix(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Hashes of pairs of hashes, by SplitMix64's finaliser."""
    bits = first * np.uint64(0x9E3779B97F4A7C15) + second
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def sample(table: pa.Table, per_concept: int) -> pa.Table:
    """Each concept's distinct candidates with the smallest keys, ordered by concept and key."""
    if not len(table):
        return table
    concepts, sources = ranks(table["concept"]), ranks(table["source"])
    return table.take(choose(concepts, table["key"].to_numpy(), sources, per_concept))


def choose(
    concepts: np.ndarray, keys: np.ndarray, sources: np.ndarray, per_concept: int
) -> np.ndarray:
    """The rows that `sample` keeps, given the `ranks` of their concepts and sources."""
    order = np.argsort(keys)
    # The source decides between duplicates, so that the order of arrival does not.
    is_repeat = ~_differs(keys[order])
    tied = np.flatnonzero(is_repeat | np.roll(is_repeat, -1))
    order[tied] = order[tied][np.lexsort([sources[order[tied]], keys[order[tied]]])]
    # A concept and a place in one number, to sort by concept and keep the keys' order.
    packed = (concepts[order].astype(np.uint64) << _HALF) | np.arange(len(order), dtype=np.uint64)
    order = order[np.sort(packed) & _LOW_HALF]
    order = order[_differs(concepts[order]) | _differs(keys[order])]
    return order[_places(concepts[order]) < per_concept]


class Cutoffs:
    """For each concept, a key above which no mention can be in the sample any more.

    A cutoff rests on `per_concept` distinct mentions that were really seen, so it holds for the
    whole corpus. After the first few shards, it lets almost nothing through for a common word.
    """

    def __init__(self, concept_count: int, per_concept: int) -> None:
        self._per_concept = per_concept
        self._cutoffs = np.full(concept_count, _LOW_HALF)
        # A concept and the top half of a key in one number, which sorts far faster than a pair.
        # Keys that agree in that half count once, which can only loosen a cutoff.
        self._smallest = np.empty(0, np.uint64)
        self._waiting: list[np.ndarray] = []

    def allow(self, concepts: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Which of these mentions can still be in the sample."""
        return (keys >> _HALF) <= self._cutoffs[concepts]

    def add(self, concepts: np.ndarray, keys: np.ndarray) -> None:
        """Note mentions, and tighten the cutoffs when enough have come to pay for a sort."""
        packed = (concepts.astype(np.uint64) << _HALF) | (keys >> _HALF)
        self._waiting.append(packed[self.allow(concepts, keys)])
        if 4 * sum(map(len, self._waiting)) < len(self._smallest):
            return
        packed = np.sort(np.concatenate([self._smallest, *self._waiting]))
        packed = packed[_differs(packed)]
        places = _places(packed >> _HALF)
        self._smallest, self._waiting = packed[places < self._per_concept], []
        last = packed[places == self._per_concept - 1]
        self._cutoffs[last >> _HALF] = last & _LOW_HALF


def ranks(column: pa.ChunkedArray) -> np.ndarray:
    """Each string's place among the distinct ones: integers sort faster."""
    distinct = pc.unique(column)
    return pc.index_in(column, distinct.take(pc.sort_indices(distinct))).to_numpy()


def _differs(values: np.ndarray) -> np.ndarray:
    """Which values are not the same as the one before."""
    differs = np.ones(len(values), bool)
    differs[1:] = values[1:] != values[:-1]
    return differs


def _places(groups: np.ndarray) -> np.ndarray:
    """Each value's place in its run of equal values, from 0."""
    positions = np.arange(len(groups))
    return positions - np.maximum.accumulate(np.where(_differs(groups), positions, 0))
