"""Section 4.4 of the report: given two words, their definitions and an example, write the word."""

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from amended.encoders.batching import by_length
from amended.fitting.objective import Objective, Phase
from amended.teaching.entries import examples_in
from amended.teaching.lesson import Lesson
from amended.teaching.likelihood import TOKENS_PER_BATCH, sequence_likelihoods
from amended.teaching.methods.baselines import Gaussian
from amended.teaching.network import Network
from amended.teaching.questions import listed_prompt


class InContext(Gaussian):
    """Tunes the whole model to read definitions. It makes no use of new words' vectors."""

    tunes_whole_model = True

    @staticmethod
    def phases(lesson: Lesson) -> list[Phase]:
        generator = np.random.default_rng(lesson.settings.schedule.seed)

        def pairs(entries: pa.Table, split: str) -> pa.Table:
            rows, paired = examples_in(entries, split).to_pylist(), []
            for row, other in zip(rows, rows[1:] + rows[:1], strict=True):
                if row["word"] != other["word"]:
                    answer = int(generator.integers(2))
                    both = [other, row] if answer else [row, other]
                    listed = [[each["word"], each["definition"]] for each in both]
                    paired.append({"text": row["text"], "listed": listed, "answer": answer})
            return pa.Table.from_pylist(paired)

        return [lesson.phase("in-context", pairs)]

    def objective(self, phase: str, lesson: Lesson) -> Objective:
        return _AnswerLikelihood(self.network)


class _AnswerLikelihood(Objective):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network.requires_grad_()

    def forward(self, batch: pa.Table) -> Tensor:
        sequences, starts = [], []
        for row in batch.to_pylist():
            prompt, answers = listed_prompt(self.network.vocabulary, row["text"], row["listed"])
            answer = answers[row["answer"]]
            sequences.append((prompt + answer)[-self.network.max_tokens :])
            starts.append(len(sequences[-1]) - len(answer))
        # Entries differ so much in length that padding to the longest would double the work.
        groups = by_length(list(map(len, sequences)), TOKENS_PER_BATCH[self.network.device.type])
        parts = (([sequences[n] for n in rows], [starts[n] for n in rows]) for rows in groups)
        return -torch.cat([sequence_likelihoods(self.network, *part) for part in parts]).mean()
