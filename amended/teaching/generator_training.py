"""The generator's two phases: its output vectors, then its input vectors."""

from typing import Self

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional

from amended.teaching.generator import TOKEN_FEATURE_WEIGHT, Generator, Reading
from amended.teaching.headwords import BLANK
from amended.teaching.likelihood import continuation_likelihoods, last_states
from amended.teaching.makers import matrix_power
from amended.teaching.network import Network, Vectors
from amended.teaching.scoring import Cloze
from amended.teaching.token_mean import OrdinaryText
from amended.training import distributed
from amended.training.objective import Objective

TOKENS_BEFORE, TOKENS_AFTER = 24, 16
ROWS_PER_CHUNK = 4096
TUNING_ROWS = 1024
# Chosen on Urban Dictionary validation words with 14,000 rows; the optimum is flat.
DEFINITION_RIDGE, STATE_RIDGE, TOPIC_RIDGE, RIDGE_ROWS = 10.0, 4.0, 30.0, 14_000


class _FrozenModelObjective(Objective):
    mixed_precision = False  # The frozen models lower their own precision; the rest is small.

    def __init__(self, network: Network, generator: Generator, ordinary: OrdinaryText) -> None:
        super().__init__()
        self.network, self.generator, self.ordinary = network, generator, ordinary
        generator.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        return super().train(False)  # Frozen models get no dropout.

    def clozes(self, rows: pa.Table) -> list[Cloze]:
        return [Cloze.of(text, self.generator.vocabulary) for text in rows["text"].to_pylist()]

    @staticmethod
    def prefix(cloze: Cloze) -> list[int]:
        start, *rest = cloze.prefix
        return [start, *rest[-TOKENS_BEFORE:]]


