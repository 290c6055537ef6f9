"""The forms that a concept takes in text, and where one of them stands in a sentence."""

import functools
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from simplemma.strategies import DefaultDictionaryFactory
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from amended.data.words import fold, tokenize

# Before one of these, the first word is the head: "ran out", "mothers in law".
_PARTICLES = re.compile("about|around|at|away|back|by|down|for|from|in|into|off?|on|out|over|to|up")
_PLURALS = [
    (re.compile(r"(?:(?<=ea|oa|ar|[aeo]l)f|(?<=i)fe)$"), "ves"),
    (re.compile(r"(?<=[^aeiou])y$"), "ies"),
    (re.compile(r"(?:(?<=[sxz])|(?<=[cs]h))$"), "es"),
    (re.compile(r"$"), "s"),
]
_SENTENCES_PER_BATCH = 10_000


class Inflector:
    """A lemmatiser run backwards: each concept is inflected once, and no corpus word lemmatised."""

    def __init__(self, language: str) -> None:
        self._english = language == "en"
        is_known = language in SUPPORTED_LANGUAGES
        lemmas = DefaultDictionaryFactory().get_dictionary(language) if is_known else {}
        self._lemmas = dict(lemmas.items())
        self._forms = defaultdict(list)
        for form, lemma in self._lemmas.items():
            # The dictionary also lists abbreviations ("PR", prairie) and contractions ("'m", be).
            same_case = form[0].isupper() == lemma[0].isupper() and form[1:].islower()
            if form != lemma and form.isalpha() and same_case:
                self._forms[lemma.lower()].append(form.lower())

    def knows(self, word: str) -> bool:
        """Whether the language has this word, in this case."""
        return word in self._lemmas

    def inflect(self, phrase: str) -> list[str]:
        """The other forms of a folded word or phrase."""
        *others, last = phrase.split(" ")
        forms = [" ".join([*others, form]) for form in self._inflect_word(last)]
        first, *rest = phrase.split(" ")
        if rest and _PARTICLES.fullmatch(rest[0]):
            forms += [" ".join([form, *rest]) for form in self._inflect_word(first)]
        return forms

    def _inflect_word(self, word: str) -> list[str]:
        forms = self._forms.get(word, [])
        is_inflected = self._lemmas.get(word, word) != word
        if not self._english or is_inflected or len(word) < 3 or not word.isalpha():
            return forms
        # Jargon is not in the dictionary, and "leaves" and "skies" are there under other lemmas.
        pattern, ending = next(rule for rule in _PLURALS if rule[0].search(word))
        plural = pattern.sub(ending, word, count=1)
        is_free = plural not in self._lemmas or ending in ("ves", "ies")
        return [*forms, plural] if is_free and plural not in forms else forms


@functools.cache
def inflector(language: str) -> Inflector:
    """The language's inflector, which takes a second to build."""
    return Inflector(language)


def spellings(concept: str) -> list[str]:
    """The concept as written, with spaces for underscores, and with accents either way."""
    if concept.isascii() and "_" not in concept:
        return [concept]
    spaced = re.sub(r"(?<=[^\W_])_(?=[^\W_])", " ", concept)
    variants = (unicodedata.normalize(f, s) for s in (concept, spaced) for f in ("NFC", "NFD"))
    return list(dict.fromkeys(variants))


def locate(
    concepts: Sequence[str], texts: Sequence[str], language: str = "en"
) -> list[tuple[int, int] | None]:
    """Each concept's first span in its text: as spelt, or else inflected, or else None."""
    distinct = {concept: spellings(concept) for concept in set(concepts)}
    folded = iter(fold([spelling for group in distinct.values() for spelling in group]))
    spelt = {concept: [next(folded) for _ in group] for concept, group in distinct.items()}

    def forms(concept: str) -> Iterator[str]:
        yield from spelt[concept]
        for spelling in spelt[concept]:
            yield from inflector(language).inflect(spelling)

    spans = []
    for first in range(0, len(texts), _SENTENCES_PER_BATCH):
        rows = slice(first, first + _SENTENCES_PER_BATCH)
        search = _Search("\n".join(texts[rows]))
        offsets = itertools.accumulate((len(text) + 1 for text in texts[rows]), initial=0)
        for concept, (start, end) in zip(concepts[rows], itertools.pairwise(offsets), strict=True):
            spans.append(search.first(forms(concept), start, end - 1))
    return spans


class _Search:
    """Whole-word search in parts of one long text."""

    def __init__(self, text: str) -> None:
        tokens = tokenize(text)
        self._text = tokens.folded
        self._is_start, self._is_end = np.zeros((2, len(text) + 1), bool)
        self._is_start[tokens.starts] = self._is_end[tokens.ends] = True

    def first(self, forms: Iterator[str], start: int, end: int) -> tuple[int, int] | None:
        for form in forms:
            at = self._text.find(form, start, end)
            while at >= 0:
                if self._is_start[at] and self._is_end[at + len(form)]:
                    return at - start, at - start + len(form)
                at = self._text.find(form, at + 1, end)
        return None
