"""The part of a space that sees the word: small heads on a sentence encoder's states."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from amended.encoders.backbone import Backbone
from amended.encoders.layout import PARTS_OF_SPEECH, SpanLayout
from amended.encoders.spans import SpanReader
from amended.text.mentions import Mention

SPANS_FILE = "spans.safetensors"
DROPOUT = 0.15
SENTENCE_SHARES = (0.5, 0, 1)
"""How much of each mix is the whole sentence at first, and not the word."""
# Logits from a unit vector, and mixes that must move further than the weights of a layer.
PART_OF_SPEECH_GAIN, MIX_GAIN = 20, 3


class SpanHead(nn.Module):
    """A mix of the sentence encoder's states, plus what a hidden layer makes of two more mixes.

    Mentions and definitions start out in the sentence encoder's own space, so the head has only to
    learn a correction. That is what lets it carry over to words and dictionaries it never saw.
    """

    def __init__(self, shape: tuple[int, int], hidden_size: int) -> None:
        """`shape` is that of one text's readouts: its word in each layer, then its sentence."""
        super().__init__()
        layers, width = shape[0] - 1, shape[1]
        self.mean, self.spread = nn.Buffer(torch.zeros(shape)), nn.Buffer(torch.ones(shape))
        self.usual_sentence = nn.Buffer(torch.zeros(width))
        start = [[(1 - share) / layers] * layers + [share] for share in SENTENCE_SHARES]
        self.mixes = nn.Parameter(torch.tensor(start)[..., None].repeat(1, 1, width) / MIX_GAIN)
        self.hidden, self.output = nn.Linear(2 * width, hidden_size), nn.Linear(hidden_size, width)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def standardise_on(self, readouts: Tensor) -> None:
        self.mean.copy_(readouts.float().mean(dim=0))
        # A few dimensions never vary.
        self.spread.copy_(readouts.float().std(dim=0, correction=0).clamp(min=1e-3))
        self.usual_sentence.copy_(_unit(readouts[:, -1].float()).mean(dim=0))

    def forward(self, readouts: Tensor) -> Tensor:
        """Unit vectors of the words' senses."""
        standard = (readouts.float() - self.mean) / self.spread  # (rows, layers + 1, width)
        direct, *inputs = ((standard * weights).sum(dim=1) for weights in MIX_GAIN * self.mixes)
        features = functional.dropout(torch.cat(inputs, dim=1), DROPOUT, self.training)
        return _unit(direct + self.output(functional.gelu(self.hidden(features))))

    def topics(self, readouts: Tensor) -> Tensor:
        """Unit vectors of the whole sentences, which training holds in place."""
        return _unit(_unit(readouts[:, -1].float()) - self.usual_sentence)


class SpanEncoder(nn.Module):
    """One sentence encoder reads mentions and dictionary entries, and each kind has its head."""

    def __init__(self, layout: SpanLayout, backbone: Backbone, max_tokens: int) -> None:
        super().__init__()
        self.mention_reader = SpanReader(backbone, layout.layers, layout.window or max_tokens)
        self.entry_reader = SpanReader(backbone, layout.layers, max_tokens)
        shape = self.entry_reader.shape
        self.width = shape[1]
        self.mention = SpanHead(shape, layout.hidden_size)
        self.entry = SpanHead(shape, layout.hidden_size)
        self.parts = nn.Linear(self.width, len(PARTS_OF_SPEECH))

    @torch.no_grad()
    def encode(self, texts: Sequence[Mention], are_entries: bool) -> list[Tensor]:
        """Two unit vectors for each text: its word's sense, and its topic."""
        reader, head = self.parts_for(are_entries)
        readouts = reader.read(texts)
        return [head(readouts), head.topics(readouts)]

    def parts_for(self, are_entries: bool) -> tuple[SpanReader, SpanHead]:
        """What reads entries, or else mentions."""
        if are_entries:
            return self.entry_reader, self.entry
        return self.mention_reader, self.mention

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
