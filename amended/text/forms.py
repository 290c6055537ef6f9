"""The forms that a concept takes in text, and where one of them stands in a sentence."""

import functools
import itertools
import logging
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import regex
from simplemma.strategies import DefaultDictionaryFactory
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from amended.text.words import fold, fold_word, tokenize

logger = logging.getLogger(__name__)

CAPITALISED_NOUNS = ("de", "lb")

# The word before one of these is the head: "ran out", "mothers in law", "attorneys general".
_AFTER_THE_HEAD = re.compile(
    "about|against|around|at|away|back|by|de|down|for|from|in|into|off?|on|out|over|to|under|up"
    "|with|without|apparent|designate|elect|emeritus|errant|extraordinary|general|laureate|major"
    "|martial|militant|payable|politic|presumptive|public|receivable|regent|regnant|royal"
)
_KOREAN_PARTICLES = "은 는 이 가 을 를 의 에 에서 에게 에는 로 으로 와 과 도 만 들 까지 부터 이다"
_LETTERS = regex.compile(r"[\p{L}\p{M}]{2,}")
_MAX_FORMS_OF_A_PHRASE = 2000
# Shorter plurals often have a meaning of their own: "arms", "glasses", "customs".
_MIN_LETTERS_OF_A_SINGULAR = 7
_PLURALS = [
    (re.compile(r"(?:(?<=ea|oa|ar|[aeo]l)f|(?<=i)fe)$"), "ves"),
    (re.compile(r"(?<=[^aeiou])y$"), "ies"),
    (re.compile(r"(?:(?<=[sxz])|(?<=[cs]h))$"), "es"),
]
_QUALITY = re.compile(r"(?:(?<=[ae]n)(c[ey])|(?<=b)ility)$")
_SENTENCES_PER_BATCH = 10_000


@functools.cache
def lemmas(language: str) -> Mapping[str, str]:
    """The lemma of each word of a language, in its usual case; empty if there is no list."""
    if language in SUPPORTED_LANGUAGES:
        return DefaultDictionaryFactory().get_dictionary(language)
    logger.info(
        "There is no list of words for the language %r, so plurals and tenses are not found.",
        language,
    )
    return {}


def is_word(word: str, language: str) -> bool:
    """Whether this is a common word of the language, in whatever case it is given."""
    known = lemmas(language)
    return word.lower() in known or (language in CAPITALISED_NOUNS and word.capitalize() in known)


class Inflector:
    """A lemmatiser run backwards: each concept is inflected once, and no corpus word lemmatised."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._lemmas = dict(lemmas(language).items())
        self._forms = defaultdict(list)
        for form, lemma in self._lemmas.items():
            # The dictionary also lists abbreviations ("PR", prairie) and contractions ("'m", be).
            same_case = form[0].isupper() == lemma[0].isupper() and form[1:] == form[1:].lower()
            if form != lemma and same_case and _LETTERS.fullmatch(form):
                self._forms[fold_word(lemma, language)].append(fold_word(form, language))

    def inflect(self, phrase: str, is_abbreviation: bool = False) -> list[str]:
        """The other forms of a folded word or phrase, whose last word may be an abbreviation."""
        words = phrase.split(" ")
        if self._language == "ko":
            return [phrase + particle for particle in _KOREAN_PARTICLES.split()]
        forms = [[word] for word in words]
        plural = "es" if phrase.endswith(("s", "x")) else "s"
        forms[-1] += [words[-1] + plural] if is_abbreviation else self._inflect_word(words[-1])
        if self._language != "en" and len(words) > 1:
            # Words agree with each other: "cartes bancaires", "schwarzen Löchern".
            for each in forms[: -1 if is_abbreviation else None]:
                lemma = fold_word(self._lemmas.get(each[0], each[0]), self._language)
                each[:] = dict.fromkeys(
                    [*each, *self._inflect_word(each[0]), *self._inflect_word(lemma)]
                )
            if math.prod(map(len, forms)) <= _MAX_FORMS_OF_A_PHRASE:
                return [" ".join(each) for each in itertools.product(*forms)][1:]
        elif heads := [at for at, word in enumerate(words[1:]) if _AFTER_THE_HEAD.fullmatch(word)]:
            forms[heads[0]] += self._inflect_word(words[heads[0]])
        return [
            " ".join([*words[:at], form, *words[at + 1 :]])
            for at, (_, *others) in enumerate(forms)
            for form in others
        ]

    def derive(self, phrase: str) -> list[str]:
        """What else a folded English term is called: in the singular, or as an adjective."""
        head, space, word = phrase.rpartition(" ")
        lemma = self._lemmas.get(word, word)
        if self._language != "en":
            return []
        if word.endswith("s") and not word.endswith(("ics", "ss")) and lemma != word:
            is_long = len(lemma) >= (3 if head else _MIN_LETTERS_OF_A_SINGULAR)
            return [head + space + lemma] if is_long and lemma.islower() else []
        # Only a phrase: "fault-tolerant" is fault tolerance, but "tolerant" could be anything.
        if head and (quality := _QUALITY.search(word, 5)):
            adjective = word[: quality.start()] + ("t" if quality[1] else "le")
            return [head + space + adjective] if adjective in self._lemmas else []
        return []

    def _inflect_word(self, word: str) -> list[str]:
        forms = self._forms.get(word, [])
        is_inflected = self._lemmas.get(word, word) != word
        if self._language != "en" or is_inflected or len(word) < 3 or not word.isalpha():
            return forms
        # Jargon is not in the dictionary, and "leaves" and "skies" are there under other lemmas.
        plural, ending = _plural(word)
        is_free = plural not in self._lemmas or ending in ("ves", "ies")
        return [*forms, plural] if is_free and plural not in forms else forms


def _plural(word: str) -> tuple[str, str]:
    """An English word's regular plural, and the ending of that."""
    for pattern, ending in _PLURALS:
        if found := pattern.search(word, len(word) - 2):
            return word[: found.start()] + ending, ending
    return f"{word}s", "s"


