"""The entries of a published glossary that only say "See X", as aliases of X."""

import logging
import re
from collections import defaultdict
from typing import Any

from amended.tables.sheets import to_text
from amended.text.entries import headword, names

logger = logging.getLogger(__name__)

Row = dict[str, Any]

OWN_ID = "_id"
"""A row's id in its file. Unlike a `sense_id`, it is no sign that labels refer to the row."""

_SEE = re.compile(
    r"(?:(?:see(?! also\b)(?: under)?|siehe(?! auch\b)|voir(?! aussi\b)|véase|vedi|zie)\b|→)"
    r" ?:? ?(.{1,200})",
    re.IGNORECASE,
)
_AROUND = re.compile(r"^(?:the |an? )|(?: (?:glossary )?entry| above| below)$", re.IGNORECASE)
_MARKS = " .\"“”‘’'*`"
_LONGEST_CHAIN = 8


def see_target(definition: str | None) -> str:
    """What a definition such as "See valve." points to, if it is one."""
    text = " ".join((definition or "").split())
    see = _SEE.fullmatch(re.sub(r"^\((.*)\)\.?$", r"\1", text))
    return see[1].strip(_MARKS) if see else ""


def with_aliases(rows: list[Row], uri: str) -> list[Row]:
    """The rows, less each reference whose target is there and that has nothing else to lose."""
    index = _Index(rows)
    found = {at: index.meant_by(row) for at, row in enumerate(rows) if _pointed_to(row)}
    added: dict[int, list[str]] = defaultdict(list)
    for at, targets in found.items():
        for target in targets:
            added[target] += _terms(rows[at])
    if moved := sum(map(bool, found.values())):
        logger.info('%s: entries that only say "See ..." are read as aliases (%d).', uri, moved)
    kept = []
    for at, row in enumerate(rows):
        if own_id := row.pop(OWN_ID, None):
            row["sense_id"] = row.get("sense_id") or own_id
        # A column of their own, since the file's aliases may be a list or a text yet to be split.
        others = [term for term in added[at] if term != row.get("concept")]
        kept += [] if found.get(at) else [row | ({"aliases_0": others} if others else {})]
    return kept


class _Index:
    """Finds rows by their term: as it is spelt, then in any case, then by its other names."""

    def __init__(self, rows: list[Row]) -> None:
        self._rows = rows
        self._by_name: dict[tuple[int, str], list[int]] = defaultdict(list)
        for at, row in enumerate(rows if any(map(_pointed_to, rows)) else []):
            concept, *aliases = _terms(row)
            others = {headword(concept), *names(concept, "en"), *aliases}
            keys = {(0, concept), (1, concept.casefold()), *((2, o.casefold()) for o in others)}
            for key in keys:
                self._by_name[key].append(at)

    def meant_by(self, row: Row, steps: int = _LONGEST_CHAIN) -> list[int]:
        """The rows at the end of a reference, which may name several, or lead to another."""
        target, found = _pointed_to(row), []
        parts = [self._named(part, row) for part in re.split(r",? (?:and|or) |[,;] ", target)]
        listed = [at for part in parts for at in part] if all(parts) else []
        for at in self._named(target, row) or listed:
            if not _pointed_to(self._rows[at]):
                found.append(at)
            elif steps:
                found += self.meant_by(self._rows[at], steps // 2)
        return found

    def _named(self, name: str, asker: Row) -> list[int]:
        for each in (name, _AROUND.sub("", name).strip(_MARKS), headword(name)):
            for key in enumerate((each, each.casefold(), each.casefold())):
                if rows := [at for at in self._by_name.get(key, ()) if self._rows[at] is not asker]:
                    return rows
        return []


def _pointed_to(row: Row) -> str:
    is_bare = row.get("concept") and not any(map(row.get, ("sense_id", "example", "details")))
    return see_target(to_text(row.get("definition"))) if is_bare else ""


def _terms(row: Row) -> list[str]:
    aliases = row.get("aliases") or []
    listed = aliases if isinstance(aliases, list) else re.split(r"\s*[|;,]\s*", to_text(aliases))
    return [to_text(each) for each in (row.get("concept"), *listed)]
