"""Everything needed to go on from the middle of a phase, without pickle."""

import logging
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import safetensors.torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from amended.errors import InputError
from amended.fitting import distributed
from amended.storage import uris

logger = logging.getLogger(__name__)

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

    def losses(self, phase: str, metric: str = "validation_loss") -> list[float]:
        """The values of one curve."""
        return [each.value for each in self.curve if (each.phase, each.metric) == (phase, metric)]

    def why_unchanged(self, phase: str) -> str | None:
        """Why a finished phase kept the weights that it started with, if it did."""
        start, *later = self.losses(phase)
        if not later:
            return "it took no steps"
        if min(later) < start:
            return None
        training = self.losses(phase, "loss")
        half = len(training) // 2
        overfits = half and sum(training[-half:]) / half < training[0]
        return (
            f"the held-out loss was {start:.4g} at the start, and never below {min(later):.4g} "
            "after. "
        ) + (
            "The training loss fell, so what it learnt does not carry over: give it more rows"
            if overfits
            else "The training loss did not fall either: try more steps or another learning_rate"
        )


@dataclass
class TrainingState:
    """Progress, each phase's best weights, and the current phase's weights and moments.

    The best weights would take as much memory as the model, so the first worker keeps them on disk.
    """

    progress: Progress = field(default_factory=Progress)
    weights: Weights = field(default_factory=dict)
    optimizer: Weights = field(default_factory=dict)
    _folder: tempfile.TemporaryDirectory = field(default_factory=tempfile.TemporaryDirectory)

    def keep_best(self, phase: str, module: nn.Module) -> None:
        if distributed.rank() == 0:
            _save(changeable(module), self._best_file(phase))

    def best(self, phase: str) -> Weights:
        return load_file(self._best_file(phase))

    def restore_best(self, phase: str, module: nn.Module) -> None:
        """Every worker must call this."""
        if distributed.rank() == 0:
            module.load_state_dict(self.best(phase), strict=False)
        distributed.copy_from_first(changeable(module).values())

    def save(self, folder: Path) -> None:
        (folder / "progress.json").write_text(self.progress.model_dump_json())
        _save(self.weights, folder / "weights.safetensors")
        _save(self.optimizer, folder / "optimizer.safetensors")
        shutil.copytree(self._folder.name, folder, dirs_exist_ok=True)

    @classmethod
    def load(cls, folder: Path) -> "TrainingState":
        progress = Progress.model_validate_json((folder / "progress.json").read_text())
        if progress.format_version > FORMAT_VERSION:
            raise InputError("This checkpoint was written by a newer amended. Upgrade to resume.")
        files = (folder / f"{name}.safetensors" for name in ("weights", "optimizer"))
        weights, optimizer = map(load_file, files)
        state = cls(progress, weights, optimizer)
        for file in {state._best_file(point.phase) for point in progress.curve}:
            load_file(folder / file.name)  # All workers must agree that the checkpoint is whole.
            if distributed.rank() == 0:
                shutil.copy(folder / file.name, file)
        return state

    def _best_file(self, phase: str) -> Path:
        return Path(self._folder.name, f"best-{phase}.safetensors")


@dataclass(frozen=True)
class Checkpoints:
    """A folder on any storage. A checkpoint is deleted only once a later one is whole."""

    folder: str

    def save(self, state: TrainingState) -> None:
        name = f"checkpoint_at-{len(state.progress.finished):03d}-{state.progress.step:012d}"
        uri = uris.join(self.folder, name)
        with tempfile.TemporaryDirectory() as temporary:
            local = Path(temporary if uris.is_remote(uri) else uri)
            local.mkdir(parents=True, exist_ok=True)
            state.save(local)
            uris.copy_folder(temporary, uri)
        for other in self._all():
            if other != uri:
                uris.delete(other)

    def latest(self) -> TrainingState | None:
        """The last checkpoint that is whole."""
        for uri in reversed(self._all()):
            with tempfile.TemporaryDirectory() as temporary:
                if uris.is_remote(uri):
                    uris.copy_folder(uri, temporary)
                try:
                    return TrainingState.load(Path(temporary if uris.is_remote(uri) else uri))
                except (FileNotFoundError, SafetensorError, ValidationError) as error:
                    logger.warning("Passing over %s, which is not whole: %s", uri, error)
        return None

    def _all(self) -> list[str]:
        # Ray Train once wrote them here, under names with a date, which sort before ours.
        names = [name for name in uris.list_names(self.folder) if name.startswith("checkpoint_")]
        return [uris.join(self.folder, name) for name in names if not name.endswith(".json")]


def changeable(module: nn.Module) -> Weights:
    """What training can change: trained parameters and persistent buffers. They are no copies."""
    persistent = module.state_dict().keys()
    trained = [(name, value) for name, value in module.named_parameters() if value.requires_grad]
    buffers = [(name, value) for name, value in module.named_buffers() if name in persistent]
    return {name: value.detach() for name, value in [*trained, *buffers]}


def _save(weights: Weights, path: Path) -> None:
    safetensors.torch.save_file({name: each.contiguous() for name, each in weights.items()}, path)
