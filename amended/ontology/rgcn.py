"""The unary-template R-GCN of Li et al. (2019), with the settings of Li et al. (2021).

Two departures keep SUMO affordable. A layer too large for one matrix per edge type mixes a few
shared bases, and the penalty on the distance between siblings samples one pair of them a step.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional

from amended.ontology.convolutions import Edges, convolution
from amended.ontology.folds import Training
from amended.training.loop import train
from amended.training.objective import Objective, Phase
from amended.training.settings import TrainingSettings

HIDDEN_UNITS = 32
SIBLING_PENALTY = 0.1


def build_edges(training: Training) -> Edges:
    """Each triple both ways with its template as the type, and a self-loop on connected nodes."""
    connected, symmetric = training.connected, training.symmetric
    symmetric = symmetric[np.isin(symmetric[:, [0, 2]], connected).all(axis=1)]
    triples = np.concatenate([training.directed, symmetric])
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
        self.edges = build_edges(training)
        self.register_buffer("vectors", torch.tensor(vectors).float(), persistent=False)
        self.register_buffer("labels", torch.tensor(training.labels.matrix()), persistent=False)
        self.first = convolution(vectors.shape[1], HIDDEN_UNITS, self.edges)
        self.second = convolution(HIDDEN_UNITS, HIDDEN_UNITS, self.edges)
        self.last = convolution(HIDDEN_UNITS, len(training.labels.templates), self.edges)

    def logits(self, nodes: Tensor) -> Tensor:
        """(nodes, templates)."""
        states = self.first(self.vectors, self.edges).relu()
        states = self.second(states, self.edges).relu()
        return self.last(states, self.edges, nodes)

    def forward(self, batch: pa.Table) -> Tensor:
        nodes = torch.tensor(batch["node"].to_numpy(), device=self.vectors.device)
        first, second = self.edges.siblings(nodes) if self.training else (nodes[:0], nodes[:0])
        logits, firsts, seconds = self.logits(torch.cat([nodes, first, second])).split(
            [len(nodes), len(first), len(second)]
        )
        loss = functional.binary_cross_entropy_with_logits(logits, self.labels[nodes].float())
        # A mean over templates, like the loss. Their sum would outweigh it, and flatten the logits.
        return loss + SIBLING_PENALTY * (firsts - seconds).abs().mean(dim=1).sum() / len(nodes)

    @torch.no_grad()
    def probabilities(self, nodes: np.ndarray) -> np.ndarray:
        """(nodes, templates)."""
        return self.logits(torch.tensor(nodes, device=self.vectors.device)).sigmoid().cpu().numpy()


def fit_network(
    training: Training, vectors: np.ndarray, validation: np.ndarray, seed: int
) -> TemplateNetwork:
    """Train on the connected nodes but `validation`, which stay in the graph."""
    nodes = np.setdiff1d(training.connected, validation)
    settings = TrainingSettings(
        epochs=200,
        patience=30,
        batch_size=len(training.connected),
        learning_rate=1e-3,
        warmup_share=0,
        weight_decay=0,
        seed=seed,
    )
    torch.manual_seed(seed)
    course = _Course(TemplateNetwork(training, vectors))
    phase = Phase("templates", pa.table({"node": nodes}), pa.table({"node": validation}), settings)
    train(course, [phase])
    return course.network


class _Course:
    def __init__(self, network: TemplateNetwork) -> None:
        self.network = network

    def objective(self, phase: str) -> Objective:
        return self.network

    def save(self, folder: Path) -> None:
        """Nothing is kept: a network serves one fold."""
