"""What a reader sees with no model: a word's neighbours, its capitals, and a definition's form."""

import re
from typing import NamedTuple

import regex

from amended.senses import dictionary
from amended.senses.glossary import Sense
from amended.senses.likeness import letters
from amended.text.forms import lemmas
from amended.text.mentions import Mention

_BEFORE = regex.compile(r"(?r)([\p{L}\p{M}\d]+)([ -])$")
_AFTER = regex.compile(r"([ -])([\p{L}\p{M}\d]+)")
_OPENING = regex.compile(r"(?r)(?:^|[.!?:])\W*$")
_FUNCTION_WORD = re.compile(
    "an?|the|th(?:is|at|ese|ose|ey|em|eir|ere|en|an|us)|each|every|any|all|some|no|not|both|such|"
    "another|other|same|one|two|three|many|most|more|several|i|you|your|he|him|his|she|her|its?|we|"
    "our|my|wh(?:ich|o|ose|om|at|en|ere|ile|ether)|how|if|unless|and|n?or|but|so|as|because|also|"
    "only|of|in|into|on|onto|at|to|for|from|by|with|within|without|about|between|through|under|over|"
    "after|before|during|via|per|like|is|are|was|were|be|been|being|has|have|had|do|does|did|can|"
    "cannot|could|may|might|must|shall|should|will|would|using|s"
)
_LONGEST_FUNCTION_WORD = 3
"""In the languages whose function words are not known here, short words are taken for them."""
_ASIDE = re.compile(r"^(?:\([^()]*\)|In [^,.]{1,40},)\s*")
_BEGINNINGS = {
    "verb": re.compile(r"to (?!an? |the )", re.I),
    "adjective": re.compile(r"(?:of|relat(?:ing|ed)|pertaining|having|said of|able to|not) ", re.I),
    "noun": re.compile(r"(?:an?|any|the|one of|something|someone) ", re.I),
}
_ACTION = re.compile(r"\w+ (?:\w+ )?(?:act|action|process|operation|technique|method|way) ", re.I)


class Expression(NamedTuple):
    """A word with the content words that touch it, which are empty where there is none."""

    before: str
    word: str
    after: str
    keys: frozenset[tuple[str, str]]
    """What another use of the word shares with this one, if it is in the same expression."""
    is_hyphenated: bool
    opens_sentence: bool

    @classmethod
    def of(cls, mention: Mention, language: str) -> "Expression":
        text, start, end = mention
        left, right = _BEFORE.search(text, max(start - 40, 0), start), _AFTER.match(text, end)
        before = left[1] if left and is_content(left[1], language) else ""
        after = right[2] if right and is_content(right[2], language) else ""
        sides = (("before", before), ("after", after))
        keys = frozenset((side, lemma(word, language)) for side, word in sides if word)
        is_hyphenated = bool(left and left[2] == "-") or bool(right and right[1] == "-")
        opens = bool(_OPENING.search(text[max(start - 40, 0) : start]))
        return cls(before, text[start:end], after, keys, is_hyphenated, opens)

    def phrases(self, language: str) -> dict[str, str]:
        """The word with each such neighbour as it is written, under a name that its forms share."""
        # In capitals it may be another term, as Git's HEAD is not its head.
        parts = (lemma(each, language) for each in re.split(r"[\s-]+", self.word))
        word = f"[{self.word if self.word.isupper() else ' '.join(parts)}]"
        return {
            f"{key} {word}" if side == "before" else f"{word} {key}": (
                f"{self.before} {self.word}" if side == "before" else f"{self.word} {self.after}"
            )
            for side, key in sorted(self.keys, reverse=True)
        }

    def named(self, written: str, language: str) -> str | None:
        """The name of the one among its `phrases` that is written so, in any case or spacing."""
        phrases, wanted = self.phrases(language), letters(written).casefold()
        return next((name for name in phrases if letters(phrases[name]).casefold() == wanted), None)

    def signs(self, term: str, language: str) -> dict[str, bool]:
        """The signs that this is another thing than the glossary's term, by their names."""
        phrases = (f"{self.before} {self.word}", f"{self.word} {self.after}")
        is_known = language == dictionary.LANGUAGE
        # A glossary may begin every term with a capital, and German every noun.
        is_capital = self.word.istitle() and not self.opens_sentence and term[0].islower()
        return {
            "modified": bool(self.before),
            "hyphenated": self.is_hyphenated,
            "compound": is_known and bool(self.after) and dictionary.has(phrases[1]),
            "compound_head": is_known and bool(self.before) and dictionary.has(phrases[0]),
            "capital": is_capital,
            "name": is_capital and (self.before.istitle() or self.after.istitle()),
        }


def lemma(word: str, language: str) -> str:
    """In lower case, and without its ending if the word is known."""
    return lemmas(language).get(word.lower(), word).lower()


def part_of_speech(sense: Sense, language: str) -> str | None:
    """The part of speech that an English definition shows by how it begins, if it shows one."""
    if language != dictionary.LANGUAGE or not sense.definition:
        return None
    definition = _ASIDE.sub("", sense.definition)
    part = next((part for part, form in _BEGINNINGS.items() if form.match(definition)), None)
    # "A tree is called clean if" defines no noun, and "the act of merging" covers the verb.
    word = re.escape(sense.headword)
    is_predicate = re.search(rf"\b(?:is|are|be|called|considered) \W?{word}\b", definition, re.I)
    return None if part == "noun" and (is_predicate or _ACTION.match(definition)) else part


def is_content(word: str, language: str) -> bool:
    """As opposed to a function word."""
    if language == dictionary.LANGUAGE:
        return not _FUNCTION_WORD.fullmatch(word.lower())
    return len(word) > _LONGEST_FUNCTION_WORD
