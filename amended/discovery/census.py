"""Every occurrence of some words on each side, counted by the piece of text that it lies in."""

import bisect
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import xxhash
from pydantic import BaseModel

from amended.discovery.units import RUNS
from amended.mining.sampling import pattern_of
from amended.text.documents import BLANK, Document
from amended.text.mentions import Mention
from amended.text.occurrences import Occurrence

BUCKETS = 128
"""A side's documents are thrown into this many at random, which bounds the memory."""
BLOCKS_OF_A_SIDE, SHORTEST_BLOCK = 1000, 100
BOILERPLATE = 5
"""A sentence that comes so often within one part, but for its numbers, says nothing of the text."""
SKETCHED, SHORTEST_SKETCHED = 1000, 30
SHARED_BY_VERSIONS = 0.5
_BLOCKS_OF_A_PART = 2**32
_STOP = re.compile(r"[.!?。]\s|\n\s*\n")


class Side(BaseModel):
    """The counts of one side. A piece is a bucket of documents, or else a block of running text."""

    sizes: Counter[int] = Counter()
    """The characters of each piece."""
    counts: dict[str, Counter[int]] = {}
    """Each word's uses in each piece."""
    fresh: dict[str, Counter[int]] = {}
    """The same without repeats and boilerplate."""
    blocks: dict[str, int] = {}
    """Where each sampled mention lies, by its `place_key`."""
    sketch: list[int] = []
    """The least hashes of its sentences."""

    def add(self, other: "Side") -> None:
        self.sizes.update(other.sizes)
        for own, more in ((self.counts, other.counts), (self.fresh, other.fresh)):
            for word, counts in more.items():
                own.setdefault(word, Counter()).update(counts)
        self.blocks = other.blocks | self.blocks
        self.sketch = sorted({*self.sketch, *other.sketch})[:SKETCHED]

    def positions(self) -> dict[int, float]:
        """How far through the side the middle of each block lies, from 0 to 1."""
        blocks = sorted(self.sizes)
        sizes = np.array([self.sizes[each] for each in blocks])
        middles = (sizes.cumsum() - sizes / 2) / max(sizes.sum(), 1)
        return dict(zip(blocks, middles.tolist(), strict=True))

    def units(self, is_cut: bool) -> dict[int, int]:
        """The unit of each piece, in a test."""
        if is_cut:
            return {block: min(int(at * RUNS), RUNS - 1) for block, at in self.positions().items()}
        return {bucket: bucket for bucket in self.sizes}


class Plan(NamedTuple):
    """How the sides are counted."""

    cut: Collection[str]
    """The sides with few documents."""
    block: int
    """In characters."""
    sampled: Collection[str]
    """The `place_key` of each mention that was sampled on those sides."""


class Counting:
    """Counts the documents of one part of a corpus, in their order."""

    def __init__(self, plan: Plan, part: int) -> None:
        self.plan, self.first = plan, part * _BLOCKS_OF_A_PART
        self._sides: dict[str, Side] = defaultdict(Side)
        self._read: Counter[str] = Counter()
        self._pieces: dict[tuple[str, str, int], list[int]] = defaultdict(list)

    def read(self, side: str, document: Document, found: Sequence[Occurrence]) -> None:
        """Note a document of a side."""
        own, prose = self._sides[side], document.masked or document.text
        if side in self.plan.cut:
            block, done = self.plan.block, self._read[side]
            edges = sorted({0, *range(-done % block, len(prose), block)})
            pieces = [self.first + (done + edge) // block for edge in edges]
            self._read[side] += len(prose)
        else:
            name = f"{document.file} {document.source}"
            edges, pieces = [0], [xxhash.xxh32_intdigest(name.encode()) % BUCKETS]
        for piece, (low, high) in zip(
            pieces, itertools.pairwise([*edges, len(prose)]), strict=True
        ):
            own.sizes[piece] += high - low - prose.count(BLANK, low, high)
        for each in (each for each in found if not each.is_overridden):
            piece = pieces[bisect.bisect(edges, each.start - document.offset) - 1]
            pattern = xxhash.xxh3_64_intdigest(repr(pattern_of(each.mention)).encode())
            for word in each.concepts:
                self._pieces[side, word, pattern].append(piece)
            if self.plan.sampled and (key := place_key(side, each.mention)) in self.plan.sampled:
                own.blocks.setdefault(key, piece)
        sentences = (" ".join(each.split()) for each in _STOP.split(prose.replace(BLANK, "")))
        long = (each for each in sentences if len(each) >= SHORTEST_SKETCHED)
        own.sketch += (xxhash.xxh3_64_intdigest(each.encode()) >> 1 for each in long)

    def sides(self) -> dict[str, Side]:
        """What was counted."""
        for (side, word, _), pieces in self._pieces.items():
            own = self._sides[side]
            own.counts.setdefault(word, Counter()).update(pieces)
            if len(pieces) < BOILERPLATE:
                own.fresh.setdefault(word, Counter())[pieces[0]] += 1
        return added([self._sides])


def added(parts: Iterable[dict[str, Side]]) -> dict[str, Side]:
    """The sum of some parts' counts, in the order of the corpus."""
    total: dict[str, Side] = defaultdict(Side)
    for part in parts:
        for name, side in part.items():
            total[name].add(side)
    return dict(total)


def place_key(side: str, mention: Mention) -> str:
    """What a sampled mention is recognised by."""
    return xxhash.xxh3_64_hexdigest(f"{side} {mention.start} {mention.text}".encode())


def are_versions(sides: Sequence[Side]) -> bool:
    """Whether each side has most of the sentences of the next, or the next most of its."""

    def shared(first: Side, second: Side) -> float:
        # Below this hash, both sketches hold every sentence.
        limit = min(s.sketch[-1] if len(s.sketch) == SKETCHED else np.inf for s in (first, second))
        one, other = ({each for each in s.sketch if each <= limit} for s in (first, second))
        return len(one & other) / max(min(len(one), len(other)), 1)

    return all(shared(*pair) >= SHARED_BY_VERSIONS for pair in itertools.pairwise(sides))
