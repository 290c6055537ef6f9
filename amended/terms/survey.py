"""What a corpus says of some listed words: how often, a few uses, and its own definitions."""

import re
from collections.abc import Container, Iterable, Sequence

import xxhash
from pydantic import BaseModel

from amended.terms import defining
from amended.text.documents import Document
from amended.text.mentions import Mention
from amended.text.occurrences import Occurrence

QUOTES_KEPT, USES_KEPT = 8, 6
FEWEST_WORDS, MOST_WORDS = 6, 45
_REACH = 2000
_WORD = re.compile(r"[^\W_]+")


class Quoted(BaseModel):
    """A definition in the corpus's words."""

    strength: float
    text: str
    source: str
    """Its file and line."""
    mention: Mention
    """The word in it, or else before it."""


class Findings(BaseModel):
    """One word's. Those of the parts of a corpus add up."""

    count: int = 0
    documents: int = 0
    files: set[str] = set()
    """The documents that may go on in another part, which are counted at the end."""
    quotes: list[Quoted] = []
    """Clearest first."""
    uses: list[tuple[int, Mention]] = []
    """A sample that does not depend on the order of reading: the sentences with the least keys."""

    def add(self, other: "Findings") -> None:
        self.count, self.documents = self.count + other.count, self.documents + other.documents
        self.files |= other.files
        self.keep(other.quotes, other.uses)

    def keep(self, quotes: Iterable[Quoted], uses: Iterable[tuple[int, Mention]]) -> None:
        """The best of these and of those so far."""
        distinct: dict[str, Quoted] = {}
        for each in sorted([*self.quotes, *quotes], key=lambda q: (-q.strength, q.source, q.text)):
            distinct.setdefault(each.text, each)
        self.quotes = list(distinct.values())[:QUOTES_KEPT]
        self.uses = sorted({*self.uses, *uses})[:USES_KEPT]


class Survey(BaseModel):
    """The findings of the words that were found."""

    words: dict[str, Findings] = {}
    _latest: dict[str, str] = {}

    def add(self, other: "Survey") -> None:
        for word, findings in other.words.items():
            self.words.setdefault(word, Findings()).add(findings)

    def read(
        self,
        document: Document,
        found: Sequence[Occurrence],
        language: str,
        divided: Container[str] = (),
    ) -> None:
        """Note a document's occurrences. Other parts may have more of the `divided` files."""
        # A long text file comes in pieces, even within one part.
        is_file = not document.is_row and document.source == document.file
        is_piece = is_file and document.file in divided
        by_word: dict[str, list[Occurrence]] = {}
        for each in found:
            if not each.is_overridden:
                by_word.setdefault(each.concepts[0], []).append(each)
        for word, own in by_word.items():
            findings = self.words.get(word) or self.words.setdefault(word, Findings())
            findings.count += len(own)
            if is_piece:
                findings.files.add(document.file)
            elif not (is_file and self._latest.get(word) == document.file):
                findings.documents += 1
            self._latest[word] = document.file
            quotes = [quoted for each in own if (quoted := _quoted(document, each, language))]
            uses = [(_key(each.mention), each.mention) for each in own]
            if quotes or len(findings.uses) < USES_KEPT or min(uses) < findings.uses[-1]:
                findings.keep(quotes, uses)


def _key(mention: Mention) -> int:
    """Whole sentences come before scraps, and before long ones, which take longer to embed."""
    is_fit = FEWEST_WORDS <= mention.text.count(" ") < MOST_WORDS and mention.text.endswith(".")
    return xxhash.xxh32_intdigest(mention.text.encode()) + (0 if is_fit else 2**32)


def _quoted(document: Document, found: Occurrence, language: str) -> Quoted | None:
    if not (quote := defining.quote(found.mention, language, found.before, found.after)):
        return None
    line, mention = found.line, found.mention
    if quote.step > 0:
        mention = mention._replace(text=f"{mention.text.rstrip(':')}: {quote.text}")
        line += 0 if document.is_row else _lines_to(quote.text, document, found.end)
    title = "" if document.source in (document.file, "") else f" ({document.source})"
    source = f"{document.file}{title}:{line}"
    return Quoted(strength=quote.strength, text=quote.text, source=source, mention=mention)


def _lines_to(sentence: str, document: Document, place: int) -> int:
    """How many lines after a place the next sentence begins."""
    start = place - document.offset
    prose = document.text if document.masked is None else document.masked
    at = prose.find(_WORD.findall(sentence)[0], start, start + _REACH)
    return document.text.count("\n", start, max(at, start))
