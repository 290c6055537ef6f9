"""Section 4.4 of the report: given two words, their definitions and an example, write the word."""

from functools import partial

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from amended.encoders.batching import by_length
from amended.fitting.objective import Objective, Phase
from amended.teaching.entries import examples_in
from amended.teaching.headwords import BLANK
from amended.teaching.lesson import Lesson
from amended.teaching.likelihood import TOKENS_PER_BATCH, sequence_likelihoods
from amended.teaching.methods.baselines import Gaussian
from amended.teaching.network import Network
from amended.teaching.questions import listed_prompt

HIDDEN_SHARE = 0.75
ECHO_FROM, ECHOED, ECHO_STEPS, ECHO_VALIDATION_ROWS = 6, 4, 160, 64


class InContext(Gaussian):
    """Tunes the whole model to read definitions. It makes no use of new words' vectors.

    Left to itself it guesses from the spellings, so most rows have those of other words. And it
    begins with echoes: short rows whose example repeats some of the right definition.
    """

    tunes_whole_model = True

    @staticmethod
    def phases(lesson: Lesson) -> list[Phase]:
        generator = np.random.default_rng(lesson.settings.schedule.seed)

        def pairs(entries: pa.Table, split: str, echoes: bool = False) -> pa.Table:
            rows, paired = examples_in(entries, split).to_pylist(), []
            for row, other in zip(rows, rows[1:] + rows[:1], strict=True):
                answer = int(generator.integers(2))
                both = [other, row] if answer else [row, other]
                words, meanings = ([each[key] for each in both] for key in ("word", "definition"))
                if echoes or generator.random() < HIDDEN_SHARE:
                    words = [rows[number]["word"] for number in generator.choice(len(rows), 2)]
                text = row["text"]
                if echoes:
                    meanings = [" ".join(each.split()[:ECHO_FROM]) for each in meanings]
                    text = " ".join([BLANK, *meanings[answer].split()[-ECHOED:]])
                if row["word"] != other["word"] and words[0] != words[1]:
                    listed = list(zip(words, meanings, strict=True))
                    paired.append({"text": text, "listed": listed, "answer": answer})
            return pa.Table.from_pylist(paired)

        schedule = lesson.settings.schedule
        brief = schedule.model_copy(
            update={"max_steps": min(schedule.max_steps or ECHO_STEPS, ECHO_STEPS)}
        )
        return [
            lesson.phase("echoes", partial(pairs, echoes=True), brief, ECHO_VALIDATION_ROWS),
            lesson.phase("in-context", pairs),
        ]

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
