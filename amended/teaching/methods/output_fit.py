"""Output vectors with which a model says its new words where they are due, and seldom elsewhere.

The model is run once, over texts that call for each word and texts that do not. What is left is a
logistic regression on its states, which costs next to nothing.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from amended.teaching.exercises import Beginnings, Exercise, definition_ids, definition_openings
from amended.teaching.likelihood import PADDING, last_states, pad
from amended.teaching.methods.token_mean import TokenMean, matrix_power
from amended.teaching.network import Network, Vectors

WORDS_PER_FIT, TEXTS_AT_ONCE, STATES_AT_ONCE = 256, 32, 512
NAMING = ". That is called a"
TYPICAL_TEXTS, RIVALS, ANSWER_TOKENS = 32, 12, 6
# How much of what follows any definition is taken off what follows this one.
CONTRAST = 0.6
LOGIT_SPREAD = 1.5
# A word's mean probability in ordinary text, and that of all the words together.
MAX_PROBABILITY, MAX_SHARE = 5e-5, 3e-3
RIDGE, STEPS = 1.0, 60
NO_WORD = -1


class Observations(NamedTuple):
    """States, the number of the word that is due after each, and whether it follows a space."""

    states: Tensor
    due: Tensor
    spaced: Tensor


class OutputFit:
    """Fits words in groups. Those of a group are told apart, and so are they from earlier words."""

    @torch.no_grad()
    def __init__(self, method: TokenMean, words_in_all: int) -> None:
        self.method, self.base = method, method.network
        self.log_limit = math.log(min(MAX_PROBABILITY, MAX_SHARE / words_in_all))
        self.whitening = matrix_power(method.ordinary_states.T.cov(), -0.5, ridge=1.0)
        self.typical = self._naming_states(method.ordinary.texts[1::4][:TYPICAL_TEXTS])
        self.typical_substitute = self._substitutes(self.typical).mean(dim=0)

    @torch.no_grad()
    def __call__(
        self,
        words: Mapping[str, str],
        inputs: Tensor,
        examples: Mapping[str, Sequence[str]],
        network: Network,
    ) -> Tensor:
        """A row for each word. `network` has the words that were learnt before."""
        definitions = list(words.values())
        naming = self._naming_states(definitions)
        numbers = torch.arange(len(words), device=inputs.device)
        named = torch.cat([numbers, numbers.new_full((len(self.typical),), NO_WORD)])
        parts = [Observations(torch.cat([naming, self.typical]), named, torch.ones_like(named))]
        parts += self._observe(words, inputs, examples, network)
        seen = Observations(*map(torch.cat, zip(*parts, strict=True)))
        # A word that is being redefined does not compete with its old self.
        old = {network.vocabulary.find(word) for word in words}
        others = [word for word in network.vocabulary.words if word not in old]
        rivals = self.base.with_rows(network.vectors_of(others))
        return self._regress(self._start(definitions, naming), seen, rivals)

    def _naming_states(self, definitions: Sequence[str]) -> Tensor:
        vocabulary = self.base.vocabulary
        naming = vocabulary.base_ids("", NAMING)[1:]
        texts = [definition_ids(vocabulary, text)[:-1] for text in definitions]
        return last_states(self.base, [[vocabulary.start_id, *ids, *naming] for ids in texts])

    def _substitutes(self, naming: Tensor) -> Tensor:
        """The direction of the mean row of the tokens that would name each definition."""
        shares = self.base.logits(naming - CONTRAST * self.typical.mean(dim=0)).softmax(dim=1)
        return functional.normalize(
            shares @ self.method.tables.outputs - self.method.table_means[1]
        )

    def _start(self, definitions: Sequence[str], naming: Tensor) -> Tensor:
        """In closed form: equal parts of a definition's own tokens and of its substitutes."""
        method = self.method
        tokens = method.token_means(definitions)[:, 1] - method.typical_tokens[1]
        substitutes = (self._substitutes(naming) - self.typical_substitute) @ self.whitening
        meanings = self._standardised(self._standardised(tokens) + self._standardised(substitutes))
        return method.output_base + LOGIT_SPREAD * meanings

    def _standardised(self, directions: Tensor) -> Tensor:
        directions = self.method.centred(directions)
        spread = (self.method.ordinary_states @ directions.T).std(dim=0) * self.base.logit_scale
        return directions / spread.clamp(min=1e-6)[:, None]

    def _observe(
        self,
        words: Mapping[str, str],
        inputs: Tensor,
        examples: Mapping[str, Sequence[str]],
        network: Network,
    ) -> list[Observations]:
        """Questions about each word and about other words, and each word's examples."""
        base, vocabulary = self.base, self.base.vocabulary
        earlier = [word for word in network.vocabulary.words if word not in words][-RIVALS:]
        existing = self.method.word_tokens()[0]
        existing = existing[:: max(len(existing) // RIVALS, 1)][:RIVALS]
        rivals = [network.vectors_of(earlier).inputs, base.tables.inputs[existing]]
        rows = torch.cat([inputs, *rivals])
        reader = base.with_rows(Vectors(rows, rows))
        texts, openings = [], definition_openings(vocabulary)
        uncalled = {(vocabulary.start_id,), *(opening.before for opening in openings)}
        for opening in openings:
            for number, definition in enumerate(words.values()):
                meaning = definition_ids(vocabulary, definition)[:ANSWER_TOKENS]
                texts.append((number, opening.then(meaning)))
            texts += [(number, opening) for number in range(len(words), len(rows))]
        for number, word in enumerate(words):
            texts += [(number, Exercise.of(text, vocabulary)) for text in examples.get(word, ())]

        parts = []
        for first in range(0, len(texts), TEXTS_AT_ONCE):
            some = texts[first : first + TEXTS_AT_ONCE]
            beginnings = Beginnings(base, [exercise.before for _, exercise in some])
            ids = pad([each.filled(base.base_size + number) for number, each in some], base.device)
            after, _ = beginnings.read_on(reader, ids)
            states = torch.cat([beginnings.last_states[:, None], after[:, :-1]], dim=1)
            due = (ids - base.base_size).clamp(min=NO_WORD)
            spaced = torch.zeros_like(ids)
            spaced[due != NO_WORD] = ids.new_tensor([s for _, each in some for s in each.spaced])
            # Nothing calls for the word that a question brings up, or that a text starts with.
            kept = ids != PADDING
            kept[:, 0] = kept.new_tensor([each.before not in uncalled for _, each in some])
            due[due >= len(words)] = NO_WORD
            parts.append(Observations(states[kept], due[kept], spaced[kept]))
        return parts

    def _regress(self, start: Tensor, seen: Observations, rivals: Network) -> Tensor:
        method, finish = self.method, self.base.finish
        others = [
            rivals.logits(part).logsumexp(dim=1) for part in seen.states.split(STATES_AT_ONCE)
        ]
        bare = (seen.states @ method.form_shifts[0, 1])[:, None]
        targets = torch.where(seen.due == NO_WORD, 0, 1 + seen.due + len(start) * (1 - seen.spaced))
        # Moves of unit length change the logits in ordinary text about equally.
        basis = method.centred(self.whitening) / self.base.logit_scale
        moves = torch.zeros_like(start, requires_grad=True)
        optimizer = torch.optim.LBFGS([moves], max_iter=STEPS, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimizer.zero_grad()
            logits = seen.states @ self._at_limit(start + moves @ basis).T
            choices = [torch.cat(others)[:, None], finish(logits), finish(logits + bare)]
            total = functional.cross_entropy(torch.cat(choices, 1), targets, reduction="sum")
            total = total + RIDGE * moves.square().sum()
            total.backward()
            return total.detach()

        optimizer.step(loss)
        return self._at_limit(start + moves @ basis)

    def _at_limit(self, rows: Tensor) -> Tensor:
        """The rows, raised or lowered until each word has its share of ordinary text."""
        method = self.method
        forms = [method.log_probabilities(rows + shift) for shift in method.form_shifts[:, 1]]
        means = torch.cat(forms).logsumexp(dim=0) - math.log(len(method.ordinary_states))
        return rows - (means - self.log_limit)[:, None] / self.base.logit_scale * method.constant
