"""Linear layers in eight bits, for x86 processors.

A transformer's activations have a few channels that are far wider than the rest, or far off centre,
and one scale for them all leaves the rest no precision. So each channel is centred, and part of
its width is moved into the weights, as in SmoothQuant (Xiao et al., 2023). Both are measured once,
on fixed sentences, so that a text's vector does not depend on what is encoded with it. Where that
is not enough, the widest channels keep their precision, as in LLM.int8() (Dettmers et al., 2022).
"""

import functools
from collections.abc import Callable, Mapping
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from amended.private_torch import has_onednn, int8_product

RANGES_FILE = "ranges.safetensors"
SMOOTHING = 0.75
"""The power of its width by which a channel is divided."""
HEADROOM = 1.3
"""For texts whose activations go further than any that were measured."""
MAX_ERROR = 0.06
"""A layer whose outputs would be further off, as a share of their usual spread, stays as it is."""
WIDE_CHANNELS = 16
MIDDLE, SLIGHT = 128, 1e-6


class Int8Linear(nn.Module):
    """Stands in for a linear layer, on inputs that keep to the `ranges` that `measure` gave."""

    def __init__(self, layer: nn.Linear, ranges: Tensor) -> None:
        super().__init__()
        weight, dtype = layer.weight.float(), layer.weight.dtype
        low, high, mean, is_wide = ranges.float()
        self.wide = is_wide.nonzero()[:, 0]
        self.wide_weight = layer.weight[:, self.wide]
        widths = ((high - low) / 2).clamp(min=SLIGHT)
        gain = weight.abs().amax(dim=0).clamp(min=SLIGHT) ** (1 - SMOOTHING) / widths**SMOOTHING
        is_narrow = 1 - is_wide
        gain *= (MIDDLE - 1) / (HEADROOM * (gain * widths * is_narrow).max())
        self.gain = gain.to(dtype)
        self.offset = (-self.gain * (high + low) / 2).to(dtype)

        levels = weight * (is_narrow / self.gain)
        scales = levels.abs().amax(dim=1).clamp(min=SLIGHT**2) / _largest_weight()
        levels.div_(scales[:, None]).round_()
        # Chosen so that the mean output is exact, which also takes the offset out again.
        bias = weight @ (mean * is_narrow)
        bias -= scales * (levels @ (mean * self.gain + self.offset + MIDDLE))
        bias += 0 if layer.bias is None else layer.bias
        self.product = int8_product(levels.to(torch.int8), scales, bias, dtype)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = self.product(self._levels(inputs))
        if len(self.wide):
            outputs += functional.linear(inputs[..., self.wide], self.wide_weight)
        return outputs

    def _levels(self, inputs: Tensor) -> Tensor:
        signed = torch.addcmul(self.offset, inputs, self.gain).round_().clamp_(-MIDDLE, MIDDLE - 1)
        # The same as adding MIDDLE first, but the cast to unsigned bytes is several times as slow.
        return signed.char().view(torch.uint8).bitwise_xor_(MIDDLE)


def is_supported(device: torch.device) -> bool:
    """Whether there are kernels for it. A GPU is fast enough in sixteen bits."""
    return device.type == "cpu" and has_onednn()


@torch.no_grad()
def measure(model: nn.Module, run: Callable[[], object]) -> dict[str, Tensor]:
    """By name, the ranges of each linear layer that eight bits can stand in for.

    `run` passes the model one batch of typical texts. A layer's ranges are (4, channels): the
    lowest input, the highest, the mean, and whether the channel is to be multiplied apart.
    """
    measured = {}

    def consider(name: str, layer: nn.Linear, inputs: tuple[Tensor], outputs: Tensor) -> None:
        rows, exact = inputs[0].flatten(end_dim=-2), outputs.flatten(end_dim=-2).float()
        low, high = rows.float().aminmax(dim=0)
        effects = (high - low) * layer.weight.float().norm(dim=0)
        # A few tokens have outputs that dwarf the rest, and every other token attends to them.
        spread = (exact - exact.median(dim=0).values).norm(dim=1).median()
        for spared in (0, min(WIDE_CHANNELS, layer.in_features // 8)):
            is_wide = torch.zeros_like(low).index_fill(0, effects.topk(spared).indices, 1)
            ranges = torch.stack([low, high, rows.float().mean(dim=0), is_wide]).half()
            errors = (Int8Linear(layer, ranges)(rows) - exact).norm(dim=1)
            if errors.quantile(0.98) <= MAX_ERROR * spread:
                measured[name] = ranges
                return

    hooks = [
        layer.register_forward_hook(functools.partial(consider, name))
        for name, layer in model.named_modules()
        if isinstance(layer, nn.Linear)
    ]
    run()
    for hook in hooks:
        hook.remove()
    return measured


@torch.no_grad()
def quantise(model: nn.Module, ranges: Mapping[str, Tensor]) -> None:
    """Replace the linear layers that have ranges."""
    for name, each in ranges.items():
        model.set_submodule(name, Int8Linear(cast(nn.Linear, model.get_submodule(name)), each))


def _largest_weight() -> int:
    """Without VNNI, two products are summed in sixteen bits, which full weights would overflow."""
    capabilities = torch.cpu.get_capabilities()
    return 127 if capabilities.get("avx512_vnni") or capabilities.get("avx_vnni") else 63
