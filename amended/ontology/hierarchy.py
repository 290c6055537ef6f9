"""Links from children to parents, and what follows from them."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Hierarchy:
    """A directed graph over `size` concepts. It may have cycles: they state equivalence.

    Each relation is a sparse 0/1 matrix whose row lists that concept's relatives.
    """

    size: int
    links: np.ndarray
    """(links, 2): a child and its parent."""

    @functools.cached_property
    def parents(self) -> sparse.csr_array:
        ones = np.ones(len(self.links), dtype=np.float32)
        return _indicator(sparse.csr_array((ones, tuple(self.links.T)), (self.size, self.size)))

    @functools.cached_property
    def children(self) -> sparse.csr_array:
        return self.parents.T.tocsr()

    @functools.cached_property
    def ancestors(self) -> sparse.csr_array:
        reached = self.parents
        while (further := _indicator(reached + reached @ reached)).nnz > reached.nnz:
            reached = further
        return reached

    @functools.cached_property
    def descendants(self) -> sparse.csr_array:
        return self.ancestors.T.tocsr()

    @functools.cached_property
    def upwards(self) -> sparse.csr_array:
        """Each concept itself and its ancestors."""
        return _indicator(self.ancestors + sparse.eye_array(self.size, format="csr"))

    @functools.cached_property
    def downwards(self) -> sparse.csr_array:
        """Each concept itself and its descendants."""
        return self.upwards.T.tocsr()

    def without(self, rows: np.ndarray) -> "Hierarchy":
        """The hierarchy less these rows of `links`."""
        return Hierarchy(self.size, np.delete(self.links, rows, axis=0))


def hide(links: int, parts: int, rounds: int, generator: np.random.Generator) -> list[np.ndarray]:
    """Sets of link numbers to hold out in turn: `rounds` shuffles, each cut into `parts`."""
    shuffles = (generator.permutation(links) for _ in range(rounds))
    return [part for shuffle in shuffles for part in np.array_split(shuffle, parts) if len(part)]


def _indicator(counts: sparse.csr_array) -> sparse.csr_array:
    return (counts > 0).astype(np.float32)
