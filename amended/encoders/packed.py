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

from amended.encoders.batching import Batch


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


_FAMILIES = {
    "bert": ("encoder.layer", _bert_layer),
    "roberta": ("encoder.layer", _bert_layer),
    "xlm-roberta": ("encoder.layer", _bert_layer),
    "distilbert": ("transformer.layer", _distilbert_layer),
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
    # RoBERTa counts positions from just after its padding id.
    positions = batch.positions + getattr(model.embeddings, "padding_idx", -1) + 1
    states = model.embeddings(input_ids=batch.ids[None], position_ids=positions[None])[0]
    visible = None if batch.is_full else batch.present[:, None, None, :]

    def heads(grid: Tensor) -> Tensor:  # (rows, heads, width, hidden / heads)
        return grid.unflatten(-1, (model.config.num_attention_heads, -1)).transpose(1, 2)

    for layer in layers:
        keys, values = batch.pad(layer.key(states)), batch.pad(layer.value(states))
        # The last layer needs every token as a key, but only the masks as queries.
        narrow = masks_only and layer is layers[-1]
        states = states[batch.masks] if narrow else states
        queries = layer.query(states)[:, None] if narrow else batch.pad(layer.query(states))
        dropout = layer.attention_dropout.p if model.training else 0.0
        attended = _attend(heads(queries), heads(keys), heads(values), visible, dropout)
        attended = attended.transpose(1, 2).flatten(2)
        states = layer.finish(attended[:, 0] if narrow else batch.unpad(attended), states)
    return states


def _attend(
    queries: Tensor, keys: Tensor, values: Tensor, visible: Tensor | None, dropout: float
) -> Tensor:
    if queries.is_cuda:
        return functional.scaled_dot_product_attention(queries, keys, values, visible, dropout)
    # On prompts this short, the processor's fused kernel is slower: up to four times, backwards.
    scores = (queries * queries.shape[-1] ** -0.5) @ keys.mT
    scores = scores if visible is None else scores.masked_fill(~visible, -torch.inf)
    return functional.dropout(scores.softmax(dim=-1), dropout) @ values
