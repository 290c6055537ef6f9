"""A regression with dropout, which shows any slip in weights, moments, order or random state."""

import os
import signal
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from safetensors.torch import save_file

from amended.fitting import distributed
from amended.fitting.objective import Objective, Phase
from amended.fitting.settings import TrainingSettings


def rows(count, slope=3.0, seed=0):
    x = np.random.default_rng(seed).normal(size=count).astype(np.float32)
    return pa.table({"x": x, "y": slope * x + 1})


def phase(name="line", count=101, validation=None, **settings):
    settings = {"epochs": 3, "batch_size": 16, "learning_rate": 0.05} | settings
    return Phase(name, rows(count), validation or rows(9, seed=1), TrainingSettings(**settings))


class Line(Objective):
    mixed_precision = False

    def __init__(self, on_batch):
        super().__init__()
        layers = torch.nn.Linear(1, 8), torch.nn.Dropout(0.2), torch.nn.Linear(8, 1)
        self.network, self.on_batch = torch.nn.Sequential(*layers), on_batch

    def forward(self, batch):
        x, y = (torch.tensor(batch[name].to_numpy())[:, None] for name in "xy")
        loss = (self.network(x) - y).square().mean()
        return self.on_batch(loss) if self.training else loss


class LineCourse:
    """With a `fault`, the last worker meets it at its nth batch; `kill` happens once only."""

    def __init__(self, fault=None, at_batch=0, folder=None):
        self.fault, self.at_batch, self.folder = fault, at_batch, folder
        self.objectives, self.batches = torch.nn.ModuleDict(), 0

    def objective(self, phase):
        self.objectives[phase] = Line(self._on_batch)
        return self.objectives[phase]

    def save(self, folder):
        save_file(self.objectives.state_dict(), folder / "weights.safetensors")
        (folder / "batches.txt").write_text(str(self.batches))

    def _on_batch(self, loss):
        self.batches += 1
        if self.batches != self.at_batch or distributed.rank() != distributed.world_size() - 1:
            return loss
        if self.fault == "error":
            raise ZeroDivisionError("the real cause")
        if self.fault == "kill" and not Path(self.folder, "killed").exists():
            Path(self.folder, "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return loss * float("nan") if self.fault == "nan" else loss
