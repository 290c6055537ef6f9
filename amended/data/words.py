"""Where words begin and end, for mining and for finding a concept in a given sentence."""

import functools
import sys
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import regex

INVISIBLE = r"[\x00-\x08\x0e-\x1b\p{Default_Ignorable_Code_Point}]"
SPACELESS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
"""The scripts that put no spaces between words."""

_EQUIVALENTS = {"İ": "i"} | dict.fromkeys("‘’ʼ´′", "'") | dict.fromkeys("‐‑‒–−﹣⁃֊", "-")
_LIGATURES = {ord("æ"): "ae", ord("œ"): "oe"}
# Arabic and Hebrew are printed with or without vowel points, and Arabic is stretched to fit.
_OPTIONAL = rf"{INVISIBLE}|[\u0640\u064b-\u0652\u0591-\u05bd\u05c1\u05c2]"
_CLITICS = ("s", "d", "ll", "re", "ve")

# What a character can be. A token has one kind, and only the last two glue: "DNA는" is two words.
_OTHER, _SPACE, _MARK, _ALONE, _KATAKANA, _HANGUL, _DIGIT, _LETTER = range(8)
_KINDS = {
    _SPACE: r"[^\S\n]",
    _MARK: r"\p{M}",
    _OTHER: r"[^\p{L}\p{N}]|\p{Decomposition_Type=Super}|\p{No}",  # Footnote marks too.
    _DIGIT: r"\d",
    _KATAKANA: r"[\p{Katakana}ー]",
    _HANGUL: r"\p{Hangul}",
    _ALONE: SPACELESS,
    _LETTER: ".",
}


class CharacterTable:
    """A function of one character, applied to whole texts at the speed of an array."""

    def __init__(self, function: Callable[[str], int], dtype: type = np.int8) -> None:
        self._function = function
        self._values: np.ndarray = np.full(sys.maxunicode + 1, -1, dtype)

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        values = self._values.take(codes)
        if not len(values) or values.min() >= 0:
            return values
        for code in np.unique(codes[values < 0]).tolist():
            self._values[code] = self._function(chr(code))
        return self._values.take(codes)


