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

from amended.hardware import halving
from amended.teaching.asking import likeliest
from amended.teaching.exercises import Beginnings, Exercise, definition_ids, definition_openings
from amended.teaching.likelihood import PADDING, pad
from amended.teaching.methods.token_mean import TokenMean, matrix_power
from amended.teaching.network import Network, Vectors

WORDS_PER_FIT, TEXTS_AT_ONCE, STATES_AT_ONCE = 128, 32, 512
RIVALS, FURTHER_TOKENS = 16, 20
# A word's mean probability in ordinary text, and that of all the words together.
MAX_PROBABILITY, MAX_SHARE = 2e-5, 3e-3
# After a space a word is mostly used, so that form should keep its start. Without one it is mostly
# quoted, which is how a chat model repeats it, so that form may move further.
RIDGE, BARE_RIDGE, STEPS = 1.0, 0.05, 60
NO_WORD = -1

Examples = Mapping[str, Sequence[str]]
"""For some words, texts in which they are blanked."""


class Observations(NamedTuple):
    """States, the number of the word that is due after each, and whether it follows a space."""

    states: Tensor
    due: Tensor
    spaced: Tensor


class OutputFit:
    """Fits words in groups. Those of a group are told apart, and so are they from earlier words."""

    def __init__(self, method: TokenMean, words_in_all: int) -> None:
        self.method, self.base = method, method.network
        self.log_limit = math.log(min(MAX_PROBABILITY, MAX_SHARE / words_in_all))
        # Moves of unit length change the logits in ordinary text about equally.
        whitening = matrix_power(method.ordinary_states.T.cov(), -0.5, ridge=1.0)
        self.basis = method.centred(whitening) / self.base.logit_scale

    @torch.no_grad()
    def __call__(
        self, words: Mapping[str, str], start: Vectors, examples: Examples, network: Network
    ) -> Network:
        """A copy of `network`, which has the words that were learnt before, with these too."""
        seen = self._observe(words, start.inputs, examples, network)
        # A word that is being redefined does not compete with its old self.
        old = {network.vocabulary.find(word) for word in words}
        others = [word for word in network.vocabulary.words if word not in old]
        rivals = self.base.with_rows(network.vectors_of(others))
        rows, bare_moves = self._regress(start.outputs, seen, rivals)
        shifts = self.method.form_shifts, self.method.endings(), bare_moves
        return network.with_words(words, Vectors(start.inputs, rows), *shifts)

    def _observe(
        self, words: Mapping[str, str], inputs: Tensor, examples: Examples, network: Network
    ) -> Observations:
        """Questions about each word and about other words, and each word's examples."""
        base, vocabulary = self.base, self.base.vocabulary
        earlier = [word for word in network.vocabulary.words if word not in words][-RIVALS:]
        existing = self.method.word_tokens()[0]
        existing = existing[:: max(len(existing) // RIVALS, 1)][:RIVALS]
        rows = torch.cat([inputs, network.vectors_of(earlier).inputs, base.tables.inputs[existing]])
        reader = base.with_rows(Vectors(rows, rows[:0]))  # It reads the words, and cannot say them.
        answered, *asked = openings = definition_openings(vocabulary)
        answers = [answered.then(definition_ids(vocabulary, text)) for text in words.values()]
        texts = [*enumerate(_continued(reader, answers + [answered] * (len(rows) - len(words))))]
        texts += [(number, opening) for opening in asked for number in range(len(rows))]
        for number, word in enumerate(words):
            texts += [(number, Exercise.of(text, vocabulary)) for text in examples.get(word, ())]

        uncalled, parts = {(vocabulary.start_id,), *(each.before for each in openings)}, []

        def read(some: Sequence[tuple[int, Exercise]]) -> Observations:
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
            return Observations(states[kept], due[kept], spaced[kept])

        for first in range(0, len(texts), TEXTS_AT_ONCE):
            parts += halving(read, texts[first : first + TEXTS_AT_ONCE])
        return Observations(*map(torch.cat, zip(*parts, strict=True)))

    def _regress(self, start: Tensor, seen: Observations, rivals: Network) -> tuple[Tensor, Tensor]:
        """Each word's row, and how its forms without a space differ from the usual."""
        parts = seen.states.split(STATES_AT_ONCE)
        others = torch.cat([rivals.logits(part).logsumexp(dim=1) for part in parts])
        targets = torch.where(seen.due == NO_WORD, 0, 1 + seen.due + len(start) * (1 - seen.spaced))
        bare_shift = self.method.form_shifts[0, 1]
        moves = start.new_zeros((2, *start.shape), requires_grad=True)
        optimizer = torch.optim.LBFGS([moves], max_iter=STEPS, line_search_fn="strong_wolfe")

        def forms() -> tuple[Tensor, Tensor]:
            spaced = start + moves[0] @ self.basis / RIDGE**0.5
            spaced = spaced - self._excess(spaced)
            bare = spaced + bare_shift + moves[1] @ self.basis / BARE_RIDGE**0.5
            return spaced, bare - self._excess(bare, at_least=0)

        def loss() -> Tensor:
            optimizer.zero_grad()
            logits = self.base.finish(seen.states @ torch.cat(forms()).T)
            choices = torch.cat([others[:, None], logits], dim=1)
            total = functional.cross_entropy(choices, targets, reduction="sum")
            total = total + moves.square().sum()
            total.backward()
            return total.detach()

        optimizer.step(loss)
        spaced, bare = forms()
        return spaced, bare - spaced - bare_shift

    def _excess(self, rows: Tensor, at_least: float = -math.inf) -> Tensor:
        """What to take from each row, for it to have its share of ordinary text."""
        method = self.method
        total = method.log_probabilities(rows).logsumexp(dim=0)
        excess = total - math.log(len(method.ordinary_states)) - self.log_limit
        return excess.clamp(min=at_least)[:, None] / self.base.logit_scale * method.constant


def _continued(reader: Network, answers: Sequence[Exercise]) -> list[Exercise]:
    """With how the model goes on, where it would otherwise keep bringing new words in."""
    tokens = enumerate(answers, start=reader.base_size)
    further = likeliest(reader, [[*a.before, *a.filled(t)] for t, a in tokens], FURTHER_TOKENS)
    return [answer.then(ids) for answer, ids in zip(answers, further, strict=True)]
