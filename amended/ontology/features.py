"""The signs that one concept belongs under another, from meaning, wording and the hierarchy.

Every feature is computed for some children against all possible parents: (children, concepts).
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import sparse

from amended.ontology.hierarchy import Hierarchy
from amended.storage.embeddings import unit
from amended.tables.rdf.names import words

NEIGHBOURS = 50
TEMPERATURES = (0.05, 0.15)

_Named = Iterator[tuple[str, np.ndarray]]


class Lexicon:
    """What is known of the concepts apart from their links."""

    def __init__(
        self,
        names: Sequence[str],
        vectors: np.ndarray,
        compound: np.ndarray,
        definitions: Sequence[str | None] = (),
    ) -> None:
        """`compound` marks class expressions, such as restrictions, among the named concepts."""
        self.size, self.compound = len(names), compound
        # What all concepts of one domain share says nothing about any pair of them.
        self.vectors = unit(vectors - vectors.mean(axis=0)).astype(np.float32)
        split = [words(name) for name in names]
        defined = [words(text or "") for text in definitions or [None] * self.size]
        self.words, self.last_words, self.definitions = _bags(
            split, [name[-1:] for name in split], defined
        )
        rarity = np.log((1 + self.size) / (1 + self.words.sum(axis=0))) + 0.1
        self.rare_words = averaging(self.words * rarity.astype(np.float32))
        padded = [f" {' '.join(name)} " for name in split]
        (self.grams,) = _bags([[n[i : i + 4] for i in range(len(n) - 3)] for n in padded])

        count = min(NEIGHBOURS, self.size - 1)
        batches = np.array_split(np.arange(self.size), -(-self.size // 1000))
        found = [self._nearest(rows, count) for rows in batches]
        nearest, similarities = map(np.concatenate, zip(*found, strict=True))
        self.best = similarities.max(axis=1)
        starts = np.arange(self.size + 1) * count
        self.neighbours = [
            averaging(
                sparse.csr_array(
                    (np.exp(similarities / temperature).ravel(), nearest.ravel(), starts),
                    shape=(self.size, self.size),
                )
            )
            for temperature in TEMPERATURES
        ]

    def similarities(self, rows: np.ndarray) -> np.ndarray:
        """Cosines with all concepts; a concept is no evidence for itself."""
        return _without_self(self.vectors[rows] @ self.vectors.T, rows)

    def _nearest(self, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        similarities = self.similarities(rows)
        similarities[np.arange(len(rows)), rows] = -np.inf
        nearest = np.argpartition(-similarities, count - 1, axis=1)[:, :count]
        return nearest, np.take_along_axis(similarities, nearest, axis=1)


class Features:
    """The features of links that `hierarchy` does not have."""

    def __init__(self, lexicon: Lexicon, hierarchy: Hierarchy) -> None:
        self.lexicon, self.hierarchy = lexicon, hierarchy
        vectors = lexicon.vectors
        self._child_mean = averaging(hierarchy.children)
        self._parent_mean = averaging(hierarchy.parents)
        self._typical_child = self._child_mean @ vectors
        self._typical_parent = self._parent_mean @ vectors
        # A class is known by its members too: `Port` means less than `Port` with its wines.
        self._family = unit(vectors + unit(averaging(hierarchy.descendants) @ vectors))
        self._expected_child = unit(lexicon.neighbours[-1] @ self._typical_child)

    def __call__(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Each feature by name, in a shape that broadcasts to (rows, concepts)."""
        similarities = self.lexicon.similarities(rows)
        return dict(
            [
                *self._meaning(rows, similarities),
                *self._wording(rows),
                *self._relatives(rows, similarities),
                *self._positions(rows),
            ]
        )

    def possible(self, rows: np.ndarray) -> np.ndarray:
        """(rows, concepts): all but the child itself, its parents and unused expressions."""
        parents, children = self.hierarchy.parents, self.hierarchy.children
        unused = self.lexicon.compound & (parents.sum(axis=1) + children.sum(axis=1) == 0)
        return _without_self((parents[rows].toarray() == 0) & ~unused, rows)

    def _meaning(self, rows: np.ndarray, similarities: np.ndarray) -> _Named:
        lexicon, hierarchy, vectors = self.lexicon, self.hierarchy, self.lexicon.vectors
        own = vectors[rows]
        yield "similarity", similarities
        yield "child's best similarity", lexicon.best[rows, None]
        yield "parent's best similarity", lexicon.best
        yield "similarity rank", log_ranks(similarities)
        yield "nearest sibling", _largest(similarities, hierarchy.children)
        yield "nearest descendant", _largest(similarities, hierarchy.descendants)
        yield "nearest grandparent", _largest(similarities, hierarchy.parents)
        yield "typical sibling", similarities @ self._child_mean.T
        yield "typical parent", self._typical_parent[rows] @ vectors.T
        yield "typical children", self._typical_child[rows] @ self._typical_child.T
        yield "expected child", own @ self._expected_child.T
        yield (
            "expected parent",
            unit(lexicon.neighbours[-1][rows] @ self._typical_parent) @ vectors.T,
        )
        for name, relatives in (("parent", hierarchy.parents), ("child", hierarchy.children)):
            known = np.unique(relatives[rows].indices)
            nearest = _largest(lexicon.similarities(known).T, relatives[rows][:, known])
            yield f"nearest known {name}", nearest.T
        for temperature, neighbours in zip(TEMPERATURES, lexicon.neighbours, strict=True):
            yield f"neighbours' parent {temperature}", _root(neighbours[rows] @ hierarchy.parents)
            yield f"neighbours' child {temperature}", _root(hierarchy.parents[rows] @ neighbours.T)
        families = _without_self(self._family[rows] @ self._family.T, rows)
        yield "family similarity", families
        yield "child's best family similarity", families.max(axis=1, keepdims=True)
        yield "nearest sibling family", _largest(families, hierarchy.children)

    def _wording(self, rows: np.ndarray) -> _Named:
        lexicon, hierarchy = self.lexicon, self.hierarchy
        covered = _without_self((lexicon.words[rows] @ lexicon.rare_words.T).toarray(), rows)
        covering = _without_self((lexicon.rare_words[rows] @ lexicon.words.T).toarray(), rows)
        same_head = _without_self((lexicon.last_words[rows] @ lexicon.last_words.T).toarray(), rows)
        contained = covered > 0.999
        yield "parent's words in child", covered
        yield "child's words in parent", covering
        yield "parent's name in child", contained
        yield "child's name in parent", covering > 0.999
        yield "same last word", same_head
        yield "parent's name ends child", contained * same_head
        yield "descendant's name in child", contained @ hierarchy.ancestors > 0
        yield (
            "parent's letters in child",
            (lexicon.grams[rows] @ averaging(lexicon.grams).T).toarray(),
        )
        yield "words of nearest sibling", _largest(np.sqrt(covered * covering), hierarchy.children)
        yield "siblings' last word", same_head @ self._child_mean.T
        yield "parent in definition", (lexicon.definitions[rows] @ lexicon.rare_words.T).toarray()
        yield "child in definition", (lexicon.rare_words[rows] @ lexicon.definitions.T).toarray()

    def _relatives(self, rows: np.ndarray, similarities: np.ndarray) -> _Named:
        hierarchy = self.hierarchy
        parents, children = hierarchy.parents, hierarchy.children
        ancestors, descendants = hierarchy.ancestors[rows], hierarchy.descendants[rows]
        shared_parents = _without_self((parents[rows] @ children).toarray(), rows)
        yield "already an ancestor", ancestors.toarray()
        yield "already a descendant", descendants.toarray()
        yield "already a child", children[rows].toarray()
        yield "shared parents", np.log1p(shared_parents)
        yield "shared children", np.log1p((children[rows] @ parents).toarray())
        yield "child of an ancestor", (ancestors @ children).toarray() > 0
        yield "shared ancestors", (averaging(ancestors) @ hierarchy.descendants).toarray()
        yield "shared descendants", (averaging(descendants) @ hierarchy.ancestors).toarray()
        yield "siblings' other parent", _root(self._parent_mean[rows] @ self._child_mean @ parents)
        lengths = np.sqrt(np.maximum(parents.sum(axis=1), 1))
        alike = shared_parents / lengths[rows, None] / lengths
        yield "sibling with the same parents", _largest(alike, children)
        yield "similar sibling with the same parents", _largest(alike * similarities, children)

    def _positions(self, rows: np.ndarray) -> _Named:
        hierarchy = self.hierarchy
        parents, children = hierarchy.parents.sum(axis=1), hierarchy.children.sum(axis=1)
        facts = {
            "parents": np.log1p(parents),
            "children": np.log1p(children),
            "ancestors": np.log1p(hierarchy.ancestors.sum(axis=1)),
            "descendants": np.log1p(hierarchy.descendants.sum(axis=1)),
            "no parent": parents == 0,
            "no child": children == 0,
            "equivalents": (self._parent_mean * hierarchy.children).sum(axis=1),
            "children's parents": np.log1p(self._child_mean @ parents),
            "words": np.log1p(self.lexicon.words.sum(axis=1)),
            "compound": self.lexicon.compound,
        }
        for name, values in facts.items():
            yield f"child: {name}", values[rows, None]
            yield f"parent: {name}", values