class Tokens(NamedTuple):
    """The runs of letters and the punctuation marks of a folded text."""

    codes: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    is_glued: np.ndarray
    """Whether each token is in one word with the one before. There is one more, for the end."""
    origins: np.ndarray | None
    """Where each code lies in the text as given; None if nothing has moved."""

    @property
    def folded(self) -> str:
        return self.codes.tobytes().decode("utf-32-le", "surrogatepass")

    def spans(self, first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From these tokens to those, in the text as given."""
        starts, ends = self.starts[first], self.ends[last]
        if self.origins is None:
            return starts, ends
        return self.origins[starts], self.origins[ends - 1] + 1


def code_points(text: str) -> np.ndarray:
    """The text as an array, in which each character has its place in the string."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def tokenize(text: str, language: str = "en") -> Tokens:
    """Split a text, and fold away case, typography and the hyphens between words.

    `C++`, `C#`, `.NET`, `node.js`, `don't` and `snake_case` are glued into one word each, so that
    `C`, `net` and `don` are not found in them. Where a script has no spaces, each letter is a word.
    A line feed is a token, so that no phrase runs across one.
    """
    # Spaces on each side let the rules look at neighbours without minding the edges.
    written, codes, kinds, origins = _fold_codes(code_points(f"  {text}    "))
    letter = kinds >= _MARK
    at = np.flatnonzero(codes == ord("-"))
    at = at[letter[at - 1] & letter[at + 1]]
    codes[at], kinds[at] = ord(" "), _SPACE

    # joined[i]: characters i and i + 1 are in one token.
    joined = (kinds[:-1] == kinds[1:]) & (kinds[1:] > _ALONE)
    at = np.flatnonzero(kinds == _MARK)
    joined[at - 1] = kinds[at - 1] != _SPACE
    bases = np.maximum.accumulate(np.where(kinds[at - 1] == _MARK, 0, at - 1))
    kinds[at] = np.where(kinds[bases] == _SPACE, _OTHER, kinds[bases])  # As its letter is.
    joined[at] |= (kinds[at] == kinds[at + 1]) & (kinds[at] > _ALONE)
    joined[at[codes[at - 1] == ord("\n")] - 1] = False

    word, clitics = _word_characters(written, codes, kinds >= _DIGIT, language)
    follows_word = np.roll(word, 1)
    follows_word[clitics] = False
    # A PDF does not say that a footnote's number is raised: "insulin12", but "BRCA1" and "p53".
    at = np.flatnonzero((kinds[1:] == _DIGIT) & (kinds[:-1] == _LETTER)) + 1
    is_small = [_is_small(written.take(at - back, mode="clip")) for back in range(1, 5)]
    is_last = (kinds[at + 1] < _DIGIT) | ((kinds[at + 1] == _DIGIT) & (kinds[at + 2] < _DIGIT))
    follows_word[at[np.all(is_small, axis=0) & is_last]] = False
    visible = kinds[2:-4] != _SPACE
    starts = np.flatnonzero(visible & ~joined[1:-4])
    ends = np.flatnonzero(visible & ~joined[2:-3]) + 1
    is_glued = np.append((word & follows_word)[starts + 2], False)
    return Tokens(codes[2:-4], starts, ends, is_glued, None if origins is None else origins[2:] - 2)


def fold(phrases: list[str]) -> list[str]:
    """Phrases as they read in `Tokens.folded`."""
    lines = "\n".join(" ".join(phrase.split()) for phrase in phrases)
    return tokenize(lines).folded.split("\n") if phrases else []


def fold_word(word: str) -> str:
    """A quicker `fold`, for a word that is spelt as in a dictionary."""
    return word.lower() if word.isascii() else word.casefold().translate(_LIGATURES)


def _word_characters(
    written: np.ndarray, codes: np.ndarray, letter: np.ndarray, language: str
) -> tuple[np.ndarray, np.ndarray]:
    """The letters and the marks that are parts of words, and where words such as `'s` begin."""
    word = letter.copy()

    def where(character: str) -> np.ndarray:
        return np.flatnonzero(codes == ord(character))

    at = where(".")
    # A lost space or a footnote's number ends the word: "harbour.Ferry", "insulin.12".
    is_acronym = is_capital(written[at + 2]) > _is_small(written[at - 1])  # "ASP.NET"
    is_restart = is_capital(written[at + 1]) > is_acronym
    is_note = _is_digit(codes[at + 1]) > _is_digit(codes[at - 1])
    is_stop = (is_restart | is_note) & (codes[at - 1] != ord(" ")) & (codes[at + 2] != ord("."))
    word[at] = letter[at + 1] & (codes[at - 1] != ord(".")) & ~is_stop
    at = where("_")
    word[at] = letter[at - 1] & letter[at + 1]  # At the edge of a word it is emphasis.
    at = where("#")
    word[at] = letter[at - 1] & ~letter[at + 1]
    at = where("+")
    doubled = (codes[at - 1] == ord("+")) & letter[at - 2]
    word[at] = doubled | (letter[at - 1] & ~letter[at + 1])
    at = where("'")
    word[at] = letter[at - 1] & letter[at + 1]
    if language != "en":  # "l'eau" and "Ankara'da", but in Cyrillic or Hebrew it is a letter.
        word[at] &= codes[at - 1] >= ord("Ѐ")
    is_clitic = np.zeros(len(at), bool)
    for clitic in _CLITICS:
        spelt = [codes[at + n] == ord(character) for n, character in enumerate(clitic, 1)]
        is_clitic |= np.all(spelt, axis=0) & ~letter[at + len(clitic) + 1]
    return word, at[is_clitic]


def _fold_codes(
    written: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray | None]:
    """Side by side: a character as written, its folded code, its kind, and where it came from."""
    packed, origins = _folded(written), None
    if len(uneven := np.flatnonzero(packed == 0)):
        distinct, which = np.unique(written[uneven], return_inverse=True)
        foldings = [_fold_character(chr(code)) for code in distinct.tolist()]
        lengths = np.ones(len(written), np.intp)
        lengths[uneven] = np.array([*map(len, foldings)])[which]
        origins = np.repeat(np.arange(len(written)), lengths)
        written, packed = written[origins], packed[origins]
        packed[packed == 0] = [_pack(each) for at in which.tolist() for each in foldings[at]]
    return written, (packed >> 8).view(np.uint32), packed.astype(np.int8), origins


@functools.cache
def _pack(character: str) -> int:
    """A code and its kind in one number, so that a text is looked up once."""
    return ord(character) << 8 | next(k for k, p in _KINDS.items() if regex.match(p, character))


def _fold_character(character: str) -> str:
    """Unicode's NFKC_Casefold, but for raised letters, fractions and signs such as ™."""
    if regex.match(_OPTIONAL, character):
        return ""
    if character.isspace():
        return "\n" if character == "\n" else " "
    is_variant = character.isalpha() or character.isdigit() or "\uff01" <= character <= "\uff5e"
    if is_variant and not unicodedata.decomposition(character).startswith(("<super>", "<circle>")):
        character = unicodedata.normalize("NFKC", character)
    return _EQUIVALENTS.get(character) or unicodedata.normalize("NFC", fold_word(character))


# Zero stands for a character that folds to nothing, or to several.
_folded = CharacterTable(lambda c: _pack(f) if len(f := _fold_character(c)) == 1 else 0, np.int32)
is_capital = CharacterTable(str.isupper)
_is_small = CharacterTable(str.islower)
_is_digit = CharacterTable(str.isdigit)
