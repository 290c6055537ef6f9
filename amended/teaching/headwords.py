"""Finding a headword in its own entry, hiding it there, and deciding which split it is in."""

import hashlib
import re
from typing import Literal

BLANK = "___"
Split = Literal["train", "validation", "test"]

_LINK = re.compile(r"\[([^\[\]]*)\]")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_UNDERSCORES = re.compile(r"_{2,}")
_INFLECTION = "(?:e?s|e?d|ing)?"


def clean(text: str) -> str:
    """The text on one line, without the brackets that mark Urban Dictionary's links."""
    return " ".join(_LINK.sub(r"\1", text).split())


def identity(word: str) -> str:
    """What a word shares with its capitalised forms, and so with all of its tokens."""
    return word.upper().casefold()


def key(text: str) -> str:
    """What spellings share that differ only in case, spaces and punctuation."""
    return _NOT_ALPHANUMERIC.sub("", text.casefold()) or text


def split_of(word: str, seed: int, validation_share: float, test_share: float) -> Split:
    """A word's split. It depends on no other word, so a dictionary can grow without leaking."""
    digest = hashlib.blake2b(f"{seed}:{key(word)}".encode(), digest_size=8).digest()
    position = int.from_bytes(digest) / 2**64
    if position < test_share:
        return "test"
    return "validation" if position < test_share + validation_share else "train"


def without_headword(definition: str, word: str) -> str:
    """The definition with every form of the word taken out."""
    return " ".join(_pattern(word, inflected=True).sub(" ", definition).split())


def blanked(example: str, word: str) -> str | None:
    """The example with every form of the word blanked, or None if the word itself is not in it."""
    example = _UNDERSCORES.sub("_", example)
    if not _pattern(word, inflected=False).search(example):
        return None
    return _pattern(word, inflected=True).sub(BLANK, example)


def _pattern(word: str, *, inflected: bool) -> re.Pattern[str]:
    # Writers drop a headword's outer punctuation, and hyphenate or join its parts as they like.
    parts = [re.escape(part) for part in _NOT_ALPHANUMERIC.split(word) if part]
    spelling = re.escape(word)
    if parts:
        spelling += "|" + r"\W{0,2}".join(parts)
    # Endings on a very short word mostly make other words: "a" and "as", "be" and "bed".
    ending = _INFLECTION if inflected and len(word) > 2 else ""
    return re.compile(rf"(?<![^\W_])(?:{spelling}){ending}(?![^\W_])", re.IGNORECASE)
