"""Which device, precision and kernels this process computes with."""

import functools
import logging
import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from amended.errors import AmendedError, InputError

logger = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")
Rows = TypeVar("Rows", bound=Any)
"""A list or an array."""


def default_device() -> torch.device:
    """The device that `AMENDED_DEVICE` names, or else the current GPU if PyTorch can use it.

    A job sets that variable from its allocation, since Ray shows every GPU to a worker with none.
    """
    wanted = os.environ.get("AMENDED_DEVICE", "")
    if wanted not in ("", "cpu", "cuda"):
        raise InputError(f"AMENDED_DEVICE is {wanted!r}; it must be cpu or cuda.")
    if wanted == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        if not (cause := _missing_kernels(torch.cuda.current_device())):
            return torch.device("cuda", torch.cuda.current_device())
        if not wanted:
            _warn_of_unused_gpu(cause)
    elif torch.backends.cuda.is_built():
        cause = (
            f"it finds no GPU with a driver for CUDA {torch.version.cuda}. Check `nvidia-smi` there"
        )
    else:
        cause = "it was built without CUDA. Install a CUDA build"
    if wanted == "cuda":
        raise AmendedError(
            f"This job was given a GPU, but PyTorch {torch.__version__} cannot use it: {cause}, "
            "or run with --gpus-per-worker 0."
        )
    return torch.device("cpu")


def usable_gpus() -> list[int]:
    """The numbers of the visible GPUs on which this PyTorch can compute."""
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    causes = [_missing_kernels(number) for number in range(count)]
    for cause in filter(None, causes):
        _warn_of_unused_gpu(cause)
    return [number for number, cause in enumerate(causes) if not cause]


def _missing_kernels(number: int) -> str | None:
    """Why a GPU that PyTorch finds would still fail at its first computation, if it would."""
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    if not builds:  # ROCm names its targets otherwise.
        return None
    own = torch.cuda.get_device_capability(number)
    for kind, major, minor in builds:
        # Machine code runs within its generation. PTX is compiled anew for any later one.
        if (int(major), int(minor)) <= own and (kind == "compute" or int(major) == own[0]):
            return None
    return (
        f"it has no kernels for compute capability {own[0]}.{own[1]}, which GPU {number} has. "
        "Install a build that does"
    )


@functools.cache  # Once is enough.
def _warn_of_unused_gpu(cause: str) -> None:
    logger.warning("PyTorch %s leaves a GPU unused: %s.", torch.__version__, cause)


def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is native here; where it is emulated, float32 is faster."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_tile"))


def has_flash_attention(states: torch.Tensor, head_width: int) -> bool:
    """Whether attention can run on prompts that lie end to end, with no padding between them."""
    suits = states.dtype == torch.bfloat16 and head_width % 8 == 0 and head_width <= 256
    is_built = states.is_cuda and torch.backends.cuda.is_flash_attention_available()
    return suits and is_built and has_bfloat16(states.device)


def prepared_ahead(batches: Iterator[list[Item]]) -> Iterator[list[Item]]:
    """The same batches. On a GPU, a thread prepares the next one while this one is computed."""
    if default_device().type != "cuda":  # Every core is busy already.
        yield from batches
        return
    with ThreadPoolExecutor(max_workers=1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch


def attention_kernels() -> AbstractContextManager:
    """Keep attention off cuDNN, which plans anew for each shape; our batches seldom repeat one."""
    return sdpa_kernel(
        [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    )


def halving(function: Callable[[Rows], Result], rows: Rows) -> list[Result]:
    """`[function(rows)]`, or the results of its halves in order if the GPU runs out of memory."""
    try:
        return [function(rows)]
    except torch.OutOfMemoryError:
        if len(rows) <= 1:
            raise
    # Outside the handler, whose traceback would keep the failed batch's memory.
    middle = len(rows) // 2
    return halving(function, rows[:middle]) + halving(function, rows[middle:])
