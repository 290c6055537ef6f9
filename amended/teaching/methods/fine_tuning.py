"""Section 4.2 of the report: language modelling on "WORD means DEFINITION" and on examples."""

from collections.abc import Mapping

import pyarrow as pa
from torch import Tensor, nn

from amended.fitting.objective import Objective, Phase
from amended.teaching.entries import definitions_of, examples_in
from amended.teaching.headwords import BLANK
from amended.teaching.lesson import Lesson
from amended.teaching.likelihood import sequence_likelihoods
from amended.teaching.methods.baselines import Gaussian, Noise
from amended.teaching.network import Network, Vectors
from amended.teaching.questions import Cloze

MAX_TOKENS = 128


class NoiseTuned(Noise):
    """Starts from a baseline's vectors, and tunes them together with the whole model."""

    tunes_whole_model = True

    @staticmethod
    def phases(lesson: Lesson) -> list[Phase]:
        def rows(entries: pa.Table, split: str) -> pa.Table:
            added = entries.filter(entries["added"]).sort_by("row")
            examples = examples_in(added, split).select(["word", "text"])
            words = definitions_of(added) if split == "train" else {}
            texts = [f"{BLANK} means {definition}" for definition in words.values()]
            return pa.concat_tables([pa.table([list(words), texts], examples.schema), examples])

        return [lesson.phase("fine-tuning", rows)]

    def objective(self, phase: str, lesson: Lesson) -> Objective:
        words = lesson.words()
        objective = _Perplexity(self.network, list(words), self(list(words.values())))
        self.tuned = Vectors(objective.inputs, objective.outputs)
        self.unfreeze()
        return objective

    def unfreeze(self) -> None:
        """Choose what is trained beside the new words' vectors."""
        self.network.requires_grad_()

    def finish(self, words: Mapping[str, str]) -> Network:
        vectors = Vectors(*(rows.detach() for rows in self.tuned))
        return self.network.with_words(words, vectors, self.form_shifts)


class GaussianTuned(NoiseTuned, Gaussian):
    """The same, from the other baseline."""


class _Perplexity(Objective):
    """Its logarithm. While it is trained, a word has one token for all the ways it is written."""

    def __init__(self, network: Network, words: list[str], start: Vectors) -> None:
        super().__init__()
        self.network = network
        self.tokens = {word: token for token, word in enumerate(words, start=network.base_size)}
        self.inputs = nn.Parameter(start.inputs.clone())
        tied = network.tables.inputs is network.tables.outputs
        self.outputs = self.inputs if tied else nn.Parameter(start.outputs.clone())

    def forward(self, batch: pa.Table) -> Tensor:
        sequences = []
        for row in batch.to_pylist():
            cloze, token = Cloze.of(row["text"], self.network.vocabulary), self.tokens[row["word"]]
            sequences.append((cloze.prefix + cloze.filled(token, token))[:MAX_TOKENS])
        network = self.network.with_rows(Vectors(self.inputs, self.outputs))
        likelihood = sequence_likelihoods(network, sequences, [1] * len(sequences)).sum()
        return -likelihood / sum(len(ids) - 1 for ids in sequences)
