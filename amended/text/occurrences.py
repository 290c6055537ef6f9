"""Every occurrence of a vocabulary's concepts in a text, each with its place."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from amended.storage import files
from amended.text.documents import Document
from amended.text.matcher import Matcher
from amended.text.mentions import Mention
from amended.text.sentences import Splitter, tidy, trace

CHARACTERS_PER_BATCH = 200_000
MAX_CONTEXT_CHARACTERS = 1000
"""On each side of a word. A longer "sentence" is a text without stops."""

_LINE_BREAK = re.compile(r"\r\n?|\n")


class Occurrence(NamedTuple):
    """One place where a listed concept stands."""

    concepts: tuple[str, ...]
    """Every concept that the word can be, the likeliest first: `saw`, then `see`."""
    start: int
    end: int
    """In code points of the document as it is stored."""
    line: int
    mention: Mention
    """The word in its tidied sentence."""
    before: str
    after: str
    """The neighbouring sentences, which are empty at the ends of the text."""
    long_form: str = ""
    """For an abbreviation that the document defines, what it says that the letters stand for."""
    is_overridden: bool = False
    """Whether the letters are listed, but the document defines them as something that is not."""


class Finder:
    """Finds concepts, their inflections and their aliases, for tagging and mining alike.

    `concepts` is a list, or gives each concept its aliases.
    """

    def __init__(
        self,
        concepts: Iterable[str] | Mapping[str, Iterable[str]],
        language: str = "en",
        inflections: bool = True,
    ) -> None:
        self.concepts = list(dict.fromkeys(concepts))
        aliases = concepts if isinstance(concepts, Mapping) else None
        self.matcher = Matcher(self.concepts, inflections, language, aliases)
        self.splitter = Splitter(self.matcher, language)

    def find(self, text: str | Document) -> list[Occurrence]:
        """The occurrences in one text, in order."""
        return next(self.find_all([text]))[1]

    def find_all(
        self, texts: Iterable[str | Document]
    ) -> Iterator[tuple[Document, list[Occurrence]]]:
        """Each text with its occurrences, lazily. Short texts are searched many at a time."""
        batch, size = [], 0
        for text in texts:
            batch.append(Document(files.mended(text)) if isinstance(text, str) else text)
            if (size := size + len(batch[-1].text) + 100) >= CHARACTERS_PER_BATCH:
                yield from zip(batch, self._find(batch), strict=True)
                batch, size = [], 0
        yield from zip(batch, self._find(batch), strict=True)

    def _find(self, documents: list[Document]) -> list[list[Occurrence]]:
        prose = [self.splitter.prose(document) for document in documents]
        split = [*map(self.splitter.split, documents, prose)]
        sentences = tidy([*itertools.chain(*split)])
        owners = [number for number, each in enumerate(split) for _ in each]
        rows, forms, starts, ends, _ = self.matcher.scan(sentences)
        firsts, lasts = trace(" ".join(prose), sentences, rows, starts, ends)

        offsets = np.cumsum([0, *(len(text) + 1 for text in prose)])
        stored = " ".join(document.text for document in documents)
        breaks = np.array([match.start() for match in _LINE_BREAK.finditer(stored)], int)
        shifts = offsets[np.array(owners, int)[rows]]
        lines = breaks.searchsorted(firsts) - breaks.searchsorted(shifts)

        def neighbour(row: int, step: int) -> str:
            is_there = 0 <= row + step < len(owners) and owners[row + step] == owners[row]
            return sentences[row + step][:MAX_CONTEXT_CHARACTERS] if is_there else ""

        found: list[list[Occurrence]] = [[] for _ in documents]
        columns = (rows, forms, starts, ends, firsts - shifts, lasts - shifts, lines)
        for row, form, start, end, first, last, line in np.column_stack(columns).tolist():
            sentence, document = sentences[row], documents[owners[row]]
            if concepts := self.matcher.owners(form, sentence[start:end], start < 2)[1]:
                occurrence = Occurrence(
                    tuple([self.concepts[concept] for concept in concepts]),
                    document.offset + first,
                    document.offset + last,
                    document.line + (0 if document.is_row else line),
                    _window(sentence, start, end),
                    neighbour(row, -1),
                    neighbour(row, 1),
                )
                found[owners[row]].append(occurrence)
        return found


def _window(sentence: str, start: int, end: int) -> Mention:
    low = max(0, start - MAX_CONTEXT_CHARACTERS)
    return Mention(sentence[low : end + MAX_CONTEXT_CHARACTERS], start - low, end - low)
