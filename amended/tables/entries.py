"""A glossary with one entry for each sense, as its pages and the formats of other tools have it."""

import re
from dataclasses import dataclass, field

import pyarrow as pa

from amended.tables.columns import normalise
from amended.tables.sheets import to_text

_NOTES = ("notes", "note", "comments", "comment", "remarks")


@dataclass
class Entry:
    """All the rows of one sense."""

    concept: str
    sense_id: str
    definition: str | None
    aliases: list[str] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    cells: dict[str, list[str]] = field(default_factory=dict)
    """What its rows say in each column that holds text or a number."""

    def cell(self, name: str) -> str:
        """A column's text, with a line for each of the rows that differ in it."""
        return "\n".join(self.cells.get(name, ()))


def entries_of(table: pa.Table) -> list[Entry]:
    """The senses of a table that was read as `senses`, in its order."""
    notes = next((name for name in table.column_names if normalise(name) in _NOTES), "")
    entries: dict[tuple[str, str], Entry] = {}
    for row in table.to_pylist():
        key = row["concept"], row["sense_id"]
        entry = entries.setdefault(key, Entry(*key, row["definition"]))
        entry.aliases = [*dict.fromkeys(entry.aliases + (row.pop("aliases") or []))]
        example, count = row.pop("example"), row.pop("count")
        entry.examples += [example] if example and example not in entry.examples else []
        for name, value in (row | {"notes": row.get(notes), "count": count_text(count)}).items():
            texts, text = entry.cells.setdefault(name, []), to_text(value).strip()
            is_single = name in ("pos", "count") and texts
            texts += [text] if text and text not in texts and not is_single else []
    return list(entries.values())


def count_text(count: float | None) -> str:
    """A cell that is read back as this count, whereas `5.125` would be taken for thousands."""
    return re.sub(r"\.\d{3}$", r"\g<0>0", to_text(count))
