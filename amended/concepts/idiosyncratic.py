"""The idiosyncratic-mention filter of Li et al. (IJCAI 2021).

A mention whose nearest neighbours all belong to its own concept says something that is true of no
other concept, as an idiom does, and so says little about what kind of thing the concept is.
"""

import json
from collections import deque
from collections.abc import Iterable
from typing import Any

import faiss
import numpy as np
import pyarrow as pa

from amended.storage import uris
from amended.storage.embeddings import Repeats, unit, vectors_of

COLUMN = "idiosyncratic"
NEIGHBOURS = 5
EXACT_UP_TO = 20_000
# Cells keep their size as the pool grows, so one search costs about the same in any pool.
MENTIONS_PER_CELL = 256
CELLS_SEARCHED = 16
TRAINING_ROWS_PER_CELL = 40
KMEANS_ROUNDS = 4


class MentionPool:
    """The distinct mentions of all concepts, indexed for cosine search.

    Batches need `concept` and `embedding`, and should have `text` and `start`. A pool of more than
    `exact_up_to` mentions is searched approximately, in half precision.
    """

    def __init__(self, batches: Iterable[pa.Table], exact_up_to: int = EXACT_UP_TO) -> None:
        self._codes: dict[str, int] = {}
        repeats = Repeats()
        chunks: deque[np.ndarray] = deque()
        owners: list[int] = []
        for batch in batches:
            if not batch.num_rows:
                continue
            distinct = batch.filter(~repeats.mark(batch))
            concepts = distinct["concept"].to_pylist()
            owners += [self._codes.setdefault(concept, len(self._codes)) for concept in concepts]
            vectors = unit(vectors_of(distinct))
            chunks.append(vectors if len(owners) <= exact_up_to else vectors.astype(np.float16))
        # faiss pads a short answer with -1, which finds this last owner: no concept at all.
        self._owners = np.array([*owners, -1], np.int32)
        self._index = None
        if owners:
            exact = len(owners) <= exact_up_to
            self._index = faiss.IndexFlatL2(chunks[0].shape[1]) if exact else _cells(chunks)
            while chunks:
                self._index.add(chunks.popleft().astype(np.float32))

    def save(self, uri: str) -> None:
        """Write the pool to one file, from which any worker can load it."""
        index = np.empty(0, np.uint8) if self._index is None else faiss.serialize_index(self._index)
        with uris.writing(uri) as file:
            np.savez(file, index=index, owners=self._owners, codes=json.dumps(self._codes))

    @classmethod
    def load(cls, uri: str) -> "MentionPool":
        pool = cls([])
        with np.load(uris.open_file(uri)) as stored:
            pool._owners, pool._codes = stored["owners"], json.loads(stored["codes"].item())
            pool._index = faiss.deserialize_index(stored["index"]) if pool._codes else None
        return pool

    def nearest(self, mentions: pa.Table, count: int) -> np.ndarray:
        """The positions in the pool of each row's nearest mentions, or -1 where there are none."""
        if self._index is None:
            return np.full((mentions.num_rows, count), -1)
        vectors = unit(vectors_of(mentions))
        if not isinstance(self._index, faiss.IndexIVF):
            return self._index.search(vectors, count)[1]
        index: Any = self._index  # faiss's stubs give `search_preassigned` its C++ signature.
        distances, cells = index.quantizer.search(vectors, index.nprobe)
        # Rows that search the same cells go in turn, and find them still in the processor's cache.
        order = np.lexsort(np.sort(cells).T[::-1])
        _, found = index.search_preassigned(vectors[order], count, cells[order], distances[order])
        return found[order.argsort()]

    def mark(self, mentions: pa.Table, neighbours: int = NEIGHBOURS) -> pa.Table:
        """Add the boolean column `idiosyncratic` to any batch of the pool's own mentions."""
        # The pool holds each mention once, so one of these is the mention itself.
        owners = self._owners[self.nearest(mentions, neighbours + 1)]
        codes = np.array([self._codes[concept] for concept in mentions["concept"].to_pylist()])
        marks = (owners == codes[:, None]).all(axis=1)
        return mentions.append_column(COLUMN, pa.array(marks))


def _cells(chunks: deque[np.ndarray]) -> faiss.Index:
    """An empty inverted-file index, trained on an even sample of the chunks."""
    size = sum(map(len, chunks))
    count = max(1, size // MENTIONS_PER_CELL)
    random = np.random.default_rng(0)
    share = TRAINING_ROWS_PER_CELL / MENTIONS_PER_CELL
    sample = np.concatenate(
        [chunk[random.permutation(len(chunk))[: int(len(chunk) * share) + 1]] for chunk in chunks]
    )
    # A graph finds the nearest cells, where comparing with every cell would be quadratic again.
    index: Any = faiss.index_factory(sample.shape[1], f"IVF{count}_HNSW32,SQfp16")
    index.quantizer_trains_alone = 0  # So that k-means, too, goes through the graph.
    index.by_residual = False
    index.cp.spherical, index.cp.niter = True, KMEANS_ROUNDS
    index.train(sample.astype(np.float32))
    index.nprobe = min(CELLS_SEARCHED, count)
    return index
