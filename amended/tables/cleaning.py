"""From a sheet as it was saved to the columns that the stages rely on."""

import logging

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from amended.errors import InputError
from amended.storage import files, limits
from amended.tables.aliases import alias_columns, gather_aliases
from amended.tables.cells import first_rows, whole_numbers
from amended.tables.columns import Roles, normalise
from amended.tables.glossaries import clean_entries
from amended.tables.sheets import Sheet, to_text
from amended.text import forms
from amended.text.mentions import MENTIONS

logger = logging.getLogger(__name__)

NOT_FOUND = "concept not in the text"
TAG_COLUMNS = (
    *("guess", "checked", "definition", "probability", "runner_up"),
    *("file", "document", "line", "document_start"),
)
"""Those of `tag`'s columns that show what was done to a row, or that the file is one of tags."""
SHEET = "_sheet"
"""In a table of examples, the file of each row that has any of those columns."""

_EXAMPLE_COLUMNS = ("example", "examples_list", "usage_context")
_INVISIBLE = r"[\x00-\x08\x0e-\x1f\x{200b}\x{2060}\x{feff}]"
# An exported CSV has an apostrophe before whatever a spreadsheet would run.
_GUARDED_FORMULA = r"^'([\t\r\n]|[\s\p{Z}]*[=+\-@＝＋－＠])"
_SAVED_FOR_SPREADSHEETS = ("concepts", "glossary", "senses", "examples", "places", "dictionary")
_SPANS_INSPECTED = 1000


def clean(sheet: Sheet, roles: Roles, language: str) -> None:
    """Name the roles' columns, tidy and check them, and fill in those that are optional."""
    is_examples = "text" in sheet.positions and (
        normalise(sheet.table.column_names[sheet.positions["text"]]) in _EXAMPLE_COLUMNS
    )
    places = alias_columns(sheet, roles) if roles.kind in ("concepts", "senses") else []
    aliases = gather_aliases(sheet, places) if places else None
    sheet.positions |= {"aliases": places[0]} if places else {}
    _name_roles(sheet, are_others_kept=roles.kind == "senses")
    if aliases is not None:
        sheet.put("aliases", aliases)
    if roles.kind == "senses":
        sheet.table = sheet.table.drop_columns([sheet.table.column_names[at] for at in places[1:]])
        _unguard_others(sheet)
    for role in sheet.positions:
        if role in roles.required or (role, roles.kind) == ("example", "senses"):
            _spread_lists(sheet, role)
    for role in sheet.positions:
        if role == "aliases":
            continue
        is_number = role in ("start", "end", "document_start", "document_end", "votes", "count")
        kind = sheet.table[role].type
        if not (is_number and (pa.types.is_integer(kind) or pa.types.is_floating(kind))):
            sheet.put(role, _as_text(sheet, role))
        if not is_number and roles.kind in _SAVED_FOR_SPREADSHEETS:
            sheet.put(role, pc.replace_substring_regex(sheet.table[role], _GUARDED_FORMULA, r"\1"))
        if not is_number and role != "text":
            sheet.put(role, pa.chunked_array([*map(_tidy, sheet.table[role].chunks)], pa.string()))
    if "concept" in sheet.positions:
        limit = limits.MAX_CONCEPT_CHARACTERS
        is_long = pc.greater(pc.utf8_length(sheet.table["concept"]), limit).fill_null(False)
        sheet.reject(is_long, f"the concept is longer than {limit:,} characters")
    first = MENTIONS.names if roles.kind == "mentions" else list(roles.all)
    for role in roles.required:
        if role in ("concept", "property"):
            sheet.reject(sheet.table[role].is_null(), f"no {role}")
    if roles.kind == "mentions":
        _clean_mentions(sheet, is_examples, language)
    elif roles.kind == "examples":
        _clean_examples(sheet)
    elif roles.kind == "places":
        _clean_places(sheet)
    elif "definition" in roles.all:
        clean_entries(sheet, roles.kind)
    first = [name for name in first if name in sheet.table.column_names]
    sheet.table = sheet.table.select(list(dict.fromkeys(first + sheet.table.column_names)))


def _name_roles(sheet: Sheet, are_others_kept: bool) -> None:
    role_at = {position: role for role, position in sheet.positions.items()}
    if len(role_at) < len(sheet.positions):
        raise InputError(f"{sheet.file}: one column was chosen for two roles.")
    names = []
    for position, name in enumerate(sheet.table.column_names):
        known = not are_others_kept and normalise(name) in ("id", "source", "definition")
        name = normalise(name) if known and normalise(name) not in names else name
        is_taken = name in sheet.positions or name in names
        names.append(role_at.get(position, f"{name}_{position + 1}" if is_taken else name))
    sheet.table = sheet.table.rename_columns(names)


