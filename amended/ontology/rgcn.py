"""The unary-template R-GCN of Li et al. (2019). docs/papers.md lists where we depart from it."""

import copy
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional

from amended.fitting.loop import Monitor, train
from amended.fitting.objective import Objective, Phase
from amended.fitting.settings import TrainingSettings
from amended.ontology.convolutions import Convolution, Edges
from amended.ontology.folds import Training
from amended.ontology.rehearsals import Rehearsal

# Chosen on axioms hidden from the first training fold of Wine, Economy and SUMO.
MIN_WIDTH, NODES_PER_BATCH, MAX_STEPS = 32, 512, 420
LEARNING_RATE, VECTOR_LENGTH = 0.01, 3
EDGE_DROPOUT, INPUT_DROPOUT, HIDDEN_DROPOUT = 0.9, 0.3, 0.2
EPOCHS = (30, 45, 60, 90, 120, 160)
"""Where training may stop. Later on it learns the missing rules by heart, as negatives."""


def build_edges(training: Training) -> Edges:
    """Each triple both ways with its template as the type, and a self-loop on connected nodes."""
    connected, symmetric = training.connected, training.symmetric
    symmetric = symmetric[np.isin(symmetric[:, [0, 2]], connected).all(axis=1)]
    triples = np.concatenate([training.directed, symmetric])[:, :3]
    loops = np.stack([connected, np.full_like(connected, -1), connected], axis=1)
    return Edges(np.concatenate([triples, triples[:, ::-1], loops]))


class TemplateNetwork(Objective):
    """Three convolutions from a node's vector to one logit per unary template."""

    mixed_precision = False
    decays = False
    vectors: Tensor
    labels: Tensor

    def __init__(self, training: Training, vectors: np.ndarray) -> None:
        super().__init__()
        self.edges, labels = build_edges(training), training.labels.matrix()
        features = VECTOR_LENGTH * functional.normalize(torch.tensor(vectors).float())
        self.register_buffer("vectors", features, persistent=False)
        self.register_buffer("labels", torch.tensor(labels), persistent=False)
        self.density = float(labels[training.connected].mean())
        width = max(MIN_WIDTH, math.isqrt(labels.shape[1]))
        self.first = Convolution(vectors.shape[1], width, self.edges)
        self.second = Convolution(width, width, self.edges)
        self.last = Convolution(width, labels.shape[1], self.edges)

    def logits(self, nodes: Tensor) -> Tensor:
        """(nodes, templates)."""
        # A rule's own edges give its labels away, and a missing rule has none.
        graph = self.edges, self.edges.thinned(EDGE_DROPOUT if self.training else 0)
        states = functional.dropout(self.vectors, INPUT_DROPOUT, self.training)
        for layer in (self.first, self.second):
            states = functional.dropout(layer(states, *graph).relu(), HIDDEN_DROPOUT, self.training)
        # Without the offset, the first steps would do nothing but learn that labels are rare.
        return self.last(states, *graph, nodes) + math.log(self.density)

    def forward(self, batch: pa.Table) -> Tensor:
        nodes = torch.tensor(batch["node"].to_numpy(), device=self.vectors.device)
        logits = self.logits(nodes)
        return functional.binary_cross_entropy_with_logits(
            logits, self.labels[nodes].float(), pos_weight=logits.new_tensor(self.density**-0.5)
        )

    @torch.no_grad()
    def scores(self, nodes: np.ndarray) -> np.ndarray:
        """From 0 to 1, for the labels that connected nodes lack: (nodes, templates)."""
        rows = torch.tensor(nodes, device=self.vectors.device)
        is_open = torch.isin(rows, self.edges.targets)[:, None] & ~self.labels[rows]
        chances = self.logits(rows).sigmoid() * is_open
        # A node seldom lacks many labels, so its guesses compete.
        return (chances / (1 + chances.sum(dim=1, keepdim=True)).sqrt()).cpu().numpy()


def stops(training: Training) -> list[int]:
    """The `EPOCHS` that are worth waiting for, which are fewer where each takes many steps."""
    steps = math.ceil(len(training.connected) / NODES_PER_BATCH)
    return [each for each in EPOCHS if each * steps <= MAX_STEPS] or [EPOCHS[0]]


def rehearse(
    rehearsal: Rehearsal, vectors: np.ndarray, epochs: Sequence[int], seed: int
) -> np.ndarray:
    """F1 on the hidden axioms, (epochs, thresholds)."""
    block, networks = rehearsal.block, fit_networks(rehearsal.visible, vectors, epochs, seed)
    scores = (network.scores(block.nodes)[:, block.templates] for network in networks)
    return np.array(list(map(block.f1_curve, scores)))


def fit_networks(
    training: Training, vectors: np.ndarray, epochs: Sequence[int], seed: int
) -> list[TemplateNetwork]:
    """Train on all the connected nodes, and give the network as it is after each of `epochs`."""
    nodes = pa.table({"node": training.connected})
    settings = TrainingSettings(
        epochs=max(epochs),
        patience=max(epochs) + 1,
        batch_size=NODES_PER_BATCH,
        learning_rate=LEARNING_RATE,
        warmup_share=0,
        weight_decay=0,
        seed=seed,
    )
    torch.manual_seed(seed)
    course = _Course(TemplateNetwork(training, vectors), epochs)
    # The loop wants rows to validate on, though its choice of weights is not used.
    train(course, [Phase("templates", nodes, nodes[:1], settings)], monitor=course)
    return course.copies


class _Course(Monitor):
    def __init__(self, network: TemplateNetwork, epochs: Sequence[int]) -> None:
        self.network, self.epochs = network, epochs
        self.copies: list[TemplateNetwork] = []

    def on_step(self, phase: str, step: int, steps: int) -> None:
        if step * max(self.epochs) / steps in self.epochs:
            shared = {id(each): each for each in (self, *self.network.buffers())}
            self.copies.append(copy.deepcopy(self.network, shared).eval())

    def objective(self, phase: str) -> Objective:
        return self.network

    def save(self, folder: Path) -> None:
        """Nothing is kept: a network serves one fold."""
