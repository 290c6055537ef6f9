"""All the concepts of a vocabulary, found in one pass over the text."""

import functools
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from amended.text import entries
from amended.text.forms import (
    CAPITALISED_NOUNS,
    inflector,
    is_abbreviation,
    is_word,
    lemmas,
    spellings,
)
from amended.text.prose import NO_CODE, is_in_prose
from amended.text.trie import Trie
from amended.text.words import fold, line_starts, tokenize

MAX_ABBREVIATIONS_THAT_ARE_WORDS = 20
"""A list that is all in capitals, with more common words than this, was just typed that way."""
MAX_LETTERS_OF_AN_ABBREVIATION = 11
MAX_LETTERS_OF_A_KEYWORD = 8
"""A longer name in capitals, or a phrase with a longer word, was just typed that way."""

# As an alias, such a character is left over from a longer name, or would drown the real uses.
_EVERYWHERE = re.compile(r"[\dAaIi]")
_WORD = re.compile(r"[^\s_/(),-]+")


class Matches(NamedTuple):
    """Parallel arrays: which sentence mentions which concept, and where in that sentence."""

    sentence: np.ndarray
    concept: np.ndarray
    start: np.ndarray
    end: np.ndarray


class Hits(NamedTuple):
    """Parallel arrays: in which sentence a form stands, where, and whether with a capital."""

    rows: np.ndarray
    forms: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    is_capital: np.ndarray

    def take(self, kept: np.ndarray) -> "Hits":
        """Some of them."""
        return Hits(*(column[kept] for column in self))


class _Term(NamedTuple):
    """A concept's name or one of its aliases, as it is listed or as people write it."""

    concept: int
    text: str
    capitals: tuple[str, ...]
    """The words that without their capitals would be other words: `US`, `SMART`, `MeSH`."""