class OutputObjective(_FrozenModelObjective):
    """Regularised canonical correlation between a definition and the state before its blank.

    `prepare` solves that in closed form. The steps then weigh its components, with a contrastive
    loss on rows that were kept out of the solution, so that its overfitting is not taken for skill.
    """

    def __init__(self, network: Network, generator: Generator, ordinary: OrdinaryText) -> None:
        super().__init__(network, generator, ordinary)
        generator.output_shape.requires_grad_()

    @torch.no_grad()
    def prepare(self, train: pa.Table, validation: pa.Table) -> tuple[pa.Table, pa.Table]:
        generator = self.generator
        generator.measure(self.ordinary)
        texts = train["definition"].to_pylist() + train["text"].to_pylist()
        counts = generator.token_bags(texts)[0].bincount(minlength=self.network.base_size)
        counts = distributed.total(counts)
        generator.set_rarity(counts / counts.sum())

        tuning = min(len(train) // 4, -(-TUNING_ROWS // distributed.world_size()))
        self._solve(train.slice(tuning))
        reading, self.states = self._observe(pa.concat_tables([train[:tuning], validation]))
        self.reading = generator.centre(reading)
        rows = pa.table({"row": np.arange(len(self.states))})
        return rows[:tuning], rows[tuning:]

    def forward(self, batch: pa.Table) -> Tensor:
        rows = torch.tensor(batch["row"].to_pylist(), device=self.states.device)
        logits = self.states[rows] @ self.generator.meanings(self.reading.take(rows)).T
        return functional.cross_entropy(
            self.network.logit_scale * logits, torch.arange(len(rows)).to(rows)
        )

    def _observe(self, rows: pa.Table) -> tuple[Reading, Tensor]:
        states = last_states(self.network, [self.prefix(cloze) for cloze in self.clozes(rows)])
        return self.generator.read(rows["definition"].to_pylist()), states

    def _solve(self, rows: pa.Table) -> None:
        generator, width = self.generator, self.generator.width
        sums, products = (torch.zeros((), dtype=torch.double, device=self.network.device),) * 2
        for first in range(0, len(rows), ROWS_PER_CHUNK):
            chunk = rows.slice(first, ROWS_PER_CHUNK)
            reading, states = self._observe(chunk)
            texts = [text.replace(BLANK, "") for text in chunk["text"].to_pylist()]
            topics = generator.token_means(texts)[:, 0]
            joint = torch.cat([reading.features, states, topics, reading.tokens[:, 1]], 1).double()
            sums, products = sums + joint.sum(dim=0), products + joint.T @ joint[:, :-width]
        count = len(rows) * distributed.world_size()
        mean = distributed.total(sums) / count
        covariance = (distributed.total(products) / count - mean.outer(mean[:-width]))[:-width]

        sentence, tokens, state, _, output_tokens = mean.split(
            [len(mean) - 4 * width, *[width] * 4]
        )
        generator.typical_sentence.copy_(sentence)
        generator.typical_tokens.copy_(torch.stack([tokens / TOKEN_FEATURE_WEIGHT, output_tokens]))
        generator.typical_state.copy_(state)

        features, contexts = slice(-2 * width), slice(-2 * width, -width)
        # `Generator.centred` on a direction is this map on the states.
        centring = generator.centred(torch.eye(width, device=mean.device)).double()
        cross = (covariance[features, contexts] @ centring.T).float()
        ridge = (RIDGE_ROWS / count) ** 0.5
        left = matrix_power(covariance[features, features], -0.5, DEFINITION_RIDGE * ridge)
        right = matrix_power(
            centring @ covariance[contexts, contexts] @ centring.T, -0.5, STATE_RIDGE * ridge
        )
        inward, correlations, outward = torch.linalg.svd(left @ cross @ right, full_matrices=False)
        kept = len(generator.correlations)
        generator.to_components.copy_(left @ inward[:, :kept])
        generator.correlations.copy_(correlations[:kept])
        generator.from_components.copy_(outward[:kept] @ right)
        precision = matrix_power(covariance[features, features], -1, TOPIC_RIDGE * ridge)
        generator.to_topic.copy_(precision @ covariance[features, -width:].float())


class InputObjective(_FrozenModelObjective):
    """The likelihood of an example from its first blank on, through the frozen model."""

    def __init__(
        self, network: Network, generator: Generator, ordinary: OrdinaryText, sample: list[str]
    ) -> None:
        super().__init__(network, generator, ordinary)
        self.sample = sample
        for parameter in (generator.input_mixture, generator.input_offset, generator.input_map):
            parameter.requires_grad_()

    @torch.no_grad()
    def prepare(self, train: pa.Table, validation: pa.Table) -> tuple[pa.Table, pa.Table]:
        generator = self.generator
        directions = generator.input_directions(generator.centre(generator.read(self.sample)))
        generator.direction_lengths.copy_(directions.norm(dim=2).mean(dim=0).clamp(min=1e-6))
        generator.calibrate(self.ordinary, self.sample)
        return train, validation

    def batches(
        self, rows: pa.Table, batch_size: int, generator: np.random.Generator
    ) -> list[np.ndarray]:
        # Examples of like length go together, since padding would otherwise be most of the work.
        clozes = self.clozes(rows)
        before = [len(self.prefix(cloze)) + generator.uniform(0, 4) for cloze in clozes]
        after = [min(len(cloze.ids) - len(cloze.prefix), 1 + TOKENS_AFTER) for cloze in clozes]
        batches = np.array_split(np.lexsort((before, after)), -(-len(rows) // batch_size))
        return [batches[number] for number in generator.permutation(len(batches))]

    def forward(self, batch: pa.Table) -> Tensor:
        inputs, outputs = self.generator(batch["definition"].to_pylist())
        bare_outputs = outputs + self.generator.form_shifts[0, 1]
        new = Vectors(inputs.repeat(2, 1), torch.cat([bare_outputs, outputs]))
        clozes, first = self.clozes(batch), self.network.base_size
        filled = [
            [cloze.filled(first + row, first + len(batch) + row)[: 1 + TOKENS_AFTER]]
            for row, cloze in enumerate(clozes)
        ]
        prefixes = [self.prefix(cloze) for cloze in clozes]
        return -continuation_likelihoods(self.network, new, prefixes, filled).mean()
