"""All the concepts of a vocabulary, found in one pass over the text."""

import functools
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from amended.text.forms import inflector, is_abbreviation, is_word, lemmas, spellings
from amended.text.trie import Trie
from amended.text.words import fold, tokenize

MAX_ABBREVIATIONS_THAT_ARE_WORDS = 20
"""A list that is all in capitals, with more common words than this, was just typed that way."""

# Web and mail addresses, paths and tags hold no mentions.
_NOT_PROSE = re.compile(
    r"(?:\b[a-zA-Z]{2,9}://|\bwww\.|\b[\w.-]{1,64}\.[a-z]{2,6}/(?=\w)|(?<![^\s(\"'])[.~]*/[\w.-]+/)"
    r"[!#-;=?-~]*|[\w.+-]{1,64}@[\w-]+\.[\w.-]+|</[a-z]\w*>|<[a-z]\w*(?: +[\w-]+=[^<>]*| ?/)?>"
    r"|\b[\w-]{1,40}/[\w/-]{1,200}\.[a-z]{1,4}\b",
    re.ASCII,
)
_SIGNS_OF_IT = ("/", "www.", "@", "<")


class Matches(NamedTuple):
    """Parallel arrays: which sentence mentions which concept, and where in that sentence."""

    sentence: np.ndarray
    concept: np.ndarray
    start: np.ndarray
    end: np.ndarray


