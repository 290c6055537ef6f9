from unittest import mock

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

from amended.encoders import packed, prompts
from amended.encoders.backbone import Backbone, read_all
from amended.encoders.batching import Batch, by_length, run_batched
from amended.encoders.prompts import Tokens
from amended.encoders.spans import SpanReader
from amended.encoders.substitutes import Substitutes, language_model_head
from amended.errors import InputError
from amended.text.mentions import Mention
from tests.tiny import make_backbone

CPU = torch.device("cpu")
PACKED = ["bert", "distilbert", "roberta", "xlm-roberta", "mpnet", "modernbert"]
MENTIONS = [Mention("a dog is an animal", 2, 5), Mention("cat", 0, 3), Mention("red bird", 4, 8)]


def load(folder, family, **options):
    return Backbone.load(str(make_backbone(folder, family)), torch.float32, 128, **options)


@pytest.mark.parametrize("family", [*PACKED, "electra"])
def test_readouts_equal_plain_transformers(tmp_path, family):
    backbone = load(tmp_path, family)
    assert backbone.is_packed == (family in PACKED)
    masks = backbone.read(MENTIONS, "{text}", ["mask"])
    both = backbone.read(MENTIONS, "{text}", ["sentence", "mask"])
    for row, prompt in enumerate(backbone.prompter(MENTIONS, "{text}")):
        states = backbone.model(torch.tensor([prompt.ids])).last_hidden_state[0]
        torch.testing.assert_close(masks[row], states[prompt.mask])
        torch.testing.assert_close(both[row], torch.cat([states.mean(0), states[prompt.mask]]))


@pytest.mark.parametrize("family", [*PACKED, "electra"])
def test_a_span_is_the_mean_of_its_tokens_states_in_plain_transformers(tmp_path, family):
    backbone, mentions = load(tmp_path, family), [*MENTIONS, Mention(MENTIONS[0].text, 2, 11)]
    readouts = SpanReader(backbone, [0, 1, 2], 128).read(mentions)
    for mention, found in zip(mentions, readouts, strict=True):
        encoded = backbone.tokenizer(mention.text)
        first, last = encoded.char_to_token(mention.start), encoded.char_to_token(mention.end - 1)
        ids = torch.tensor([encoded.input_ids])
        layers = torch.cat(backbone.model(ids, output_hidden_states=True).hidden_states)
        torch.testing.assert_close(found[:-1], layers[:, first : last + 1].mean(dim=1))
        torch.testing.assert_close(found[-1], layers[-1].mean(dim=0))


@pytest.mark.parametrize("family", ["bert", "distilbert", "mpnet", "modernbert"])
@pytest.mark.parametrize("activation_bytes", [2**30, 0], ids=["kept", "recomputed"])
def test_packed_gradients_equal_padded_ones(tmp_path, monkeypatch, family, activation_bytes):
    monkeypatch.setitem(packed.MAX_ACTIVATION_BYTES, "cpu", activation_bytes)
    backbone = load(tmp_path, family)
    batch = Batch.of(backbone.prompter(MENTIONS, "{text}"), CPU)
    gradients = []
    for backbone.is_packed in (True, False):
        loss = backbone(batch, ["mask"]).sin().sum()
        gradients.append(torch.autograd.grad(loss, list(backbone.parameters())))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def attend_row_by_row(queries, keys, values, starts, _, longest, __, window_size):
    """The flash kernel's sums, which PyTorch computes only on a GPU."""
    assert (starts.dtype, starts.diff().max()) == (torch.int32, longest)
    attended = []
    for row in zip(
        *(each.split(starts.diff().tolist()) for each in (queries, keys, values)), strict=True
    ):
        places = torch.arange(len(row[0]))
        near = (places[:, None] - places).abs() <= window_size[0] if window_size[0] >= 0 else None
        grids = (each.transpose(0, 1) for each in row)
        attended.append(functional.scaled_dot_product_attention(*grids, near).transpose(0, 1))
    return torch.cat(attended)


@pytest.mark.parametrize("family", PACKED)
def test_attention_without_padding_is_given_each_row_and_its_window(tmp_path, monkeypatch, family):
    backbone = load(tmp_path, family)
    padded = backbone.read(MENTIONS, "{text}", ["sentence"])
    monkeypatch.setattr(packed, "has_flash_attention", lambda *_: True)
    monkeypatch.setattr(packed, "varlen_attn", kernel := mock.Mock(wraps=attend_row_by_row))
    torch.testing.assert_close(backbone.read(MENTIONS, "{text}", ["sentence"]), padded)
    assert kernel.called == (family != "mpnet")


