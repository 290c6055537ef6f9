"""Bring the shards' candidates together, a range of concepts at a time.

Each shard's candidates are stored in concept order, so a range is a few batches of each file,
and a worker can read its range directly. No row goes through a shuffle or through the driver.
"""

from bisect import bisect_left
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from amended.mining.sampling import CANDIDATES
from amended.storage import uris

ROWS_PER_BATCH = 512
BATCHES_PER_RANGE = 128


def write_candidates(uri: str, candidates: pa.Table) -> list[str]:
    """Store what `Miner.mine` gave, and return the first concept of each batch."""
    batches = candidates.to_batches(ROWS_PER_BATCH) if len(candidates) else []
    content = pa.BufferOutputStream()
    # Arrow's own format: these files are read once, and Parquet is slower to encode.
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_file(content, CANDIDATES, options=options) as writer:
        for batch in batches:
            writer.write_batch(batch)
    uris.write_bytes(uri, content.getvalue())
    return [batch["concept"][0].as_py() for batch in batches]


@dataclass(frozen=True)
class ConceptRange:
    """The concepts from `low` up to but without `high`, and the batches that can hold them."""

    low: str
    high: str | None
    batches: Mapping[str, range]

    def read(self) -> pa.Table:
        """All the candidates of these concepts."""
        with ThreadPoolExecutor(max_workers=8) as pool:
            return pa.concat_tables([CANDIDATES.empty_table(), *pool.map(self._read, self.batches)])

    def _read(self, uri: str) -> pa.Table:
        with uris.open_file(uri) as file:
            reader = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))
            table = pa.Table.from_batches(map(reader.get_batch, self.batches[uri]))
        inside = pc.greater_equal(table["concept"], self.low)
        if self.high is not None:
            inside = pc.and_(inside, pc.less(table["concept"], self.high))
        # A copy, since a slice would keep its batches' other concepts in memory, for every shard.
        return table.filter(inside)


def plan_ranges(firsts: Mapping[str, list[str]]) -> list[ConceptRange]:
    """Ranges of about equal size, given what `write_candidates` returned for each file."""
    marks = sorted(concept for concepts in firsts.values() for concept in concepts)
    lows = sorted({"", *marks[BATCHES_PER_RANGE::BATCHES_PER_RANGE]})
    ranges = []
    for low, high in zip(lows, [*lows[1:], None], strict=True):
        batches = {
            # The batch before the first that starts in the range can reach into it.
            uri: range(
                max(0, bisect_left(concepts, low) - 1),
                len(concepts) if high is None else bisect_left(concepts, high),
            )
            for uri, concepts in firsts.items()
        }
        ranges.append(ConceptRange(low, high, {uri: each for uri, each in batches.items() if each}))
    return ranges
