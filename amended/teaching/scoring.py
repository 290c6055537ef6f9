"""How well each of some words fills a text's blanks. Every score is a log-likelihood."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from amended.errors import InputError
from amended.teaching.headwords import BLANK
from amended.teaching.lexicon import Lexicon
from amended.teaching.likelihood import score_continuations, score_sequences
from amended.teaching.network import Network
from amended.teaching.token_mean import MAX_DEFINITION_TOKENS
from amended.teaching.vocabulary import SLOT, Vocabulary

_BLANKS = re.compile(r"( ?)_{3,}")

Choices = Sequence[Sequence[int]]
"""For each text, equally many word numbers."""


@dataclass(frozen=True)
class Cloze:
    """A tokenised text with a `SLOT` for each blank, and whether a space precedes that blank."""

    ids: list[int]
    spaced: list[bool]

    @classmethod
    def of(cls, text: str, vocabulary: Vocabulary) -> "Cloze":
        pieces = _BLANKS.split(text)
        if len(pieces) == 1:
            raise InputError(f"The text has no blank. Write {BLANK} where the word goes.")
        ids = [vocabulary.start_id, *vocabulary.encode(*pieces[::2])]
        return cls(ids, [bool(space) for space in pieces[1::2]])

    @property
    def prefix(self) -> list[int]:
        """The tokens before the first blank, which are the same for every choice."""
        return self.ids[: self.ids.index(SLOT)]

    def filled(self, bare: int, spaced: int) -> list[int]:
        """The tokens from the first blank on, with one of a word's two tokens in every blank."""
        tokens = iter([spaced if space else bare for space in self.spaced])
        return [next(tokens) if t == SLOT else t for t in self.ids[self.ids.index(SLOT) :]]


def token_scores(
    network: Network, lexicon: Lexicon, clozes: Sequence[Cloze], choices: Choices
) -> Tensor:
    """Log p(the text from its first blank on), with the word's token in every blank."""
    _check_length(network, max(len(cloze.ids) for cloze in clozes))
    filled = [
        [cloze.filled(*lexicon.vocabulary.token_ids(word)) for word in words]
        for cloze, words in zip(clozes, choices, strict=True)
    ]
    return score_continuations(network, lexicon.rows, [cloze.prefix for cloze in clozes], filled)


def prompt_scores(
    network: Network, lexicon: Lexicon, clozes: Sequence[Cloze], choices: Choices
) -> Tensor:
    """Log p(the whole text | the word and its definition), with the word's token in every blank."""
    vocabulary, sequences, starts = lexicon.vocabulary, [], []
    opening, closing = (
        vocabulary.base_ids("", " means")[1:],
        vocabulary.base_ids("", "\nExample:\n"),
    )
    for cloze, words in zip(clozes, choices, strict=True):
        for word in words:
            definition = vocabulary.base_ids("", f" {lexicon.definitions[word]}")[1:]
            prompt = [vocabulary.start_id, vocabulary.token_ids(word)[0], *opening]
            prompt += definition[:MAX_DEFINITION_TOKENS] + closing[1:]
            sequences.append(prompt + cloze.prefix[1:] + cloze.filled(*vocabulary.token_ids(word)))
            starts.append(len(prompt))
    _check_length(network, max(map(len, sequences)))
    return score_sequences(network, lexicon.rows, sequences, starts).view(len(clozes), -1)


def listed_prompt(
    vocabulary: Vocabulary, text: str, entries: Sequence[tuple[str, str]]
) -> tuple[list[int], list[list[int]]]:
    """The report's format (section 4.4): words with definitions, a text, and the answers."""
    prompt = [vocabulary.start_id]
    for word, definition in entries:
        prompt += vocabulary.base_ids(f"Word: {word}\nDefinition:")
        prompt += vocabulary.base_ids(f" {definition}")[:MAX_DEFINITION_TOKENS]
        prompt += vocabulary.base_ids("\n")
    prompt += vocabulary.base_ids(f"Example: {text}\nAnswer:")
    return prompt, [vocabulary.base_ids(f" {word}\n") for word, _ in entries]


def listed_scores(
    network: Network, lexicon: Lexicon, texts: Sequence[str], choices: Choices
) -> Tensor:
    """Log p(the word, spelt out | `listed_prompt`), for a model that was tuned on that format."""
    entries = list(zip(lexicon.vocabulary.words, lexicon.definitions, strict=True))
    asked = [
        listed_prompt(lexicon.vocabulary, text, [entries[word] for word in words])
        for text, words in zip(texts, choices, strict=True)
    ]
    _check_length(network, max(len(prompt) + max(map(len, rest)) for prompt, rest in asked))
    prompts, answers = zip(*asked, strict=True)
    return score_continuations(network, network.no_vectors(), prompts, answers)


def _check_length(network: Network, tokens: int) -> None:
    if tokens > network.max_tokens:
        raise InputError(f"This takes {tokens} tokens, and the model reads {network.max_tokens}.")
