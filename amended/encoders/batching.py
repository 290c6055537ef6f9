"""Batches of similar length under a token budget."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from amended.encoders.prompts import Tokens
from amended.hardware import halving

# A processor is fastest while a batch's activations fit its cache; a GPU needs far more to be full.
TOKENS_PER_BATCH = {"cpu": 1024, "cuda": 65536}


@dataclass(frozen=True)
class Batch:
    """Prompts laid end to end, and where their tokens lie in a padded (rows, width) grid."""

    ids: Tensor  # (tokens,)
    positions: Tensor  # (tokens,) within each prompt
    slots: Tensor  # (tokens,) within the flattened grid
    masks: Tensor  # (rows,) within `ids`
    present: Tensor  # (rows, width)
    starts: Tensor  # (rows + 1,) within `ids`, and then its end
    sources: Tensor  # (rows * width,) within `ids`; padding has its row's last token

    @classmethod
    def of(cls, prompts: Sequence[Tokens], device: torch.device) -> "Batch":
        lengths = np.array([len(prompt.ids) for prompt in prompts])
        present = np.arange(lengths.max()) < lengths[:, None]
        slots = np.flatnonzero(present)
        ids = np.fromiter(itertools.chain.from_iterable(p.ids for p in prompts), np.int64)
        starts = np.append(0, lengths.cumsum())
        masks = starts[:-1] + [prompt.mask for prompt in prompts]
        arrays = [ids, slots % present.shape[1], slots, masks, present, starts.astype(np.int32)]
        arrays.append(present.cumsum() - 1)
        return cls(*(to_device(array, device) for array in arrays))

    @property
    def is_full(self) -> bool:
        return len(self.ids) == self.present.numel()

    def pad(self, values: Tensor, filler: int = 0) -> Tensor:
        """(tokens, ...) to (rows, width, ...)."""
        if not self.is_full:
            grid = values.new_full((self.present.numel(), *values.shape[1:]), filler)
            values = grid.index_copy_(0, self.slots, values)
        return values.unflatten(0, self.present.shape)

    def spread(self, values: Tensor) -> Tensor:
        """Like `pad` and much faster, where what fills the padding does not matter."""
        grid = values if self.is_full else values.index_select(0, self.sources)
        return grid.unflatten(0, self.present.shape)

    def unpad(self, grid: Tensor) -> Tensor:
        """(rows, width, ...) to (tokens, ...)."""
        values = grid.flatten(0, 1)
        return values if self.is_full else values.index_select(0, self.slots)


def by_length(lengths: Sequence[int], budget: int) -> Iterator[np.ndarray]:
    """Row numbers, longest first, in batches that fit the budget even when padded."""
    order = np.argsort(np.negative(lengths), kind="stable")
    while len(order):
        rows, order = np.split(order, [max(budget // lengths[order[0]], 1)])
        yield rows


def run_batched(
    function: Callable[[Batch], Tensor], prompts: Sequence[Tokens], device: torch.device
) -> Tensor:
    """One row of the function's output per prompt, in the prompts' order."""

    def run(rows: np.ndarray) -> Tensor:
        return function(Batch.of([prompts[row] for row in rows], device))

    batches = list(by_length([len(p.ids) for p in prompts], TOKENS_PER_BATCH[device.type]))
    parts = [part for rows in batches for part in halving(run, rows)]
    return reordered(torch.cat(parts), np.concatenate(batches))


def reordered(vectors: Tensor, order: np.ndarray) -> Tensor:
    """Rows that were computed in this order, put back in their own."""
    return vectors[to_device(order.argsort(), vectors.device)]


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """A copy that does not wait for the work that a GPU still has queued."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
