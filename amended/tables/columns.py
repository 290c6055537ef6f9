"""Which column of a user's table plays which role."""

import logging
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from amended.errors import InputError

logger = logging.getLogger(__name__)

Kind = Literal[
    "concepts",
    "properties",
    "pairs",
    "mentions",
    "glossary",
    "senses",
    "examples",
    "places",
    "dictionary",
]
"""`senses` is a glossary with all its columns, in which examples can stand in for a definition.

`places` are labels that give their place in a corpus, where `examples` give their sentence.
"""

REVIEW_ROLES = ("guess", "checked", "labelled_by")
_ENTRY = (("concept", "definition"), ("sense_id", "example", "votes"))
_ROLES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "concepts": (("concept",), ()),
    "properties": (("property",), ()),
    "pairs": (("concept", "property"), ()),
    "mentions": (("concept", "text"), ("start", "end")),
    "glossary": _ENTRY,
    "senses": (_ENTRY[0], ("sense_id", "example", "aliases", "pos", "count")),
    "examples": (("concept", "sense_id", "text"), ("start", "end", "holds_for", *REVIEW_ROLES)),
    "places": (("concept", "sense_id", "file", "document_start", "document_end"), REVIEW_ROLES),
    "dictionary": _ENTRY,
    "corpus": (("text",), ("source",)),
}
# In order of preference, for a table that has two of them.
_NAMES = {
    "concept": "concept concepts word words term terms headword lemma slang phrase keyword name "
    "preferred_term preferred_label pref_label preflabel begriff benennung stichwort wort terme "
    "término termino termine termo begrip concepto conceito concetto термин 术语 用語",
    "property": "property properties feature attribute hypernym",
    "text": "text sentence sentences mention context example usage_context examples_list "
    "content body article document",
    "source": "title source url id",
    "start": "start start_char char_start begin",
    "file": "file path filename file_name",
    "document_start": "document_start",
    "document_end": "document_end",
    "end": "end end_char char_end",
    "definition": "definition definitions gloss meaning description explanation def "
    "erklärung bedeutung beschreibung définition signification definición significado definizione "
    "definição definitie betekenis определение 定义 定義",
    "sense_id": "sense_id senseid sense synset synset_id defid word_id",
    "example": "example examples example_sentence usage usage_context examples_list sentence "
    "beispiel exemple ejemplo esempio exemplo voorbeeld пример 例句",
    "votes": "votes score thumbs_up up_votes upvotes up likes",
    "aliases": "aliases alias synonyms synonym alt_labels alt_label variants also_known_as",
    "pos": "pos part_of_speech word_class upos",
    "count": "count frequency freq tag_count",
    "guess": "guess",
    "checked": "checked",
    "labelled_by": "labelled_by labeled_by",
    "holds_for": "holds_for",
}
ABBREVIATION_NAMES = (
    *("abbreviation", "abbreviations", "abbr", "abbrev", "acronym", "acronyms", "initialism"),
    *("short_form", "abkürzung", "abréviation", "abreviatura"),
)
# Failing those, a name may stand among other words, as in "Short definition", but not among these.
_OTHER_COLUMN = re.compile(
    "id|ids|code|no|number|uri|url|type|kind|status|source|date|count|length|language|lang|"
    "alt|alternative|alternate|other|related|broader|narrower|parent|old|deprecated|of|the|an?"
)
_CODE = re.compile(r"\d+|[A-Za-z]{1,8}[-_:.]?\d{2,}[\w.-]*|https?://\S+|[0-9a-f-]{32,36}")
HEADER_WITHIN_ROWS = 20


def normalise(name: str) -> str:
    """A header cell without its case, spacing and punctuation: `Sense ID:` is `sense_id`."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def column_named(wanted: str, header: Sequence[str], place: str) -> str:
    """The header's own spelling of a column that the user named."""
    for name in header:
        if normalise(name) == normalise(wanted):
            return name
    raise InputError(f"{place}: no {wanted!r} column among {_quote(header)}.")


