"""The ways to give a new word its vectors. Each is a `Method`, imported only when it is used."""

import pkgutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from amended.errors import InputError
from amended.hardware import halving
from amended.teaching.network import Network, Vectors
from amended.teaching.settings import MethodName, TeachingSettings

if TYPE_CHECKING:
    from amended.fitting.objective import Objective, Phase
    from amended.teaching.lesson import Lesson

METHODS: dict[MethodName, str] = {
    "generator": "generator:Generator",
    "token-mean": "token_mean:TokenMean",
    "distillation": "distillation:Distillation",
    "noise": "baselines:Noise",
    "gaussian": "baselines:Gaussian",
    "noise-tuned": "fine_tuning:NoiseTuned",
    "gaussian-tuned": "fine_tuning:GaussianTuned",
    "adapters": "adapters:Adapted",
    "predictor": "predictor:Predictor",
    "in-context": "in_context:InContext",
}
WEIGHTS, ENCODER = "generator/weights.safetensors", "generator/encoder"
WORDS_AT_ONCE = 8192


def method_named(name: MethodName) -> type["Method"]:
    """The class of a method."""
    return pkgutil.resolve_name(f"{__name__}.{METHODS[name]}")


def load_weights(path: Path) -> dict[str, Tensor]:
    """One of a taught model's own files of tensors."""
    try:
        return load_file(path)
    except (SafetensorError, FileNotFoundError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it from a whole copy.") from error


class Method(nn.Module):
    """Turns definitions into vectors, and is never shown a word's spelling.

    A method needs only `forward`. One that trains has `phases` and an `objective` for each.
    """

    network: Network
    """The model without any new word."""
    tunes_whole_model = False
    """Whether training changes every weight of a large model, which makes workers costly."""

    def __init__(self, network: Network, settings: TeachingSettings) -> None:
        super().__init__()
        # Not a submodule, so that the model's own weights are not saved and trained as ours.
        vars(self)["network"] = network
        self.settings, self.tables = settings, Vectors(*(t.detach() for t in network.tables))
        self.width = self.tables.outputs.shape[1]
        self.form_shifts = nn.Buffer(torch.zeros(2, 2, self.width))
        self.seed = nn.Buffer(torch.tensor(settings.schedule.seed))

    def forward(self, definitions: Sequence[str]) -> Vectors:
        """An input and an output vector for each definition, whatever the others are."""
        raise NotImplementedError

    def endings(self) -> Vectors | None:
        """How each of `ENDINGS` moves a word's vectors. The report's methods have none."""
        return None

    @torch.no_grad()
    def teach(self, words: Mapping[str, str], network: Network) -> Network:
        """A copy of the network that also has these words, made from their definitions."""
        if not words:
            return network
        texts = list(words.values())
        batches = (texts[n : n + WORDS_AT_ONCE] for n in range(0, len(texts), WORDS_AT_ONCE))
        parts = [part for batch in batches for part in halving(self, batch)]
        vectors = Vectors(*map(torch.cat, zip(*parts, strict=True)))
        return network.with_words(words, vectors, self.form_shifts, self.endings())

    def learn(self, words: Mapping[str, str], network: Network) -> Network:
        """The same for words that are to be kept, and so may take seconds each."""
        return self.teach(words, network)

    @staticmethod
    def phases(lesson: "Lesson") -> list["Phase"]:
        """The rows to train on. No phase ever gets a test word's example."""
        return []

    def objective(self, phase: str, lesson: "Lesson") -> "Objective":
        """The loss of a phase."""
        raise NotImplementedError

    def finish(self, words: Mapping[str, str]) -> Network:
        """The network with the lesson's words, once any training is over."""
        return self.teach(words, self.network)

    def own_weights(self) -> dict[str, Tensor]:
        """All but the encoder's."""
        return {
            name: each.contiguous() for name, each in self.state_dict().items() if "." not in name
        }

    def save(self, folder: Path) -> None:
        """Write our own weights, and the encoder if there is one, into a model's folder."""
        (folder / WEIGHTS).parent.mkdir()
        save_file(self.own_weights(), folder / WEIGHTS)
        if hasattr(self, "encoder"):
            self.get_submodule("encoder").save(folder / ENCODER)  # type: ignore[operator]

    def restore(self, folder: Path) -> None:
        """Read what `save` wrote."""
        self.load_state_dict(load_weights(folder / WEIGHTS), strict=False)
