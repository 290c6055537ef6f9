"""A map from a sentence encoder's vectors to a model's rows, fitted on the model's own words.

Thousands of tokens are whole words, and each has both a row and an encoder's vector. The encoder
puts a definition near its word, so the same map gives rows for a word that the model lacks.
"""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional

from amended.encoders.backbone import Backbone
from amended.hardware import has_bfloat16
from amended.teaching.methods.token_mean import TokenMean, matrix_power
from amended.teaching.network import Network
from amended.teaching.settings import MAX_DEFINITION_TOKENS, TeachingSettings

# Chosen on development words; each optimum is flat.
MAX_WORDS, RIDGE, TOKEN_WEIGHT, WHITENING_POWER = 30_000, 0.3, 0.4, -0.3


class WordMap(TokenMean):
    """What the methods that read definitions with a sentence encoder have in common."""

    def __init__(self, network: Network, settings: TeachingSettings) -> None:
        super().__init__(network, settings)
        self.load_encoder(torch.float32)
        self.typical_word = nn.Buffer(torch.zeros(self.encoder.width("sentence")))
        self.to_outputs = nn.Buffer(torch.zeros(len(self.typical_word), self.width))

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

    def fit_word_map(self) -> Tensor:
        """Ridge regression. It keeps the map to output rows, and gives that to input rows."""
        texts, spaced = self.network.vocabulary.base_texts(), self.word_tokens()[0]
        tokens = [token for token in spaced if len(texts[token]) > 3 and texts[token].islower()]
        tokens = (tokens or spaced)[:MAX_WORDS]
        words = self.sentences([texts[token].strip() for token in tokens])
        self.typical_word.copy_(words.mean(dim=0))
        words = words - self.typical_word
        solver = matrix_power(words.T.cov(), -1, RIDGE) @ words.T / len(words)
        self.to_outputs.copy_(solver @ self.tables.outputs[tokens])
        self.ordinary_states.copy_(self.ordinary.states)
        return solver @ self.tables.inputs[tokens]

    def suggested(self, sentences: Tensor, tokens: Tensor) -> Tensor:
        """Output directions from definitions' sentence vectors and their centred `token_means`."""
        mapped = (sentences - self.typical_word) @ self.to_outputs
        by_map, by_tokens = (self.standardised(d @ self.whitening) for d in (mapped, tokens[:, 1]))
        return by_map + TOKEN_WEIGHT * by_tokens

    def standardised(self, directions: Tensor) -> Tensor:
        """Output directions whose logits in ordinary text have a mean of 0 and a deviation of 1."""
        directions = self.centred(directions)
        spread = (self.ordinary_states @ directions.T).std(dim=0) * self.network.logit_scale
        return directions / spread.clamp(min=1e-6)[:, None]

    @cached_property
    def whitening(self) -> Tensor:
        """Damps the few directions in which states vary most, which tell more of grammar."""
        return matrix_power(self.ordinary_states.T.cov(), WHITENING_POWER, ridge=1.0)
