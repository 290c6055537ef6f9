"""Vectors from a definition with no training: the mean of its own tokens' vectors.

This also holds the calibration that keeps a taught model from spraying its new words, which the
trained generator inherits. It is measured on text that the model writes itself, so it needs no
corpus and suits any language.
"""

import logging
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from amended.teaching.inflections import ending_shifts
from amended.teaching.methods import Method
from amended.teaching.network import Network, Vectors
from amended.teaching.settings import MAX_DEFINITION_TOKENS, TeachingSettings

logger = logging.getLogger(__name__)

# A new word's mean probability in ordinary text. A thousand words then take about 0.3% of it.
PROBABILITY_AFTER_SPACE, PROBABILITY_WITHOUT_SPACE = 2e-6, 3e-7
# No single word gets more, however unusual its definition.
MAX_PROBABILITY = 1e-5
OTHER_CASE_PENALTY = INFLECTION_PENALTY = 2.0
SAMPLED_TEXTS, SAMPLED_TOKENS = 32, 48


class OrdinaryText(NamedTuple):
    """Text sampled from the model, and its state before each token."""

    texts: list[str]
    states: Tensor
    log_normalisers: Tensor
    token_probabilities: Tensor


@torch.no_grad()
def sample_ordinary_text(
    network: Network, seed: int, count: int = SAMPLED_TEXTS, tokens: int = SAMPLED_TOKENS
) -> OrdinaryText:
    """So many texts, of so many tokens each."""
    generator, vocabulary = torch.Generator().manual_seed(seed), network.vocabulary
    ids, cache = torch.full((count, 1), vocabulary.start_id, device=network.device), None
    states, normalisers, shares = [], [], torch.zeros(network.base_size, device=network.device)
    for _ in range(tokens):
        state, cache = network.states(ids[:, -1:], cache=cache)
        logits = network.logits(state[:, 0])
        probabilities = logits.softmax(dim=-1)
        chosen = torch.multinomial(probabilities.cpu(), 1, generator=generator)
        ids = torch.cat([ids, chosen.to(ids.device)], dim=1)
        states.append(state[:, 0])
        normalisers.append(logits.logsumexp(dim=-1))
        shares += probabilities.sum(dim=0)
    # In stretches about as long as a definition, for which they stand in.
    texts = [vocabulary.decode(part.tolist()) for row in ids[:, 1:] for part in row.split(12)]
    return OrdinaryText(texts, torch.cat(states), torch.cat(normalisers), shares / shares.sum())


