"""Exact cosine search over a stored table of vectors."""

from typing import Any

import faiss
import numpy as np
import pyarrow as pa

from amended.errors import InputError
from amended.storage.embeddings import vectors_of
from amended.storage.parquet import StoredTable


class VectorIndex:
    """A table's unit vectors in faiss, and its other columns as `labels`."""

    def __init__(self, table: StoredTable) -> None:
        self._index = faiss.IndexFlatIP(table.dimension)
        labels = [table.schema.empty_table().drop_columns("embedding")]
        for batch in table.batches():
            self._index.add(vectors_of(batch))
            labels.append(batch.drop_columns("embedding"))
        self.labels = pa.concat_tables(labels).combine_chunks()

    def vectors(self, rows: list[int]) -> np.ndarray:
        return self._index.reconstruct_batch(np.array(rows, np.int64))

    def search(self, vector: np.ndarray, k: int) -> list[dict[str, Any]]:
        """The labels of the k nearest rows, each with its cosine as `score`, best first."""
        if len(vector) != self._index.d:
            raise InputError(
                f"The stored vectors have {self._index.d} dimensions and the question has "
                f"{len(vector)}, so they come from different models."
            )
        k = min(k, self._index.ntotal)
        if k < 1:
            return []
        scores, rows = self._index.search(vector[None], k)
        return self.labels.take(rows[0]).append_column("score", pa.array(scores[0])).to_pylist()