def _unguard_others(sheet: Sheet) -> None:
    for name, column in zip(sheet.table.column_names, sheet.table.columns, strict=True):
        if name not in sheet.positions and pa.types.is_string(column.type):
            plain = pc.replace_substring_regex(column, _GUARDED_FORMULA, r"\1")
            sheet.put(name, pc.if_else(pc.equal(plain, ""), None, plain))


def _spread_lists(sheet: Sheet, name: str) -> None:
    """A word with a list of definitions, properties or sentences becomes a row for each."""
    if pa.types.is_list(sheet.table[name].type):
        lists = [items or [None] for items in sheet.table[name].to_pylist()]
        sheet.take([row for row, items in enumerate(lists) for _ in items])
        sheet.put(name, pa.array([to_text(item) for items in lists for item in items], pa.string()))


def _as_text(sheet: Sheet, name: str) -> pa.ChunkedArray:
    column = sheet.table[name]
    if pa.types.is_list(column.type):  # Several examples.
        joined = [" ".join(map(to_text, items or [])) for items in column.to_pylist()]
        column = pa.chunked_array([joined], pa.string())
    elif pa.types.is_large_string(column.type) or pa.types.is_binary(column.type):
        with files.naming_damage(sheet.file):
            column = column.cast(pa.string())
    elif not pa.types.is_string(column.type):
        column = pa.chunked_array([[to_text(value) for value in column.to_pylist()]], pa.string())
    limit = limits.MAX_FIELD_CHARACTERS
    sheet.refuse(
        pc.greater(pc.utf8_length(column), limit).fill_null(False),
        f"the {name} is longer than the limit of {limit:,} characters",
    )
    return column


