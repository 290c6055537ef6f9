"""For any causal model, from definitions alone: the model with a definition teaches itself.

A word starts from what three sources suggest: the word map, its definition's own tokens, and the
model's state where it is about to name what was defined.

The teacher is the frozen model with the definition in its prompt, and the student is the same model
with only the word's input vector. Each step trains that vector on two short texts. In one the
student is asked what the word means, and is to give the definition. The other uses the word: it is
an example of the user's, or the teacher writes it and the student matches its predictions.

A word's input vector depends on no other word, so workers can share the words out. The output
vectors are then fitted together, in `output_fit.py`.
"""

import time
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from amended.hardware import halving
from amended.teaching.exercises import Beginnings, Exercise, definition_ids, definition_openings
from amended.teaching.likelihood import PADDING, last_states, pad
from amended.teaching.methods.output_fit import WORDS_PER_FIT, Examples, OutputFit
from amended.teaching.methods.word_map import WordMap
from amended.teaching.network import Network, Vectors
from amended.teaching.questions import definition_prompt
from amended.teaching.settings import WORDS_PER_SHARD, TeachingSettings

# Openings for a noun, an adjective and a verb, since a definition seldom says which the word is.
USES = (
    "I saw the ___",
    "That is so ___",
    "We like to ___",
    "It was a ___",
    "With all this ___",
    "They ___",
)
WRITTEN_TOKENS, TEMPERATURE = 10, 0.8
BETAS = 0.5, 0.9  # Short memories, for so few steps.
NAMING, TYPICAL_TEXTS = ". That is called a", 48
# Beside the word map's, which is 1. Chosen on development words; the optimum is flat.
NAMING_WEIGHT = 0.8
AFTER_AN_ERROR = 0.7
"""What a definition's token counts for after each wrong one: an answer derails at its first."""
USE_EVERY = 2
# Model-written, and of no field in particular.
PRACTICE = (
    "a record of the changes that have been made to a document",
    "to separate the solid parts of a liquid by spinning it",
    "the person who is responsible for keeping the accounts of a club",
    "having a surface that reflects very little light",
    "a rule that decides which of two requests is served first",
    "the narrow part of a river where the water flows fastest",
    "a small device which measures the pressure of a gas",
    "the process of turning raw material into something that can be sold",
)


class Drill(NamedTuple):
    """One text for each word."""

    beginnings: Beginnings
    ids: Tensor
    scored: Tensor
    """Which ids, from the second on, are to be predicted."""
    teacher: Tensor | None = None
    """The teacher's state before each of those. Without it, the text itself is the target."""


