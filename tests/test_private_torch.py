import re

import pytest
import torch

from amended.private_torch import onednn_layers
from tests.servers import ROOT

CPU = torch.device("cpu")


@pytest.mark.skipif(not torch.backends.mkl.is_available(), reason="only builds with MKL reroute")
@pytest.mark.parametrize("shape", [(1, 24), (7, 24), (3, 5, 24), (300, 24)])
@pytest.mark.parametrize("bias", [True, False])
@torch.no_grad()
def test_rerouted_layers_agree_with_plain_ones(shape, bias):
    torch.manual_seed(0)
    layer, states = torch.nn.Linear(12, 9, bias), torch.randn(shape)[..., ::2]
    with torch.profiler.profile() as profile, onednn_layers(CPU, torch.float32):
        rerouted = layer(states)
    torch.testing.assert_close(rerouted, layer(states))
    assert "mkldnn::_linear_pointwise" in {event.name for event in profile.events()}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("is_trained", [True, False])
@torch.no_grad()
def test_a_reordered_weight_serves_any_batch_and_follows_every_change(dtype, is_trained):
    torch.manual_seed(0)
    layer, states = torch.nn.Linear(64, 48, dtype=dtype), torch.randn(300, 64, dtype=dtype)
    layer.requires_grad_(is_trained)
    for _ in range(2):
        with onednn_layers(CPU, dtype):
            rerouted = torch.cat([layer(states[:280]), layer(states[280:])])
        torch.testing.assert_close(rerouted, layer(states), atol=0.01, rtol=0.01)
        (layer.weight.data if is_trained else layer.weight).neg_()


@pytest.mark.skipif(not torch.backends.mkl.is_available(), reason="only builds with MKL reroute")
def test_a_frozen_weight_is_laid_out_once():
    layer = torch.nn.Linear(64, 48).requires_grad_(False)
    with torch.profiler.profile() as profile:
        for _ in range(3):
            with onednn_layers(CPU, torch.float32):
                layer(torch.ones(300, 64))
    assert [event.name for event in profile.events()].count("mkldnn::_reorder_linear_weight") == 1


@torch.no_grad()
def test_mixed_precision_is_left_alone():
    with torch.autocast("cpu", torch.bfloat16), onednn_layers(CPU, torch.float32):
        assert torch.nn.Linear(4, 4)(torch.ones(2, 4)).dtype == torch.bfloat16


def test_no_other_module_uses_a_private_name():
    dotted = r"\b(?:torch|transformers)(?:\.\w+)*\._[a-zA-Z]"
    imported = r"from (?:torch|transformers)[\w.]* import .*\b_[a-zA-Z]"
    sources = (ROOT / "amended").rglob("*.py")
    users = [path.name for path in sources if re.search(f"{dotted}|{imported}", path.read_text())]
    assert users == ["private_torch.py"]
