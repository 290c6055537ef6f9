import numpy as np
import pytest
import torch
from torch import nn

import amended
from amended.encoders import int8
from amended.encoders.models import ModelReference
from amended.encoders.reference import reference
from amended.errors import InputError
from amended.private_torch import has_onednn

pytestmark = pytest.mark.skipif(not has_onednn(), reason="int8 is for x86 processors")


@pytest.fixture(autouse=True)
def on_the_processor(monkeypatch):
    monkeypatch.setenv("AMENDED_DEVICE", "cpu")


def quantised(inputs, bias=True):
    model = nn.Sequential(nn.Linear(inputs.shape[1], 48, bias))
    exact = model[0]
    int8.quantise(model, int8.measure(model, lambda: model(inputs)))
    return exact, model[0]


@pytest.mark.parametrize("bias", [True, False])
@torch.no_grad()
def test_channels_that_are_wide_or_off_centre_cost_the_others_little(bias):
    torch.manual_seed(0)
    inputs = torch.randn(600, 64)
    inputs[:, 0] += 500
    inputs[:, 1] *= 5
    exact, layer = quantised(inputs[:500], bias)
    assert isinstance(layer, int8.Int8Linear)
    unseen = inputs[500:]
    assert (layer(unseen) - exact(unseen)).std() < 0.03 * exact(unseen).std(dim=0).mean()


@torch.no_grad()
def test_a_channel_that_is_huge_for_a_few_tokens_keeps_its_precision():
    torch.manual_seed(0)
    inputs = torch.randn(500, 64)
    inputs[::20, 7] = 3000
    exact, layer = quantised(inputs)
    assert 7 in layer.wide
    assert (layer(inputs) - exact(inputs)).std() < 0.02


def test_a_layer_in_which_a_few_tokens_dwarf_the_rest_stays_as_it_is():
    torch.manual_seed(0)
    inputs = torch.randn(500, 64)
    inputs[::20] *= 200
    exact, layer = quantised(inputs)
    assert layer is exact


def test_a_model_in_int8_is_close_to_itself_and_ignores_what_else_is_encoded(tiny_substitutes):
    exact, space = (amended.load(f"{tiny_substitutes}{suffix}") for suffix in ("", "+int8"))
    assert (space.precision, exact.precision.endswith("8")) == ("int8", False)
    mentions = reference().mentions[1::2]
    vectors, wanted = space.encode_mentions(mentions), exact.encode_mentions(mentions)
    assert not np.array_equal(vectors, wanted)
    assert np.vecdot(vectors, wanted).mean() > 0.97
    assert np.vecdot(space.encode_mentions(mentions[:3]), vectors[:3]).min() > 0.98


def test_a_model_in_int8_is_saved_with_its_exact_weights_and_is_not_trained(tiny_space, tmp_path):
    amended.load(f"{tiny_space}+int8").save(tmp_path)
    copy, original = (amended.load(each).encode_names(["cat"]) for each in (tmp_path, tiny_space))
    assert np.array_equal(copy, original)
    with pytest.raises(InputError, match="not for training"):
        ModelReference.pin(f"{tiny_space}+int8").folder()


def test_an_output_records_its_precision_and_later_stages_keep_it(
    amended_command, tiny_space, tmp_path
):
    (tmp_path / "mentions.csv").write_text("concept,text\ncat,The cat is an animal.\n")
    embed = ["embed", "mentions.csv", "--out", "run/embeddings", "--model"]
    assert amended_command(*embed, f"{tiny_space}+int8")["precision"] == "int8"
    assert amended_command("concepts", "run/embeddings", "--out", "c")["model"].endswith("+int8")
    assert "--overwrite" in amended_command(*embed, tiny_space, exit_code=2)
    assert amended_command(*embed, tiny_space, "--overwrite")["precision"].endswith(("16", "32"))
