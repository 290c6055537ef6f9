"""The report's embedding predictor (section 4.3): a linear layer on BERT's first state."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from amended.encoders.backbone import Backbone
from amended.encoders.batching import run_batched
from amended.encoders.prompts import Tokens
from amended.teaching.generator import ENCODER
from amended.teaching.makers import Maker
from amended.teaching.network import Network, Vectors
from amended.teaching.token_mean import MAX_DEFINITION_TOKENS
from amended.teaching.vocabulary import Vocabulary


class Predictor(Maker):
    """Predicts a word's row in both tables. In GPT-2, as in the report, they are the same row."""

    def __init__(self, network: Network, vocabulary: Vocabulary, encoder: Backbone) -> None:
        super().__init__(network, vocabulary)
        self.encoder = encoder
        # Starting at the mean row spares a short run from having to find it.
        self.weight = nn.Parameter(torch.zeros(encoder.width("mask"), 2 * self.width))
        self.bias = nn.Parameter(torch.cat([table.mean(dim=0) for table in self.tables]))

    def forward(self, definitions: Sequence[str]) -> Vectors:
        prompts = [Tokens(ids, 0) for ids, _ in self.encoder.prompter(definitions, "{text}")]
        first: Tensor = run_batched(lambda b: self.encoder(b, ["mask"]), prompts, self.bias.device)
        return Vectors(*(first @ self.weight + self.bias).chunk(2, dim=1))

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.encoder.save(folder / ENCODER)

    @classmethod
    def load(cls, folder: Path, network: Network, vocabulary: Vocabulary) -> Maker:
        encoder = Backbone.load(str(folder / ENCODER), torch.float32, MAX_DEFINITION_TOKENS)
        return cls(network, vocabulary, encoder).restored(folder)