def _tidy(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Composed accents, single spaces, none at the ends, and null for an empty cell."""
    column = pc.utf8_normalize(column, form="NFC")
    column = pc.utf8_trim_whitespace(pc.replace_substring_regex(column, _INVISIBLE, ""))
    column = pc.binary_join(pc.utf8_split_whitespace(column), " ")
    return pc.if_else(pc.equal(column, ""), None, column)


def skip_duplicates(sheets: list[Sheet], roles: Roles) -> None:
    """Count and remove the rows that repeat an earlier one, of the same file or another."""
    names = [role for role in roles.all if role not in ("votes", "aliases")]
    if roles.kind in (
        "examples",
        "places",
    ):  # One copy of a sentence may be checked, and the other not.
        names = list(dict.fromkeys([*names, *TAG_COLUMNS]))
    parts = [s.table.select([n for n in names if n in s.table.column_names]) for s in sheets]
    joined = pa.concat_tables(parts, promote_options="permissive")
    if roles.kind == "senses":  # A sense may be repeated for each of its synonyms.
        lists = [pc.binary_join(sheet.table["aliases"], "|") for sheet in sheets]
        chunks = [chunk for each in lists for chunk in each.chunks]
        joined = joined.append_column("aliases", pa.chunked_array(chunks, pa.string()))
    firsts = first_rows(joined, joined.column_names)
    is_repeat = firsts != np.arange(len(firsts))
    for sheet in sheets:
        own, is_repeat = np.split(is_repeat, [len(sheet.table)])
        if "aliases" in sheet.positions and roles.kind == "concepts":
            sheet.keep(~own | np.asarray(sheet.table["aliases"].is_valid()))
        elif roles.kind == "concepts" and sheet.table.num_columns > 1:
            sheet.keep(~own)  # A glossary's further senses: nothing is lost.
        else:
            sheet.skip(own, "duplicate")


def _clean_examples(sheet: Sheet) -> None:
    """A row with no sense stays, and so does a text with no span: an alias may stand in it."""
    is_empty = pc.equal(pc.utf8_trim_whitespace(sheet.table["text"]), "").fill_null(True)
    sheet.refuse(is_empty, "the text is empty")
    _check_spans(sheet)
    _name_tag_columns(sheet)


def _clean_places(sheet: Sheet) -> None:
    sheet.refuse(sheet.table["file"].is_null(), "no file is named")
    for name in ("document_start", "document_end"):
        sheet.put(name, whole_numbers(sheet.table[name])[0])
        sheet.refuse(sheet.table[name].is_null(), f"{name} is not a whole number")
    _name_tag_columns(sheet)


def _name_tag_columns(sheet: Sheet) -> None:
    spelt = {normalise(name): name for name in reversed(sheet.table.column_names)}
    for name in [name for name in TAG_COLUMNS if name in spelt]:
        sheet.table = sheet.table.rename_columns({spelt[name]: name})
        if name in ("line", "document_start"):
            sheet.put(name, whole_numbers(sheet.table[name])[0])
        else:
            sheet.put(name, _as_text(sheet, name).fill_null(""))
        if SHEET not in sheet.table.column_names:
            sheet.put(SHEET, pa.repeat(sheet.file, len(sheet.table)))


def _clean_mentions(sheet: Sheet, is_examples: bool, language: str) -> None:
    is_empty = pc.equal(pc.utf8_trim_whitespace(sheet.table["text"]), "").fill_null(True)
    if is_examples:
        sheet.skip(is_empty, "no example")
    else:
        sheet.refuse(is_empty, "the text is empty")
    _check_spans(sheet)
    _locate_spans(sheet, language)
    for name in ("id", "source"):
        is_given = name in sheet.table.column_names
        values = _as_text(sheet, name) if is_given else pa.nulls(len(sheet.table), pa.string())
        sheet.put(name, values)
    if sheet.table["id"].null_count:
        columns = (sheet.table[name].to_pylist() for name in ("id", "concept", "start", "text"))
        identifiers = [
            given or xxhash.xxh3_64_hexdigest(f"{concept}\t{start}\t{text}".encode())
            for given, concept, start, text in zip(*columns, strict=True)
        ]
        sheet.put("id", pa.array(identifiers, pa.string()))


def _check_spans(sheet: Sheet) -> None:
    if ("start" in sheet.positions) != ("end" in sheet.positions):
        raise InputError(f"{sheet.file}: a span needs both a start and an end column.")
    for name in ("start", "end"):
        given = (
            sheet.table[name] if name in sheet.positions else pa.nulls(len(sheet.table), "int64")
        )
        numbers, is_bad = whole_numbers(given)
        sheet.refuse(is_bad, f"{name} is not a whole number")
        sheet.put(name, numbers)
    start, end = sheet.table["start"], sheet.table["end"]
    sheet.refuse(pc.xor(start.is_null(), end.is_null()), "the span has only one of start and end")
    length = pc.utf8_length(sheet.table["text"])
    is_outside = pc.or_(pc.less(start, 0), pc.greater(end, length))
    sheet.refuse(is_outside.fill_null(False), "the span lies outside the text")
    sheet.refuse(pc.less_equal(end, start).fill_null(False), "the span ends before it has begun")
    sheet.put("start", start.cast(pa.int32()))
    sheet.put("end", end.cast(pa.int32()))
    # Offsets in bytes, or an end that is inclusive, show within the first rows.
    rows = sheet.table.select(["text", "start", "end"])[:_SPANS_INSPECTED].to_pylist()
    for number, row in zip(sheet.numbers, rows, strict=False):
        if row["start"] is not None and _cuts_a_word(**row):
            logger.warning(
                "%s, row %d: the span selects %r, which is not a whole word. Spans count "
                "characters from 0, and leave out their end.",
                *(sheet.file, number, row["text"][row["start"] : row["end"]][:80]),
            )
            break


def _cuts_a_word(text: str, start: int, end: int) -> bool:
    edges = (text[at - 1 : at + 1] for at in (start, end) if 0 < at < len(text))
    return any(edge.isalpha() for edge in edges) or text[start:end] != text[start:end].strip()


def _locate_spans(sheet: Sheet, language: str) -> None:
    """Find the concept in each text that has no span. A text with a span is left as it is."""
    if not sheet.table["start"].null_count:
        return
    is_open = sheet.table["start"].is_null().to_numpy(zero_copy_only=False)
    text = sheet.table["text"]
    sheet.put("text", pc.if_else(is_open, _tidy(text).fill_null(""), text))
    rows = sheet.table.select(["concept", "text"]).filter(is_open)
    spans = forms.locate(rows["concept"].to_pylist(), rows["text"].to_pylist(), language)
    for side, name in enumerate(("start", "end")):
        found = pa.array([span and span[side] for span in spans], pa.int32())
        sheet.put(name, pc.replace_with_mask(sheet.table[name].combine_chunks(), is_open, found))
    sheet.reject(sheet.table["start"].is_null(), NOT_FOUND)