@dataclass(frozen=True)
class Roles:
    """The columns that a kind of table has, and the names that the user gave for some."""

    kind: str
    chosen: Mapping[str, str]
    is_known: bool = False
    """Whether the table is one of ours, so that reading it by position is no guess."""

    def __post_init__(self) -> None:
        # One --column serves all the tables of a command, so other kinds' roles are let through.
        if unknown := sorted(set(self.chosen) - set(_NAMES)):
            roles = ", ".join(_NAMES)
            raise InputError(f"--column {unknown[0]}: no such role; the roles are {roles}.")

    @property
    def required(self) -> tuple[str, ...]:
        return _ROLES[self.kind][0]

    @property
    def all(self) -> tuple[str, ...]:
        return self.required + _ROLES[self.kind][1]

    def match(self, header: Sequence[str]) -> dict[str, int]:
        """The position of each role that the header names."""
        names = [normalise(cell) for cell in header]
        found: dict[str, int] = {}
        for role in sorted(self.all, key=lambda role: role not in self.chosen):
            wanted = [normalise(self.chosen[role])] if role in self.chosen else _NAMES[role].split()
            free = [names.index(name) for name in wanted if name in names]
            if free := [position for position in free if position not in found.values()]:
                found[role] = free[0]
        return found

    def guess(self, header: Sequence[str]) -> dict[str, int]:
        """As `match`, and each missing role that just one of the other cells hints at."""
        found = self.match(header)
        words = [normalise(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell)).split("_") for cell in header]
        for role in reversed([r for r in self._missing(found) if r not in self.chosen]):
            names = {*_NAMES[role].split(), *(["label", "entry"] if role == "concept" else [])}
            hints = [
                position
                for position, cell in enumerate(words)
                if names & set(cell)
                and not any(map(_OTHER_COLUMN.fullmatch, cell))
                and position not in found.values()
            ]
            if role == "concept" and not hints:  # A list of abbreviations has no other term.
                hints = [at for at, c in enumerate(header) if normalise(c) in ABBREVIATION_NAMES]
            found |= {role: hints[0]} if len(hints) == 1 else {}
        return found

    def is_header(self, cells: Sequence[str]) -> bool:
        """Whether the cells name every column that is required, or else given by number."""
        found = self.match(cells)
        return bool(found) and not self._missing([*found, *self._numbered])

    def _missing(self, found: Collection[str]) -> list[str]:
        excused = "definition" if self.kind == "senses" and "example" in found else None
        return [role for role in self.required if role not in found and role != excused]

    def find_header(self, rows: Sequence[tuple[int, list[str]]], file: str) -> int | None:
        """Which of the first rows, each given with its number, is the header."""
        for index, (number, cells) in enumerate(rows[:HEADER_WITHIN_ROWS]):
            if not self.is_header(cells):
                continue
            # Below other entries, "word: a unit of language" is one more entry.
            is_like_above = any(len(above) >= len(cells) > 1 for _, above in rows[:index])
            if is_like_above and len(self.match(cells)) == 1 and not _are_short(cells):
                continue
            if index == 0 or len(cells) > 1 or self.required[0] in self.chosen:
                return index
            # In a bare list, "word" or "name" may be one of the concepts.
            above_number, above = rows[index - 1]
            is_spaced = all(
                rows[i + 1][0] > rows[i][0] + 1 for i in range(index, len(rows[:5]) - 1)
            )
            is_set_off = above_number < number - 1 and not is_spaced
            if index <= 3 and (is_set_off or len(" ".join(above).split()) > 2):
                return index
            logger.warning(
                "%s, row %d: %r is read as an entry. If it is the header, pass --column %s=%s.",
                *(file, number, cells[0], self.required[0], cells[0]),
            )
        index = next((i for i, (_, cells) in enumerate(rows) if len(cells) > 1), 0)
        number, cells = rows[index]
        guessed = self.guess(cells)
        if len(cells) == 1 or not _are_short(cells) or self._missing(guessed):
            return None
        logger.warning(
            "%s, row %d is read as a header: %s.", file, number, _assignment(guessed, cells)
        )
        return index

    def by_name(self, header: Sequence[str], place: str) -> dict[str, int]:
        """The position of each role in a table with a header."""
        found = self.guess(header) | self._numbers(len(header), place)
        if len(header) == 1 and len(self.all) == 1 and self.all[0] not in self.chosen:
            return {self.all[0]: 0}
        for role in self.all:
            if role not in found and (role in self._missing(found) or role in self.chosen):
                raise InputError(
                    f"{place}: no {self.chosen.get(role, role)!r} column among "
                    f"{_quote(header)}. Name the right one with --column {role}=NAME."
                )
        names = [normalise(cell) for cell in header]
        for role, position in found.items():
            if names.count(names[position]) > 1 and role not in self._numbered:
                raise InputError(
                    f"{place}: two columns are called {header[position]!r}. Rename one, or give "
                    f"its number with --column {role}={position + 1}."
                )
        return found

    def by_position(self, rows: Sequence[list[str]], width: int, place: str) -> dict[str, int]:
        """The position of each role in a table with no header, given its first rows."""
        found = self._numbers(width, place)
        first = rows[0]
        names_some = len(first) > 1 and self.match(first) and all(len(c.split()) < 3 for c in first)
        if names_some or any(r in self.chosen and r not in found for r in self.all):
            return self.by_name(first, place)  # A header that lacks something: this says what.
        free = [position for position in range(width) if position not in found.values()]
        roles = [role for role in (self.required if found else self.all[:5]) if role not in found]
        if "sense_id" in roles[2:] and any(" " in row[2].strip() for row in rows if len(row) > 2):
            roles.remove("sense_id")  # Sentences in the third column are examples.
        # Only a list of concepts can be taken from a wider table, unless that starts with ids.
        has_ids = width > len(self.required) and all(
            _CODE.fullmatch(row[0].strip()) for row in rows[1:] or rows
        )
        is_unclear = not found and (has_ids or (width > len(roles) and self.kind != "concepts"))
        found |= dict(zip(roles, free, strict=False))
        if is_unclear or any(role not in found for role in self.required):
            raise InputError(
                f"{place}: expected the columns {', '.join(self.required)}, but found {width} "
                f"and no header that names them: {_quote(first)}. Add a header, or say which is "
                f"which with --column {self.required[-1]}=NAME (or its number)."
            )
        guessed = {role: at for role, at in found.items() if role not in self._numbered}
        if guessed and not self.is_known and width == 1:
            logger.info("%s: reading a plain list, whose first entry is %r.", place, first[0][:40])
        elif guessed and not self.is_known:
            logger.warning(
                "%s: no header is recognised, so columns are taken by position: %s. If this row is "
                "a header, name its columns, as in --column %s=NAME.",
                *(place, _assignment(guessed, first), self.required[0]),
            )
        return found

    @property
    def _numbered(self) -> list[str]:
        return [role for role in self.all if re.fullmatch(r"[0-9]{1,3}", self.chosen.get(role, ""))]

    def unnamed_header(self, width: int) -> list[str]:
        """Names for a table with no header: those of the roles that were given by number."""
        names = {number: role for role, number in self.chosen.items()}
        return [names.get(str(number), "") for number in range(1, width + 1)]

    def _numbers(self, width: int, place: str) -> dict[str, int]:
        found = {role: int(self.chosen[role]) - 1 for role in self._numbered}
        for role, position in found.items():
            if not 0 <= position < width:
                raise InputError(f"{place}: {role} is column {position + 1}, of only {width}.")
        return found


def _quote(cells: Sequence[str]) -> str:
    return ", ".join(repr(cell[:40]) for cell in cells[:12])


def _assignment(positions: Mapping[str, int], row: Sequence[str]) -> str:
    return ", ".join(
        f"{role} is {row[at][:40]!r}" for role, at in positions.items() if at < len(row)
    )


def _are_short(cells: Sequence[str]) -> bool:
    return all(len(cell.split()) <= 3 for cell in cells)