class Matcher:
    """Finds whole words and phrases, in any case, leftmost and then longest first."""

    def __init__(
        self,
        concepts: Sequence[str],
        inflections: bool,
        language: str,
        aliases: Mapping[str, Iterable[str]] | None = None,
    ) -> None:
        self._count, self._language = len(concepts), language
        listed = [
            (index, text)
            for index, concept in enumerate(concepts)
            for text in (concept, *(aliases or {}).get(concept, ()))
            if text == concept or not _EVERYWHERE.fullmatch(text)
        ]
        others = {text: entries.names(text, language) for _, text in listed}
        derived = [(index, name) for index, text in listed for name in others[text]]
        terms = [
            _Term(*each, _capitals(each[1], language)) for each in dict.fromkeys(listed + derived)
        ]
        is_shouted = all(text == text.upper() for _, text in listed)
        if is_shouted and sum(_has_a_word(text, language) for _, text in listed) > max(
            MAX_ABBREVIATIONS_THAT_ARE_WORDS, len(listed) / 2
        ):
            terms = [term._replace(capitals=()) for term in terms]
        self._spelt: dict[str, list[_Term]] = defaultdict(list)
        self._inflected: dict[str, list[_Term]] = defaultdict(list)
        written = [(term, spelling) for term in terms for spelling in spellings(term.text)]
        folded = fold([text for _, text in written], language)
        for (term, _), form in zip(written, folded, strict=True):
            self._spelt[form].append(term)
        for (term, _), form in zip(written, folded, strict=True) if inflections else ():
            is_inverted = ", " in form and others.get(term.text)  # No one writes "cell, stems".
            if form and not is_inverted:
                for other in self._inflections(term, form, is_shouted):
                    self._inflected[other].append(term)
        self.forms = [form for form in self._spelt | self._inflected if form]
        """Everything that is looked for, folded."""
        self._trie = Trie(self.forms, (term.text for term in terms), language)
        # Nearly every match has one possible concept, given the case of its first letter.
        self._sure = np.array([*map(self._sure_owners, self.forms)], int).reshape(-1, 2)

    def _inflections(self, term: _Term, form: str, is_shouted: bool) -> list[str]:
        is_short = is_abbreviation(term.text) and not _is_long_and_upper(term.text)
        if is_shouted and not term.capitals and is_word(form, self._language):
            is_short = False
        forms = inflector(self._language).inflect(form, is_short)
        derived = [] if is_short else inflector(self._language).derive(form)
        return forms + [each for each in derived if each not in self._spelt]

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "owners"}

    @functools.cached_property
    def owners(self) -> Callable[..., tuple[list[int], ...]]:
        """`_owners` with a cache, which a pickle leaves out."""
        return functools.lru_cache(2**17)(self._owners)

    def knows(self, form: str) -> bool:
        """Whether this folded text is looked for."""
        return form in self._spelt or form in self._inflected

    def scan(self, sentences: Sequence[str], code: np.ndarray = NO_CODE) -> Hits:
        """Every match in order. Each row of `code` has a piece's sentence and its span."""
        text = "\n".join(sentences)
        tokens = tokenize(text, self._language)
        forms, last = self._trie.longest(tokens)
        offsets = line_starts(sentences)
        first = np.flatnonzero(forms >= 0)
        starts, ends = tokens.spans(first, last[first])
        kept = np.flatnonzero(is_in_prose(text, offsets, code, starts, ends))
        kept = kept[_are_leftmost(first[kept], last)]
        first, starts, ends = first[kept], starts[kept], ends[kept]
        rows = offsets.searchsorted(starts, "right") - 1
        shifts = offsets[rows]
        return Hits(rows, forms[first], starts - shifts, ends - shifts, tokens.is_capital[first])

    def whole(self, names: Sequence[str]) -> dict[str, list[int]]:
        """For each name, the concepts that the whole of it most likely stands for."""
        found: dict[str, list[int]] = {name: [] for name in names}
        for row, form, start, end, _ in np.column_stack(self.scan(names)).tolist():
            if (start, end) == (0, len(names[row])):
                found[names[row]] = self.owners(form, names[row])[0]
        return found

    def likeliest(self, sentences: Sequence[str], hits: Hits) -> Matches:
        """Each hit once for each of its likeliest concepts."""
        rows, forms, starts, ends, capitals = hits
        sure = self._sure[forms, capitals.astype(int)]
        plain, cased = np.flatnonzero(sure >= 0), np.flatnonzero(sure < 0)
        spans = zip(*(each[cased].tolist() for each in (rows, forms, starts, ends)), strict=True)
        chosen = [self.owners(form, sentences[row][s:e])[0] for row, form, s, e in spans]
        found = np.concatenate([plain, np.repeat(cased, np.array([*map(len, chosen)], int))])
        concepts = np.concatenate([sure[plain], np.fromiter(itertools.chain(*chosen), int)])
        return Matches(rows[found], concepts, starts[found], ends[found])

    def firsts(self, matches: Matches) -> Matches:
        """The first of each concept in each sentence."""
        order = np.argsort(matches.start, kind="stable")
        pairs = (matches.sentence * self._count + matches.concept)[order]
        kept = order[np.unique(pairs, return_index=True)[1]]
        return Matches(*(column[kept] for column in matches))

    def _owners(self, form: int, written: str, is_unsure: bool = False) -> tuple[list[int], ...]:
        """The concepts that a form most likely stands for, and then all that it can.

        With `glasses` listed, that is likelier than the plural of `glass`. Case tells `Polish`
        from `polish` when both are listed, unless the word has its capitals from its place.
        """
        plain = unicodedata.normalize("NFKC", written)
        spelt, inflected = (
            [term for term in terms.get(self.forms[form], ()) if self._fits(plain, term)]
            for terms in (self._spelt, self._inflected)
        )
        likely = _by_case(spelt or inflected, plain)
        # "AIDs" is the plural of "AID", although "aids" is listed.
        if not all(term.text == plain for term in likely):
            likely = [t for t in inflected if t.capitals and not plain.isupper()] or likely
        possible = spelt + inflected
        if not is_unsure:
            possible = [term for term in possible if _starts_alike(term, plain)] or possible
            if any(term.capitals for term in likely):  # "HEAD" is not "Head".
                possible = [term for term in possible if term.capitals]
        return tuple(
            [*dict.fromkeys(t.concept for t in each)] for each in (likely, likely + possible)
        )

    def _fits(self, written: str, term: _Term) -> bool:
        """Whether a word's capitals let it be a term."""
        if self._is_a_noun(term) and written.islower():  # "Weg" is a noun, and "weg" is not.
            return not lemmas(self._language).get(written, "").islower()
        if term.text.isupper() and term.text.isalpha() and not written.startswith(term.text):
            # "hPa" is not "HPA", and "cases" is not the plural of "CAS".
            is_short = len(term.text) < len(written) and not _is_long_and_upper(term.text)
            is_plural = is_short and not is_word(term.text, self._language)
            if is_plural and is_word(written, self._language):
                return False
            if written[0].islower() and not written.islower():
                return False
        return all(word in written or word.upper() in written for word in term.capitals)

    def _is_a_noun(self, term: _Term) -> bool:
        if self._language not in CAPITALISED_NOUNS or not term.text.istitle():
            return False
        return lemmas(self._language).get(term.text, "")[:1].isupper()

    def _sure_owners(self, form: str) -> tuple[int, int]:
        """A form's concept when written small, and when with a capital; -1 if that depends."""
        spelt, inflected = self._spelt.get(form, []), self._inflected.get(form, [])
        terms = spelt or inflected
        for term in spelt + inflected:
            if term.capitals or term.text.isupper() or self._is_a_noun(term):
                return -1, -1
        if len(terms) == 1:
            return terms[0].concept, terms[0].concept
        small = [term for term in terms if term.text[0].islower()]
        return small[0].concept if len(small) == 1 else -1, -1