@pytest.mark.parametrize("family", PACKED)
def test_a_pass_never_waits_for_a_value_from_its_device(tmp_path, monkeypatch, family):
    # The meta device has shapes and no values, and runs the real kernel's checks of its arguments.
    backbone = load(tmp_path, family).to("meta")
    monkeypatch.setattr(packed, "has_flash_attention", lambda *_: True)
    monkeypatch.setitem(packed.MAX_ACTIVATION_BYTES, "meta", 2**30)
    batch = Batch.of(backbone.prompter(MENTIONS, "{text}"), torch.device("meta"))
    assert backbone(batch, ["mask"]).shape == (len(MENTIONS), backbone.width("mask"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("family", PACKED)
def test_a_gpu_gives_the_processor_s_vectors(tmp_path, family):
    backbone = load(tmp_path, family)
    exact = backbone.read(MENTIONS, "{text}", ["sentence", "mask"])
    found = backbone.to("cuda", torch.bfloat16).read(MENTIONS, "{text}", ["sentence", "mask"])
    assert functional.cosine_similarity(found.cpu(), exact).min() > 0.999


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "xlm-roberta", "modernbert"])
def test_the_head_alone_gives_the_model_s_logits(tmp_path, family):
    model = load(tmp_path, family, with_head=True).model
    ids = torch.tensor([[2, 9, 4, 3]])
    logits = language_model_head(model)(model.base_model(ids).last_hidden_state)
    torch.testing.assert_close(logits, model(ids).logits)


def test_backbones_share_their_prompts_and_rows_keep_their_order(tmp_path, monkeypatch):
    backbones = [load(tmp_path / family, family) for family in ("bert", "distilbert")]
    alone = [
        torch.cat([each.read([mention], "{text}", ["mask"]) for each in backbones], dim=1)
        for mention in MENTIONS
    ]
    monkeypatch.setattr("amended.encoders.backbone.TEXTS_AT_ONCE", 2)
    with mock.patch.object(prompts, "_sides", wraps=prompts._sides) as built:
        together = read_all(MENTIONS, [(each, "{text}", ["mask"]) for each in backbones])
    torch.testing.assert_close(together, torch.cat(alone))
    assert built.call_count == len(MENTIONS)


def test_substitutes_average_the_anchors_of_likely_words():
    substitutes = Substitutes(3, 3)
    substitutes.tokens.copy_(torch.tensor([1, 2, 3]))
    substitutes.anchors.copy_(torch.eye(3))
    # Token 0 is no word. At temperature 2 the others weigh 4:2:1, and 3:1:0 above the cut.
    logits = torch.tensor([[1000.0, 16, 4, 1]]).log()
    torch.testing.assert_close(substitutes(logits, None), torch.tensor([[0.75, 0.25, 0]]))


def test_only_the_last_layers_are_trained(tmp_path):
    backbone = load(tmp_path, "bert")
    backbone.train_last_layers(1)
    trained = {name for name, value in backbone.named_parameters() if value.requires_grad}
    assert {name[:21] for name in trained} == {"model.encoder.layer.1"}


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="Cannot load"):
        Backbone.load(str(tmp_path), torch.float32, 128)


@settings(derandomize=True)
@given(st.lists(st.integers(1, 50)), st.integers(1, 200))
def test_batches_hold_every_row_once_within_the_budget(lengths, budget):
    batches = list(by_length(lengths, budget))
    assert sorted(row for rows in batches for row in rows) == list(range(len(lengths)))
    for rows in batches:
        assert len(rows) == 1 or len(rows) * max(lengths[row] for row in rows) <= budget


def test_a_batch_that_runs_out_of_memory_is_halved():
    def first_ids(batch):
        if len(batch.ids) > 9:
            raise torch.OutOfMemoryError
        return batch.ids[batch.masks]

    prompts = [Tokens([row] * (1 + row % 4), 0) for row in range(20)]
    assert run_batched(first_ids, prompts, CPU).tolist() == list(range(20))
    with pytest.raises(torch.OutOfMemoryError):
        run_batched(first_ids, [Tokens([0] * 10, 0)], CPU)
