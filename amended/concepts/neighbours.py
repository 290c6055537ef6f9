"""Nearest neighbours among unit vectors, by matrix products alone.

A library for this would bring a second OpenMP beside PyTorch's, which crashes on macOS.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

ROWS_PER_CELL = 256
# Past a million rows the cells grow too, so that choosing them costs no more than searching them.
MAX_CELLS_PER_ROOT = 4
CELLS_SEARCHED = 16
TRAINING_ROWS_PER_CELL = 40
KMEANS_ROUNDS = 4
SCORES_AT_ONCE = 2**20
MIN_QUERIES_AT_ONCE = 256


class Cells(NamedTuple):
    """Vectors, sorted by their nearest centre. With one centre, the search is exact."""

    centres: np.ndarray
    bounds: np.ndarray
    """Where each cell starts in `vectors`, and where the last one ends."""
    vectors: np.ndarray
    rows: np.ndarray
    """The place that each vector had before they were sorted."""

    @classmethod
    def exact(cls, vectors: np.ndarray) -> "Cells":
        return cls(vectors[:1], np.array([0, len(vectors)]), vectors, np.arange(len(vectors)))

    @classmethod
    def approximate(cls, chunks: deque[np.ndarray]) -> "Cells":
        """In half precision. It empties `chunks` as it goes, to give their memory back."""
        centres = _centres(chunks)
        cells = np.concatenate([_nearest(chunk, centres, 1)[0][:, 0] for chunk in chunks])
        rows = np.argsort(cells, kind="stable")
        vectors, places = np.empty((len(rows), centres.shape[1]), np.float16), np.argsort(rows)
        while chunks:
            some, places = np.split(places, [len(chunks[0])])
            vectors[some] = chunks.popleft()
        return cls(
            centres, np.searchsorted(cells[rows], np.arange(len(centres) + 1)), vectors, rows
        )

    def search(self, queries: np.ndarray, count: int) -> np.ndarray:
        """The rows nearest to each query, nearest first, and -1 where there are too few."""
        cells, _ = _nearest(queries, self.centres, CELLS_SEARCHED)
        probes = cells.shape[1]
        found = np.full((cells.size, count), -1)
        scores = np.full((cells.size, count), -np.inf, np.float32)
        # A cell answers all the queries that chose it in one product.
        order = np.argsort(cells, axis=None)
        distinct, firsts = np.unique(cells.ravel()[order], return_index=True)
        for cell, asking in zip(distinct, np.split(order, firsts[1:]), strict=True):
            start, end = self.bounds[cell : cell + 2]
            best, values = _nearest(queries[asking // probes], self.vectors[start:end], count)
            found[asking, : best.shape[1]] = self.rows[start + best]
            scores[asking, : best.shape[1]] = values
        best = np.argsort(-scores.reshape(len(queries), -1), kind="stable")[:, :count]
        return np.take_along_axis(found.reshape(len(queries), -1), best, axis=1)


def _nearest(queries: np.ndarray, vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each query, at most `count` nearest vectors and their scores, in no order."""
    vectors, count = vectors.astype(np.float32, copy=False), min(count, len(vectors))
    # Rounding leaves a vector's length off by more than close neighbours differ, so it counts too.
    handicaps = np.einsum("ij,ij->i", vectors, vectors) / 2
    best = np.empty((len(queries), count), int)
    values = np.empty((len(queries), count), np.float32)
    step = max(SCORES_AT_ONCE // max(len(vectors), 1), MIN_QUERIES_AT_ONCE)
    for first in range(0, len(queries), step):
        some = slice(first, first + step)
        scores = queries[some].astype(np.float32, copy=False) @ vectors.T
        scores -= handicaps
        rows = np.arange(len(scores))
        # For so few, a pass for each is several times as fast as `argpartition`.
        for rank in range(count):
            best[some, rank] = columns = scores.argmax(axis=1)
            values[some, rank] = scores[rows, columns]
            scores[rows, columns] = -np.inf
    return best, values


def _centres(chunks: deque[np.ndarray]) -> np.ndarray:
    """Spherical k-means on an even sample of the chunks."""
    size = sum(map(len, chunks))
    count = max(1, min(size // ROWS_PER_CELL, MAX_CELLS_PER_ROOT * math.isqrt(size)))
    random, share = np.random.default_rng(0), TRAINING_ROWS_PER_CELL * count / size
    sample = np.concatenate(
        [chunk[random.permutation(len(chunk))[: int(len(chunk) * share) + 1]] for chunk in chunks]
    ).astype(np.float32)
    centres = sample[random.permutation(len(sample))[:count]]
    for _ in range(KMEANS_ROUNDS):
        sums = np.zeros_like(centres)
        np.add.at(sums, _nearest(sample, centres, 1)[0][:, 0], sample)
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        np.divide(sums, lengths, out=centres, where=lengths > 0)
    return centres
