"""Other ways to read a few tokens of a text, as the words of a vocabulary.

The text is respelt and not the vocabulary, whose phrases would multiply with every choice.
"""

import codecs
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from amended.text import variants
from amended.text.forms import is_word
from amended.text.words import DOTLESS_LANGUAGES, Tokens, code_points

MAX_WORDS_IN_ONE = 5
MIN_LETTERS_IN_ONE = 4
MIN_LETTERS_IN_A_COMPOUND = 7
"""A shorter word of the dictionary is not made of its halves: "carpet" is no "car pet"."""

_BARE_CAPITALS = ("ca", "el", "es", "fr", "gl", "it", "pt")
"""The languages whose capitals may go without their accents."""
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_NUMERALS = {roman: str(number) for number, roman in enumerate(_ROMAN, 1)}
_NUMERALS |= {digit: roman for roman, digit in _NUMERALS.items()}
_GREEK = frozenset([*variants.GREEK_NAMES.values(), *map(chr, variants.GREEK_NAMES)])
_HYPHENATED = re.compile(r"\b(\w+)[-‐‑](?=(\w\w))")
_TOKENS_IN_AN_ASIDE = range(1, 5)
_CLOSING_MARKS = code_points("\"”'»*`")
_MAX_KNOWN_WORDS = 2**18

# What is known of a word of the text, as bits below its number.
_HAS_READINGS, _IS_HALF, _IS_LISTED, _IS_NUMERAL, _IS_GREEK, _HAS_KEY = 1, 2, 4, 8, 16, 32
_BITS = 6


class Detour(NamedTuple):
    """The tokens from `first` to `last` can be read as these words, given by their numbers."""

    first: int
    last: int
    words: tuple[int, ...]
    can_start: bool = True
    can_end: bool = True
    """Whether a term may start, and end, with it."""
    flips_space: bool = False
    """Whether the space before it is taken to be missing if it is there, and there if it is not."""


class _Word(NamedTuple):
    """A folded word, and what it has in common with its other spellings."""

    text: str
    key: str


