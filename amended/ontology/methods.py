"""Ways to predict a fold's missing labels. Each sees the training set and the node vectors only."""

import itertools
import math
from collections.abc import Callable

import numpy as np
from scipy import sparse, special

from amended.ontology.blocks import best_threshold
from amended.ontology.features import Features, Lexicon
from amended.ontology.folds import Training
from amended.ontology.hierarchy import Hierarchy
from amended.ontology.ranker import Ranker, Trial, fit_ranker
from amended.ontology.rehearsals import Rehearsal, rehearsals
from amended.ontology.templates import Labels
from amended.tables.rdf.names import phrase

Predictor = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From nodes and templates to true or false for each cell, whatever other cells are asked for."""

SIMILARITY_TEMPERATURE = 0.05
# The R-GCN rehearses until so many axioms have been hidden from it, or so many times.
REHEARSED_AXIOMS, MAX_REHEARSALS = 150, 5


def every_candidate(training: Training, vectors: np.ndarray, seed: int) -> Predictor:
    """Baseline: every node has every template."""
    return lambda nodes, templates: np.ones((len(nodes), len(templates)), dtype=bool)


def similar_names(training: Training, vectors: np.ndarray, seed: int) -> Predictor:
    """Baseline: a node takes the labels of the nodes whose vectors are closest to its own."""

    def votes(labels: Labels, nodes: np.ndarray, templates: np.ndarray) -> np.ndarray:
        similarities = vectors[nodes] @ vectors.T
        similarities[np.arange(len(nodes)), nodes] = -np.inf
        weights = special.softmax(similarities / SIMILARITY_TEMPERATURE, axis=1)
        return weights @ sparse.csr_array(labels.matrix()[:, templates])

    threshold = best_threshold(
        [
            block.f1_curve(votes(visible.labels, block.nodes, block.templates))
            for _, visible, block in rehearsals(training, np.random.default_rng(seed))
        ]
    )
    return lambda nodes, templates: votes(training.labels, nodes, templates) > threshold


def rgcn(training: Training, vectors: np.ndarray, seed: int) -> Predictor:
    """The paper's model, with the threshold that finds hidden axioms best."""
    from amended.ontology.rgcn import fit_network  # Needs PyTorch.

    hidden = len(training.labels.axioms[0]) / training.parts
    count = min(math.ceil(REHEARSED_AXIOMS / hidden), MAX_REHEARSALS)
    some = itertools.islice(rehearsals(training, np.random.default_rng(seed)), count)
    threshold = best_threshold(
        [
            block.f1_curve(fit_network(visible, vectors, seed).scores(block.nodes, block.templates))
            for _, visible, block in some
        ]
    )
    network = fit_network(training, vectors, seed)
    return lambda nodes, templates: network.scores(nodes, templates) > threshold


def ranker(training: Training, vectors: np.ndarray, seed: int) -> Predictor:
    """The model behind `amended suggest`, fitted on axioms held out of the training set."""
    generator = np.random.default_rng(seed)
    links = _Links(training.labels, vectors)
    rehearsed = list(rehearsals(training, generator))
    trials = list(map(links.trial, rehearsed))
    model = fit_ranker(links.lexicon, trials, generator)
    threshold = best_threshold(
        [
            block.f1_curve(
                links.scores(model, trial.visible, visible.labels, block.nodes, block.templates)
            )
            for trial, (_, visible, block) in zip(trials, rehearsed, strict=True)
        ]
    )
    return lambda nodes, templates: (
        links.scores(model, links.hierarchy, training.labels, nodes, templates) > threshold
    )


class _Links:
    """The rules as a hierarchy: each axiom links its body, as the child, to its head.

    A side with several predicates is one more concept, after the nodes.
    """

    def __init__(self, labels: Labels, vectors: np.ndarray) -> None:
        axioms, axiom_of_label = labels.axioms
        sides: dict[tuple[int, ...], int] = {(node,): node for node in range(len(labels.nodes))}
        links = [[sides.setdefault(side, len(sides)) for side in axiom] for axiom in axioms]
        self.hierarchy = Hierarchy(len(sides), np.array(links))
        names = [phrase(node) for node in labels.nodes]
        self.lexicon = Lexicon(
            names=[" ".join(names[node] for node in side) for side in sides],
            vectors=np.array([vectors[list(side)].sum(0) / max(len(side), 1) for side in sides]),
            compound=np.array([len(side) != 1 for side in sides]),
        )
        self.in_body = np.array([template.slot >= 0 for template in labels.templates])
        self.plain = np.zeros(len(labels.templates), dtype=bool)
        self.other_side = np.full(len(labels.templates), -1)
        """What a template links its node to; -1 if the slot shares its side with a predicate."""
        for template, number in zip(labels.pairs[:, 1], axiom_of_label, strict=True):
            body, head = axioms[number]
            own, other = (body, head) if self.in_body[template] else (head, body)
            self.plain[template] = labels.templates[template].length == len(body) + len(head)
            self.other_side[template] = sides[other] if len(own) == 1 else -1

    def trial(self, rehearsal: Rehearsal) -> Trial:
        """A trial whose candidates are the links that the block's cells stand for."""
        hidden, visible, block = rehearsal.hidden, rehearsal.visible.labels, rehearsal.block
        hierarchy = self.hierarchy.without(hidden)
        usable, children, parents = self._cells(hierarchy, visible, block.nodes, block.templates)
        rows, row_of_cell = np.unique(children[usable], return_inverse=True)
        candidates = np.zeros((len(rows), hierarchy.size), dtype=bool)
        candidates[row_of_cell, parents[usable]] = True
        missing = Hierarchy(hierarchy.size, self.hierarchy.links[hidden])
        return Trial(hierarchy, missing, rows, candidates)

    def scores(
        self,
        model: Ranker,
        hierarchy: Hierarchy,
        labels: Labels,
        nodes: np.ndarray,
        templates: np.ndarray,
    ) -> np.ndarray:
        """(nodes, templates): the probability of each cell's link."""
        usable, children, parents = self._cells(hierarchy, labels, nodes, templates)
        rows, row_of_cell = np.unique(children[usable], return_inverse=True)
        probabilities = model.probabilities(Features(self.lexicon, hierarchy), rows)
        scores = np.zeros(usable.shape)
        scores[usable] = probabilities[row_of_cell, parents[usable]]
        return scores

    def _cells(
        self, hierarchy: Hierarchy, labels: Labels, nodes: np.ndarray, templates: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each cell: whether its rule can be right, and the child and parent it links."""
        in_body, other_side = self.in_body[templates], self.other_side[templates]
        # A typed template lists the subclasses of the node it came from, so it passes only from
        # one leaf to another. Leaves are told by the visible hierarchy, never by that list.
        leaf = hierarchy.children.sum(axis=1) == 0
        from_leaves = ~np.isin(templates, labels.pairs[~leaf[labels.pairs[:, 0]], 1])
        fits = self.plain[templates] | (in_body & from_leaves & leaf[nodes, None])
        return (
            fits & (other_side >= 0),
            np.where(in_body, nodes[:, None], other_side),
            np.where(in_body, other_side, nodes[:, None]),
        )