def log_ranks(scores: np.ndarray) -> np.ndarray:
    """The logarithm of each score's rank in its row: 0 for the highest."""
    ranks = np.empty(scores.shape, dtype=np.float32)
    places = np.log1p(np.arange(scores.shape[1], dtype=np.float32))
    np.put_along_axis(ranks, np.argsort(-scores, axis=1), places[None], axis=1)
    return ranks


def _largest(values: np.ndarray, relation: sparse.csr_array) -> np.ndarray:
    """In each row of `values`, the largest among each concept's relatives, or 0 if it has none."""
    largest = np.zeros((len(values), relation.shape[0]), dtype=np.float32)
    some = np.diff(relation.indptr) > 0
    if some.any():
        starts = relation.indptr[:-1][some]
        largest[:, some] = np.maximum.reduceat(values[:, relation.indices], starts, axis=1)
    return largest


def averaging(weights: sparse.sparray) -> sparse.csr_array:
    """Rows scaled to sum to 1."""
    return (weights * (1 / np.maximum(weights.sum(axis=1), 1e-12))[:, None]).tocsr()


def _root(shares: sparse.csr_array) -> np.ndarray:
    return shares.sqrt().toarray()


def _without_self(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    values[np.arange(len(rows)), rows] = 0
    return values


def _bags(*collections: Sequence[Iterable[str]]) -> list[sparse.csr_array]:
    """A 0/1 matrix of texts by tokens for each collection, over one shared vocabulary."""
    vocabulary: dict[str, int] = {}
    cells = [
        [
            (row, vocabulary.setdefault(token, len(vocabulary)))
            for row, tokens in enumerate(texts)
            for token in dict.fromkeys(tokens)
        ]
        for texts in collections
    ]
    return [
        sparse.csr_array(
            (np.ones(len(pairs), np.float32), tuple(np.array(pairs, np.int64).reshape(-1, 2).T)),
            shape=(len(texts), len(vocabulary)),
        )
        for texts, pairs in zip(collections, cells, strict=True)
    ]
