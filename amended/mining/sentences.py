"""Documents to the sentences that are fit to be examples."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

import sentencex

from amended.data.documents import HOLE, Document
from amended.mining.settings import MiningSettings

MAX_CHARACTERS_PER_WORD = 40

_MARKUP = re.compile(r"\[\[|\]\]|\{\{|\}\}|\{\||\|\}|''|</?[a-zA-Z][^<>]{0,200}>|&#?\w{2,8};|==")
# WikiExtractor removes a template without a trace, but for the punctuation around it.
_SCAR = re.compile(r"\(\s*[),;]|[,;] ?\)| \)| [,;:.](?: |$)|,[,.]|\S  +\S|\"\"|\bformula_\d|^[,;:]")


def sentences(document: Document, settings: MiningSettings, counts: Counter[str]) -> Iterator[str]:
    """The document's usable sentences, with single spaces. The others are counted by reason."""
    for sentence in _split(unicodedata.normalize("NFC", document.text), settings.language):
        words = sentence.split()
        counts["read"] += 1
        if len(words) < settings.min_words:
            counts["too short"] += 1
        elif len(words) > settings.max_words:
            counts["too long"] += 1
        elif len(sentence) > MAX_CHARACTERS_PER_WORD * settings.max_words:
            counts["too long"] += 1
        elif HOLE in sentence or (document.origin == "extracted" and _SCAR.search(sentence)):
            counts["hole left by a template"] += 1
        elif document.origin != "text" and _MARKUP.search(sentence):
            counts["markup"] += 1
        else:
            yield " ".join(words)


def _split(text: str, language: str) -> Iterator[str]:
    for paragraph in text.splitlines():
        sentence = ""
        for piece in sentencex.segment(language, paragraph):
            sentence += piece
            # The splitter also cuts ".NET", but a full stop that no space follows ends nothing.
            if not piece.endswith("."):
                if sentence := sentence.strip():
                    yield sentence
                sentence = ""
        if sentence := sentence.strip():
            yield sentence
