"""A forward pass for the BERT family that computes nothing for padding, or that nothing reads.

It runs the transformers model's own modules, so weights, gradients and saved files are the same.
The matrix products, nearly all of the work, see only real tokens. Attention sees a padded grid,
unless a GPU's flash kernel can do without.
"""

import functools
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention.varlen import varlen_attn
from torch.utils.checkpoint import checkpoint

from amended.encoders.batching import Batch
from amended.hardware import attention_kernels, has_flash_attention

# What the backward pass keeps of one layer in float32, for each number in its input.
BYTES_PER_STATE = 80
# A pass that would keep more keeps each layer's input alone, and computes the rest again.
MAX_ACTIVATION_BYTES = {"cpu": 2**30, "cuda": 2**32}
EVERYWHERE = -1

Rows = Tensor | slice
Projection = Callable[[Tensor, Rows], tuple[Tensor, Tensor, Tensor]]


class _Layer(NamedTuple):
    project: Projection
    """From the layer's input to some tokens' queries, and every token's key and value."""
    bias: Tensor | None
    """What is added to the attention scores, (rows, heads or 1, width or 1, width)."""
    attention_dropout: float
    finish: Callable[[Tensor, Tensor], Tensor]
    """From the attended values and the layer's input to its output."""
    reach: int | None = EVERYWHERE
    """How many tokens to each side `bias` leaves open; None if it also weighs them."""


def _bert(model: Any, batch: Batch) -> tuple[Tensor, list[_Layer]]:
    def finish(layer: Any, attended: Tensor, states: Tensor) -> Tensor:
        return layer.feed_forward_chunk(layer.attention.output(attended, states))

    states, layers = _embedded(model, batch), []
    bias = None if batch.is_full else _padding_bias(batch, states)
    for layer in model.encoder.layer:
        own = layer.attention.self
        project = _projection(own.query, own.key, own.value)
        layers.append(_Layer(project, bias, own.dropout.p, functools.partial(finish, layer)))
    return states, layers


def _distilbert(model: Any, batch: Batch) -> tuple[Tensor, list[_Layer]]:
    def finish(layer: Any, attended: Tensor, states: Tensor) -> Tensor:
        states = layer.sa_layer_norm(layer.attention.out_lin(attended) + states)
        return layer.output_layer_norm(layer.ffn(states) + states)

    states, layers = _embedded(model, batch), []
    bias = None if batch.is_full else _padding_bias(batch, states)
    for layer in model.transformer.layer:
        own = layer.attention
        project = _projection(own.q_lin, own.k_lin, own.v_lin)
        layers.append(_Layer(project, bias, own.dropout.p, functools.partial(finish, layer)))
    return states, layers


def _mpnet(model: Any, batch: Batch) -> tuple[Tensor, list[_Layer]]:
    def finish(layer: Any, attended: Tensor, states: Tensor) -> Tensor:
        own = layer.attention
        states = own.LayerNorm(own.dropout(own.attn.o(attended)) + states)
        return layer.output(layer.intermediate(states), states)

    states, layers = _embedded(model, batch), []
    bias = _padding_bias(batch, states)
    # It learns a score for each distance between tokens.
    bias = bias + model.encoder.compute_position_bias(bias[:1, 0, 0])
    for layer in model.encoder.layer:
        own = layer.attention.attn
        project = _projection(own.q, own.k, own.v)
        layers.append(_Layer(project, bias, own.dropout.p, functools.partial(finish, layer), None))
    return states, layers


