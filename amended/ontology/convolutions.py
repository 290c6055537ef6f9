"""PyTorch Geometric's `RGCNConv`, reordered for graphs with nearly as many edge types as edges.

`RGCNConv` multiplies every node by every type's matrix, and builds all those matrices from its
bases first: 640 million numbers in SUMO's last layer. These layers compute the same sums.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import RGCNConv
from torch_geometric.utils import scatter

MAX_WEIGHTS = 2**24
"""A layer with more weights than this uses bases."""
BASES = 8
ALL = slice(None)


class Edges(nn.Module):
    """Typed edges. A group, the edges of one type into one node, shares a weight of 1."""

    sources: Tensor
    types: Tensor
    targets: Tensor
    weights: Tensor
    group_starts: Tensor
    group_sizes: Tensor

    def __init__(self, triples: np.ndarray) -> None:
        """`triples` is (edges, 3): source, type, target."""
        super().__init__()
        edges = np.unique(triples[:, ::-1], axis=0)  # Sorted, so that a group is adjacent.
        _, starts, sizes = np.unique(edges[:, :2], axis=0, return_index=True, return_counts=True)
        distinct, types = np.unique(edges[:, 1], return_inverse=True)
        self.type_count = len(distinct)
        buffers = {
            "sources": edges[:, 2],
            "types": types,
            "targets": edges[:, 0],
            "weights": np.repeat(1 / sizes, sizes).astype(np.float32),
            "group_starts": starts[sizes > 1],
            "group_sizes": sizes[sizes > 1],
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values), persistent=False)

    def siblings(self, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """Two different random sources from each group of several that enters one of `nodes`."""
        enters = torch.isin(self.targets[self.group_starts], nodes)
        starts, sizes = self.group_starts[enters], self.group_sizes[enters]
        draws = torch.rand(2, len(sizes), device=sizes.device)
        first = (draws[0] * sizes).long()
        second = (first + 1 + (draws[1] * (sizes - 1)).long()) % sizes
        return self.sources[starts + first], self.sources[starts + second]


def convolution(inputs: int, outputs: int, edges: Edges) -> nn.Module:
    """A layer with one matrix per edge type, as published, or with bases if that is too large."""
    if edges.type_count * inputs * outputs <= MAX_WEIGHTS:
        return FullConvolution(inputs, outputs, edges)
    return BasisConvolution(inputs, outputs, edges)


class FullConvolution(nn.Module):
    """One matrix per type. Types with about as many edges share one batched product."""

    def __init__(self, inputs: int, outputs: int, edges: Edges) -> None:
        super().__init__()
        # Xavier with ReLU's gain, as PyTorch computes it for the stacked (types, inputs, outputs).
        bound = math.sqrt(12 / ((edges.type_count + inputs) * outputs))
        counts = torch.bincount(edges.types)
        by_type = edges.types.argsort(stable=True).split(counts.tolist())
        classes = counts.log2().ceil()
        self.types = [torch.where(classes == value)[0].tolist() for value in classes.unique()]
        self.matrices = nn.ParameterList(
            torch.empty(len(types), inputs, outputs).uniform_(-bound, bound) for types in self.types
        )
        slots = [  # types, edges; -1 pads
            nn.utils.rnn.pad_sequence([by_type[t] for t in types], True, padding_value=-1)
            for types in self.types
        ]
        self.sizes = [batch.numel() for batch in slots]
        self.slots: Tensor
        self.register_buffer("slots", torch.cat([s.flatten() for s in slots]), persistent=False)

    def forward(self, states: Tensor, edges: Edges, nodes: Tensor | slice = ALL) -> Tensor:
        """The new states of `nodes`."""
        weights = edges.weights[self.slots] * (self.slots >= 0)
        sent = states.index_select(0, edges.sources[self.slots]) * weights[:, None]
        messages = [
            (batch.unflatten(0, (len(matrices), -1)) @ matrices).flatten(0, 1)
            for batch, matrices in zip(sent.split(self.sizes), self.matrices, strict=True)
        ]
        return scatter(torch.cat(messages), edges.targets[self.slots], dim_size=len(states))[nodes]


class BasisConvolution(RGCNConv):
    """Each type's matrix is a mix of shared bases, and is never built."""

    def __init__(self, inputs: int, outputs: int, edges: Edges) -> None:
        super().__init__(inputs, outputs, edges.type_count, BASES, root_weight=False, bias=False)
        for parameter in (self.weight, self.comp):
            nn.init.xavier_uniform_(parameter, gain=nn.init.calculate_gain("relu"))

    def forward(self, states: Tensor, edges: Edges, nodes: Tensor | slice = ALL) -> Tensor:
        """The new states of `nodes`."""
        mix = (self.comp[edges.types] * edges.weights[:, None])[..., None]  # edges, bases, 1
        # Messages travel on whichever side of the bases is narrower.
        if self.in_channels > self.out_channels:
            projected = torch.einsum("ni,bio->nbo", states, self.weight)
            messages = (mix * projected.index_select(0, edges.sources)).sum(1)
            return scatter(messages, edges.targets, dim_size=len(states))[nodes]
        messages = (mix * states.index_select(0, edges.sources)[:, None]).flatten(1)
        gathered = scatter(messages, edges.targets, dim_size=len(states))  # nodes, bases * inputs
        return gathered[nodes] @ self.weight.flatten(0, 1)
