"""Where words begin and end, for mining and for finding a concept in a given sentence."""

import functools
import unicodedata
from typing import NamedTuple

import numpy as np

# "İ" is the one character that lower-casing lengthens, which would shift every later span.
_EQUIVALENTS = {"İ": "i", "’": "'", "‐": "-", "‑": "-", "\xa0": " ", "\t": " "}
_LAST_CLASSIFIED = 0x1FFFF


class Tokens(NamedTuple):
    """The words and punctuation marks of a text."""

    codes: np.ndarray
    """The folded text's code points, one for each of the original's."""
    starts: np.ndarray
    ends: np.ndarray

    @property
    def folded(self) -> str:
        return self.codes.tobytes().decode("utf-32-le", "surrogatepass")


def tokenize(text: str) -> Tokens:
    """Split a text, and fold away case and the hyphens between words.

    `C++`, `C#`, `.NET`, `node.js`, `don't` and `snake_case` are one word each, so that `C`, `net`
    and `don` are not found in them. A possessive `'s` is a word of its own. A line feed is a token,
    so that no phrase runs across one.
    """
    for character, equivalent in _EQUIVALENTS.items():
        text = text.replace(character, equivalent)
    # Two spaces each side let the rules look at neighbours without minding the edges.
    padded = f"  {text.lower().replace('ς', 'σ')}  "
    codes = np.frombuffer(padded.encode("utf-32-le", "surrogatepass"), np.uint32).copy()
    letter = _letters().take(codes, mode="clip")
    word = letter.copy()

    def where(character: str) -> np.ndarray:
        return np.flatnonzero(codes == ord(character))

    at = where("-")
    codes[at[letter[at - 1] & letter[at + 1]]] = ord(" ")
    at = where(".")
    word[at] = letter[at + 1] & (codes[at - 1] != ord("."))
    at = where("#")
    word[at] = letter[at - 1] & ~letter[at + 1]
    at = where("+")
    doubled = (codes[at - 1] == ord("+")) & letter[at - 2]
    word[at] = doubled | (letter[at - 1] & ~letter[at + 1])
    at = where("'")
    word[at] = letter[at - 1] & letter[at + 1]
    possessive = at[word[at] & (codes[at + 1] == ord("s")) & ~letter[at + 2]]

    joined = word[:-1] & word[1:]  # joined[i]: characters i and i + 1 are in one word.
    joined[possessive - 1] = False
    visible = codes[2:-2] != ord(" ")
    return Tokens(
        codes=codes[2:-2],
        starts=np.flatnonzero(visible & ~joined[1:-2]),
        ends=np.flatnonzero(visible & ~joined[2:-1]) + 1,
    )


def fold(phrases: list[str]) -> list[str]:
    """Phrases as they read in `Tokens.folded`."""
    lines = "\n".join(" ".join(phrase.split()) for phrase in phrases)
    return tokenize(lines).folded.split("\n") if phrases else []


@functools.cache
def _letters() -> np.ndarray:
    """For each code point, whether it is a letter, a digit, an accent or an underscore."""
    characters = map(chr, range(_LAST_CLASSIFIED + 1))
    table = np.array([unicodedata.category(character)[0] in "LMN" for character in characters])
    table[ord("_")] = True
    table[_LAST_CLASSIFIED] = True  # Stands for the later planes, which hold ideographs.
    return table
