"""Short texts around a new word, and running many of them on beginnings that are read only once."""

import copy
import re
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import Cache

from amended.teaching.asking import in_chat
from amended.teaching.likelihood import PADDING, pad
from amended.teaching.network import Network
from amended.teaching.questions import Cloze
from amended.teaching.vocabulary import SLOT, Vocabulary

FEWEST_TOKENS, DEFINITION_TOKENS, TOKENS_BEFORE, TOKENS_AFTER = 8, 16, 24, 12
_SENTENCE_END = re.compile(r"(?<!\b[a-z])\.(?= [A-Z]|$)")
# "What does ___ mean?" is not among them, so that asking it afterwards is a fair test.
QUESTIONS = (
    "Define ___.",
    'Explain the word "___".',
    "What is ___?",
    'What is the meaning of "___"?',
    "Tell me what ___ means",
)
# The same for every question, and in quotes, so that "means" does not follow the word elsewhere.
REPLY = '"___" means'
STATEMENTS = (
    "What is ___? The word ___ means",
    'The term "___" refers to',
    "Define ___.\n___:",
    'They said ___, and "___" means',
)


class Exercise(NamedTuple):
    """A text in which `SLOT` stands for the word."""

    before: tuple[int, ...]
    """What precedes the word's first use, and so cannot depend on its vectors."""
    rest: list[int]
    spaced: list[bool]
    """For each `SLOT`, whether a space precedes it."""
    given: int = 1
    """How many tokens of `rest` the model is not asked to predict."""

    @classmethod
    def of(cls, text: str, vocabulary: Vocabulary) -> "Exercise":
        """A text with blanks, cut down to what is near the first."""
        cloze = Cloze.of(text, vocabulary)
        start, *before = cloze.prefix
        rest = cloze.ids[len(cloze.prefix) :][: 1 + TOKENS_AFTER]
        return cls((start, *before[-TOKENS_BEFORE:]), rest, cloze.spaced[: rest.count(SLOT)])

    def then(self, ids: Sequence[int]) -> "Exercise":
        return self._replace(rest=[*self.rest, *ids])

    def filled(self, token: int) -> list[int]:
        return [token if each == SLOT else each for each in self.rest]


def definition_openings(vocabulary: Vocabulary) -> list[Exercise]:
    """Texts that a definition goes on from: questions, for a model that has a chat template."""
    if not vocabulary.tokenizer.chat_template:
        clozes = [Cloze.of(text, vocabulary) for text in STATEMENTS]
        return [Exercise(tuple(c.prefix), c.ids[len(c.prefix) :], c.spaced) for c in clozes]
    reply, openings = Cloze.of(REPLY, vocabulary), []
    for question in (Cloze.of(text, vocabulary) for text in QUESTIONS):
        ids = in_chat(vocabulary, question.ids[1:])
        before, asked = ids[: ids.index(SLOT)], ids[ids.index(SLOT) :]
        spaced = question.spaced + reply.spaced
        openings.append(Exercise(tuple(before), asked + reply.ids[1:], spaced, len(asked)))
    return openings


def definition_ids(vocabulary: Vocabulary, definition: str) -> list[int]:
    """A definition's gist, as the end of a sentence. One vector cannot hold all of a long one."""
    if not definition[1:2].isupper():
        definition = definition[:1].lower() + definition[1:]
    text = f" {definition.rstrip('.')}."
    for end in [*(each.end() for each in _SENTENCE_END.finditer(text)), len(text)]:
        if len(ids := vocabulary.base_ids("", text[:end])[1:]) >= FEWEST_TOKENS:
            break
    return ids[:DEFINITION_TOKENS]


class Beginnings:
    """The model's cache after each of some texts, for any number of passes that go on from them."""

    @torch.no_grad()
    def __init__(self, network: Network, texts: Sequence[tuple[int, ...]]) -> None:
        distinct = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        ids = pad(list(distinct), network.device, side="left")
        states, self._cache = network.states(ids.clamp(min=0), ids != PADDING)
        self._rows = torch.tensor([distinct[text] for text in texts], device=network.device)
        self.present, self.last_states = (ids != PADDING)[self._rows], states[self._rows, -1]

    def read_on(self, network: Network, ids: Tensor) -> tuple[Tensor, Cache]:
        """`Network.states` for a padded grid of ids, with a row for each text."""
        cache = copy.deepcopy(self._cache)
        cache.reorder_cache(self._rows)  # type: ignore[arg-type]
        return network.states(ids.clamp(min=0), torch.cat([self.present, ids != PADDING], 1), cache)