def _modernbert(model: Any, batch: Batch) -> tuple[Tensor, list[_Layer]]:
    config, states = model.config, model.embeddings(input_ids=batch.ids)
    turns = {}
    for kind in set(config.layer_types):
        cosines, sines = model.rotary_emb(states, batch.positions[:, None], kind)
        sines[..., : sines.shape[-1] // 2] *= -1
        # Written out for every head, since broadcasting over such short rows is slow.
        turns[kind] = [each[:, 0].tile(config.num_attention_heads) for each in (cosines, sines)]

    def turned(vectors: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
        swapped = vectors.unflatten(1, (config.num_attention_heads, 2, -1)).flip(2).flatten(1)
        return torch.addcmul(vectors * cosines, swapped, sines)

    def project(layer: Any, states: Tensor, asking: Rows) -> tuple[Tensor, Tensor, Tensor]:
        queries, keys, values = layer.attn.Wqkv(layer.attn_norm(states)).chunk(3, dim=1)
        angles = turns[layer.attention_type]
        return turned(queries, *angles)[asking], turned(keys, *angles), values

    def finish(layer: Any, attended: Tensor, states: Tensor) -> Tensor:
        states = states + layer.attn.out_drop(layer.attn.Wo(attended))
        states = states + layer.mlp(layer.mlp_norm(states))
        return model.final_norm(states) if layer is model.layers[-1] else states

    bias = near = None if batch.is_full else _padding_bias(batch, states)
    if (width := batch.present.shape[1]) > config.sliding_window + 1:
        places = torch.arange(width, device=states.device)
        is_far = (places[:, None] - places).abs() > config.sliding_window
        # Padding attends to anything, since a softmax over nothing has no gradient.
        is_far = is_far & batch.present[:, None, :, None]
        near = _padding_bias(batch, states).masked_fill(is_far, -torch.inf)
    return states, [
        _Layer(
            functools.partial(project, layer),
            near if layer.attention_type == "sliding_attention" else bias,
            config.attention_dropout,
            functools.partial(finish, layer),
            config.sliding_window if layer.attention_type == "sliding_attention" else EVERYWHERE,
        )
        for layer in model.layers
    ]


_FAMILIES = {
    "bert": _bert,
    "roberta": _bert,
    "xlm-roberta": _bert,
    "distilbert": _distilbert,
    "mpnet": _mpnet,
    "modernbert": _modernbert,
}


def supports(model: Any) -> bool:
    """Whether `layer_states` can run this model."""
    config = model.config
    unusual = getattr(config, "is_decoder", False) or getattr(config, "chunk_size_feed_forward", 0)
    return config.model_type in _FAMILIES and not unusual


def final_states(model: Any, batch: Batch, masks_only: bool) -> Tensor:
    """The last layer's states: (tokens, hidden), or (rows, hidden) at the masks alone."""
    return deque(layer_states(model, batch, masks_only), maxlen=1)[0]


def layer_states(model: Any, batch: Batch, masks_only: bool = False) -> Iterator[Tensor]:
    """The embeddings, and then each layer's output. `masks_only` narrows the last."""
    states, layers = _FAMILIES[model.config.model_type](model, batch)
    count, width = model.config.num_attention_heads, batch.present.shape[1]
    # That kernel has no dropout.
    is_unpadded = not model.training and has_flash_attention(states, states.shape[1] // count)

    def heads(values: Tensor) -> Tensor:
        return values.unflatten(-1, (count, -1))

    def run(layer: _Layer, states: Tensor) -> Tensor:
        # The last layer needs every token as a key, but only the masks as queries.
        narrow, bias = masks_only and layer is layers[-1], layer.bias
        asking: Rows = batch.masks if narrow else slice(None)
        queries, keys, values = layer.project(states, asking)
        if is_unpadded and not narrow and layer.reach is not None:
            queries, keys, values = map(heads, (queries, keys, values))
            starts, window = batch.starts, (layer.reach, layer.reach)
            flat: Any = varlen_attn(
                queries, keys, values, starts, starts, width, width, window_size=window
            )
            return layer.finish(flat.flatten(1), states)
        queries = queries[:, None] if narrow else batch.spread(queries)
        grids = queries, batch.spread(keys), batch.spread(values)
        if narrow and bias is not None and bias.shape[2] > 1:
            bias = bias.take_along_dim(batch.positions[batch.masks].view(-1, 1, 1, 1), dim=2)
        dropout = layer.attention_dropout if model.training else 0.0
        queries, keys, values = (heads(grid).transpose(1, 2) for grid in grids)
        attended = _attend(queries, keys, values, bias, dropout).transpose(1, 2).flatten(2)
        return layer.finish(attended[:, 0] if narrow else batch.unpad(attended), states[asking])

    activations = states.numel() * len(layers) * BYTES_PER_STATE
    recomputes = torch.is_grad_enabled() and activations > MAX_ACTIVATION_BYTES[states.device.type]
    yield states
    for layer in layers:
        if recomputes:
            states = checkpoint(run, layer, states, use_reentrant=False)
        else:
            states = run(layer, states)
        yield states


def _embedded(model: Any, batch: Batch) -> Tensor:
    # RoBERTa and MPNet count positions from just after their padding id.
    positions = batch.positions + getattr(model.embeddings, "padding_idx", -1) + 1
    return model.embeddings(input_ids=batch.ids[None], position_ids=positions[None])[0]


def _projection(query: nn.Module, key: nn.Module, value: nn.Module) -> Projection:
    return lambda states, asking: (query(states[asking]), key(states), value(states))


def _padding_bias(batch: Batch, states: Tensor) -> Tensor:
    """A full batch goes without, since flash attention takes no bias."""
    bias = states.new_zeros(batch.present.shape).masked_fill_(~batch.present, -torch.inf)
    return bias[:, None, None]


def _attend(
    queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None, dropout: float
) -> Tensor:
    if queries.is_cuda or (queries.dtype == torch.float32 and not queries.requires_grad):
        with attention_kernels():
            return functional.scaled_dot_product_attention(queries, keys, values, bias, dropout)
    # On prompts this short, the processor's fused kernel is slower in bfloat16, and backwards.
    scores = (queries * queries.shape[-1] ** -0.5) @ keys.mT
    scores = scores if bias is None else scores + bias
    return functional.dropout(scores.softmax(dim=-1), dropout) @ values
