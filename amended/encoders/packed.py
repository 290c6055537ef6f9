"""A forward pass for the BERT family that computes nothing for padding, or that nothing reads.

It runs the transformers model's own modules, so weights, gradients and saved files are the same.
Only attention sees a padded grid; the matrix products, nearly all of the work, see real tokens.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from amended.encoders.batching import Batch
from amended.hardware import attention_kernels

# What the backward pass keeps of one layer in float32, for each number in its input.
BYTES_PER_STATE = 80
# A pass that would keep more keeps each layer's input alone, and computes the rest again.
MAX_ACTIVATION_BYTES = {"cpu": 2**30, "cuda": 2**32}


class _Layer(NamedTuple):
    query: nn.Module
    key: nn.Module
    value: nn.Module
    attention_dropout: nn.Dropout
    finish: Callable[[Tensor, Tensor], Tensor]
    """From the attended values and the layer's input to its output."""


def _bert_layer(layer: Any) -> _Layer:
    def finish(attended: Tensor, states: Tensor) -> Tensor:
        return layer.feed_forward_chunk(layer.attention.output(attended, states))

    attention = layer.attention.self
    return _Layer(attention.query, attention.key, attention.value, attention.dropout, finish)


def _distilbert_layer(layer: Any) -> _Layer:
    def finish(attended: Tensor, states: Tensor) -> Tensor:
        states = layer.sa_layer_norm(attention.out_lin(attended) + states)
        return layer.output_layer_norm(layer.ffn(states) + states)

    attention = layer.attention
    return _Layer(attention.q_lin, attention.k_lin, attention.v_lin, attention.dropout, finish)


def _mpnet_layer(layer: Any) -> _Layer:
    def finish(attended: Tensor, states: Tensor) -> Tensor:
        states = layer.attention.LayerNorm(layer.attention.dropout(attention.o(attended)) + states)
        return layer.output(layer.intermediate(states), states)

    attention = layer.attention.attn
    return _Layer(attention.q, attention.k, attention.v, attention.dropout, finish)


_FAMILIES = {
    "bert": ("encoder.layer", _bert_layer),
    "roberta": ("encoder.layer", _bert_layer),
    "xlm-roberta": ("encoder.layer", _bert_layer),
    "distilbert": ("transformer.layer", _distilbert_layer),
    "mpnet": ("encoder.layer", _mpnet_layer),
}


def supports(model: Any) -> bool:
    """Whether `final_states` can run this model."""
    config = model.config
    unusual = getattr(config, "is_decoder", False) or getattr(config, "chunk_size_feed_forward", 0)
    return config.model_type in _FAMILIES and not unusual


def final_states(model: Any, batch: Batch, masks_only: bool) -> Tensor:
    """The last layer's states: (tokens, hidden), or (rows, hidden) at the masks alone."""
    path, describe = _FAMILIES[model.config.model_type]
    layers = [describe(layer) for layer in attrgetter(path)(model)]
    # RoBERTa and MPNet count positions from just after its padding id.
    positions = batch.positions + getattr(model.embeddings, "padding_idx", -1) + 1
    states = model.embeddings(input_ids=batch.ids[None], position_ids=positions[None])[0]
    bias = _attention_bias(model, batch, states)

    def heads(grid: Tensor) -> Tensor:  # (rows, heads, width, hidden / heads)
        return grid.unflatten(-1, (model.config.num_attention_heads, -1)).transpose(1, 2)

    def run(layer: _Layer, states: Tensor, bias: Tensor | None) -> Tensor:
        keys, values = batch.pad(layer.key(states)), batch.pad(layer.value(states))
        # The last layer needs every token as a key, but only the masks as queries.
        narrow = masks_only and layer is layers[-1]
        states = states[batch.masks] if narrow else states
        queries = layer.query(states)[:, None] if narrow else batch.pad(layer.query(states))
        if narrow and bias is not None and bias.shape[2] > 1:
            bias = bias.take_along_dim(batch.positions[batch.masks].view(-1, 1, 1, 1), dim=2)
        dropout = layer.attention_dropout.p if model.training else 0.0
        attended = _attend(heads(queries), heads(keys), heads(values), bias, dropout)
        attended = attended.transpose(1, 2).flatten(2)
        return layer.finish(attended[:, 0] if narrow else batch.unpad(attended), states)

    activations = states.numel() * len(layers) * BYTES_PER_STATE
    recomputes = torch.is_grad_enabled() and activations > MAX_ACTIVATION_BYTES[states.device.type]
    for layer in layers:
        if recomputes:
            states = checkpoint(run, layer, states, bias, use_reentrant=False)
        else:
            states = run(layer, states, bias)
    return states


def _attention_bias(model: Any, batch: Batch, states: Tensor) -> Tensor | None:
    """What is added to the attention scores, (rows, heads or 1, width or 1, width)."""
    bias = states.new_zeros(batch.present.shape).masked_fill_(~batch.present, -torch.inf)
    if model.config.model_type == "mpnet":  # It learns a score for each distance between tokens.
        return bias[:, None, None] + model.encoder.compute_position_bias(bias[:1])
    return None if batch.is_full else bias[:, None, None]  # Flash attention takes no bias.


def _attend(
    queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None, dropout: float
) -> Tensor:
    if queries.is_cuda:
        with attention_kernels():
            return functional.scaled_dot_product_attention(queries, keys, values, bias, dropout)
    # On prompts this short, the processor's fused kernel is slower: up to four times, backwards.
    scores = (queries * queries.shape[-1] ** -0.5) @ keys.mT
    scores = scores if bias is None else scores + bias
    return functional.dropout(scores.softmax(dim=-1), dropout) @ values
