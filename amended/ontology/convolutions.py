"""A relational graph convolution."""

import numpy as np
import torch
from torch import Tensor, nn


class Edges(nn.Module):
    """Typed edges. A group, the edges of one type into one node, shares a weight of 1."""

    sources: Tensor
    types: Tensor
    targets: Tensor
    weights: Tensor

    def __init__(self, triples: np.ndarray) -> None:
        """`triples` is (edges, 3): source, type, target."""
        super().__init__()
        shape = triples.max(axis=0, initial=0) + 1
        sources, types, targets = np.unravel_index(
            np.unique(np.ravel_multi_index(tuple(triples.T), shape)), shape
        )
        groups = targets * shape[1] + types
        weights = (1 / np.bincount(groups)[groups]).astype(np.float32)
        buffers = {"sources": sources, "types": types, "targets": targets, "weights": weights}
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values), persistent=False)


class Convolution(nn.Module):
    """A matrix for each type of edge, and one for a node's own state."""

    def __init__(self, inputs: int, outputs: int, types: int) -> None:
        super().__init__()
        self.matrices, self.shape = nn.Linear(inputs, (types + 1) * outputs, False), (-1, outputs)

    def forward(self, states: Tensor, edges: Edges) -> Tensor:
        projected = self.matrices(states).unflatten(1, self.shape)
        messages = edges.weights[:, None] * projected[edges.sources, edges.types]
        return projected[:, -1].index_add(0, edges.targets, messages)
