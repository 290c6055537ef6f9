"""How like a node is to the concepts in a template, and to the nodes that have that template."""

import numpy as np
from scipy import sparse, special

from amended.ontology.features import averaging
from amended.ontology.folds import Training
from amended.ontology.templates import Labels
from amended.storage.embeddings import unit

TEMPERATURES = (0.05, 0.15)
KINDS, LIKENESSES = 4, 14


class Templates:
    """What a template's own text says of it, and the nodes' vectors."""

    def __init__(self, labels: Labels, vectors: np.ndarray) -> None:
        # What all concepts of one domain share says nothing about any pair of them.
        self.vectors = unit(vectors - vectors.mean(axis=0)).astype(np.float32)
        self.similarities = self.vectors @ self.vectors.T
        np.fill_diagonal(self.similarities, 0)
        self.kinds = np.zeros((len(labels.templates), KINDS), np.float32)
        """Whether the slot is in the body, whether it is untyped, and which sides are compound."""
        axioms, axiom_of_label = labels.axioms
        cells = set()
        for (node, template), number in zip(labels.pairs.tolist(), axiom_of_label, strict=True):
            (body, head), (slot, length, _) = axioms[number], labels.templates[template]
            self.kinds[template] = (
                slot >= 0,
                length == len(body + head),
                len(body) > 1,
                len(head) > 1,
            )
            cells |= {(template, other) for other in body + head if other != node}
        self.concepts = _matrix(np.array(sorted(cells)), (len(labels.templates), len(vectors)))


class Likenesses:
    """For some templates, as far as the visible axioms tell."""

    def __init__(self, known: Templates, visible: Training, templates: np.ndarray) -> None:
        self.similarities = known.similarities
        size = len(self.similarities)
        self._all = _matrix(visible.labels.pairs, (size, len(known.kinds)))
        self._up = _matrix(visible.directed[:, [0, 2]], (size, size))
        self.labels = self._all[:, templates]
        self.concepts = averaging(known.concepts[templates])
        self.holders = averaging(self.labels.T)

    def __call__(self, nodes: np.ndarray) -> np.ndarray:
        """(nodes, templates, `LIKENESSES`)."""
        similar, up, down = self.similarities[nodes], self._up, self._up.T.tocsr()
        concepts, labels = self.concepts.T, self.labels
        found = [similar @ concepts, similar @ self.holders.T]
        found += [averaging(way[nodes]) @ self.similarities @ concepts for way in (up, down)]
        for temperature in TEMPERATURES:
            near = special.softmax(similar / temperature, axis=1)
            found += [np.sqrt(near @ concepts), np.sqrt(near @ labels)]
        nearest = np.log1p(np.exp(similar / TEMPERATURES[0]) @ labels) * TEMPERATURES[0]
        itself = sparse.eye_array(len(self.similarities), format="csr")[nodes]
        paths = [itself, up[nodes] @ up, down[nodes] @ down, up[nodes] @ down + down[nodes] @ up]
        found += [nearest, *((each @ concepts).toarray() > 0 for each in paths)]
        found.append(np.sqrt((averaging(self._all[nodes] @ self._all.T) @ labels).toarray()))
        return 3 * np.stack(found, axis=2, dtype=np.float32)


def _matrix(cells: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    rows, columns = cells.reshape(-1, 2).T
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
