"""Float32 linear layers through oneDNN, for inference on a processor.

PyTorch gives them to MKL, which takes a slow path on AMD processors. It uses oneDNN for bfloat16.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode


def linear_layers(device: torch.device, dtype: torch.dtype) -> contextlib.AbstractContextManager:
    """A context that reroutes them where it helps. It records no gradients."""
    plain = (device.type, dtype) == ("cpu", torch.float32) and not torch.is_autocast_enabled("cpu")
    # Only the x86 builds have MKL.
    if plain and torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available():
        return _Rerouting()
    return contextlib.nullcontext()


class _Rerouting(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable, types: object, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        return (_linear if func is functional.linear else func)(*args, **kwargs or {})


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    # The operator that `torch.compile` emits for the same purpose.
    return torch.ops.mkldnn._linear_pointwise(input, weight, bias, "none", [], "")