class _Term(NamedTuple):
    """A concept's name or one of its aliases."""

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
        terms = [
            _Term(index, text, _capitals(text, language))
            for index, concept in enumerate(concepts)
            for text in dict.fromkeys([concept, *(aliases or {}).get(concept, ())])
        ]
        is_shouted = all(term.text == term.text.upper() for term in terms)
        if is_shouted and sum(bool(t.capitals) for t in terms) > max(
            MAX_ABBREVIATIONS_THAT_ARE_WORDS, len(terms) / 2
        ):
            terms = [term._replace(capitals=()) for term in terms]
        self._spelt: dict[str, list[_Term]] = defaultdict(list)
        self._inflected: dict[str, list[_Term]] = defaultdict(list)
        written = [(term, spelling) for term in terms for spelling in spellings(term.text)]
        for (term, _), form in zip(written, fold([text for _, text in written]), strict=True):
            self._spelt[form].append(term)
            if inflections and form:
                is_short = not is_shouted or bool(term.capitals) or not is_word(form, language)
                for other in inflector(language).inflect(
                    form, is_short and is_abbreviation(term.text)
                ):
                    self._inflected[other].append(term)
        self.forms = [form for form in self._spelt | self._inflected if form]
        """Everything that is looked for, folded."""
        self._trie = Trie(self.forms)
        # Nearly every match has one possible concept, given the case of its first letter.
        self._sure = np.array([*map(self._sure_owners, self.forms)], int).reshape(-1, 2)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "owners"}

    @functools.cached_property
    def owners(self) -> Callable[..., tuple[list[int], ...]]:
        """`_owners` with a cache, which a pickle leaves out."""
        return functools.lru_cache(2**17)(self._owners)

    def knows(self, form: str) -> bool:
        """Whether this folded text is looked for."""
        return form in self._spelt or form in self._inflected

    def scan(self, sentences: Sequence[str]) -> tuple[np.ndarray, ...]:
        """Every match in order, as arrays: its sentence, its form, its span, and its capital."""
        text = "\n".join(sentences)
        tokens = tokenize(text, self._language)
        forms, last = self._trie.longest(tokens)
        first = _without_overlaps(np.flatnonzero(forms >= 0), last)
        starts, ends = tokens.spans(first, last[first])
        offsets = np.cumsum([0, *map(len, sentences)]) + np.arange(len(sentences) + 1)
        places = [m.start() for sign in _SIGNS_OF_IT for m in re.finditer(re.escape(sign), text)]
        is_prose = np.ones(len(text), bool)
        for row in np.unique(offsets.searchsorted(places, "right") - 1).tolist():
            for match in _NOT_PROSE.finditer(text, offsets[row], offsets[row + 1]):
                is_prose[match.start() : match.end()] = False
        kept = is_prose[starts]
        starts, ends = starts[kept], ends[kept]
        rows = offsets.searchsorted(starts, "right") - 1
        first, shifts = first[kept], offsets[rows]
        return rows, forms[first], starts - shifts, ends - shifts, tokens.is_capital[first]

    def find(self, sentences: Sequence[str]) -> Matches:
        """The first mention of each concept in each sentence, for the likeliest concepts only."""
        rows, forms, starts, ends, capitals = self.scan(sentences)
        sure = self._sure[forms, capitals.astype(int)]
        plain, cased = np.flatnonzero(sure >= 0), np.flatnonzero(sure < 0)
        spans = zip(*(each[cased].tolist() for each in (rows, forms, starts, ends)), strict=True)
        chosen = [self.owners(form, sentences[row][s:e])[0] for row, form, s, e in spans]
        found = np.concatenate([plain, np.repeat(cased, np.array([*map(len, chosen)], int))])
        concepts = np.concatenate([sure[plain], np.fromiter(itertools.chain(*chosen), int)])
        order = np.argsort(found, kind="stable")
        found, concepts = found[order], concepts[order]
        _, kept = np.unique(rows[found] * self._count + concepts, return_index=True)
        found = found[kept]
        return Matches(rows[found], concepts[kept], starts[found], ends[found])

    def _owners(self, form: int, written: str, is_first: bool = False) -> tuple[list[int], ...]:
        """The concepts that a form most likely stands for, and then all that it can.

        With `glasses` listed, that is likelier than the plural of `glass`. Case tells `Polish`
        from `polish` when both are listed, unless the word comes first in its sentence.
        """
        plain = unicodedata.normalize("NFKC", written)
        spelt, inflected = (
            [term for term in terms.get(self.forms[form], ()) if _has_capitals(plain, term)]
            for terms in (self._spelt, self._inflected)
        )
        likely = _by_case(spelt or inflected, plain)
        # "AIDs" is the plural of "AID", although "aids" is listed.
        if not all(term.text == plain for term in likely):
            likely = [t for t in inflected if t.capitals and not plain.isupper()] or likely
        possible = spelt + inflected
        if not is_first:
            possible = [term for term in possible if _starts_alike(term, plain)] or possible
        return tuple(
            [*dict.fromkeys(t.concept for t in each)] for each in (likely, likely + possible)
        )

    def _sure_owners(self, form: str) -> tuple[int, int]:
        """A form's concept when written small, and when with a capital; -1 if that depends."""
        spelt, inflected = self._spelt.get(form, []), self._inflected.get(form, [])
        terms = spelt or inflected
        if any(term.capitals for term in spelt + inflected):
            return -1, -1
        if len(terms) == 1:
            return terms[0].concept, terms[0].concept
        small = [term for term in terms if term.text[0].islower()]
        return small[0].concept if len(small) == 1 else -1, -1


def _capitals(text: str, language: str) -> tuple[str, ...]:
    if text[1:] == text[1:].lower():
        return ()
    return tuple(
        word
        for word in re.findall(r"[^\s_/(),-]+", unicodedata.normalize("NFKC", text))
        if word[1:] != word[1:].lower() and (is_word(word, language) or not lemmas(language))
    )


def _has_capitals(written: str, term: _Term) -> bool:
    return all(word in written or word.upper() in written for word in term.capitals)


def _starts_alike(term: _Term, written: str) -> bool:
    return term.text[0].isupper() == written[0].isupper()


def _by_case(terms: list[_Term], written: str) -> list[_Term]:
    return (
        [term for term in terms if term.text == written]
        or [term for term in terms if _starts_alike(term, written)]
        or terms
    )


def _without_overlaps(first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The matches, by first token, that start inside no earlier phrase."""
    is_covered = np.zeros(len(last), bool)
    phrases = first[last[first] > first]
    for start, end in zip(phrases.tolist(), last[phrases].tolist(), strict=True):
        if not is_covered[start]:
            is_covered[start + 1 : end + 1] = True
    return first[~is_covered[first]]
