"""The columns of glossaries and dictionaries."""

import logging
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from amended.tables.cells import first_rows, numbers, parse, whole_numbers
from amended.tables.columns import normalise
from amended.tables.sheets import ROWS_PER_BATCH, Sheet

logger = logging.getLogger(__name__)

SENSES = pa.schema(
    dict.fromkeys(["concept", "sense_id", "definition", "example"], pa.string())
    | {"aliases": pa.list_(pa.string()), "pos": pa.string(), "count": pa.float64()}
)
"""The columns that every glossary has once it is read. Its own further columns follow."""

_DOWN_VOTES = ("thumbs_down", "down_votes", "downvotes", "down", "dislikes")
# As in dictionaries, WordNet, Universal Dependencies and the Penn Treebank.
_PARTS_OF_SPEECH = {
    "noun": r"n|nn[ps]*|propn|subst|(?:\w+_)*nouns?(?:_\w+)?|n_(?:pl|[mfn])",
    "verb": r"v|vb[dgnpz]?|v_?[it]r?|aux|(?:\w+_)*verbs?(?:_\w+)?",
    "adjective": r"a|s|j|jj[rs]?|adj|adjectives?(?:_\w+)?",
    "adverb": r"r|rb[rs]?|adv|adverbs?(?:_\w+)?",
}


def clean_entries(sheet: Sheet, kind: str) -> None:
    """Give every row a sense, and every sense what any of its rows says of it."""
    for role in ("definition", "sense_id", "example"):
        if role not in sheet.positions:
            sheet.put(role, pa.nulls(len(sheet.table), "string"))
    if kind != "senses":
        _count_votes(sheet, are_used=kind == "dictionary")
    if kind == "dictionary" and "sense_id" in sheet.positions:
        _share(sheet, "definition", where=sheet.table["definition"].is_null())
        # A draft glossary knows some senses by their examples alone, which is no fault.
        is_draft = pc.and_(sheet.table["sense_id"].is_valid(), sheet.table["example"].is_valid())
        sheet.skip(pc.and_(is_draft, sheet.table["definition"].is_null()), "no definition")
    elif "sense_id" in sheet.positions:
        given = sheet.table["definition"]
        _share(sheet, "definition")
        sheet.refuse(
            pc.not_equal(given, sheet.table["definition"]).fill_null(False),
            "an earlier row gives the same concept and sense_id another definition",
        )
    is_undefined = np.asarray(sheet.table["definition"].is_null())
    if kind == "senses":
        is_known = pc.or_(sheet.table["example"].is_valid(), sheet.table["sense_id"].is_valid())
        is_empty = is_undefined & ~np.asarray(is_known)
        # A term that still waits for its definition is found all the same.
        is_repeat = pc.is_in(sheet.table["concept"], sheet.table["concept"].filter(~is_empty))
        is_lost = np.asarray(is_repeat) | (not sheet.has_header)
        sheet.reject(is_empty & is_lost, "no definition or example")
    elif {"count", "documents"} <= set(map(normalise, sheet.table.column_names)):
        sheet.skip(is_undefined, "no definition")  # `amended terms` lists some, which is no fault.
    else:
        sheet.reject(is_undefined, "no definition")
    _name_senses(sheet)
    if kind == "senses":
        for role in {"aliases", "pos", "count"} - sheet.positions.keys():
            empty = pa.list_(pa.string()) if role == "aliases" else pa.string()
            sheet.put(role, pa.nulls(len(sheet.table), empty))
        _replace(sheet, "pos", *parse(sheet.table["pos"], _part_of_speech, pa.string()))
        counts, is_bad = numbers(sheet.table["count"])
        is_bad |= counts < 0
        _replace(sheet, "count", pa.array(counts, mask=is_bad | np.isnan(counts)), is_bad)
        for role in ("aliases", "pos", "count"):
            _share(sheet, role, where=sheet.table[role].is_null())


