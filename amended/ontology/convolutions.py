"""A relational graph convolution, for graphs with nearly as many edge types as edges.

PyTorch Geometric's `RGCNConv` multiplies every node by every type's matrix, and builds all those
from its bases first: 640 million numbers in SUMO's last layer. This layer computes the same sums.
"""

import numpy as np
import torch
from torch import Tensor, nn

BASES = 4
ALL = slice(None)


class Edges(nn.Module):
    """Typed edges. A group, the edges of one type into one node, shares a weight of 1."""

    sources: Tensor
    types: Tensor
    targets: Tensor
    weights: Tensor
    pairs: Tensor
    """A number for each two nodes, which all the edges between them share."""

    def __init__(self, triples: np.ndarray) -> None:
        """`triples` is (edges, 3): source, type, target."""
        super().__init__()
        edges = np.unique(triples[:, ::-1], axis=0)  # Sorted, so that a group is adjacent.
        _, sizes = np.unique(edges[:, :2], axis=0, return_counts=True)
        distinct, types = np.unique(edges[:, 1], return_inverse=True)
        self.type_count = len(distinct)
        buffers = {
            "sources": edges[:, 2],
            "types": types,
            "targets": edges[:, 0],
            "weights": np.repeat(1 / sizes, sizes).astype(np.float32),
            "pairs": np.unique(np.sort(edges[:, ::2]), axis=0, return_inverse=True)[1],
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values), persistent=False)

    def thinned(self, share: float) -> Tensor:
        """The weights, with a random share of the pairs of different nodes cut apart."""
        is_cut = torch.rand_like(self.weights)[self.pairs] < share
        return self.weights * ~(is_cut & (self.sources != self.targets))


class Convolution(nn.Module):
    """Each type's matrix is a mix of shared bases, and is never built."""

    def __init__(self, inputs: int, outputs: int, edges: Edges) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(BASES, inputs, outputs))
        self.comp = nn.Parameter(torch.empty(edges.type_count, BASES))
        self.root = nn.Parameter(torch.empty(inputs, outputs))
        for parameter in (self.weight, self.comp):
            nn.init.xavier_uniform_(parameter, gain=nn.init.calculate_gain("relu"))
        nn.init.uniform_(self.root, -(inputs**-0.5), inputs**-0.5)

    def forward(
        self, states: Tensor, edges: Edges, weights: Tensor, nodes: Tensor | slice = ALL
    ) -> Tensor:
        """The new states of `nodes`, given a weight for each edge."""
        mix = (self.comp[edges.types] * weights[:, None])[..., None]  # edges, bases, 1
        matrices = torch.cat([self.weight, self.root[None]])
        # Messages travel on whichever side of the bases is narrower.
        if self.root.shape[0] > self.root.shape[1]:
            projected = torch.einsum("ni,bio->nbo", states, matrices)
            messages = (mix * projected[:, :-1].index_select(0, edges.sources)).sum(1)
            return (_summed(messages, edges.targets, len(states)) + projected[:, -1])[nodes]
        messages = (mix * states.index_select(0, edges.sources)[:, None]).flatten(1)
        gathered = _summed(messages, edges.targets, len(states))  # nodes, bases * inputs
        return torch.cat([gathered, states], dim=1)[nodes] @ matrices.flatten(0, 1)


def _summed(messages: Tensor, targets: Tensor, nodes: int) -> Tensor:
    return messages.new_zeros(nodes, messages.shape[1]).index_add_(0, targets, messages)