def _capitals(text: str, language: str) -> tuple[str, ...]:
    if len(text) <= 2 and text.isupper() and text.isalpha():  # Small, they are a unit or a scrap.
        return (text,)
    first = 2 if language == "nl" and text.startswith("IJ") else 1  # That is one letter.
    if text[first:] == text[first:].lower() or _is_long_and_upper(text):
        return ()
    if text.istitle() and text.isascii() and "." not in text:
        return ()
    return tuple(
        word
        for word in _WORD.findall(unicodedata.normalize("NFKC", text))
        if word[1:] != word[1:].lower() and (is_word(word, language) or not lemmas(language))
    )


def _is_long_and_upper(text: str) -> bool:
    if not text.isupper():
        return False
    has_a_long_word = " " in text and max(map(len, text.split(" "))) > MAX_LETTERS_OF_A_KEYWORD
    return has_a_long_word or sum(map(str.isalpha, text)) > MAX_LETTERS_OF_AN_ABBREVIATION


def _has_a_word(text: str, language: str) -> bool:
    return not lemmas(language) or any(len(w) > 1 and is_word(w, language) for w in text.split())


def _starts_alike(term: _Term, written: str) -> bool:
    return term.text[0].isupper() == written[0].isupper()


def _by_case(terms: list[_Term], written: str) -> list[_Term]:
    return (
        [term for term in terms if term.text == written]
        or [term for term in terms if _starts_alike(term, written)]
        or terms
    )


def _are_leftmost(first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Whether each match, given by its first token, starts inside no earlier phrase."""
    is_covered = np.zeros(len(last), bool)
    phrases = first[last[first] > first]
    for start, end in zip(phrases.tolist(), last[phrases].tolist(), strict=True):
        if not is_covered[start]:
            is_covered[start + 1 : end + 1] = True
    return ~is_covered[first]