def aliases_in(table: pa.Table) -> dict[str, list[str]]:
    """Each concept of a list or a glossary, with the aliases of all its rows."""
    found: dict[str, list[str]] = {concept: [] for concept in table["concept"].to_pylist()}
    if "aliases" in table.column_names:
        for row in table.select(["concept", "aliases"]).drop_null().to_pylist():
            found[row["concept"]] += row["aliases"]
    return found


def other_columns(table: pa.Table) -> list[str]:
    """The columns of a glossary that play no role, such as notes."""
    others = [name for name in table.column_names if name not in SENSES.names]
    # Glossaries in the runs of version 0.1 have a column of votes, whether or not any were given.
    return [name for name in others if name != "votes" or table[name].null_count < len(table)]


def with_known_aliases(
    listed: dict[str, list[str]], known: dict[str, list[str]]
) -> dict[str, list[str]]:
    """The words of a list and those of a glossary, each with the aliases of both."""
    # The glossary's "Bank" is the list's "bank", unless it has that very spelling too.
    spelt = {word.casefold(): word for word in listed if word not in known}
    aliases = {word: list(each) for word, each in listed.items()}
    for word, each in known.items():
        name = word if word in listed else spelt.get(word.casefold(), word)
        aliases.setdefault(name, []).extend(each)
    return aliases


def _count_votes(sheet: Sheet, are_used: bool) -> None:
    if "votes" not in sheet.positions:
        sheet.put("votes", pa.nulls(len(sheet.table), "int64"))
    against = [name for name in sheet.table.column_names if normalise(name) in _DOWN_VOTES]
    for name in ["votes", *against[:1]]:
        votes, is_bad = whole_numbers(sheet.table[name])
        sheet.put(name, votes)
        sheet.reject(is_bad & are_used, "votes are not a whole number")
    if against:
        sheet.put("votes", pc.subtract(sheet.table["votes"], sheet.table[against[0]].fill_null(0)))


def _share(sheet: Sheet, role: str, where: Any = True) -> None:
    """Copy the first value that a sense has to its other rows."""
    column, ids = sheet.table[role], sheet.table["sense_id"]
    if column.null_count < len(column):
        firsts = first_rows(sheet.table, ["concept", "sense_id"], among=column.is_valid())
        rows = np.arange(len(column))
        is_shared = np.asarray(ids.is_valid()) & np.asarray(where) & (firsts >= 0)
        if (is_shared & (firsts != rows)).any():
            sheet.put(role, column.take(np.where(is_shared, firsts, rows)))


def _name_senses(sheet: Sheet) -> None:
    """From the content, so that reordering or extending a glossary renames no sense."""
    columns = sheet.table.select(["sense_id", "concept", "definition", "example"])
    identifiers = (
        [
            given or _made_id(concept, definition or example)
            for given, concept, definition, example in zip(*batch.to_pydict().values(), strict=True)
        ]
        for batch in columns.to_batches(ROWS_PER_BATCH)
    )
    sheet.put("sense_id", pa.chunked_array([*map(pa.array, identifiers)], pa.string()))


def _made_id(concept: str, description: str | None) -> str:
    return f"{concept}.{xxhash.xxh32_hexdigest(description.encode())}" if description else concept


def _replace(sheet: Sheet, role: str, values: pa.ChunkedArray, is_bad: np.ndarray) -> None:
    """A cell that cannot be read is left empty, and the rest of its row is kept."""
    if len(bad := np.flatnonzero(is_bad)):
        logger.warning(
            "%s, row %d: the %s %r is not understood, and is left empty (%d such rows).",
            *(sheet.file, sheet.numbers[bad[0]], role, sheet.table[role][bad[0]].as_py(), len(bad)),
        )
    sheet.put(role, values)


def _part_of_speech(cell: str) -> str | None:
    name = normalise(cell)
    is_several = re.search(r"[/|,;&]| or | and ", cell)
    known = [part for part, names in _PARTS_OF_SPEECH.items() if re.fullmatch(names, name)]
    return known[0] if len(known) == 1 and not is_several else None
