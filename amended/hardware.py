"""Which device, precision and kernels this process computes with."""

import os
from contextlib import AbstractContextManager

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from amended.errors import AmendedError, InputError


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


def attention_kernels() -> AbstractContextManager:
    """Keep attention off cuDNN, which plans anew for each shape; our batches seldom repeat one."""
    return sdpa_kernel(
        [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    )
