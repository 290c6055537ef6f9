"""A map from a sentence encoder's vectors to a model's rows, fitted on the model's own words.

Thousands of tokens are whole words, and each has both a row and an encoder's vector. The encoder
puts a definition near its word, so the same map gives rows for a word that the model lacks.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from amended.encoders.backbone import Backbone
from amended.hardware import has_bfloat16
from amended.teaching.methods.token_mean import TokenMean, matrix_power
from amended.teaching.network import Network
from amended.teaching.settings import MAX_DEFINITION_TOKENS, TeachingSettings

MAX_WORDS, RIDGE = 30_000, 0.3
# A few dimensions of a state hold most of its variance, and they tell of grammar more than topic.
WHITENING_POWER = -0.3


class WordMap(TokenMean):
    """What the methods that read definitions with a sentence encoder have in common."""

    def __init__(self, network: Network, settings: TeachingSettings) -> None:
        super().__init__(network, settings)
        self.load_encoder(torch.float32)
        self.typical_word = nn.Buffer(torch.zeros(self.encoder.width("sentence")))
        self.to_rows = nn.Buffer(torch.zeros(2, len(self.typical_word), self.width))

    def load_encoder(self, dtype: torch.dtype) -> None:
        encoder = Backbone.load(self.settings.definition_encoder, dtype, MAX_DEFINITION_TOKENS)
        self.encoder = encoder.requires_grad_(False).to(self.network.device)

    def lower_precision(self) -> None:
        """Run both frozen models in bfloat16 where that is native. Neither can then be saved."""
        if has_bfloat16(self.network.device) and self.encoder.model.dtype != torch.bfloat16:
            self.network.lower_precision()
            self.load_encoder(torch.bfloat16)

    def sentences(self, texts: Sequence[str]) -> Tensor:
        return functional.normalize(self.encoder.read(texts, "{text}", ["sentence"]), dim=1)

    def mapped(self, sentences: Tensor) -> Tensor:
        """Directions of unit length, as (sentences, two tables, width)."""
        rows = (sentences - self.typical_word) @ self.to_rows
        return functional.normalize(rows, dim=-1).transpose(0, 1)

    def whitening(self) -> Tensor:
        """Evens out how much the directions of an output row matter in ordinary text."""
        return matrix_power(self.ordinary.states.T.cov(), WHITENING_POWER, ridge=1.0)

    def fit_word_map(self) -> None:
        """Ridge regression."""
        texts, spaced = self.network.vocabulary.base_texts(), self.word_tokens()[0]
        tokens = [token for token in spaced if len(texts[token]) > 3 and texts[token].islower()]
        tokens = (tokens or spaced)[:MAX_WORDS]
        words = self.sentences([texts[token].strip() for token in tokens])
        self.typical_word.copy_(words.mean(dim=0))
        words = words - self.typical_word
        solver = matrix_power(words.T.cov(), -1, RIDGE) @ words.T / len(words)
        inputs, outputs = (solver @ table[tokens] for table in self.tables)
        self.to_rows.copy_(torch.stack([inputs, outputs @ self.whitening()]))
