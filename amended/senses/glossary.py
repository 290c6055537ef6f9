"""A glossary as the tagger holds it: each word's senses, with all that is known of them."""

import functools
import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import pyarrow as pa

from amended import catalogue
from amended.errors import InputError
from amended.tables.columns import Kind
from amended.tables.glossaries import SENSES, other_columns
from amended.tables.reading import read_rows
from amended.tables.sheets import to_text
from amended.text import abbreviations, entries, forms
from amended.text.mentions import Mention
from amended.text.occurrences import Finder, Occurrence

logger = logging.getLogger(__name__)

TableLike: TypeAlias = str | os.PathLike[str] | pa.Table | Mapping[str, Any] | Iterable[Any]
"""A file, folder or URI; rows; or a table that `read_table` gave."""

DATA_ROOT = "data"
"""Where catalogue names are looked up, as by commands that are given no `--data`."""
SENSE_COLUMNS = pa.schema(dict.fromkeys(["concept", "sense_id", "definition"], pa.string()))
_COLUMNS = (*SENSES.names, "related")


@dataclass(eq=False, slots=True, weakref_slot=True)
class Sense:
    """One meaning of a word. With no id, it is the word as a whole."""

    concept: str
    sense_id: str = ""
    definition: str | None = None
    pos: str | None = None
    count: float | None = None
    aliases: tuple[str, ...] = ()
    related: tuple[str, ...] = ()
    """Synonyms and broader terms, which describe the sense but are not looked for in text."""
    examples: list[Mention] = field(default_factory=list)
    referred: tuple[str, ...] = ()
    """The definition of the entry that its own refers to, if it says no more than that."""
    other_cells: tuple[tuple[str, str], ...] = ()
    """The glossary's own further columns, such as notes, by name. They are only passed on."""

    @property
    def headword(self) -> str:
        """The plain word, as a dictionary has it: `bank` for `bank (finance)`."""
        return entries.headword(self.concept)

    @property
    def described_by(self) -> tuple[str, ...]:
        """The other words that are read with its definition."""
        return self.referred + self.related + self.aliases

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "Sense":
        """The sense that a row of a stored table names."""
        return cls(row["concept"], row["sense_id"] or "", row["definition"])

    def row(self) -> dict[str, str | None]:
        """The cells that name it in a stored table."""
        cells = (self.concept, self.sense_id or None, self.definition)
        return dict(zip(SENSE_COLUMNS.names, cells, strict=True))


