"""Section 4.3 of the report: a linear layer on BERT's first state predicts a word's vectors."""

from collections.abc import Sequence

import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional

from amended.encoders.backbone import Backbone
from amended.encoders.batching import run_batched
from amended.encoders.prompts import Tokens
from amended.fitting.objective import Objective, Phase
from amended.teaching.entries import definitions_of
from amended.teaching.lesson import Lesson
from amended.teaching.methods import Method
from amended.teaching.network import Network, Vectors
from amended.teaching.settings import MAX_DEFINITION_TOKENS, TeachingSettings
from amended.teaching.vocabulary import Vocabulary


class Predictor(Method):
    """Predicts a word's row in both tables. In GPT-2, as in the report, they are the same row."""

    tunes_whole_model = True

    def __init__(self, network: Network, settings: TeachingSettings) -> None:
        super().__init__(network, settings)
        encoder = settings.definition_encoder
        self.encoder = Backbone.load(encoder, torch.float32, MAX_DEFINITION_TOKENS)
        # Starting at the mean row spares a short run from having to find it.
        self.weight = nn.Parameter(torch.zeros(self.encoder.width("mask"), 2 * self.width))
        self.bias = nn.Parameter(torch.cat([table.mean(dim=0) for table in self.tables]))

    def forward(self, definitions: Sequence[str]) -> Vectors:
        prompts = [Tokens(ids, 0) for ids, _ in self.encoder.prompter(definitions, "{text}")]
        first: Tensor = run_batched(lambda b: self.encoder(b, ["mask"]), prompts, self.bias.device)
        return Vectors(*(first @ self.weight + self.bias).chunk(2, dim=1))

    @staticmethod
    def phases(lesson: Lesson) -> list[Phase]:
        vocabulary = Vocabulary.read(lesson.settings.backbone)

        def known_words(entries: pa.Table, split: str) -> pa.Table:
            # These words are never asked about, so they need no test share: 90/10, as published.
            rows = [
                {"definition": definition, "token": token}
                for word, definition in definitions_of(entries).items()
                if (token := vocabulary.base_token(word)) is not None
            ]
            held_out = -(-len(rows) // 10)
            return pa.Table.from_pylist(rows[held_out:] if split == "train" else rows[:held_out])

        return [lesson.phase("predictor", known_words)]

    def objective(self, phase: str, lesson: Lesson) -> Objective:
        return _SquaredError(self)


class _SquaredError(Objective):
    def __init__(self, predictor: Predictor) -> None:
        super().__init__()
        self.predictor = predictor.requires_grad_()

    def forward(self, batch: pa.Table) -> Tensor:
        predicted = torch.cat(self.predictor(batch["definition"].to_pylist()), dim=1)
        targets = [table[batch["token"].to_pylist()] for table in self.predictor.tables]
        return functional.mse_loss(predicted.float(), torch.cat(targets, dim=1))
