"""What an ontology already says, and what it rules out. This is not a full OWL reasoner."""

import functools
from collections.abc import Hashable, Mapping, Sequence, Set

import numpy as np

from amended.ontology.hierarchy import Hierarchy


def implied_links(
    size: int,
    links: np.ndarray,
    definitions: Sequence[tuple[int, Sequence[int]]],
    existentials: Mapping[int, tuple[Hashable, int]],
    superproperties: Mapping[Hashable, Set[Hashable]],
) -> np.ndarray:
    """The links that two rules add, applied until nothing changes.

    Whatever lies under all parts of a definition lies under the class it defines. `r some C` lies
    under `s some D` when r is s or a subproperty of it, and C is D or lies under it.
    """
    known = len(links)
    somes = np.array(list(existentials), dtype=np.int64)
    fillers = np.array([filler for _, filler in existentials.values()], dtype=np.int64)
    properties = [property_ for property_, _ in existentials.values()]
    while True:
        hierarchy = Hierarchy(size, links)
        above, below = hierarchy.upwards, hierarchy.downwards
        found = [
            (somes[narrow], somes[broad])
            for narrow, broad in zip(*above[fillers][:, fillers].nonzero(), strict=True)
            if properties[broad] in superproperties[properties[narrow]]
        ]
        for defined, parts in definitions:
            members = np.flatnonzero(below[list(parts)].sum(axis=0) == len(parts))
            found += [(member, defined) for member in members]
        pairs = np.array(found, dtype=np.int64).reshape(-1, 2)
        new = pairs[above[pairs[:, 0], pairs[:, 1]] == 0] if found else pairs
        if not len(new):
            return links[known:]
        links = np.concatenate([links, new])


class Constraints:
    """Tells which new links would be entailed, close a cycle or break a disjointness."""

    def __init__(self, hierarchy: Hierarchy, disjoint: np.ndarray, related: np.ndarray) -> None:
        # Dense, so that accepting a link is one small update.
        self.above = hierarchy.upwards.astype(bool).toarray()
        self.disjoint = np.concatenate([disjoint, disjoint[:, ::-1]])
        self.related = np.concatenate([related, related[:, ::-1]])

    def allowed_parents(self, child: int) -> np.ndarray:
        """For each entry, whether `child` may be put under it."""
        below = self.above[:, child]
        # A new parent is inherited by all descendants, so it must suit their other ancestors too.
        inherited = self.above[below].any(axis=0)
        excluded = np.concatenate(
            [self.disjoint[inherited[self.disjoint[:, 0]]], self.related[below[self.related[:, 0]]]]
        )
        clashing = self.above[:, np.unique(excluded[:, 1])].any(axis=1)
        return ~(self.above[child] | below | clashing | self.unsatisfiable)

    @functools.cached_property
    def unsatisfiable(self) -> np.ndarray:
        """Which entries lie under two disjoint ones already. Allowed links never add to them."""
        found = np.zeros(len(self.above), dtype=bool)
        for one, others in enumerate(Hierarchy(len(found), self.disjoint).parents.tolil().rows):
            if others:
                below = np.flatnonzero(self.above[:, one])
                found[below] |= self.above[np.ix_(below, others)].any(axis=1)
        return found

    def accept(self, child: int, parent: int) -> None:
        """Judge later links as if this one were stated."""
        if not self.above[child, parent]:
            self.above[self.above[:, child] & ~self.above[:, parent]] |= self.above[parent]
