import numpy as np
import torch
from torch_geometric.nn import RGCNConv

from amended.ontology.convolutions import Convolution, Edges


def test_a_layer_gives_what_pytorch_geometric_gives():
    generator = np.random.default_rng(0)
    ends, types = generator.integers(0, 12, (2, 80)), generator.integers(0, 4, 80)
    edges = Edges(np.stack([ends[0], types, ends[1]], axis=1))
    layer, states = Convolution(7, 3, 4), torch.randn(13, 7)
    matrices = layer.matrices.weight.view(5, 3, 7).mT
    theirs = RGCNConv(7, 3, 4, bias=False)
    theirs.load_state_dict({"weight": matrices[:-1], "root": matrices[-1]})
    expected = theirs(states, torch.stack([edges.sources, edges.targets]), edges.types)
    torch.testing.assert_close(layer(states, edges), expected)