class Glossary:
    """Senses by word.

    An example that lacks its word is an error, or with `strict=False` is left out with a warning.
    """

    def __init__(self, source: TableLike, language: str = "en", strict: bool = True) -> None:
        self.language = language
        self.senses: list[Sense] = []
        self._by_word: dict[str, list[Sense]] = defaultdict(list)
        table = read(source, "senses", "the glossary", language)
        columns = [
            table[name].to_pylist() if name in table.column_names else [None] * len(table)
            for name in _COLUMNS
        ]
        known: dict[tuple[str, str], Sense] = {}
        examples = []
        for concept, sense_id, definition, example, aliases, pos, count, related in zip(
            *columns, strict=True
        ):
            # One definition under two ids would halve its own probability.
            twins = self._by_word[concept.casefold()] if definition and not example else ()
            sense = known.get((concept, sense_id)) or next(
                (
                    s
                    for s in twins
                    if (s.concept, s.definition, s.pos) == (concept, definition, pos)
                ),
                None,
            )
            if sense is None:
                others = tuple(str(related).split("|")) if related else ()
                sense = Sense(concept, sense_id, definition, pos, count, (), others)
                self.senses.append(sense)
                self._by_word[concept.casefold()].append(sense)
            known[concept, sense_id] = sense
            if aliases:
                sense.aliases = tuple(dict.fromkeys([*sense.aliases, *aliases]))
            if example:
                examples.append((sense, example))
        self._by_id = known
        self._keep_other_cells(table)
        self._follow_references()
        self._add_examples(examples, strict)

    def senses_of(self, word: str) -> list[Sense]:
        """A word's senses in glossary order; none if it is not there.

        Case is ignored, unless the glossary has the very spelling: "Polish" is not "polish".
        """
        senses = self.in_any_case(word)
        return [sense for sense in senses if sense.concept == word] or senses

    def in_any_case(self, word: str) -> list[Sense]:
        """The senses of a word, however it is capitalised."""
        return self._by_word.get(word.casefold(), [])

    def sense(self, word: str, sense_id: str) -> Sense | None:
        """The sense of a word that has this id."""
        spellings = (each.concept for each in self.senses_of(word) + self.in_any_case(word))
        return next(filter(None, (self._by_id.get((each, sense_id)) for each in spellings)), None)

    def choices(self, found: Occurrence) -> tuple[Sense, ...]:
        """The senses of every concept that the word can be. An alias stands for its own senses."""
        senses = [s for concept in found.concepts for s in self.senses_of(concept)]
        word = found.mention.text[found.mention.start : found.mention.end]
        if not found.long_form:
            return self.narrowed(senses, word)
        if any(
            _is_form(found.long_form, each, self.language)
            for s in senses
            for each in self._names(s)
        ):
            return self.narrowed(senses, found.long_form)
        listed = self.narrowed(senses, word)
        verdicts = [
            abbreviations.agreement(word, found.long_form, self._names(s), s.definition or "")
            for s in listed
        ]
        agreed, unclear = (
            tuple(sense for sense, verdict in zip(listed, verdicts, strict=True) if verdict is each)
            for each in (True, None)
        )
        return agreed or unclear or listed

    def _names(self, sense: Sense) -> tuple[str, ...]:
        return entries.written((sense.concept, *sense.aliases), self.language)

    def narrowed(self, senses: list[Sense], word: str) -> tuple[Sense, ...]:
        """The senses that a word found in text can have: an alias has only those that list it."""
        concepts = {sense.concept for sense in senses}
        if all(len({s.aliases for s in senses if s.concept == each}) == 1 for each in concepts):
            return tuple(senses)
        spelt = tuple(
            sense
            for sense in senses
            if any(_is_form(word, each, self.language) for each in self._names(sense))
        )
        return spelt or tuple(senses)

    @functools.cached_property
    def finder(self) -> Finder:
        """Finds the glossary's words, their inflections and their aliases."""
        aliases: dict[str, list[str]] = defaultdict(list)
        definitions: dict[str, list[str]] = defaultdict(list)
        for sense in self.senses:
            aliases[sense.concept] += sense.aliases
            definitions[sense.concept].append(sense.definition or "")
        return Finder(aliases, self.language, definitions=definitions)

    def locate(self, concepts: Sequence[str], texts: Sequence[str]) -> list[Mention | None]:
        """Where each concept, or else an alias of it, first stands in its text."""
        spans = forms.locate(concepts, texts, self.language)
        for row, (concept, text) in enumerate(zip(concepts, texts, strict=True)):
            if spans[row] is None:
                found = (each for each in self.finder.find(text) if concept in each.concepts)
                spans[row] = next(((each.start, each.end) for each in found), None)
        return [span and Mention(text, *span) for text, span in zip(texts, spans, strict=True)]

    def _keep_other_cells(self, table: pa.Table) -> None:
        """Where the rows of one sense differ in a column, it has a line for each."""
        if not (names := [name for name in other_columns(table) if name not in _COLUMNS]):
            return
        rows: dict[Sense, list[dict[str, Any]]] = defaultdict(list)
        for row in table.select(["concept", "sense_id", *names]).to_pylist():
            rows[self._by_id[row["concept"], row["sense_id"]]].append(row)
        for sense, own in rows.items():
            cells = (dict.fromkeys(to_text(row[name]) for row in own) for name in names)
            texts = ("\n".join(filter(None, each)) for each in cells)
            sense.other_cells = tuple(zip(names, texts, strict=True))

    def _follow_references(self) -> None:
        """Have "See valve." read with the definition of *valve*, since it says nothing itself."""
        for sense in self.senses:
            if not (target := entries.referred_to(sense.definition or "")):
                continue
            others = [each for each in self.senses_of(target) if each is not sense]
            # "check valve: See valve" is a kind of it, and its own name says more.
            is_narrower = sense.concept.casefold().split()[-1:] == target.casefold().split()[-1:]
            if len(others) == 1 and others[0].definition and not is_narrower:
                sense.referred = (others[0].definition,)

    def _add_examples(self, examples: list[tuple[Sense, str]], strict: bool) -> None:
        mentions = self.locate([s.concept for s, _ in examples], [text for _, text in examples])
        faults = []
        for (sense, text), mention in zip(examples, mentions, strict=True):
            if mention:
                sense.examples.append(mention)
            else:
                faults.append(f"the example {text[:80]!r} of {sense.sense_id} lacks its word")
        if faults:
            more = f" (as do {len(faults) - 1:,} more)" if len(faults) > 1 else ""
            message = f"In the glossary, {faults[0]}{more}."
            if strict:
                raise InputError(f"{message} Correct it, or list its spelling under aliases.")
            logger.warning("%s Such examples are left out.", message)


@functools.lru_cache(maxsize=65536)
def _is_form(word: str, spelling: str, language: str) -> bool:
    return forms.locate([spelling], [word], language) == [(0, len(word))]


def read(source: TableLike, kind: Kind, name: str, language: str) -> pa.Table:
    """A table of this kind, from wherever a caller has it."""
    if isinstance(source, str | os.PathLike):
        return catalogue.load(os.fspath(source), kind, DATA_ROOT, language=language).table
    if isinstance(source, pa.Table):
        if _is_read(source, kind):
            return source
        source = source.to_pylist()
    if hasattr(source, "to_json"):  # A data frame, which would iterate over its column names.
        source = pa.table(source).to_pylist()
    if not isinstance(source, Iterable):
        raise InputError(f"Expected a file or rows as {name}, not {type(source).__name__}.")
    rows = dict(source) if isinstance(source, Mapping) else list(source)
    return read_rows(rows, kind, name, language).table


def _is_read(table: pa.Table, kind: Kind) -> bool:
    if kind == "senses":
        return all(each in table.schema for each in SENSES) and not table["sense_id"].null_count
    return {"concept", "sense_id", "text", "start", "end"} <= set(table.column_names)
