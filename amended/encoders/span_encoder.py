"""The part of a space that sees the word: small trained heads on frozen backbones' span states."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from amended.data.records import Mention
from amended.encoders.backbone import Backbone
from amended.encoders.calibration import PARTS_OF_SPEECH
from amended.encoders.layout import SpanLayout
from amended.encoders.spans import SpanReader

SPANS_FILE = "spans.safetensors"
DROPOUT = 0.15
# Logits from a unit vector, and mixes that must move further than the weights of a layer.
PART_OF_SPEECH_GAIN, MIX_GAIN = 20, 3


class LayerMix(nn.Module):
    """Standardises one backbone's readouts, and mixes them in a few ways, a weight a dimension."""

    def __init__(self, shape: tuple[int, int], sentence_shares: Sequence[float]) -> None:
        super().__init__()
        self.mean, self.spread = nn.Buffer(torch.zeros(shape)), nn.Buffer(torch.ones(shape))
        layers = shape[0] - 1
        start = [[(1 - share) / layers] * layers + [share] for share in sentence_shares]
        self.weights = nn.Parameter(
            torch.tensor(start)[..., None].repeat(1, 1, shape[1]) / MIX_GAIN
        )

    def forward(self, readouts: Tensor) -> list[Tensor]:
        standard = (readouts.float() - self.mean) / self.spread  # (rows, layers + 1, hidden)
        return [(standard * weights).sum(dim=1) for weights in MIX_GAIN * self.weights]


class SpanHead(nn.Module):
    """A mix of the sentence encoder's states, plus what a hidden layer makes of every backbone's.

    Mentions and definitions start out in the sentence encoder's own space, so the head has only to
    learn a correction. That is what lets it carry over to words and dictionaries it never saw.
    """

    def __init__(self, shapes: Sequence[tuple[int, int]], hidden_size: int) -> None:
        super().__init__()
        first, *others = shapes
        mixes = [LayerMix(first, [0.5, 0, 1]), *(LayerMix(shape, [0]) for shape in others)]
        self.mixes = cast(list[LayerMix], nn.ModuleList(mixes))
        self.hidden = nn.Linear(2 * first[1] + sum(width for _, width in others), hidden_size)
        self.output = nn.Linear(hidden_size, first[1])
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)
        self.usual_sentence = nn.Buffer(torch.zeros(first[1]))

    def standardise_on(self, readouts: Sequence[Tensor]) -> None:
        for mix, each in zip(self.mixes, readouts, strict=True):
            mix.mean.copy_(each.float().mean(dim=0))
            # A few dimensions never vary.
            mix.spread.copy_(each.float().std(dim=0, correction=0).clamp(min=1e-3))
        self.usual_sentence.copy_(_unit(readouts[0][:, -1].float()).mean(dim=0))

    def forward(self, readouts: Sequence[Tensor]) -> Tensor:
        """Unit vectors of the words' senses."""
        mixed = (part for mix, each in zip(self.mixes, readouts, strict=True) for part in mix(each))
        direct, *inputs = mixed
        features = functional.dropout(torch.cat(inputs, dim=1), DROPOUT, self.training)
        return _unit(direct + self.output(functional.gelu(self.hidden(features))))

    def topics(self, readouts: Sequence[Tensor]) -> Tensor:
        """Unit vectors of the whole sentences, which training never touches."""
        return _unit(_unit(readouts[0][:, -1].float()) - self.usual_sentence)


class SpanEncoder(nn.Module):
    """Every backbone reads a mention; the first, a sentence encoder, reads a dictionary entry."""

    def __init__(
        self, layout: SpanLayout, backbones: Mapping[str, Backbone], max_tokens: int
    ) -> None:
        super().__init__()
        self.readers = [
            SpanReader(backbones[name], layers, max_tokens)
            for name, layers in layout.layers.items()
        ]
        shapes = [reader.shape for reader in self.readers]
        self.width = shapes[0][1]
        self.mention = SpanHead(shapes, layout.hidden_size)
        self.entry = SpanHead(shapes[:1], layout.hidden_size)
        self.parts = nn.Linear(self.width, len(PARTS_OF_SPEECH))

    @torch.no_grad()
    def encode(self, texts: Sequence[Mention], are_entries: bool) -> list[Tensor]:
        """Two unit vectors for each text: its word's sense, and its topic."""
        head = self.entry if are_entries else self.mention
        readouts = [reader.read(texts) for reader in self.readers[: len(head.mixes)]]
        return [head(readouts), head.topics(readouts)]

    def part_of_speech_logits(self, senses: Tensor) -> Tensor:
        """From the mention head's vectors, (rows, parts of speech)."""
        return self.parts(PART_OF_SPEECH_GAIN * _unit(senses))

    def save(self, folder: Path) -> None:
        """In half precision, which is what lets a built-in model's heads ship in the package."""
        save_file(
            {name: each.half() for name, each in self.state_dict().items()}, folder / SPANS_FILE
        )

    def load(self, file: Path) -> None:
        self.load_state_dict(load_file(file))


def _unit(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors, dim=-1)
