"""Everything needed to go on from the middle of a phase, without pickle."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from amended.errors import InputError

FORMAT_VERSION = 1
Weights = dict[str, Tensor]


class Point(BaseModel):
    """One point of a loss curve: a training `loss` or a `validation_loss`."""

    phase: str
    metric: str
    step: int
    value: float


class Progress(BaseModel):
    """How far training is. Schedule, batch order and dropout all follow from `step`."""

    format_version: int = FORMAT_VERSION
    finished: list[str] = []
    step: int = 0
    best_loss: float | None = None
    validations_since_best: int = 0
    curve: list[Point] = []
    rows: int = 0
    seconds: float = 0.0


@dataclass
class TrainingState:
    """Progress, each phase's best weights, and the current phase's weights and moments."""

    progress: Progress = field(default_factory=Progress)
    best: dict[str, Weights] = field(default_factory=dict)
    weights: Weights = field(default_factory=dict)
    optimizer: Weights = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        (folder / "progress.json").write_text(self.progress.model_dump_json())
        save_file(self.weights, folder / "weights.safetensors")
        save_file(self.optimizer, folder / "optimizer.safetensors")
        for phase, weights in self.best.items():
            save_file(weights, folder / f"best-{phase}.safetensors")

    @classmethod
    def load(cls, folder: Path) -> "TrainingState":
        progress = Progress.model_validate_json((folder / "progress.json").read_text())
        if progress.format_version > FORMAT_VERSION:
            raise InputError("This checkpoint was written by a newer amended. Upgrade to resume.")
        best = {
            path.stem.removeprefix("best-"): load_file(path)
            for path in folder.glob("best-*.safetensors")
        }
        return cls(
            progress,
            best,
            load_file(folder / "weights.safetensors"),
            load_file(folder / "optimizer.safetensors"),
        )


def snapshot(module: nn.Module) -> Weights:
    """A copy of what training can change: trained parameters and persistent buffers."""
    persistent = module.state_dict().keys()
    trained = [(name, value) for name, value in module.named_parameters() if value.requires_grad]
    buffers = [(name, value) for name, value in module.named_buffers() if name in persistent]
    return {
        name: value.detach().to("cpu", copy=True).contiguous()
        for name, value in [*trained, *buffers]
    }
