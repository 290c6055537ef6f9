"""A glossary's synonyms and abbreviations, from the columns and lists that people put them in."""

import re
import unicodedata
from typing import Any

import pyarrow as pa

from amended.tables.columns import ABBREVIATION_NAMES, Roles, normalise
from amended.tables.sheets import Sheet, to_text

_FURTHER_NAMES = (
    *ABBREVIATION_NAMES,
    *("aka", "a_k_a", "full_form", "long_form", "expansion", "stands_for", "variant", "synonyme"),
    *("alternative_terms", "alternative_names", "alternate_terms", "alternate_names", "altlabel"),
)
_NOTHING = re.compile(
    r"(?i:none|nil|null|nan|n/a|n\.a\.?|tbd|not applicable|no synonyms?|keine|aucun)|NA|na|[-–—?]+"
)
_PROTECTED = r'\([^()]*\)|\[[^\[\]]*\]|"[^"]*"|“[^”]*”'
# Not the commas of "1,2-diol", "N,N-dimethyl" and "Acme, Inc.".
_INNER_COMMA = r"(?<=\d),(?=\d)|(?<=\b\w),(?=\w['′]?[-,])|, *(?:Inc|Ltd|LLC|Jr|Sr|D\.C)\b"
_SEPARATORS = {
    "|": re.compile(r"(\|)"),
    ";": re.compile(rf"{_PROTECTED}|([;；])"),
    ",": re.compile(rf"{_PROTECTED}|{_INNER_COMMA}|([,，、])"),
}
"""From the strongest. An alias may hold those that are weaker than the one which ends it."""
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\u200b\u2060\ufeff]")
_GUARD = re.compile(r"^'(?=\s*[=+\-@＝＋－＠])")


def alias_columns(sheet: Sheet, roles: Roles) -> list[int]:
    """The positions of all the columns that hold other names for the concept."""
    named = Roles("senses", roles.chosen)
    if "aliases" in roles.chosen:
        at = sheet.positions.get("aliases", named.match(sheet.table.column_names).get("aliases"))
        return [] if at is None else [at]
    taken = {at for role, at in sheet.positions.items() if role != "aliases"}
    names = [re.sub(r"_s$|_?\d+$", "", normalise(name)) for name in sheet.table.column_names]
    free = [at for at in range(len(names)) if at not in taken]
    synonyms = [at for at in free if "aliases" in named.match([names[at]])]
    return synonyms + [at for at in free if names[at] in _FURTHER_NAMES]


def gather_aliases(sheet: Sheet, columns: list[int]) -> pa.Array:
    """Each row's aliases from those columns, or null."""
    concepts = sheet.table.column(sheet.positions["concept"]).to_pylist()
    lists = [_read_column(sheet.table.column(at).to_pylist(), concepts) for at in columns]
    rows = ([*dict.fromkeys(a for cell in row for a in cell)] for row in zip(*lists, strict=True))
    return pa.array([row or None for row in rows], pa.list_(pa.string()))


def join_aliases(aliases: list[str]) -> str:
    """A cell that is read back as these aliases."""
    is_doubtful = len(aliases) == 1 and re.search("[,;，；、]", aliases[0])
    return "|".join(aliases) + ("|" if is_doubtful else "")


def _read_column(cells: list[Any], concepts: list[Any]) -> list[list[str]]:
    separators = _separators_of([cell for cell in cells if isinstance(cell, str)])
    lists = []
    for cell, concept in zip(cells, concepts, strict=True):
        if isinstance(cell, list):
            items = [part for item in cell for part in to_text(item).split("|")]
        else:
            items = _split(_GUARD.sub("", to_text(cell)), separators)
        aliases = list(filter(None, (_tidy(_GUARD.sub("", item.strip())) for item in items)))
        is_empty = len(aliases) == 1 and _says_nothing(aliases[0], to_text(concept))
        lists.append([] if is_empty else aliases)
    return lists


def _separators_of(cells: list[str]) -> list[str]:
    """Where a column keeps to bars, "Syndrome, Refeeding" in a cell by itself is one alias."""
    marks = list(_SEPARATORS)
    has = [{mark for mark in marks if len(_parts(cell, mark)) > 1} for cell in cells if cell]
    for number, mark in enumerate(marks[:-1], 1):
        own = [each for each in has if mark in each]
        is_usual = 2 * len(own) >= sum(map(bool, has))
        if own and (is_usual or any(each & set(marks[number:]) for each in own)):
            return marks[:number]
    return marks


def _split(cell: str, separators: list[str]) -> list[str]:
    mark = next((mark for mark in separators if len(_parts(cell, mark)) > 1), "|")
    if mark == "|" and mark in cell:
        return [line for part in cell.split("|") for line in part.splitlines()]
    items = [part.strip() for line in cell.splitlines() for part in _parts(line, mark)]
    # What people put around the items of a list.
    return (
        [re.sub(r'^[-*•] +|^["“](.*)["”]$', r"\1", each) for each in items] if items[1:] else items
    )


def _parts(text: str, mark: str) -> list[str]:
    cuts = [match.start() for match in _SEPARATORS[mark].finditer(text) if match[1]]
    return [text[low + 1 : high] for low, high in zip([-1, *cuts], [*cuts, None], strict=True)]


def _tidy(alias: str) -> str:
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", alias)).split())


def _says_nothing(alias: str, concept: str) -> bool:
    """Unless it is meant: "NA" for North America, or "nil" for null."""
    if not _NOTHING.fullmatch(alias):
        return False
    initials = "".join(word[0] for word in normalise(concept).split("_") if word)
    return not (
        _NOTHING.fullmatch(concept.strip()) or normalise(alias).replace("_", "") == initials
    )
