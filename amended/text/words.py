"""Where words begin and end, for mining and for finding a concept in a given sentence."""

import functools
import sys
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import regex

INVISIBLE = r"[\x00-\x08\x0e-\x1b\p{Default_Ignorable_Code_Point}]"
SPACELESS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
"""The scripts that put no spaces between words."""
DOTLESS_LANGUAGES = ("az", "tr")
"""In these, the small letter of `I` is `ı`."""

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

    def __init__(self, function: Callable[[str], int]) -> None:
        self._function = function
        self._values: np.ndarray = np.full(sys.maxunicode + 1, -1, np.int32)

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
    is_capital: np.ndarray
    is_upper: np.ndarray
    """Whether each token began with a capital, and whether it ended with one."""
    is_letters: np.ndarray
    is_digits: np.ndarray
    follows_hyphen: np.ndarray
    """Whether the space before each token was a hyphen."""
    added: np.ndarray
    removed: np.ndarray
    """The codes that folding has added, and those before which it has removed a character."""

    @property
    def folded(self) -> str:
        return self.codes.tobytes().decode("utf-32-le", "surrogatepass")

    def distinct(self) -> tuple[list[bytes], np.ndarray]:
        """The distinct tokens in UTF-32, and which each token is, with no object for each token."""
        if not len(self.starts):
            return [], np.zeros(0, int)
        offsets = np.column_stack([self.starts, self.ends]).ravel() * self.codes.itemsize
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.codes)]
        tokens_and_gaps = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
        encoded = tokens_and_gaps.take(np.arange(0, len(offsets), 2)).dictionary_encode()
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(int)

    def origins(self, places: np.ndarray) -> np.ndarray:
        """Where these codes lie in the text as given."""
        gained, lost = (each.searchsorted(places, "right") for each in (self.added, self.removed))
        return places - gained + lost

    def spans(self, first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From these tokens to those, in the text as given."""
        return self.origins(self.starts[first]), self.origins(self.ends[last] - 1) + 1


def code_points(text: str) -> np.ndarray:
    """The text as an array, in which each character has its place in the string."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def line_starts(texts: Sequence[str]) -> np.ndarray:
    """Where each text starts when they are joined by one character, and where one more would."""
    return np.append(0, np.cumsum(np.fromiter(map(len, texts), int, len(texts)) + 1))


def tokenize(text: str, language: str = "en") -> Tokens:
    """Split a text, and fold away case, typography and the hyphens between words.

    `C++`, `C#`, `.NET`, `node.js`, `don't` and `snake_case` are glued into one word each, so that
    `C`, `net` and `don` are not found in them. Where a script has no spaces, each letter is a word.
    A line feed is a token, so that no phrase runs across one.
    """
    # Spaces on each side let the rules look at neighbours without minding the edges.
    packed, added, removed = _fold_codes(code_points(f"  {text}    "), language)
    codes, traits = (packed >> 8).view(np.uint32), packed.astype(np.int8)
    kinds, capital = traits >> 1, (traits & 1).view(bool)
    letter = kinds >= _MARK
    at = np.flatnonzero(codes == ord("-"))
    at = at[letter[at - 1] & letter[at + 1]]
    codes[at], kinds[at] = ord(" "), _SPACE
    is_hyphen = np.zeros(len(codes), bool)
    is_hyphen[at] = True

    # joined[i]: characters i and i + 1 are in one token.
    joined = (kinds[:-1] == kinds[1:]) & (kinds[1:] > _ALONE)
    at = np.flatnonzero(kinds == _MARK)
    joined[at - 1] = kinds[at - 1] != _SPACE
    bases = np.maximum.accumulate(np.where(kinds[at - 1] == _MARK, 0, at - 1))
    kinds[at] = np.where(kinds[bases] == _SPACE, _OTHER, kinds[bases])  # As its letter is.
    joined[at] |= (kinds[at] == kinds[at + 1]) & (kinds[at] > _ALONE)
    joined[at[codes[at - 1] == ord("\n")] - 1] = False

    word, clitics = _word_characters(codes, kinds, capital, language)
    follows_word = np.roll(word, 1)
    follows_word[clitics] = False
    # A PDF does not say that a footnote's number is raised: "insulin12", but "BRCA1" and "p53".
    at = np.flatnonzero((kinds[1:] == _DIGIT) & (kinds[:-1] == _LETTER)) + 1
    is_small = [traits.take(at - back, mode="clip") == _LETTER << 1 for back in range(1, 5)]
    is_last = (kinds[at + 1] < _DIGIT) | ((kinds[at + 1] == _DIGIT) & (kinds[at + 2] < _DIGIT))
    follows_word[at[np.all(is_small, axis=0) & is_last]] = False
    visible = kinds[2:-4] != _SPACE
    starts = np.flatnonzero(visible & ~joined[1:-4])
    ends = np.flatnonzero(visible & ~joined[2:-3]) + 1
    is_glued = np.append((word & follows_word)[2:][starts], False)
    first_kinds = kinds[2:][starts]
    return Tokens(
        codes[2:-4],
        starts,
        ends,
        is_glued,
        is_capital=capital[2:][starts],
        is_upper=capital[1:][ends],
        is_letters=first_kinds == _LETTER,
        is_digits=first_kinds == _DIGIT,
        follows_hyphen=is_hyphen[1:][starts],
        added=added - 2,
        removed=removed - 2,
    )


def fold(phrases: list[str], language: str = "en") -> list[str]:
    """Phrases as they read in `Tokens.folded`."""
    lines = "\n".join(" ".join(phrase.split()) for phrase in phrases)
    return tokenize(lines, language).folded.split("\n") if phrases else []


def fold_word(word: str, language: str = "en") -> str:
    """A quicker `fold`, for a word that is spelt as in a dictionary."""
    if language in DOTLESS_LANGUAGES:
        word = word.replace("I", "ı").replace("İ", "i")
    return word.lower() if word.isascii() else word.casefold().translate(_LIGATURES)


def _word_characters(
    codes: np.ndarray, kinds: np.ndarray, capital: np.ndarray, language: str
) -> tuple[np.ndarray, np.ndarray]:
    """The letters and the marks that are parts of words, and where words such as `'s` begin."""
    letter, word = kinds >= _DIGIT, kinds >= _DIGIT

    def where(character: str) -> np.ndarray:
        return np.flatnonzero(codes == ord(character))

    at = where(".")
    # A lost space or a footnote's number ends the word: "harbour.Ferry", "insulin.12".
    is_restart = capital[at + 1] & ~(capital[at + 2] & capital[at - 1])  # Not in "ASP.NET".
    is_note = (kinds[at + 1] == _DIGIT) & (kinds[at - 1] != _DIGIT)
    is_after_word = letter[at - 1] | np.isin(codes[at - 1], code_points(")]'”»"))
    is_stop = (is_restart | is_note) & is_after_word & (codes[at + 2] != ord("."))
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


def _fold_codes(written: np.ndarray, language: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The packed codes of a folded text, and its `Tokens.added` and `Tokens.removed`."""
    packed = _single_code(written)
    if language in DOTLESS_LANGUAGES:
        packed[written == ord("I")] = _packed("ı")[0] | 1
    pieces, done = [], 0
    added: list[int] = []
    removed: list[int] = []
    for at in np.flatnonzero(packed == 0).tolist():
        codes, place = _packed(chr(written[at])), at + len(added) - len(removed)
        added += range(place + 1, place + len(codes))
        removed += [] if len(codes) else [place]
        pieces += [packed[done:at], codes]
        done = at + 1
    return np.concatenate([*pieces, packed[done:]]), np.array(added, int), np.array(removed, int)


@functools.cache
def _packed(character: str) -> np.ndarray:
    """Each folded code with its kind and the case in one number, so that one look-up gives all."""
    folded = _fold_character(character)
    kinds = [next(kind for kind, p in _KINDS.items() if regex.match(p, each)) for each in folded]
    codes = zip(map(ord, folded), kinds, strict=True)
    return np.array([code << 8 | kind << 1 | character.isupper() for code, kind in codes], np.int32)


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
_single_code = CharacterTable(lambda c: _packed(c)[0] if len(_packed(c)) == 1 else 0)