@functools.cache
def inflector(language: str) -> Inflector:
    """The language's inflector, which takes a second to build."""
    return Inflector(language)


def is_abbreviation(phrase: str) -> bool:
    """Whether the last word has a capital or digit past its first letter: `NGO`, `PhD`, `MP3`."""
    word = phrase.rpartition(" ")[2].rpartition("_")[2].rpartition("-")[2]
    return word[1:] != word[1:].lower() or (word[:1].isupper() and word[-1].isdigit())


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
    folded = iter(fold([spelling for group in distinct.values() for spelling in group], language))
    spelt = {concept: [next(folded) for _ in group] for concept, group in distinct.items()}

    def forms(concept: str) -> Iterator[str]:
        yield from spelt[concept]
        for spelling in spelt[concept]:
            yield from inflector(language).inflect(spelling)
            yield from inflector(language).inflect(spelling, is_abbreviation(concept))

    spans = []
    for first in range(0, len(texts), _SENTENCES_PER_BATCH):
        rows = slice(first, first + _SENTENCES_PER_BATCH)
        search = _Search("\n".join(texts[rows]), language)
        offsets = itertools.accumulate((len(text) + 1 for text in texts[rows]), initial=0)
        for concept, (start, end) in zip(concepts[rows], itertools.pairwise(offsets), strict=True):
            spans.append(search.first(forms(concept), start, end - 1))
    return spans


class _Search:
    """Whole-word search in parts of one long text."""

    def __init__(self, text: str, language: str) -> None:
        tokens = tokenize(text, language)
        self._text = tokens.folded
        # Where in the text as given a word starts or ends, for each place in the folded one.
        self._starts, self._ends = np.full((2, len(self._text) + 1), -1)
        first, last = np.flatnonzero(~tokens.is_glued[:-1]), np.flatnonzero(~tokens.is_glued[1:])
        starts, ends = tokens.spans(first, last)
        self._starts[tokens.starts[first]], self._ends[tokens.ends[last]] = starts, ends
        self._origins = tokens.origins(np.arange(len(self._text)))

    def first(self, forms: Iterator[str], start: int, end: int) -> tuple[int, int] | None:
        low, high = self._origins.searchsorted([start, end]).tolist()
        for form in filter(None, forms):
            at = self._text.find(form, low, high)
            while at >= 0:
                if self._starts[at] >= 0 and self._ends[at + len(form)] >= 0:
                    return int(self._starts[at]) - start, int(self._ends[at + len(form)]) - start
                at = self._text.find(form, at + 1, high)
        return None