class Distillation(WordMap):
    """`forward` gives a word's start, which is all that a word gets that holds for one call."""

    LOGIT_SPREAD = 2.2
    SAMPLE = 128, 20  # Many topics, or the typical state would favour some words.

    def __init__(self, network: Network, settings: TeachingSettings) -> None:
        super().__init__(network, settings)
        self.to_inputs = nn.Buffer(torch.zeros_like(self.to_outputs))
        self.typical_naming = nn.Buffer(torch.zeros(self.width))
        # Much of what training does is the same for every word, so it is done once.
        self.head_start = nn.Buffer(torch.zeros(self.width))
        self.seconds_per_word = 0.0

    def forward(self, definitions: Sequence[str]) -> Vectors:
        sentences = self.sentences(definitions)
        tokens = self.token_means(definitions) - self.typical_tokens
        naming = self._naming_states(definitions) - self.typical_naming
        # Whitened twice, since it is a state and not a row.
        naming = self.standardised(naming @ self.whitening @ self.whitening)
        meanings = self.standardised(self.suggested(sentences, tokens) + NAMING_WEIGHT * naming)
        mapped = functional.normalize((sentences - self.typical_word) @ self.to_inputs)
        direction = functional.normalize(mapped + tokens[:, 0])
        inputs = self.input_base + self.INPUT_STEP * self.input_radius * direction
        return Vectors(inputs, self.outputs(self.LOGIT_SPREAD * meanings))

    @torch.no_grad()
    def finish(self, words: Mapping[str, str]) -> Network:
        self.measure()
        self.to_inputs.copy_(self.fit_word_map())
        typical = self.ordinary.texts[::2][:TYPICAL_TEXTS]
        self.typical_naming.copy_(self._naming_states(typical).mean(dim=0))
        self.calibrate(typical)
        started = time.monotonic()
        practised = self.train_inputs({text: text for text in PRACTICE}, {})
        self.seconds_per_word = (time.monotonic() - started) / len(PRACTICE)
        self.head_start.copy_((practised - self(PRACTICE).inputs).mean(dim=0))
        return self.learn(words, self.network)

    def learn(self, words: Mapping[str, str], network: Network) -> Network:
        if not words:
            return network
        items = iter(words.items())
        shards = iter(lambda: dict(islice(items, WORDS_PER_SHARD)), {})
        inputs = torch.cat([self.train_inputs(shard, {}) for shard in shards])
        return self.with_outputs(words, inputs, {}, network)

    def train_inputs(self, words: Mapping[str, str], examples: Examples) -> Tensor:
        """The input vectors of a few words. This is nearly all of the work."""
        return torch.cat(halving(lambda some: self._train(dict(some), examples), [*words.items()]))

    @torch.enable_grad()
    def _train(self, words: Mapping[str, str], examples: Examples) -> Tensor:
        vocabulary, schedule = self.network.vocabulary, self.settings.schedule
        definitions, start = list(words.values()), self(list(words.values()))
        meanings = [definition_ids(vocabulary, definition) for definition in definitions]
        asked = [
            self._drill([opening.then(meaning) for meaning in meanings])
            for opening in definition_openings(vocabulary)
        ]
        used = self._written_uses(definitions, start)
        shown = self._example_drills([examples.get(word, ()) for word in words])

        inputs, steps = (start.inputs + self.head_start).requires_grad_(), schedule.max_steps or 0
        # In units of the table's own spread, so that one rate suits every model.
        rate = schedule.learning_rate * float(self.input_radius) / self.width**0.5
        optimizer = torch.optim.Adam([inputs], rate, BETAS)
        for step in range(steps):
            optimizer.param_groups[0]["lr"] = rate * min(1, 2 * (1 - step / steps))
            optimizer.zero_grad()
            new = Vectors(inputs, start.outputs)
            self._loss(asked[step % len(asked)], new, AFTER_AN_ERROR).backward()
            for drills in filter(None, (used, shown) if step % USE_EVERY == 0 else ()):
                self._loss(drills[step // USE_EVERY % len(drills)], new).backward()
            # The first gradients are far larger than later ones, and Adam would remember them.
            inputs.grad = functional.normalize(inputs.grad)
            optimizer.step()
        return inputs.detach()

    @torch.no_grad()
    def with_outputs(
        self, words: Mapping[str, str], inputs: Tensor, examples: Examples, network: Network
    ) -> Network:
        """A copy of the network that also has these words, given their trained input vectors."""
        fit, items = OutputFit(self, len(network.vocabulary.words | dict(words))), [*words.items()]
        for first in range(0, len(items), WORDS_PER_FIT):
            some = dict(items[first : first + WORDS_PER_FIT])
            own, start = inputs[first : first + WORDS_PER_FIT], self(list(some.values())).outputs
            network = fit(some, Vectors(own, start), examples, network)
        return network

    def _naming_states(self, definitions: Sequence[str]) -> Tensor:
        vocabulary = self.network.vocabulary
        start, naming = vocabulary.start_id, vocabulary.base_ids("", NAMING)[1:]
        texts = [definition_ids(vocabulary, text)[:-1] for text in definitions]
        return last_states(self.network, [[start, *ids, *naming] for ids in texts])

    def _drill(self, exercises: Sequence[Exercise]) -> Drill:
        network = self.network
        tokens = enumerate(exercises, start=network.base_size)
        ids = pad([exercise.filled(token) for token, exercise in tokens], network.device)
        given = ids.new_tensor([exercise.given for exercise in exercises])
        is_asked = torch.arange(ids.shape[1], device=ids.device) >= given[:, None]
        scored = is_asked & (ids != PADDING) & (ids < network.base_size)
        return Drill(Beginnings(network, [each.before for each in exercises]), ids, scored[:, 1:])

    def _example_drills(self, examples: Sequence[Sequence[str]]) -> list[Drill]:
        """As many drills as any word has examples. A word with none has nothing to predict."""
        vocabulary = self.network.vocabulary
        own = [[Exercise.of(text, vocabulary) for text in texts or ["___"]] for texts in examples]
        rounds = range(max(map(len, examples)))
        drills = [self._drill([each[number % len(each)] for each in own]) for number in rounds]
        return drills if any(drill.scored.any() for drill in drills) else []

    @torch.no_grad()
    def _written_uses(self, definitions: Sequence[str], start: Vectors) -> list[Drill]:
        """The teacher goes on from each opening. It reads each definition once for all of them."""
        teacher, vocabulary = self.network.with_rows(start), self.network.vocabulary
        uses = [Exercise.of(text, vocabulary) for text in USES]
        tokens = range(teacher.base_size, teacher.base_size + len(definitions))
        prompts = [
            tuple(definition_prompt(vocabulary, token, definition))
            for token, definition in zip(tokens, definitions, strict=True)
        ]
        beginnings = Beginnings(teacher, prompts * len(uses))
        openings = [[*use.before[1:], token] for use in uses for token in tokens]
        ids = pad(openings, teacher.device, side="left")
        present = torch.cat([beginnings.present, ids != PADDING], dim=1)
        state, cache = beginnings.read_on(teacher, ids)
        # Every word gets the same draws, so that its texts do not depend on its place in a shard.
        generator = torch.Generator().manual_seed(int(self.seed))
        draws = torch.rand(WRITTEN_TOKENS, len(uses), generator=generator).to(teacher.device)
        states, written = list[Tensor](), list[Tensor]()
        for draw in draws.repeat_interleave(len(tokens), dim=1):
            if written:
                present = functional.pad(present, (0, 1), value=True)
                state, cache = teacher.states(written[-1], present, cache)
            shares = (self.network.logits(state[:, -1]) / TEMPERATURE).softmax(dim=1).cumsum(dim=1)
            written.append(torch.searchsorted(shares, draw[:, None] * shares[:, -1:]))
            states.append(state[:, -1])
        texts = torch.cat(written, dim=1).view(len(uses), len(tokens), -1).tolist()
        targets = torch.stack(states, dim=1).view(len(uses), -1, self.width)
        return [
            self._drill([use.then(text) for text in own])._replace(teacher=target)
            for use, own, target in zip(uses, texts, targets, strict=True)
        ]

    def _loss(self, drill: Drill, new: Vectors, after_an_error: float = 1) -> Tensor:
        """A sum over words and tokens. The softmax leaves the new words out."""
        states, _ = drill.beginnings.read_on(self.network.with_rows(new), drill.ids[:, :-1])
        logits, targets = self.network.logits(states[drill.scored]), drill.ids[:, 1:][drill.scored]
        if drill.teacher is not None:
            shares = self.network.logits(drill.teacher).softmax(dim=1)
            return functional.cross_entropy(logits, shares, reduction="sum")
        wrong = drill.scored.masked_scatter(drill.scored, logits.argmax(dim=1) != targets).long()
        weights = after_an_error ** (wrong.cumsum(dim=1) - wrong)[drill.scored]
        return functional.cross_entropy(logits, targets, reduction="none") @ weights.float()
