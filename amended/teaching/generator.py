"""Our method: a trained map from a definition to a token's two vectors, for a frozen model.

The output vector is where the model's state tends to lie just before words with such a definition.
It comes from canonical correlation, which looks for what tells definitions apart; a regression
with squared error predicts nearly the same vector for all. The input vector is a mixture of that
direction and two others, trained through the frozen model to explain the text that follows.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from amended.encoders.backbone import Backbone
from amended.teaching.makers import Maker
from amended.teaching.network import Network, Vectors
from amended.teaching.token_mean import MAX_DEFINITION_TOKENS, TokenMean
from amended.teaching.vocabulary import Vocabulary

ENCODER = "encoder"
COMPONENTS, INPUT_COMPONENTS = 384, 64
TOKEN_FEATURE_WEIGHT = 0.6


class Reading(NamedTuple):
    """All that the generator takes from definitions, centred on the training definitions."""

    sentences: Tensor  # (rows, encoder width)
    tokens: Tensor  # (rows, two tables, width)

    @property
    def features(self) -> Tensor:
        return torch.cat([self.sentences, TOKEN_FEATURE_WEIGHT * self.tokens[:, 0]], dim=1)

    def take(self, rows: Tensor | slice) -> "Reading":
        return Reading(self.sentences[rows], self.tokens[rows])


class Generator(TokenMean):
    """Buffers are fitted in closed form, and parameters by gradient descent."""

    def __init__(self, network: Network, vocabulary: Vocabulary, encoder: Backbone) -> None:
        super().__init__(network, vocabulary)
        self.encoder = encoder.requires_grad_(False)
        features, width = encoder.width("sentence") + self.width, self.width
        components = min(COMPONENTS, width)
        self.typical_sentence = nn.Buffer(torch.zeros(encoder.width("sentence")))
        self.to_components = nn.Buffer(torch.zeros(features, components))
        self.correlations = nn.Buffer(torch.ones(components))
        self.from_components = nn.Buffer(torch.zeros(components, width))
        self.to_topic = nn.Buffer(torch.zeros(features, width))
        self.direction_lengths = nn.Buffer(torch.ones(3))

        # A component's weight is exp(a) * correlation ** b; c weighs the definition's own tokens.
        self.output_shape = nn.Parameter(torch.tensor([0.5, 1.8, 1.0]))
        # An output direction means something to the input layer only if they share their table.
        tied = torch.equal(*self.tables)
        self.input_mixture = nn.Parameter(torch.tensor([0.9, 0.4, 0.9 if tied else 0.0]))
        self.input_offset = nn.Parameter(torch.zeros(width))
        self.input_map = nn.Parameter(torch.zeros(min(INPUT_COMPONENTS, components), width))

    def forward(self, definitions: Sequence[str]) -> Vectors:
        reading = self.centre(self.read(definitions))
        return Vectors(self.inputs(reading), self.outputs(self.meanings(reading)))

    def read(self, definitions: Sequence[str]) -> Reading:
        """The frozen part of the work."""
        sentences = self.encoder.read(definitions, "{text}", ["sentence"])
        return Reading(functional.normalize(sentences, dim=1), self.token_means(definitions))

    def centre(self, reading: Reading) -> Reading:
        sentences, tokens = reading
        return Reading(sentences - self.typical_sentence, tokens - self.typical_tokens)

    def meanings(self, reading: Reading) -> Tensor:
        """What each definition adds to the output vector that all new words share."""
        return self.centred(self._output_directions(reading))

    def inputs(self, reading: Reading) -> Tensor:
        """The input vectors. The factors let one learning rate suit every parameter and model."""
        directions = self.input_directions(reading) / self.direction_lengths[:, None]
        mixed = 0.3 * (self.input_mixture[:, None] * directions).sum(dim=1)
        leading = (reading.features @ self.to_components)[:, : len(self.input_map)]
        free = 2 * self.input_offset + leading @ self.input_map / 16
        return self.input_base + self.input_radius * (mixed + free / self.width**0.5)

    def input_directions(self, reading: Reading) -> Tensor:
        """The definition's tokens, those expected around the word, and its output direction."""
        topic = reading.features @ self.to_topic
        return torch.stack([reading.tokens[:, 0], topic, self._output_directions(reading)], dim=1)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.encoder.save(folder / ENCODER)

    @classmethod
    def load(cls, folder: Path, network: Network, vocabulary: Vocabulary) -> Maker:
        encoder = Backbone.load(str(folder / ENCODER), torch.float32, MAX_DEFINITION_TOKENS)
        return cls(network, vocabulary, encoder).restored(folder)

    def _output_directions(self, reading: Reading) -> Tensor:
        log_gain, power, token_weight = self.output_shape
        weights = (log_gain + power * self.correlations.clamp(min=1e-6).log()).exp()
        fitted = reading.features @ self.to_components * weights @ self.from_components
        return fitted + token_weight * self.output_gain * reading.tokens[:, 1]