class TokenMean(Method):
    """A new word starts as the average word, and moves towards its definition's rarer tokens."""

    INPUT_STEP = 0.5
    """How far the input vector moves, as a share of the distance between a row and the mean."""
    LOGIT_SPREAD = 1.0
    """The standard deviation of what the definition adds to the word's logit."""
    SAMPLE = SAMPLED_TEXTS, SAMPLED_TOKENS
    """How many ordinary texts the model writes, and of how many tokens."""

    def __init__(self, network: Network, settings: TeachingSettings) -> None:
        super().__init__(network, settings)
        self.rarity = nn.Buffer(torch.ones(network.base_size))
        self.table_means = nn.Buffer(torch.zeros(2, self.width))
        self.input_base = nn.Buffer(torch.zeros(self.width))
        self.input_radius = nn.Buffer(torch.ones(()))
        self.output_base = nn.Buffer(torch.zeros(self.width))
        self.output_gain = nn.Buffer(torch.ones(()))
        self.typical_tokens = nn.Buffer(torch.zeros(2, self.width))
        self.typical_state = nn.Buffer(torch.zeros(self.width))
        # Its product with any state is close to 1. It stands in for the bias that GPT-2 lacks.
        self.constant = nn.Buffer(torch.zeros(self.width))
        self.ordinary_states = nn.Buffer(torch.zeros(math.prod(self.SAMPLE), self.width))
        self.log_normalisers = nn.Buffer(torch.full((len(self.ordinary_states),), torch.inf))

    def forward(self, definitions: Sequence[str]) -> Vectors:
        means = self.token_means(definitions) - self.typical_tokens
        inputs = self.input_base + self.INPUT_STEP * self.input_radius * means[:, 0]
        return Vectors(inputs, self.outputs(self.centred(self.output_gain * means[:, 1])))

    def finish(self, words: Mapping[str, str]) -> Network:
        self.measure()
        self.calibrate(self.ordinary.texts)
        return super().finish(words)

    def endings(self) -> Vectors:
        return self._endings

    @cached_property
    def ordinary(self) -> OrdinaryText:
        return sample_ordinary_text(self.network, int(self.seed), *self.SAMPLE)

    def outputs(self, meanings: Tensor) -> Tensor:
        """Output vectors from what their definitions add, lowered where a word is too common."""
        rows = self.output_base + meanings
        means = self.log_probabilities(rows).logsumexp(dim=0) - math.log(len(self.ordinary_states))
        excess = (means - math.log(MAX_PROBABILITY)).clamp(min=0)
        return rows - excess[:, None] / self.network.logit_scale * self.constant

    def token_means(self, texts: Sequence[str]) -> Tensor:
        """Unit-length, rarity-weighted means of the texts' rows: (texts, two tables, width)."""
        ids, offsets = self.token_bags(texts)
        weights = self.rarity[ids]
        totals = functional.embedding_bag(ids, self.rarity[:, None], offsets, mode="sum")
        sums = [
            functional.embedding_bag(ids, table, offsets, mode="sum", per_sample_weights=weights)
            for table in self.tables
        ]
        centred = torch.stack(sums, dim=1) - totals[..., None] * self.table_means
        return functional.normalize(centred, dim=-1)

    def token_bags(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """All the texts' ids end to end, and where each text starts."""
        base_ids = self.network.vocabulary.base_ids
        bags = [base_ids(f" {text}")[:MAX_DEFINITION_TOKENS] for text in texts]
        ids = torch.tensor([token for bag in bags for token in bag], dtype=torch.long)
        offsets = torch.tensor([0, *map(len, bags[:-1])]).cumsum(dim=0)
        return ids.to(self.rarity.device), offsets.to(self.rarity.device)

    def centred(self, directions: Tensor) -> Tensor:
        """Output directions, less their logit in a typical context."""
        return directions - (directions @ self.typical_state)[:, None] * self.constant

    def set_rarity(self, token_probabilities: Tensor) -> None:
        """Smooth inverse frequency (Arora et al., 2017)."""
        self.rarity.copy_(1e-3 / (1e-3 + token_probabilities))

    def measure(self) -> None:
        """Take what is needed from the frozen model."""
        inputs, ordinary, states = self.tables.inputs, self.ordinary, self.ordinary.states
        self.set_rarity(ordinary.token_probabilities)
        self.table_means.copy_(torch.stack([table.mean(dim=0) for table in self.tables]))
        self.input_base.copy_(inputs[self.word_tokens()[0]].mean(dim=0))
        self.input_radius.copy_((inputs - self.table_means[0]).norm(dim=1).mean())
        self.typical_state.copy_(states.mean(dim=0))
        # The least-squares solution of `states @ constant = 1`, by Sherman and Morrison's formula.
        direction = matrix_power(states.T.cov(), -1, ridge=1.0) @ self.typical_state
        self.constant.copy_(direction / (direction @ self.typical_state))
        means = self.token_means(ordinary.texts)
        self.typical_tokens.copy_(means.mean(dim=0))
        logits = states @ self.centred(means[:, 1] - self.typical_tokens[1]).T
        self.output_gain.copy_(self.LOGIT_SPREAD / logits.std())

    @torch.no_grad()
    def calibrate(self, definitions: Sequence[str]) -> None:
        """Make words with such definitions rare in ordinary text. Their order is not affected.

        A form starts from the mean row of the existing words that are written like it, so it is
        least likely where no such word could stand.
        """
        self.log_normalisers.fill_(torch.inf)  # So that no word counts as too common yet.
        meanings = self(definitions).outputs - self.output_base
        self.ordinary_states.copy_(self.ordinary.states)
        self.log_normalisers.copy_(self.ordinary.log_normalisers)
        shifts = torch.linspace(-40, 40, 801, device=meanings.device)
        shifted = shifts[:, None] * (self.ordinary_states @ self.constant)  # (shifts, states)
        bases = []
        targets = PROBABILITY_AFTER_SPACE, PROBABILITY_WITHOUT_SPACE
        for tokens, target in zip(self.word_tokens(), targets, strict=True):
            base = self.tables.outputs[tokens].mean(dim=0)
            shares = self.log_probabilities(base + meanings)
            means = (shares.logsumexp(dim=1) + shifted).logsumexp(dim=1).exp() / shares.numel()
            if means.min() > target:  # `constant` is only nearly so, hence also the search.
                logger.warning("In this model a new word's probability stays at %.0e.", means.min())
            shift = shifts[means <= means.min().clamp(min=target)].max()
            bases.append(base + shift / self.network.logit_scale * self.constant)
        self.output_base.copy_(bases[0])
        self.form_shifts.zero_()
        self.form_shifts[0] += bases[1] - bases[0]
        self.form_shifts[:, 0] -= OTHER_CASE_PENALTY / self.network.logit_scale * self.constant

    @cached_property
    def _endings(self) -> Vectors:
        texts = self.network.vocabulary.base_texts()
        inputs, outputs = (ending_shifts(texts, table) for table in self.tables)
        rows = self.output_base + functional.pad(outputs, (0, 0, 1, 0))
        totals = self.log_probabilities(rows).logsumexp(dim=0)
        excess = totals[1:] - totals[0] + INFLECTION_PENALTY
        return Vectors(inputs, outputs - excess[:, None] / self.network.logit_scale * self.constant)

    def log_probabilities(self, rows: Tensor) -> Tensor:
        """Of tokens with these output rows, after each ordinary state."""
        return self.network.finish(self.ordinary_states @ rows.T) - self.log_normalisers[:, None]

    def word_tokens(self) -> list[list[int]]:
        """The tokens that start a word after a space, and those that start a line."""
        texts = self.network.vocabulary.base_texts()
        spaced = [i for i, text in enumerate(texts) if text[:1] == " " and text[1:].isalpha()]
        bare = [i for i, text in enumerate(texts) if text.isalpha() and text.istitle()]
        return [tokens or list(range(len(texts))) for tokens in (spaced, bare)]


def matrix_power(covariance: Tensor, power: float, ridge: float = 0.0) -> Tensor:
    """A power of a covariance matrix, after adding `ridge` times its typical variance.

    Typical means the median, since a few dimensions of a transformer hold most of the variance.
    """
    variances, axes = torch.linalg.eigh(covariance.double())
    variances = variances.clamp(min=0)
    typical = variances[variances >= 1e-7 * variances[-1]].median()  # Few rows leave zeros.
    return (axes * (variances + ridge * typical + 1e-12) ** power @ axes.T).float()
