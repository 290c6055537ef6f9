"""Every occurrence of a vocabulary's concepts in a text, each with its place."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from amended.storage import files
from amended.text import abbreviations, entries
from amended.text.documents import Document
from amended.text.matcher import Hits, Matcher, Matches
from amended.text.mentions import Mention
from amended.text.prose import is_in_prose
from amended.text.sentences import Sentences, Splitter, trace
from amended.text.words import line_starts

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


class _Abbreviated(NamedTuple):
    """The use of an abbreviation that its document defines, with the concepts that it can be."""

    use: abbreviations.Use
    is_overridden: bool


class Finder:
    """Finds concepts, their inflections and their aliases, for tagging and mining alike.

    `concepts` is a list, or gives each concept its aliases. `definitions` helps to tell whether
    a document means by an abbreviation what the glossary does.
    """

    def __init__(
        self,
        concepts: Iterable[str] | Mapping[str, Iterable[str]],
        language: str = "en",
        inflections: bool = True,
        definitions: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.concepts = list(dict.fromkeys(concepts))
        aliases = concepts if isinstance(concepts, Mapping) else None
        self._aliases, self._definitions, self._language = (
            aliases or {},
            definitions or {},
            language,
        )
        self.matcher = Matcher(self.concepts, inflections, language, aliases)
        self.splitter = Splitter(self.matcher, language)

    def find(self, text: str | Document) -> list[Occurrence]:
        """The occurrences in one text, in order."""
        return next(self.find_all([text]))[1]

    def find_all(
        self, texts: Iterable[str | Document]
    ) -> Iterator[tuple[Document, list[Occurrence]]]:
        """Each text with its occurrences, lazily. Short texts are searched many at a time."""
        documents = (Document(files.mended(t)) if isinstance(t, str) else t for t in texts)
        for batch in batches(documents, CHARACTERS_PER_BATCH):
            yield from zip(batch, self._find(batch), strict=True)

    def first_mentions(self, sentences: Sentences, rows: Sequence[int]) -> Matches:
        """The first mention of each concept in some of the sentences, counted among those.

        A word counts for its likeliest concepts only.
        """
        numbers = np.full(len(sentences.texts), -1)
        numbers[np.array(rows, int)] = np.arange(len(rows))
        hits, abbreviated = self._scan(sentences, numbers >= 0)
        more = [
            (use.row, concept, use.start, use.end)
            for use, is_overridden in abbreviated
            for concept in (() if is_overridden else use.concepts)
        ]
        listed = self.matcher.likeliest(sentences.texts, hits)
        found, *others = map(np.append, listed, np.array(more, int).reshape(-1, 4).T)
        return self.matcher.firsts(Matches(numbers[found], *others))

    def _find(self, documents: list[Document]) -> list[list[Occurrence]]:
        prose = [*map(self.splitter.prose, documents)]
        split = self.splitter.split(documents, prose)
        sentences, owners = split.texts, split.owners
        hits, abbreviated = self._scan(split, np.ones(len(owners), bool))
        # A negative form counts the abbreviations from their end.
        more = [
            (u.row, n - len(abbreviated), u.start, u.end) for n, (u, _) in enumerate(abbreviated)
        ]
        table = np.concatenate([hits[:4], np.array(more, int).reshape(-1, 4).T], axis=1)
        rows, forms, starts, ends = table[:, np.lexsort((table[2], table[0]))] if more else table
        firsts, lasts = trace(" ".join(prose), sentences, rows, starts, ends)

        offsets = line_starts(prose)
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
            if form < 0:
                (*_, long_form, concepts), is_overridden = abbreviated[form]
            else:
                word, long_form, is_overridden = sentence[start:end], "", False
                # A sentence gives its first word one capital, and a heading may be all capitals.
                is_unsure = _is_shouted(sentence, word) if word[1:].isupper() else start < 2
                concepts = self.matcher.owners(form, word, is_unsure)[1]
            if concepts:
                occurrence = Occurrence(
                    tuple([self.concepts[concept] for concept in concepts]),
                    document.offset + first,
                    document.offset + last,
                    document.line + (0 if document.is_row else line),
                    _window(sentence, start, end),
                    neighbour(row, -1),
                    neighbour(row, 1),
                    long_form,
                    is_overridden,
                )
                found[owners[row]].append(occurrence)
        return found

    def _scan(self, sentences: Sentences, is_wanted: np.ndarray) -> tuple[Hits, list[_Abbreviated]]:
        """The listed forms and the defined abbreviations, in some of the sentences."""
        signs = abbreviations.signs(sentences)
        is_read = is_wanted | signs[0] | signs[1]
        texts = [
            text if read else ""
            for text, read in zip(sentences.texts, is_read.tolist(), strict=True)
        ]
        code = sentences.code[is_read[sentences.code[:, 0]]]
        hits = self.matcher.scan(texts, code)
        rows = abbreviations.defining_rows(texts, hits, signs)
        uses = abbreviations.uses(sentences, rows, self.matcher, self._language)
        uses, hits = [use for use in uses if is_wanted[use.row]], hits.take(is_wanted[hits.rows])
        return self._with_uses(texts, code, hits, uses) if uses else (hits, [])

    def _with_uses(
        self, texts: list[str], code: np.ndarray, hits: Hits, uses: list[abbreviations.Use]
    ) -> tuple[Hits, list[_Abbreviated]]:
        """The hits that no use replaces, and the uses that are part of nothing longer."""
        uses.sort(key=lambda use: (use.row, use.start, -use.end))
        offsets = line_starts(texts)
        starts, ends = (offsets[hits.rows] + each for each in (hits.starts, hits.ends))
        spans = np.array([(use.start, use.end) + offsets[use.row] for use in uses]).T
        is_free = is_in_prose("\n".join(texts), offsets, code, *spans)
        lows, highs = ends.searchsorted(spans[0], "right"), starts.searchsorted(spans[1])
        is_kept, abbreviated, done = np.ones(len(starts), bool), [], 0
        columns = (each[is_free].tolist() for each in (*spans, lows, highs))
        for use, start, end, low, high in zip(
            itertools.compress(uses, is_free), *columns, strict=True
        ):
            is_met = low < high
            if start < done or (is_met and (starts[low] < start or ends[high - 1] > end)):
                continue
            word, listed = texts[use.row][use.start : use.end], []
            if is_met and (starts[low], ends[low]) == (start, end):
                listed = self.matcher.owners(int(hits.forms[low]), word)[1]
            if use.concepts or listed:
                abbreviated.append(self._weighed(use, word, listed))
                is_kept[low:high], done = False, end
        return hits.take(is_kept), abbreviated

    def _weighed(self, use: abbreviations.Use, word: str, listed: list[int]) -> _Abbreviated:
        """What a document's definition leaves of the concepts that are listed for some letters."""
        if use.concepts:
            both = [concept for concept in use.concepts if concept in listed]
            return _Abbreviated(use._replace(concepts=both or use.concepts), False)
        verdicts = {
            number: {
                abbreviations.agreement(word, use.long_form, self.names(concept), definition)
                for definition in self._definitions.get(concept) or [""]
            }
            for number, concept in ((number, self.concepts[number]) for number in listed)
        }
        agreed, unclear = ([n for n in listed if each in verdicts[n]] for each in (True, None))
        return _Abbreviated(
            use._replace(concepts=agreed or unclear or listed), not agreed + unclear
        )

    def names(self, concept: str) -> tuple[str, ...]:
        """A concept and its aliases, as people write them."""
        return entries.written((concept, *self._aliases.get(concept, ())), self._language)


def batches(documents: Iterable[Document], characters: int) -> Iterator[list[Document]]:
    """Whole documents, so many at a time that they have about this size."""
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        if (size := size + len(document.text) + 100) >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _is_shouted(sentence: str, word: str) -> bool:
    return len(sentence) > len(word) + 2 and sentence.isupper()


def _window(sentence: str, start: int, end: int) -> Mention:
    low = max(0, start - MAX_CONTEXT_CHARACTERS)
    return Mention(sentence[low : end + MAX_CONTEXT_CHARACTERS], start - low, end - low)
