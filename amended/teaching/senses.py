"""A known word's new sense: which words need one, and where a text means it."""

import functools
import re
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING

from amended.teaching.vocabulary import MARK, Vocabulary

if TYPE_CHECKING:
    from amended.senses.tagger import Tagger

TAGGER = "builtin:fast"
# A question about the word itself gives the tagger nothing to go by, and is about what was taught.
_ASKED = re.compile(
    r"\b(?:what(?:'s| is| are| does| do)?|define|explain|describe|(?:meaning|definition) of"
    r"|the (?:word|term))(?: (?:an?|the|word|term))* [\"“']?$",
    re.IGNORECASE,
)
_NOTHING_MORE = re.compile(r"[\"”']?(?:$|[?.!:\n<]| (?:means?|is|to me)\b)")


def is_sense(word: str, vocabulary: Vocabulary, replace: bool) -> bool:
    """Whether a word has meanings to keep: it is a token, or a dictionary lists it."""
    from amended.senses import dictionary

    if replace:
        return vocabulary.find(word) in vocabulary.senses
    return vocabulary.base_token(word) is not None or dictionary.has(word)


def tagger_of(words: Mapping[str, str]) -> "Tagger":
    """A tagger in whose glossary each word has one sense."""
    from amended.senses.tagger import Tagger

    glossary = [{"concept": word, "definition": text} for word, text in words.items()]
    return Tagger(glossary, TAGGER)


class Marker:
    """Marks the taught senses in a text. It loads its tagger when it first meets such a word."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self._lock = vocabulary, threading.Lock()

    @functools.cached_property
    def tagger(self) -> "Tagger":
        words, senses = self.vocabulary.words, self.vocabulary.senses
        return tagger_of({w: text for w, text in words.items() if w in senses})

    def __call__(self, text: str, vocabulary: Vocabulary) -> str:
        """`vocabulary` may have more words, which hold for one call."""
        if not (ends := vocabulary.unmarked(text)):
            return text
        with self._lock:
            tags = self.tagger.tag(text)
        other_uses = {t.end for t in tags if not (t.sense_id or _is_asked(text, t.start, t.end))}
        ends = [end for end in ends if end not in other_uses]
        return MARK.join(text[a:b] for a, b in zip([0, *ends], [*ends, len(text)], strict=True))


def _is_asked(text: str, start: int, end: int) -> bool:
    return bool(_ASKED.search(text, max(start - 40, 0), start) and _NOTHING_MORE.match(text, end))
