import numpy as np
import pytest
import torch
from torch_geometric.nn import RGCNConv

from amended.ontology.convolutions import BASES, Convolution, Edges


@pytest.fixture
def edges():
    generator = np.random.default_rng(0)
    ends, types = generator.integers(0, 12, (2, 80)), generator.geometric(0.3, 80)
    return Edges(np.stack([ends[0], types, ends[1]], axis=1))


def reference(layer, states, edges):
    theirs = RGCNConv(*layer.root.shape, edges.type_count, BASES, bias=False)
    theirs.load_state_dict(layer.state_dict())
    return theirs(states, torch.stack([edges.sources, edges.targets]), edges.types)


@pytest.mark.parametrize("widths", [(7, 3), (3, 7)])
def test_bases_give_what_pytorch_geometric_gives(edges, widths):
    layer, states = Convolution(*widths, edges), torch.randn(13, widths[0])
    nodes = torch.tensor([12, 3, 3])
    found = layer(states, edges, edges.weights, nodes)
    torch.testing.assert_close(found, reference(layer, states, edges)[nodes])


def test_thinning_cuts_all_the_edges_between_two_nodes_or_none_and_spares_loops(edges):
    torch.manual_seed(0)
    ends = list(map(frozenset, zip(edges.sources.tolist(), edges.targets.tolist(), strict=True)))
    weights = edges.thinned(0.5).tolist()
    cut = {pair for pair, weight in zip(ends, weights, strict=True) if not weight}
    assert cut and {len(pair) for pair in cut} == {2}
    assert [not weight for weight in weights] == [pair in cut for pair in ends]
    assert torch.equal(edges.thinned(0), edges.weights)


def test_the_last_layer_for_sumo_is_small():
    edges = Edges(np.array([(0, number, 1) for number in range(2026)]))
    assert sum(weights.numel() for weights in Convolution(32, 9932, edges).parameters()) < 10**7
