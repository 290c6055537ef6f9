"""Our method: a trained map from a definition to a token's two vectors, for a frozen model.

The output vector is where the model's state tends to lie just before words with such a definition.
It comes from canonical correlation, which looks for what tells definitions apart; a regression
with squared error predicts nearly the same vector for all. The input vector is a mixture of that
direction and two others, trained through the frozen model to explain the text that follows.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor, nn
from torch.nn import functional

from amended.fitting import distributed
from amended.fitting.objective import Objective, Phase, TrainingRows
from amended.fitting.settings import TrainingSettings
from amended.teaching.entries import examples_in
from amended.teaching.headwords import BLANK
from amended.teaching.kinds import kind_of
from amended.teaching.lesson import Lesson
from amended.teaching.likelihood import continuation_likelihoods, last_states
from amended.teaching.methods.token_mean import matrix_power
from amended.teaching.methods.word_map import WordMap
from amended.teaching.network import Network, Vectors
from amended.teaching.questions import Cloze
from amended.teaching.settings import TeachingSettings

COMPONENTS, INPUT_COMPONENTS = 384, 64
TOKEN_FEATURE_WEIGHT, WORD_MAP_SPREAD, WORD_MAP_STEP = 0.6, 2.0, 0.6
KIND_SHARE = 0.3  # Chosen on Oxford's examples. From 0.5 on, definitions of one kind blur.
TOKENS_BEFORE, TOKENS_AFTER = 24, 16
ROWS_PER_CHUNK = 1024
TUNING_ROWS, TYPICAL_DEFINITIONS = 1024, 512
# Each validation runs the frozen model, and few parameters depend on it.
OUTPUT_VALIDATION_ROWS, INPUT_VALIDATION_ROWS = 512, 128
# The first phase tunes three numbers, whatever the dictionary and the model.
WEIGHING = TrainingSettings(
    epochs=40, batch_size=256, learning_rate=0.05, warmup_share=0.1, weight_decay=0, patience=40
)
# Chosen on Urban Dictionary validation words with 14,000 rows; the optimum is flat.
DEFINITION_RIDGE, STATE_RIDGE, TOPIC_RIDGE, RIDGE_ROWS = 10.0, 4.0, 30.0, 14_000


class Reading(NamedTuple):
    """All that the generator takes from definitions, centred on the training definitions."""

    sentences: Tensor  # (rows, encoder width)
    tokens: Tensor  # (rows, two tables, width)

    @property
    def features(self) -> Tensor:
        return torch.cat([self.sentences, TOKEN_FEATURE_WEIGHT * self.tokens[:, 0]], dim=1)

    def take(self, rows: Tensor | slice) -> "Reading":
        return Reading(self.sentences[rows], self.tokens[rows])


class Generator(WordMap):
    """Buffers are fitted in closed form, and parameters by gradient descent."""

    def __init__(self, network: Network, settings: TeachingSettings) -> None:
        super().__init__(network, settings)
        features, width = self.encoder.width("sentence") + self.width, self.width
        components = min(COMPONENTS, width)
        self.typical_sentence = nn.Buffer(torch.zeros(features - width))
        self.to_components = nn.Buffer(torch.zeros(features, components))
        self.correlations = nn.Buffer(torch.ones(components))
        self.from_components = nn.Buffer(torch.zeros(components, width))
        self.to_topic = nn.Buffer(torch.zeros(features, width))
        self.direction_lengths = nn.Buffer(torch.ones(3))
        self.word_map_share = nn.Buffer(torch.zeros(()))  # Stays 0 until training is over.
        self.kind_share = nn.Buffer(torch.zeros(()))  # So does this.

        # A component's weight is exp(a) * correlation ** b; c weighs the definition's own tokens.
        self.output_shape = nn.Parameter(torch.tensor([0.5, 1.8, 1.0]))
        # An output direction means something to the input layer only if they share their table.
        self.tied = torch.equal(*self.tables)
        self.input_mixture = nn.Parameter(torch.tensor([0.9, 0.4, 0.9 if self.tied else 0.0]))
        self.input_offset = nn.Parameter(torch.zeros(width))
        self.input_map = nn.Parameter(torch.zeros(min(INPUT_COMPONENTS, components), width))

    def forward(self, definitions: Sequence[str]) -> Vectors:
        reading = self.read(definitions)
        if self.kind_share:
            # A reading is a mean, in which each modifier dilutes the noun that decides the grammar.
            kinds = self.read([kind_of(each) or each for each in definitions])
            blends = (a.lerp(b, self.kind_share) for a, b in zip(reading, kinds, strict=True))
            reading = Reading(*(functional.normalize(each, dim=-1) for each in blends))
        reading = self.centre(reading)
        return Vectors(self.inputs(reading), self.outputs(self.meanings(reading)))

    def read(self, definitions: Sequence[str]) -> Reading:
        """The frozen part of the work."""
        return Reading(self.sentences(definitions), self.token_means(definitions))

    def centre(self, reading: Reading) -> Reading:
        sentences, tokens = reading
        return Reading(sentences - self.typical_sentence, tokens - self.typical_tokens)

    def meanings(self, reading: Reading) -> Tensor:
        """What each definition adds to the output vector that all new words share."""
        trained = self.centred(self._output_directions(reading))
        if not self.word_map_share:
            return trained
        suggested = self.suggested(reading.sentences + self.typical_sentence, reading.tokens)
        return trained.lerp(WORD_MAP_SPREAD * self.standardised(suggested), self.word_map_share)

    def inputs(self, reading: Reading) -> Tensor:
        """The input vectors. The factors let one learning rate suit every parameter and model."""
        directions = self.input_directions(reading) / self.direction_lengths[:, None]
        mixed = 0.3 * (self.input_mixture[:, None] * directions).sum(dim=1)
        if self.word_map_share and self.tied:
            mapped = functional.normalize(reading.sentences @ self.to_outputs)
            mixed = mixed + self.word_map_share * WORD_MAP_STEP * mapped
        leading = (reading.features @ self.to_components)[:, : len(self.input_map)]
        free = 2 * self.input_offset + leading @ self.input_map / 16
        return self.input_base + self.input_radius * (mixed + free / self.width**0.5)

    def input_directions(self, reading: Reading) -> Tensor:
        """The definition's tokens, those expected around the word, and its output direction."""
        topic = reading.features @ self.to_topic
        return torch.stack([reading.tokens[:, 0], topic, self._output_directions(reading)], dim=1)

    @staticmethod
    def phases(lesson: Lesson) -> list[Phase]:
        """All examples teach the outputs; those that go on after the blank teach the inputs."""

        def examples(entries: pa.Table, split: str) -> pa.Table:
            return examples_in(entries, split).select(["definition", "text"])

        def going_on(entries: pa.Table, split: str) -> pa.Table:
            return examples(entries, split).filter(~pc.ends_with(pc.field("text"), BLANK))

        weighing = WEIGHING.model_copy(update={"seed": lesson.settings.schedule.seed})
        return [
            lesson.phase("outputs", examples, weighing, OUTPUT_VALIDATION_ROWS),
            lesson.phase("inputs", going_on, validation_rows=INPUT_VALIDATION_ROWS),
        ]

    def objective(self, phase: str, lesson: Lesson) -> Objective:
        return (OutputObjective if phase == "outputs" else InputObjective)(self, lesson)

    def finish(self, words: Mapping[str, str]) -> Network:
        if self.encoder.model.dtype != torch.float32:  # Both are saved as they came, not rounded.
            vars(self)["network"] = Network.read(self.settings.backbone)
            self.load_encoder(torch.float32)
        if self.settings.word_map_share:
            self.blend_with_word_map(self.settings.word_map_share)
        return self.teach(words, self.network)

    @torch.no_grad()
    def blend_with_word_map(self, share: float) -> None:
        """The share is not trained, since on the dictionary's own text the fit would always win."""
        vars(self).pop("ordinary", None)  # It may have been written in bfloat16.
        self.fit_word_map()
        self.word_map_share.fill_(share)
        self.calibrate(self.ordinary.texts)
        self.kind_share.fill_(KIND_SHARE)

    def _output_directions(self, reading: Reading) -> Tensor:
        log_gain, power, token_weight = self.output_shape
        weights = (log_gain + power * self.correlations.clamp(min=1e-6).log()).exp()
        fitted = reading.features @ self.to_components * weights @ self.from_components
        return fitted + token_weight * self.output_gain * reading.tokens[:, 1]


