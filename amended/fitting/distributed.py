"""Collective operations that also work in a process that is on its own."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, distributed


def world_size() -> int:
    """The number of training workers."""
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    """This worker's number, from 0."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def total(tensor: Tensor) -> Tensor:
    """The sum over all workers, without a gradient."""
    tensor = tensor.detach().clone(memory_format=torch.contiguous_format)
    if world_size() > 1:
        distributed.all_reduce(tensor)
    return tensor


def copy_from_first(tensors: Iterable[Tensor]) -> None:
    """Give every worker's tensors the first worker's values."""
    if world_size() > 1:
        for tensor in tensors:
            values = tensor.contiguous()
            distributed.broadcast(values, src=0)
            tensor.copy_(values)


def gather(tensor: Tensor) -> Tensor:
    """All workers' equally shaped tensors, joined in rank order. Gradients flow back to each."""
    return _Gather.apply(tensor) if world_size() > 1 else tensor


def share_out(encode: Callable[[list[str]], Tensor], texts: Sequence[str]) -> Tensor:
    """Every worker encodes a share of the texts, and gets the vectors of all."""
    share = -(-len(texts) // world_size())
    rows = range(rank() * share, (rank() + 1) * share)
    return gather(encode([texts[row % len(texts)] for row in rows]).float())[: len(texts)]


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: Tensor) -> Tensor:
        parts = [torch.empty_like(tensor) for _ in range(world_size())]
        distributed.all_gather(parts, tensor.contiguous())
        return torch.cat(parts)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        # Every worker's loss depends on this worker's rows; DDP then averages the sums.
        return total(gradient).chunk(world_size())[rank()]
