import numpy as np
import pytest
import torch
from torch_geometric.nn import RGCNConv

from amended.ontology.convolutions import BasisConvolution, Edges, FullConvolution, convolution


@pytest.fixture
def edges():
    generator = np.random.default_rng(0)
    ends, types = generator.integers(0, 12, (2, 80)), generator.geometric(0.3, 80)
    return Edges(np.stack([ends[0], types, ends[1]], axis=1))


def reference(layer, states, edges):
    return RGCNConv.forward(layer, states, torch.stack([edges.sources, edges.targets]), edges.types)


@pytest.mark.parametrize("widths", [(7, 3), (3, 7)])
def test_bases_give_what_pytorch_geometric_gives(edges, widths):
    layer, states = BasisConvolution(*widths, edges), torch.randn(13, widths[0])
    torch.testing.assert_close(layer(states, edges), reference(layer, states, edges))


def test_full_matrices_give_what_pytorch_geometric_gives(edges):
    layer, states = FullConvolution(5, 4, edges), torch.randn(13, 5)
    peer = RGCNConv(5, 4, edges.type_count, root_weight=False, bias=False)
    for types, matrices in zip(layer.types, layer.matrices, strict=True):
        peer.weight.data[types] = matrices.data
    nodes = torch.tensor([12, 3, 3])
    torch.testing.assert_close(layer(states, edges, nodes), reference(peer, states, edges)[nodes])


def test_the_last_layer_for_sumo_is_small():
    edges = Edges(np.array([(0, number, 1) for number in range(2026)]))
    assert sum(weights.numel() for weights in convolution(32, 9932, edges).parameters()) < 10**7


def test_siblings_are_any_two_different_sources_of_one_group():
    edges = Edges(np.array([(1, 0, 0), (2, 0, 0), (3, 0, 0), (4, 1, 0), (5, 0, 9), (6, 0, 9)]))
    torch.manual_seed(0)
    drawn = {tuple(map(int, edges.siblings(torch.tensor([0])))) for _ in range(100)}
    assert drawn == {(a, b) for a in (1, 2, 3) for b in (1, 2, 3) if a != b}
