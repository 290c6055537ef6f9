"""The idiosyncratic-mention filter on large synthetic pools, beside exact search.

    python benchmarks/filter_scale.py [SIZE...]

The filter marks every mention. Exact search answers a sample, and its time is scaled up to the
whole pool. Times are CPU seconds over all threads.
"""

import argparse
import time

import numpy as np
import pyarrow as pa

from amended.concepts.idiosyncratic import COLUMN, NEIGHBOURS, MentionPool
from amended.concepts.neighbours import Cells
from amended.storage.embeddings import unit, vectors_of
from amended.storage.parquet import to_column

MENTIONS_PER_CONCEPT = 100
CONCEPTS_PER_TOPIC = 20
BATCH_ROWS = 10_000
SAMPLE = 1000


def synthetic_mentions(size: int, dimension: int) -> pa.Table:
    """Mentions scattered around concepts, which overlap with the other concepts of their topic."""
    random = np.random.default_rng(0)

    def noise(rows: int) -> np.ndarray:
        return random.standard_normal((rows, dimension), np.float32)

    count = max(1, size // MENTIONS_PER_CONCEPT)
    topics = noise(count // CONCEPTS_PER_TOPIC + 1)
    concepts = topics[np.arange(count) // CONCEPTS_PER_TOPIC] + 0.6 * noise(count)
    owners = random.integers(count, size=size)
    vectors = unit(concepts[owners] + 0.8 * noise(size))
    return pa.table(
        {"concept": pa.array(owners).cast(pa.string()), "embedding": to_column(vectors)}
    )


def measure(mentions: pa.Table) -> dict[str, str]:
    """The filter's time and how far its answers are from the exact ones."""
    size = mentions.num_rows
    batches = [mentions.slice(first, BATCH_ROWS) for first in range(0, size, BATCH_ROWS)]
    started = time.process_time()
    pool = MentionPool(batches)
    marks = np.concatenate([pool.mark(batch)[COLUMN].to_numpy() for batch in batches])
    seconds = time.process_time() - started

    vectors, owners = vectors_of(mentions), mentions["concept"].to_numpy()
    rows = np.random.default_rng(1).permutation(size)[:SAMPLE]
    started = time.process_time()
    exact = Cells.exact(vectors).search(vectors[rows], NEIGHBOURS + 1)
    exact_seconds = (time.process_time() - started) * size / len(rows)
    exact = exact[:, 1:]  # Finding the mention itself earns no recall.
    found = pool.nearest(mentions.take(rows), NEIGHBOURS + 1)
    recall = (exact[:, :, None] == found[:, None]).any(axis=2).mean()
    exact_marks = (owners[exact] == owners[rows, None]).all(axis=1)
    return {
        "mentions": f"{size:,}",
        "filter, s": f"{seconds:.1f}",
        "exact (scaled), s": f"{exact_seconds:.0f}",
        "exact / filter": f"{exact_seconds / seconds:.1f}",
        f"recall at {NEIGHBOURS}": f"{recall:.1%}",
        "same verdict": f"{(marks[rows] == exact_marks).mean():.1%}",
        "idiosyncratic": f"{exact_marks.mean():.1%}",
    }


def main() -> None:
    """Print one line for each size."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--dimension", type=int, default=32)
    arguments = parser.parse_args()
    for size in arguments.sizes:
        figures = measure(synthetic_mentions(size, arguments.dimension))
        print("; ".join(f"{name}: {value}" for name, value in figures.items()), flush=True)


if __name__ == "__main__":
    main()
