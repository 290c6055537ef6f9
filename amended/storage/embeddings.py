"""Tables with an `embedding` column, as NumPy sees them."""

import hashlib
from collections import Counter

import numpy as np
import pyarrow as pa

from amended.errors import InputError
from amended.storage.parquet import StoredTable, to_matrix


def vectors_of(table: pa.Table, dimension: int | None = None) -> np.ndarray:
    """The embeddings as a float32 matrix, checked against the dimension of their model."""
    if dimension is not None and not table.num_rows:
        return np.empty((0, dimension), np.float32)
    vectors = to_matrix(table["embedding"]).astype(np.float32, copy=False)
    if dimension is not None and vectors.shape[1] != dimension:
        raise InputError(
            f"The embeddings have {vectors.shape[1]} dimensions and the model has "
            f"{dimension}, so another model made them. Embed the mentions again."
        )
    return vectors


def rows_by_concept(table: pa.Table) -> dict[str, np.ndarray]:
    """The row numbers of each concept, ordered by id so that no result depends on a shuffle."""
    if not table.num_rows:
        return {}
    keys = [name for name in ("concept", "id") if name in table.column_names]
    numbered = table.select(keys).append_column("row", pa.array(np.arange(table.num_rows)))
    ordered = numbered.sort_by([(key, "ascending") for key in keys])
    groups = ordered.group_by("concept", use_threads=False).aggregate([("row", "list")])
    return {
        concept: rows.values.to_numpy()
        for concept, rows in zip(groups["concept"].to_pylist(), groups["row_list"], strict=True)
    }


def count_mentions(table: StoredTable) -> pa.Table:
    """Each `concept` of a table of mentions, with its `count`."""
    counts: Counter[str] = Counter()
    for batch in table.batches(["concept"]):
        counts.update({e["values"]: e["counts"] for e in batch[0].value_counts().to_pylist()})
    return pa.table({"concept": pa.array(counts, pa.string()), "count": list(counts.values())})


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale to length one along the last axis."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)


def best_first(scores: np.ndarray, k: int) -> np.ndarray:
    """The positions of the k highest scores; the earlier of two equals comes first."""
    return np.argsort(-scores, kind="stable")[:k]


class Repeats:
    """Spots a mention that its concept already has: the same vector, or the same words.

    The words count too, because one sentence embedded in two batches differs by rounding.
    """

    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def mark(self, mentions: pa.Table) -> np.ndarray:
        """Whether each row repeats an earlier one, of this table or of one marked before."""
        concepts = mentions["concept"].to_pylist()
        repeated = np.zeros(mentions.num_rows, bool)
        for row, (concept, vector) in enumerate(zip(concepts, vectors_of(mentions), strict=True)):
            repeated[row] = self._seen_before(concept, vector.tobytes())
        if {"text", "start"} <= set(mentions.column_names):
            places = zip(mentions["start"].to_pylist(), mentions["text"].to_pylist(), strict=True)
            for row, place in enumerate(places):
                repeated[row] |= self._seen_before(concepts[row], repr(place).encode())
        return repeated

    def _seen_before(self, concept: str, content: bytes) -> bool:
        key = hashlib.blake2b(concept.encode() + b"\0" + content, digest_size=12).digest()
        seen = key in self._seen
        self._seen.add(key)
        return seen
