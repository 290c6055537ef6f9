"""The losses of the trained methods in Wu and Hsu's Urban Dictionary report."""

import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional

from amended.teaching.likelihood import sequence_likelihoods
from amended.teaching.network import Network, Vectors
from amended.teaching.predictor import Predictor
from amended.teaching.scoring import Cloze, listed_prompt
from amended.teaching.vocabulary import Vocabulary
from amended.training.objective import Objective

MAX_TOKENS = 128


class FineTuningObjective(Objective):
    """Section 4.2: causal language modelling on "WORD means DEFINITION" and training examples.

    The loss is the logarithm of the perplexity. The new rows are always trained; the caller
    decides whether the model's own weights are, or adapters. Rows have `number` and `text`.
    """

    def __init__(self, network: Network, vocabulary: Vocabulary, start: Vectors) -> None:
        super().__init__()
        self.network, self.vocabulary = network, vocabulary
        self.inputs = nn.Parameter(start.inputs.clone())
        tied = network.tables.inputs is network.tables.outputs
        self.outputs = self.inputs if tied else nn.Parameter(start.outputs.clone())

    @property
    def vectors(self) -> Vectors:
        return Vectors(self.inputs, self.outputs)

    def forward(self, batch: pa.Table) -> Tensor:
        sequences = []
        for row in batch.to_pylist():
            cloze, token = (
                Cloze.of(row["text"], self.vocabulary),
                self.network.base_size + row["number"],
            )
            sequences.append((cloze.prefix + cloze.filled(token, token))[:MAX_TOKENS])
        likelihood = sequence_likelihoods(self.network, self.vectors, sequences).sum()
        return -likelihood / sum(len(ids) - 1 for ids in sequences)


class PredictorObjective(Objective):
    """Section 4.3: squared error against the rows of words that the model already has.

    Rows have `definition` and `token`.
    """

    def __init__(self, predictor: Predictor) -> None:
        super().__init__()
        self.predictor = predictor.requires_grad_()

    def forward(self, batch: pa.Table) -> Tensor:
        predicted = torch.cat(self.predictor(batch["definition"].to_pylist()), dim=1)
        targets = [table[batch["token"].to_pylist()] for table in self.predictor.tables]
        return functional.mse_loss(predicted.float(), torch.cat(targets, dim=1))


class InContextObjective(Objective):
    """Section 4.4: given two words, their definitions and a blanked example, write the word.

    Rows have `text`, `words`, `definitions`, and the position of the right word as `answer`.
    """

    def __init__(self, network: Network, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.network, self.vocabulary = network.requires_grad_(), vocabulary

    def forward(self, batch: pa.Table) -> Tensor:
        sequences, starts = [], []
        for row in batch.to_pylist():
            entries = list(zip(row["words"], row["definitions"], strict=True))
            prompt, answers = listed_prompt(self.vocabulary, row["text"], entries)
            answer = answers[row["answer"]]
            sequences.append((prompt + answer)[-self.network.max_tokens :])
            starts.append(len(sequences[-1]) - len(answer))
        return -sequence_likelihoods(
            self.network, self.network.no_vectors(), sequences, starts
        ).mean()
