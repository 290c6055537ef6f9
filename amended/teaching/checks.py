"""What may be taught, and how long a text may be."""

import re
from collections.abc import Mapping, Sequence

from amended.errors import InputError
from amended.teaching.headwords import BLANK, clean, identity, without_headword

MAX_WORD_CHARACTERS = 100
MAX_TEXT_CHARACTERS = 100_000

_SURROGATE = re.compile("[\ud800-\udfff]")
# Control characters, and the noncharacters with which the tokenizer marks new words.
_NOT_IN_A_WORD = re.compile(f"[\x00-\x1f\x7f\ufdd0-\ufdef]|{BLANK}")


def check_text(text: object, what: str) -> None:
    """Refuse what is not text, or is too long to be worth tokenising."""
    if not isinstance(text, str):
        raise InputError(f"{what} must be a string, not {type(text).__name__}.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(f"{what} has {len(text):,} characters; at most {MAX_TEXT_CHARACTERS:,}.")
    if _SURROGATE.search(text):
        raise InputError(f"{what} is not valid Unicode; it has a lone surrogate.")


def listed(words: Sequence[str], most: int = 20) -> str:
    """Some words for a message."""
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(map(repr, words[:most])) + more


def word_problem(word: str) -> str | None:
    """Why a word cannot become a token, if it cannot."""
    if not word:
        return "empty word"
    if len(word) > MAX_WORD_CHARACTERS:
        return f"word of over {MAX_WORD_CHARACTERS} characters"
    return "word with a control character or a blank" if _NOT_IN_A_WORD.search(word) else None


def checked_definitions(words: Mapping[str, str]) -> dict[str, str]:
    """Words with single spaces, and definitions that no longer hold their own word."""
    if not isinstance(words, Mapping):
        raise InputError(f"Expected a dict of words and definitions, not {type(words).__name__}.")
    checked: dict[str, str] = {}
    seen: dict[str, str] = {}
    for given, definition in words.items():
        check_text(given, "A word")
        word = " ".join(given.split())
        if problem := word_problem(word):
            raise InputError(f"Cannot learn {given[:MAX_WORD_CHARACTERS]!r}: {problem}.")
        check_text(definition, f"The definition of {word!r}")
        if identity(word) in seen:
            raise InputError(f"{seen[identity(word)]!r} and {given!r} are the same word.")
        seen[identity(word)] = given
        checked[word] = without_headword(clean(definition), word)
        if not checked[word]:
            raise InputError(f"The definition of {word!r} is empty, or only repeats the word.")
    return checked
