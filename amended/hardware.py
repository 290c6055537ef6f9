"""Which device, precision and kernels this process computes with."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TypeVar

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from amended.errors import AmendedError, InputError

Item = TypeVar("Item")


def default_device() -> torch.device:
    """The device that `AMENDED_DEVICE` names, or else the current GPU if there is one.

    A job sets that variable from its allocation, since Ray shows every GPU to a worker with none.
    """
    wanted = os.environ.get("AMENDED_DEVICE", "")
    if wanted not in ("", "cpu", "cuda"):
        raise InputError(f"AMENDED_DEVICE is {wanted!r}; it must be cpu or cuda.")
    if wanted != "cpu" and torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    if wanted == "cuda":
        cause = (
            f"it finds no GPU with a driver for CUDA {torch.version.cuda}. Check `nvidia-smi` there"
            if torch.backends.cuda.is_built()
            else "it was built without CUDA. Install a CUDA build"
        )
        raise AmendedError(
            f"This job was given a GPU, but PyTorch {torch.__version__} cannot use it: {cause}, "
            "or run with --gpus-per-worker 0."
        )
    return torch.device("cpu")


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
