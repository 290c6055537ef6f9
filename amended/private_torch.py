"""Every use of a private name of PyTorch or transformers. Its tests fail if one changes."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from amended.hardware import has_bfloat16

# Laying a weight out anew pays for itself in one product with this many rows.
ROWS_TO_REORDER_FOR = 256
# For each frozen weight, what it was when it was laid out, and the result.
_layouts = WeakIdKeyDictionary()


def onednn_layers(device: torch.device, dtype: torch.dtype) -> contextlib.AbstractContextManager:
    """A context in which linear layers run through oneDNN, and no weight may change.

    It records no gradients. PyTorch would lay out a bfloat16 weight again for every batch, and give
    float32 to MKL, which takes a slow path on AMD processors.
    """
    plain = device.type == "cpu" and not torch.is_autocast_enabled("cpu")
    suits = dtype == torch.float32 or (dtype == torch.bfloat16 and has_bfloat16(device))
    return _Rerouting() if plain and suits and has_onednn() else contextlib.nullcontext()


def has_onednn() -> bool:
    """Whether the operators here exist. They come with MKL, which only the x86 builds have."""
    return torch.backends.mkl.is_available()


def int8_product(
    weight: Tensor, scales: Tensor, bias: Tensor, dtype: torch.dtype
) -> Callable[[Tensor], Tensor]:
    """`inputs @ weight.T * scales + bias`. Signed inputs would get no fast kernel."""
    packed = torch.ops.onednn.qlinear_prepack(weight, None)
    zeros = torch.zeros(len(weight), dtype=torch.long)
    return lambda inputs: torch.ops.onednn.qlinear_pointwise(
        inputs, 1.0, 0, packed, scales, zeros, bias, 1.0, 0, dtype, "none", [], ""
    )


class _Rerouting(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.reordered: dict[Tensor, Tensor] = {}

    def __torch_function__(
        self, func: Callable, types: object, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        return (self._linear if func is functional.linear else func)(*args, **kwargs or {})

    def _linear(self, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        # The operators that `torch.compile` emits for the same purpose.
        rows = input.numel() // input.shape[-1]
        if rows >= ROWS_TO_REORDER_FOR and weight not in self.reordered:
            self.reordered[weight] = _laid_out(weight)
        weight = self.reordered.get(weight, weight)
        return torch.ops.mkldnn._linear_pointwise(input, weight, bias, "none", [], "")


def _laid_out(weight: Tensor) -> Tensor:
    """Only a frozen weight is kept for the next context, as an optimiser may leave no trace."""
    state = weight.data_ptr(), weight._version
    known, layout = _layouts.pop(weight, (None, None))
    if known != state or weight.requires_grad:
        layout = torch.ops.mkldnn._reorder_linear_weight(weight, ROWS_TO_REORDER_FOR)
    if not weight.requires_grad:
        _layouts[weight] = state, layout
    return layout
