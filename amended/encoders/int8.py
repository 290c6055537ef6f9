"""Linear layers in eight bits, for x86 processors.

A transformer's activations have a few channels that are far wider than the rest, or far off centre,
and one scale for them all leaves the rest no precision. So each channel is centred, and part of
its width is moved into the weights, as in SmoothQuant (Xiao et al., 2023). Both are measured once,
on fixed sentences, so that a text's vector does not depend on what is encoded with it. Where that
is not enough, the widest channels keep their precision, as in LLM.int8() (Dettmers et al., 2022).
"""

import functools
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from amended.errors import InputError
from amended.private_torch import has_onednn, int8_product

SMOOTHING = 0.75
"""The power of its width by which a channel is divided."""
HEADROOM = 1.3
"""For texts whose activations go further than any that were measured."""
MAX_ERROR = 0.06
"""A layer whose outputs would be further off, as a share of their usual spread, stays as it is."""
WIDE_CHANNELS = 16
MIDDLE, SLIGHT = 128, 1e-6


class Int8Linear(nn.Module):
    """Stands in for a linear layer, on inputs like the given (rows, features).

    The `spared` widest channels are multiplied apart, as they are.
    """

    def __init__(self, layer: nn.Linear, inputs: Tensor, spared: int = 0) -> None:
        super().__init__()
        weight, dtype = layer.weight.float(), inputs.dtype
        low, high = inputs.float().aminmax(dim=0)
        widths = ((high - low) / 2).clamp(min=SLIGHT)
        self.wide = (widths * weight.norm(dim=0)).topk(spared).indices
        self.wide_weight = layer.weight[:, self.wide]
        gain = weight.abs().amax(dim=0).clamp(min=SLIGHT) ** (1 - SMOOTHING) / widths**SMOOTHING
        weight, widths = weight.index_fill(1, self.wide, 0), widths.index_fill(0, self.wide, 0)
        self.gain = (gain * (MIDDLE - 1) / (HEADROOM * (gain * widths).max())).to(dtype)
        self.offset = (-self.gain * (high + low) / 2).to(dtype)

        smoothed = weight / self.gain
        scales = smoothed.abs().amax(dim=1).clamp(min=SLIGHT**2) / _largest_weight()
        levels = (smoothed / scales[:, None]).round()
        # Chosen so that the mean output is exact, which also takes the offset out again.
        bias = weight @ inputs.float().mean(dim=0)
        bias -= scales * (levels @ self._levels(inputs).float().mean(dim=0))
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


@torch.no_grad()
def quantise(model: nn.Module, run: Callable[[], object]) -> None:
    """Replace the model's linear layers. `run` passes it one batch of typical texts."""
    if next(model.parameters()).is_cuda or not has_onednn():
        raise InputError("int8 is for x86 processors. Give the model's name without +int8.")
    replacements = {}

    def consider(name: str, layer: nn.Linear, inputs: tuple[Tensor], outputs: Tensor) -> None:
        rows, exact = inputs[0].flatten(end_dim=-2), outputs.flatten(end_dim=-2).float()
        # A few tokens have outputs that dwarf the rest, and every other token attends to them.
        spread = (exact - exact.median(dim=0).values).norm(dim=1).median()
        for spared in (0, min(WIDE_CHANNELS, layer.in_features // 8)):
            candidate = Int8Linear(layer, rows, spared)
            if (candidate(rows) - exact).norm(dim=1).quantile(0.98) <= MAX_ERROR * spread:
                replacements[name] = candidate
                return

    hooks = [
        layer.register_forward_hook(functools.partial(consider, name))
        for name, layer in model.named_modules()
        if isinstance(layer, nn.Linear)
    ]
    run()
    for hook in hooks:
        hook.remove()
    for name, replacement in replacements.items():
        model.set_submodule(name, replacement)


def _largest_weight() -> int:
    """Without VNNI, two products are summed in sixteen bits, which full weights would overflow."""
    capabilities = torch.cpu.get_capabilities()
    return 127 if capabilities.get("avx512_vnni") or capabilities.get("avx_vnni") else 63
