"""The idiosyncratic-mention filter of Li et al. (IJCAI 2021).

A mention whose nearest neighbours all belong to its own concept says something that is true of no
other concept, as an idiom does, and so says little about what kind of thing the concept is.
"""

import json
from collections import deque
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from amended.concepts.neighbours import Cells
from amended.storage import uris
from amended.storage.embeddings import Repeats, unit, vectors_of

COLUMN = "idiosyncratic"
NEIGHBOURS = 5
EXACT_UP_TO = 20_000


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
        # A short answer is padded with -1, which finds this last owner: no concept at all.
        self._owners = np.array([*owners, -1], np.int32)
        self._cells: Cells | None = None
        if len(owners) > exact_up_to:
            self._cells = Cells.approximate(chunks)
        elif owners:
            self._cells = Cells.exact(np.concatenate(chunks))

    def save(self, uri: str) -> None:
        """Write the pool to one file, from which any worker can load it."""
        cells = self._cells._asdict() if self._cells else {}
        with uris.writing(uri) as file:
            np.savez(file, owners=self._owners, codes=json.dumps(self._codes), **cells)

    @classmethod
    def load(cls, uri: str) -> "MentionPool":
        pool = cls([])
        with np.load(uris.open_file(uri)) as stored:
            pool._owners, pool._codes = stored["owners"], json.loads(stored["codes"].item())
            if pool._codes:
                pool._cells = Cells(*(stored[name] for name in Cells._fields))
        return pool

    def nearest(self, mentions: pa.Table, count: int) -> np.ndarray:
        """The positions in the pool of each row's nearest mentions, or -1 where there are none."""
        if self._cells is None or not mentions.num_rows:
            return np.full((mentions.num_rows, count), -1)
        return self._cells.search(unit(vectors_of(mentions)), count)

    def mark(self, mentions: pa.Table, neighbours: int = NEIGHBOURS) -> pa.Table:
        """Add the boolean column `idiosyncratic` to any batch of the pool's own mentions."""
        # The pool holds each mention once, so one of these is the mention itself.
        owners = self._owners[self.nearest(mentions, neighbours + 1)]
        codes = np.array([self._codes[concept] for concept in mentions["concept"].to_pylist()])
        marks = (owners == codes[:, None]).all(axis=1)
        return mentions.append_column(COLUMN, pa.array(marks))