class Speller:
    """Numbers the tokens of a text by a vocabulary's words, and finds the detours through it.

    Args:
        words: The vocabulary's tokens, folded. One more number stands for all others.
        listed: Those that are a whole term.
        phrases: Runs of its words that could be written as one.
        terms: The terms as given, which say where they have hyphens.
    """

    def __init__(
        self,
        words: Sequence[str],
        listed: np.ndarray,
        phrases: Iterable[str],
        terms: Iterable[str],
        language: str,
    ) -> None:
        self._language, self._is_listed = language, listed
        self._numbers = {word: number for number, word in enumerate(words)}
        dashed = "\n".join(term for term in terms if "-" in term or not term.isascii())
        self._hyphenated = set(_HYPHENATED.findall(dashed.casefold()))
        self._by_key: dict[str, list[str]] = defaultdict(list)
        self._by_bare: dict[str, list[str]] = defaultdict(list)
        keys = {word: key for word in words if (key := _key(word, language)) != word}
        for word, key in keys.items():
            self._by_key[key].append(word)
        for word in words if language in _BARE_CAPITALS else ():
            if (bare := variants.without_accents(word)) != word:
                self._by_bare[bare].append(word)
        spellings = (*words, *keys.values())
        self._tokens = {each.encode("utf-32-le", "surrogatepass") for each in spellings}
        self._closed = {phrase.replace(" ", ""): phrase for phrase in phrases}
        for phrase in [*self._closed.values()]:
            if not keys.keys().isdisjoint(parts := phrase.split(" ")):
                self._closed.setdefault("".join(keys.get(each, each) for each in parts), phrase)

        # Of the words that were met. Most need no more than their traits, which are read in bulk.
        self._traits: dict[bytes, int] = {}

    def read(self, tokens: Tokens) -> tuple[np.ndarray, list[Detour]]:
        """Each token's number, and the detours."""
        distinct, kinds = tokens.distinct()
        if len(self._traits) > _MAX_KNOWN_WORDS:
            self._traits = {}
        known = map(self._traits.get, distinct, itertools.repeat(-1))
        traits = np.fromiter(known, np.int32, len(distinct))
        for kind in _where(traits < 0):
            traits[kind] = self._traits[distinct[kind]] = self._traits_of(distinct[kind])
        traits = traits[kinds]
        numbers = (traits >> _BITS).astype(int)
        is_known = numbers < len(self._numbers)

        def word(at: int) -> _Word:
            return _word(distinct[kinds[at]], self._language)

        detours = [
            Detour(at, at, reading)
            for at in _where(traits & _HAS_READINGS)
            for reading, capitals in self._readings(*word(at))
            if not capitals or capitals <= int(tokens.is_capital[at]) + tokens.is_upper[at]
        ]
        for at in _where((traits[1:] & _IS_NUMERAL > 0) & is_known[:-1], 1):
            other = (self._numbers[_NUMERALS[word(at).text]],)
            detours.append(Detour(at, at, other, can_start=False))
        detours += self._joins(tokens, traits, np.array(distinct, object)[kinds])
        detours += self._gaps_at_numbers(tokens, numbers, is_known, word)
        detours += self._asides(tokens, numbers, is_known)
        return numbers, detours

    def _joins(self, tokens: Tokens, traits: np.ndarray, texts: np.ndarray) -> Iterator[Detour]:
        """Two words of the text that are one in the vocabulary: `byte code`, `e-mail`."""
        both, either = traits[:-1] & traits[1:], traits[:-1] | traits[1:]
        # With both halves listed, "green house" means them.
        are_halves = (both & (_IS_HALF | _IS_LISTED) == _IS_HALF) | (either & _IS_GREEK > 0)
        is_hyphen = tokens.follows_hyphen[1:]
        is_letters = tokens.is_letters[:-1] & tokens.is_letters[1:]
        at = np.flatnonzero(is_letters & (is_hyphen | are_halves))
        may_join = np.fromiter(map(self._tokens.__contains__, texts[at] + texts[at + 1]), bool)
        for first in at[may_join | (either[at] & _HAS_KEY > 0)].tolist():
            a, b = (_word(each, self._language) for each in texts[first : first + 2])
            whole, key = a.text + b.text, a.key + b.key
            others = self._spellings(whole) + self._spellings(key)
            if others and self._are_one(a.text, b.text, is_hyphen[first]):
                for other in dict.fromkeys(others):
                    yield Detour(first, first + 1, (self._numbers[other],))

    def _gaps_at_numbers(
        self,
        tokens: Tokens,
        numbers: np.ndarray,
        is_known: np.ndarray,
        word: Callable[[int], _Word],
    ) -> Iterator[Detour]:
        """`IL2`, `IL-2` and `IL 2` are one term, but "2 to 3" and "in 2" are not."""
        is_digits, is_letters = tokens.is_digits, tokens.is_letters
        meet = (is_letters[:-1] & is_digits[1:]) | (is_digits[:-1] & is_letters[1:])
        is_tight = (tokens.ends[:-1] == tokens.starts[1:]) | tokens.follows_hyphen[1:]
        is_label = tokens.is_upper[:-1] & (tokens.ends - tokens.starts > 1)[:-1]
        for at in _where(meet & is_known[:-1] & is_known[1:] & (is_tight | is_label), 1):
            if is_tight[at - 1] or not variants.is_function_word(word(at - 1).text):
                yield Detour(at, at, (numbers[at],), can_start=False, flips_space=True)

    def _asides(self, tokens: Tokens, numbers: np.ndarray, is_known: np.ndarray) -> list[Detour]:
        """What may follow a word in a phrase: `Down's syndrome`, `"blob" object`, `a b (AB) c`."""
        at = np.flatnonzero(is_known[:-1] & ~(tokens.is_letters | tokens.is_digits)[1:])

        def ahead(column: np.ndarray, steps: int) -> np.ndarray:
            return column.take(at + steps, mode="clip")

        def is_mark(mark: str, steps: int) -> np.ndarray:
            is_there = at + steps < len(numbers)
            return is_there & (tokens.codes[ahead(tokens.starts, steps)] == ord(mark))

        is_quote = np.isin(tokens.codes[ahead(tokens.starts, 1)], _CLOSING_MARKS)
        is_s = is_mark("s", 2) & (ahead(tokens.ends, 2) - ahead(tokens.starts, 2) == 1)
        skips = [
            (1, is_quote & (ahead(tokens.starts, 1) == ahead(tokens.ends, 0))),
            (2, is_mark("'", 1) & is_s & ahead(tokens.is_capital, 0)),
        ]
        is_opened = is_mark("(", 1) & ahead(tokens.is_upper, 2)
        for size in _TOKENS_IN_AN_ASIDE:
            is_short = ahead(tokens.is_upper, size + 1) | ahead(tokens.is_digits, size + 1)
            skips.append((size + 2, is_opened & is_short & is_mark(")", size + 2)))
        return [
            Detour(first, first + size, (numbers[first],), can_end=False)
            for size, is_so in skips
            for first in at[is_so].tolist()
        ]

    def _spellings(self, key: str) -> list[str]:
        return [*self._by_key.get(key, ()), *([key] if key in self._numbers else ())]

    def _traits_of(self, token: bytes) -> int:
        word, key = _word(token, self._language)
        number = self._numbers.get(word, len(self._numbers))
        may_differ = key != word or key in self._by_key or key in self._closed or self._by_bare
        return (
            number << _BITS
            | _HAS_READINGS * bool(may_differ and self._readings(word, key))
            | _IS_HALF * (len(word) > 2 and not variants.is_function_word(word))
            | _IS_LISTED * (word in self._numbers and bool(self._is_listed[number]))
            | _IS_NUMERAL * (_NUMERALS.get(word) in self._numbers)
            | _IS_GREEK * (word in _GREEK)
            | _HAS_KEY * (key != word)
        )

    def _readings(self, word: str, key: str) -> list[tuple[tuple[int, ...], int]]:
        """What else a word can be, and if it must then have a capital (1) or be in capitals (2)."""
        found = [([other], 0) for other in self._spellings(key) if other != word]
        if phrase := self._closed.get(word) or self._closed.get(key):
            first, second, *_ = parts = phrase.split(" ")
            has_hyphen = (first, second[:2]) in self._hyphenated
            if len(parts) > 2 or self._are_one(first, second, has_hyphen):
                found.append((parts, 0))
        for other in self._by_bare.get(variants.without_accents(word), ()):
            if other != word:
                found.append(([other], 1 if other[1:] == word[1:] else 2))
        return [
            (tuple(self._numbers[each] for each in words), capitals)
            for words, capitals in found
            if all(each in self._numbers for each in words)
        ]

    def _are_one(self, first: str, second: str, has_hyphen: bool) -> bool:
        """Whether two words mean the same with and without the gap between them."""
        whole = first + second
        if first in _GREEK or second in _GREEK:
            return has_hyphen or not is_word(whole, self._language)
        if len(whole) < MIN_LETTERS_IN_ONE or not whole.isalpha():
            return False
        if not is_word(whole, self._language):
            return True
        if has_hyphen:  # "e-mail" is "email", and "T-rail" is not "trail".
            return min(len(first), len(second)) > 1 or first in ("e", "x")
        are_full = all(len(w) > 2 and not variants.is_function_word(w) for w in (first, second))
        return are_full and len(whole) >= MIN_LETTERS_IN_A_COMPOUND and self._language == "en"


def _key(word: str, language: str) -> str:
    if language in DOTLESS_LANGUAGES and not is_word(word, language):
        word = word.replace("ı", "i")  # A foreign word's capital I.
    return variants.key(word, language)


@functools.lru_cache(2**16)
def _word(token: bytes, language: str) -> _Word:
    text = codecs.utf_32_le_decode(token, "surrogatepass")[0]
    return _Word(text, _key(text, language))


def _where(is_so: np.ndarray, shift: int = 0) -> list[int]:
    return (np.flatnonzero(is_so) + shift).tolist()
