"""The ways to ask a model which of some words fills a text's blanks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from amended.errors import InputError
from amended.teaching.headwords import BLANK
from amended.teaching.likelihood import Question
from amended.teaching.settings import MAX_DEFINITION_TOKENS
from amended.teaching.vocabulary import SLOT, Vocabulary

_BLANKS = re.compile(r"( ?)_{3,}")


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


def with_tokens(vocabulary: Vocabulary, cloze: Cloze, words: Sequence[str]) -> Question:
    """The text from its first blank on, with each word's token in every blank."""
    return cloze.prefix, [cloze.filled(*vocabulary.token_ids(word)) for word in words]


def after_definition(vocabulary: Vocabulary, cloze: Cloze, word: str) -> Question:
    """The whole text with one word's token in every blank, given that word's definition."""
    bare, spaced = vocabulary.token_ids(word)
    prompt = definition_prompt(vocabulary, bare, vocabulary.words[word])
    return prompt, [cloze.prefix[1:] + cloze.filled(bare, spaced)]


def definition_prompt(vocabulary: Vocabulary, token: int, definition: str) -> list[int]:
    """A word's token and its definition, up to where an example starts."""
    opening, meaning, closing = (
        vocabulary.base_ids("", text)[1:] for text in (" means", f" {definition}", "\nExample:\n")
    )
    return [vocabulary.start_id, token, *opening, *meaning[:MAX_DEFINITION_TOKENS], *closing]


def listed_prompt(vocabulary: Vocabulary, text: str, entries: Sequence[Sequence[str]]) -> Question:
    """The report's format (section 4.4): words with definitions, a text, and the word spelt out."""
    prompt = [vocabulary.start_id]
    for word, definition in entries:
        prompt += vocabulary.base_ids(f"Word: {word}\nDefinition:")
        prompt += vocabulary.base_ids(f" {definition}")[:MAX_DEFINITION_TOKENS]
        prompt += vocabulary.base_ids("\n")
    prompt += vocabulary.base_ids(f"Example: {text}\nAnswer:")
    return prompt, [vocabulary.base_ids(f" {word}\n") for word, _ in entries]
