"""Every use of a private name of PyTorch or transformers. Its tests fail if one changes."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode


def onednn_layers(device: torch.device, dtype: torch.dtype) -> contextlib.AbstractContextManager:
    """A context that runs float32 linear layers through oneDNN, and records no gradients.

    PyTorch gives them to MKL, which takes a slow path on AMD processors.
    """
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
