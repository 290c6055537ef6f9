"""Exact cosine search over a stored table of vectors."""

from typing import Any

import numpy as np
import pyarrow as pa

from amended.errors import InputError
from amended.storage.embeddings import vectors_of
from amended.storage.parquet import StoredTable


class VectorIndex:
    """A table's unit vectors in memory, and its other columns as `labels`."""

    def __init__(self, table: StoredTable) -> None:
        self._vectors = np.empty((table.count(), table.dimension), np.float32)
        filled = 0
        labels = [table.schema.empty_table().drop_columns("embedding")]
        for batch in table.batches():
            self._vectors[filled : filled + batch.num_rows] = vectors_of(batch)
            filled += batch.num_rows
            labels.append(batch.drop_columns("embedding"))
        self.labels = pa.concat_tables(labels).combine_chunks()

    def vectors(self, rows: list[int]) -> np.ndarray:
        return self._vectors[rows]

    def search(self, vector: np.ndarray, k: int) -> list[dict[str, Any]]:
        """The labels of the k nearest rows, each with its cosine as `score`, best first."""
        count, dimension = self._vectors.shape
        if len(vector) != dimension:
            raise InputError(
                f"The stored vectors have {dimension} dimensions and the question has "
                f"{len(vector)}, so they come from different models."
            )
        k = min(k, count)
        if k < 1:
            return []
        scores = self._vectors @ vector.astype(np.float32)
        rows = np.sort(np.argpartition(-scores, k - 1)[:k])
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        return self.labels.take(rows).append_column("score", pa.array(scores[rows])).to_pylist()