class _FrozenModelObjective(Objective):
    mixed_precision = False  # The frozen models lower their own precision; the rest is small.

    trains: tuple[str, ...]
    """The names of the generator's parameters that this phase changes."""

    def __init__(self, generator: Generator, lesson: Lesson) -> None:
        super().__init__()
        self.network, self.generator, self.lesson = generator.network, generator, lesson
        generator.lower_precision()
        for name, parameter in generator.named_parameters():
            parameter.requires_grad_(name in self.trains)

    def train(self, mode: bool = True) -> Self:
        return super().train(False)  # Frozen models get no dropout.

    def clozes(self, rows: pa.Table) -> list[Cloze]:
        return [Cloze.of(text, self.network.vocabulary) for text in rows["text"].to_pylist()]

    @staticmethod
    def prefix(cloze: Cloze) -> list[int]:
        start, *rest = cloze.prefix
        return [start, *rest[-TOKENS_BEFORE:]]


class OutputObjective(_FrozenModelObjective):
    """Regularised canonical correlation between a definition and the state before its blank.

    `prepare` solves that in closed form. The steps then weigh its components, with a contrastive
    loss on rows that were kept out of the solution, so that its overfitting is not taken for skill.
    """

    trains = ("output_shape",)

    @torch.no_grad()
    def prepare(self, train: TrainingRows, validation: pa.Table) -> tuple[pa.Table, pa.Table]:
        generator = self.generator
        self.report(0, len(train))
        generator.measure()
        counts = torch.zeros_like(generator.rarity, dtype=torch.long)
        for chunk in _chunks(train):
            texts = chunk["definition"].to_pylist() + chunk["text"].to_pylist()
            counts += generator.token_bags(texts)[0].bincount(minlength=len(counts))
        counts = distributed.total(counts)
        generator.set_rarity(counts / counts.sum())

        wanted = min(len(train) // 4, -(-TUNING_ROWS // distributed.world_size()))
        held_out = next(iter(train))[:wanted]
        tuning = len(held_out)
        self._solve(_chunks(train, skip=tuning), len(train) - tuning)
        reading, self.states = self._observe(pa.concat_tables([held_out, validation]))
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

    def _solve(self, chunks: Iterator[pa.Table], rows: int) -> None:
        generator, width = self.generator, self.generator.width
        sums, products = (torch.zeros((), dtype=torch.double, device=self.network.device),) * 2
        done = 0
        for chunk in chunks:
            reading, states = self._observe(chunk)
            texts = [text.replace(BLANK, "") for text in chunk["text"].to_pylist()]
            topics = generator.token_means(texts)[:, 0]
            joint = torch.cat([reading.features, states, topics, reading.tokens[:, 1]], 1).double()
            sums, products = sums + joint.sum(dim=0), products + joint.T @ joint[:, :-width]
            done += len(chunk)
            self.report(done, rows)
        count = rows * distributed.world_size()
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

    trains = ("input_mixture", "input_offset", "input_map")

    @torch.no_grad()
    def prepare(self, train: TrainingRows, validation: pa.Table) -> tuple[TrainingRows, pa.Table]:
        generator = self.generator
        rows = self.lesson.first(
            TYPICAL_DEFINITIONS, lambda block: examples_in(block, "train", "validation")
        )
        typical = rows["definition"].to_pylist()
        directions = generator.input_directions(generator.centre(generator.read(typical)))
        generator.direction_lengths.copy_(directions.norm(dim=2).mean(dim=0).clamp(min=1e-6))
        generator.calibrate(typical)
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
        questions = [
            (self.prefix(cloze), [cloze.filled(token, token + len(batch))[: 1 + TOKENS_AFTER]])
            for token, cloze in enumerate(self.clozes(batch), start=self.network.base_size)
        ]
        return -continuation_likelihoods(self.network.with_rows(new), questions).mean()


def _chunks(rows: TrainingRows, skip: int = 0) -> Iterator[pa.Table]:
    """The rows a few at a time, less the first block's first `skip`."""
    for block in rows:
        yield from (block.slice(n, ROWS_PER_CHUNK) for n in range(skip, len(block), ROWS_PER_CHUNK))
        skip = 0
