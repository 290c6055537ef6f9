"""What general language says of a word: how common it is, and whether it only joins others."""

import functools
import math
from typing import NamedTuple

from amended.errors import InputError
from amended.senses import dictionary
from amended.text import forms, variants

FUNCTION_ZIPF = 5.8
"""A word that is this common is taken for grammar. Zipf is log10 of the uses in a billion words."""
UNKNOWN_ZIPF = 1.0
PARTS_OF_SPEECH = ("noun", "verb", "adjective", "adverb")

_SPACELESS = ("ja", "zh")
# The indefinite articles, the definite ones, and what else can stand inside a term.
_GRAMMAR = {
    "de": ("ein eine einen einem einer", "der die das den dem des", "von"),
    "en": ("a an", "the", "of"),
    "es": ("un una", "el la los las", "de del"),
    "fr": ("un une", "le la les l du des", "de d à au aux en"),
    "it": ("un uno una", "il lo la i gli le l", "di del della"),
    "nl": ("een", "de het", "van"),
    "pt": ("um uma", "o a os as", "de do da"),
}
_COMMONEST = 6
_LONGEST_ENDING = 2


class Word(NamedTuple):
    """What is known of a folded word without the corpus."""

    key: str
    """What its spellings and its plural have in common."""
    is_function: bool
    is_link: bool
    is_article: bool
    is_indefinite: bool


class Language:
    """One language's frequencies, from the package wordfreq."""

    def __init__(self, code: str) -> None:
        import wordfreq

        check(code)
        self.code, self._lemmas = code, forms.lemmas(code)
        self._frequencies = wordfreq.get_frequency_dict(code)
        commonest = " ".join(wordfreq.top_n_list(code, _COMMONEST))
        groups = _GRAMMAR.get(code, ("", commonest, ""))
        self._indefinite, self._definite, self._links = (set(each.split()) for each in groups)
        self._function_words: frozenset[str] = frozenset()
        if code == dictionary.LANGUAGE:
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            self._function_words = ENGLISH_STOP_WORDS | {"does", "did", "using", "shall", "e.g"}
        self.word = functools.lru_cache(2**18)(self._word)
        self.parts_of_speech = functools.lru_cache(2**16)(self._parts_of_speech)

    def zipf(self, word: str) -> float:
        """From 1, for a word that is not listed, to about 7."""
        frequency = self._frequencies.get(word)
        return max(math.log10(frequency) + 9, UNKNOWN_ZIPF) if frequency else UNKNOWN_ZIPF

    def lemma(self, word: str) -> str:
        """A folded word without its ending, if it is known."""
        return self._lemmas.get(word, word).lower()

    def _word(self, word: str) -> Word:
        is_article = word in self._indefinite or word in self._definite
        is_link = word in self._links or word in self._definite
        is_common = self.zipf(word) >= FUNCTION_ZIPF or word in self._function_words
        is_function = (
            is_article or is_link or "'" in word or (is_common and not self._is_noun(word))
        )
        key = word if is_function else variants.key(self._singular(word), self.code)
        return Word(key, is_function, is_link, is_article, word in self._indefinite)

    def _is_noun(self, word: str) -> bool:
        """*Time* and *system* are as common as grammar is."""
        is_short = len(word) < 4 or variants.is_function_word(word)
        return not is_short and self.parts_of_speech(word)[0] > 0.3

    def _singular(self, word: str) -> str:
        if self.code != "en":
            lemma = self.lemma(word)
            is_alike = 0 <= len(word) - len(lemma) <= _LONGEST_ENDING and word[:-3] in lemma
            # French lists many a noun under its verb.
            return lemma if is_alike and not lemma.endswith(("er", "ir")) else word.rstrip("s")
        if not word.endswith("s") or word.endswith(("ss", "ics")):
            return word
        if word.endswith("ings") and len(word) > 6:
            return word[:-1]
        if word in self._lemmas:
            return self.lemma(word)
        return word if len(word) < 4 or word.endswith(("us", "is")) else word[:-1]

    def _parts_of_speech(self, word: str) -> tuple[float, ...]:
        """The share of each in an English word's uses. All are 0 if the dictionary lacks it."""
        counts = dict.fromkeys(PARTS_OF_SPEECH, 0.0)
        if self.code == dictionary.LANGUAGE:
            lemma = self.lemma(word)
            inflected = dictionary.senses_of(lemma) if lemma != word else ()
            if not word.endswith("s"):  # Only a verb or an adjective has another ending.
                inflected = tuple(each for each in inflected if each.pos != "noun")
            for sense in (*dictionary.senses_of(word), *inflected):
                counts[sense.pos or "noun"] += (sense.count or 0) + 0.5
        return tuple(count / (sum(counts.values()) or 1) for count in counts.values())


@functools.cache
def language(code: str) -> Language:
    """A language, which takes a second to load."""
    return Language(code)


def check(code: str) -> None:
    """Refuse a language whose terms cannot be found."""
    import wordfreq

    known = sorted(set(wordfreq.available_languages()) - set(_SPACELESS))
    if code not in known:
        raise InputError(
            f"Terms cannot be found in the language {code!r}. That needs spaces between words and "
            f"a list of their usual frequencies, which these have: {', '.join(known)}."
        )
