"""What a model contributes to the training loop: its batches and its loss."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np
import pyarrow as pa
from torch import Tensor, nn

from amended.fitting.settings import TrainingSettings
from amended.fitting.stored import StoredRows

TrainingRows: TypeAlias = pa.Table | StoredRows
"""A table is one block, which every worker holds its shard of throughout."""


class Objective(nn.Module):
    """The loss of one phase of training.

    The loop trains the parameters that require a gradient, and checkpoints those and the
    persistent buffers. Every trained parameter must take part in every batch, as DDP expects.
    """

    mixed_precision = True
    """Whether `forward` runs under bfloat16 autocast where the hardware has it."""
    decays = True
    """Whether the learning rate decays after warm-up, or stays at its peak."""

    def prepare(self, train: TrainingRows, validation: pa.Table) -> tuple[TrainingRows, pa.Table]:
        """Do what the phase needs once, given this worker's shards; return the rows to use.

        Shards are equally long on all workers, and must stay so.
        """
        return train, validation

    def report(self, done: int, total: int) -> None:
        """For a long `prepare` or `load` to say how far it is. The loop gives it its monitor's."""

    def load(self, rows: pa.Table, training: bool) -> pa.Table:
        """Work out what training cannot change of each row, such as its tokens.

        This is given the validation rows once, and each block of training rows when it is reached.
        """
        return rows

    def batches(
        self, rows: pa.Table, batch_size: int, generator: np.random.Generator
    ) -> list[np.ndarray]:
        """One block's row numbers, in as many batches as here, with sizes as here."""
        return np.array_split(generator.permutation(len(rows)), -(-len(rows) // batch_size))

    def forward(self, batch: pa.Table) -> Tensor:
        """The mean loss of this worker's part of a batch."""
        raise NotImplementedError


class Course(Protocol):
    """A model under training, one phase after another. Each worker builds its own."""

    def objective(self, phase: str) -> Objective:
        """The loss of a phase. Earlier phases' objectives hold their best weights by now."""

    def save(self, folder: Path) -> None:
        """Write the finished model. Only the first worker is asked."""


@dataclass(frozen=True)
class Phase:
    """The rows and settings of one phase."""

    name: str
    train: TrainingRows
    validation: pa.Table
    settings: TrainingSettings
