"""The unary-template R-GCN of Li et al. (2019). docs/reference/papers.md has our changes."""

import math
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional

from amended.fitting.loop import train
from amended.fitting.objective import Objective, Phase
from amended.fitting.settings import TrainingSettings
from amended.ontology.convolutions import Convolution, Edges
from amended.ontology.folds import Training
from amended.ontology.likenesses import KINDS, LIKENESSES, Likenesses, Templates

# Chosen on axioms hidden from the first training fold of Wine, Economy and SUMO.
WIDTH, STEPS, LEARNING_RATE, HIDDEN_SHARE = 32, 200, 0.01, 0.2
INPUT_DROPOUT, HIDDEN_DROPOUT = 0.8, 0.2
NODES_AT_ONCE, TEMPLATES_AT_ONCE = 192, 512
EDGE_TYPES = 4


def build_edges(training: Training) -> Edges:
    """An edge's type is its way through a rule: to the head, back, along one side, or a loop."""
    connected, symmetric = training.connected, training.symmetric[:, [0, 2]]
    symmetric = symmetric[np.isin(symmetric, connected).all(axis=1)]
    forward, loops = training.directed[:, [0, 2]], np.stack([connected, connected], axis=1)
    types = [forward, forward[:, ::-1], np.concatenate([symmetric, symmetric[:, ::-1]]), loops]
    return Edges(np.concatenate([np.insert(ends, 1, n, axis=1) for n, ends in enumerate(types)]))


class TemplateNetwork(Objective):
    """Convolutions give the nodes' states. A template is scored through the nodes that are in it.

    Most templates have one or two examples, which is too few to learn an output row for each.
    """

    mixed_precision = False
    vectors: Tensor

    def __init__(self, training: Training, vectors: np.ndarray) -> None:
        super().__init__()
        self.known, self.templates = training, Templates(training.labels, vectors)
        self.register_buffer("vectors", torch.tensor(self.templates.vectors), persistent=False)
        self.first = Convolution(vectors.shape[1] + 1, WIDTH, EDGE_TYPES)
        self.second = Convolution(WIDTH, WIDTH, EDGE_TYPES)
        self.of_node = nn.Linear(WIDTH, 2 * WIDTH)
        self.of_template = nn.Linear(2 * WIDTH + KINDS, 2 * WIDTH)
        self.of_pair = nn.Linear(LIKENESSES, WIDTH)
        self.last = nn.Linear(WIDTH, 1)

    def logits(self, visible: Training, nodes: np.ndarray, templates: np.ndarray) -> Tensor:
        """(nodes, templates), where the labels that the nodes have are minus infinity."""
        edges, tensor = build_edges(visible).to(self.vectors.device), self.vectors.new_tensor
        seen = Likenesses(self.templates, visible, templates)
        states = functional.dropout(self.vectors, INPUT_DROPOUT, self.training)
        # The constant lets a node tell which kinds of edges it has.
        states = functional.pad(states, (0, 1), value=1)
        for layer in (self.first, self.second):
            states = functional.dropout(layer(states, edges).relu(), HIDDEN_DROPOUT, self.training)
        through = [tensor(each.toarray()) @ states for each in (seen.concepts, seen.holders)]
        kinds = tensor(self.templates.kinds[templates])
        template, template_key = self.of_template(torch.cat([*through, kinds], dim=1)).chunk(2, 1)
        node, node_key = self.of_node(states[nodes]).chunk(2, 1)
        hidden = (self.of_pair(tensor(seen(nodes))) + node[:, None] + template).relu()
        logits = self.last(hidden)[..., 0] + node_key @ template_key.T / WIDTH
        # Without the offset, the first steps would do nothing but learn that labels are rare.
        logits = logits - math.log(len(self.vectors)) / 2
        return logits.masked_fill(tensor(seen.labels[nodes].toarray()).bool(), -math.inf)

    def forward(self, batch: pa.Table) -> Tensor:
        """Hide some axioms and find them again: a rule's own edges would give its labels away."""
        generator, labels = np.random.default_rng(batch["step"][0].as_py()), self.known.labels
        axioms, axiom_of_label = labels.axioms
        hidden = generator.choice(len(axioms), math.ceil(HIDDEN_SHARE * len(axioms)), replace=False)
        visible = self.known.without(hidden)
        wanted = labels.pairs[np.isin(axiom_of_label, hidden)]
        kept = visible.labels.pairs
        wanted = wanted[np.isin(wanted[:, 1], kept[:, 1]) & np.isin(wanted[:, 0], kept[:, 0])]
        nodes = generator.permutation(np.unique(wanted[:, 0]))[:NODES_AT_ONCE]
        templates = generator.permutation(np.unique(wanted[:, 1]))
        is_own = np.isin(templates, wanted[np.isin(wanted[:, 0], nodes), 1])
        templates = np.append(templates[is_own], templates[~is_own])[:TEMPLATES_AT_ONCE]
        logits = self.logits(visible, nodes, templates)
        is_open = logits.isfinite()
        width = len(labels.templates)
        truth = np.isin(nodes[:, None] * width + templates, wanted @ [width, 1])
        loss = functional.binary_cross_entropy_with_logits(
            logits[is_open], logits.new_tensor(truth)[is_open], reduction="sum"
        )
        return loss / max(len(nodes), 1)

    @torch.no_grad()
    def scores(self, nodes: np.ndarray, templates: np.ndarray) -> np.ndarray:
        """From 0 to 1, for the labels that connected nodes lack: (nodes, templates)."""
        parts = np.array_split(nodes, max(len(nodes) // NODES_AT_ONCE, 1))
        chances = torch.cat([self.logits(self.known, each, templates) for each in parts]).sigmoid()
        return chances.cpu().numpy() * np.isin(nodes, self.known.connected)[:, None]


def fit_network(training: Training, vectors: np.ndarray, seed: int) -> TemplateNetwork:
    """A network that has been trained on these axioms."""
    steps = pa.table({"step": (STEPS + 1) * seed + np.arange(STEPS + 1)})
    settings = TrainingSettings(
        epochs=1, batch_size=1, learning_rate=LEARNING_RATE, warmup_share=0.05, seed=seed
    )
    torch.manual_seed(seed)
    course = _Course(TemplateNetwork(training, vectors))
    train(course, [Phase("templates", steps[1:], steps[:1], settings)])
    return course.network


class _Course:
    def __init__(self, network: TemplateNetwork) -> None:
        self.network = network

    def objective(self, phase: str) -> Objective:
        return self.network

    def save(self, folder: Path) -> None:
        """Nothing is kept: a network serves one fold."""
