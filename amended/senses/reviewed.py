"""Which rows of a file of tags a person has changed or confirmed, and which are still guesses."""

import itertools
import logging
import re
import unicodedata
from collections import Counter
from decimal import Decimal, InvalidOperation
from enum import IntEnum
from typing import Any

import pyarrow as pa

from amended.errors import InputError
from amended.senses.glossary import Glossary, Sense
from amended.senses.likeness import letters
from amended.storage import files
from amended.tables.cleaning import SHEET, TAG_COLUMNS

logger = logging.getLogger(__name__)

Row = dict[str, Any]

# An unticked box is saved as a word, in the spreadsheet's own language.
_NO_MARK = re.compile(
    r"|false|falsch|faux|falso|onwaar|ложь|no?|nein|non|0+(?:[.,]0+)?|nan?|n/a|none|null|[-–—☐]"
)
_IF_ALL_ARE_LABELS = "If every row is a label, keep only concept, sense_id, text, start and end."
_DECIMALS_WRITTEN = 4


class Review(IntEnum):
    """What a person did to a row. Of two rows for one mention, the higher holds."""

    UNTOUCHED = 0
    CONFIRMED = 1
    GIVEN = 2
    """A changed tag, or any row of a plain table of examples."""


class LacksColumnError(InputError):
    """A file of tags has lost a column that tells its labels from its guesses."""


def reviews(rows: list[Row], glossary: Glossary, name: str) -> list[Review]:
    """What was done to each row of a table of examples, which may join several files."""
    found: list[Review] = []
    for sheet, group in itertools.groupby(rows, lambda row: row.get(SHEET)):
        own = list(group)
        # Where files are joined, an empty cell is "", and null is a column of another file.
        columns = own[0].keys() & TAG_COLUMNS
        if SHEET in own[0]:
            columns = {name for name in columns if any(row[name] is not None for row in own)}
        found += _of_file(own, columns, glossary, sheet or name)
    return found


def without_guesses(examples: pa.Table, glossary: Glossary, name: str) -> pa.Table:
    """The rows that may be trained on."""
    return examples.filter([bool(each) for each in reviews(examples.to_pylist(), glossary, name)])


def _of_file(rows: list[Row], columns: set[str], glossary: Glossary, file: str) -> list[Review]:
    if "guess" in columns:
        if "checked" not in columns:
            _do_without_checked(rows, file)
        return [
            _review((row["guess"] or None) != row["sense_id"], _is_marked(row.get("checked")))
            for row in rows
        ]
    if all(row.get("labelled_by") or _is_marked(row.get("checked")) for row in rows):
        return [Review.GIVEN] * len(rows)
    if "checked" in columns:
        raise _lacks(file, "guess")
    if columns & {"probability", "runner_up"} or {"document", "line", "definition"} <= columns:
        return _of_version_1(rows, columns, glossary, file)
    if {"document", "line", "document_start"} <= columns:
        raise _lacks(file, "guess")
    return [Review.GIVEN] * len(rows)


def _review(is_changed: bool, is_confirmed: bool) -> Review:
    return Review.GIVEN if is_changed else Review.CONFIRMED if is_confirmed else Review.UNTOUCHED


def _is_marked(cell: Any) -> bool:
    return not _NO_MARK.fullmatch(str(cell).strip().casefold())


def _lacks(file: str, column: str) -> LacksColumnError:
    return LacksColumnError(
        f"{file} holds tags but has no '{column}' column, so your labels cannot be told from the "
        f"model's guesses. Keep all the columns that `tag` writes. {_IF_ALL_ARE_LABELS}"
    )


def _do_without_checked(rows: list[Row], file: str) -> None:
    """Its changed rows can still be told, but the labels of an earlier round would be lost."""
    if any(probability_in(row.get("probability")) == 1 for row in rows):
        raise _lacks(file, "checked")
    logger.warning("%s has no 'checked' column, so only its changed rows are labels.", file)


def _of_version_1(
    rows: list[Row], columns: set[str], glossary: Glossary, file: str
) -> list[Review]:
    """Such tags have no `guess`. A changed row disagrees with its own definition or runner-up."""
    senses = [glossary.sense(row["concept"], row["sense_id"] or "") for row in rows]
    runners_up = [str(row.get("runner_up") or "").strip(" '") for row in rows]
    is_second = [row["sense_id"] == each for row, each in zip(rows, runners_up, strict=True)]
    has_ids = files.suffix(file) not in (".jsonl", ".parquet") and SHEET in rows[0]
    written = [letters(row.get("definition") or "") for row in rows]
    needed = (_wording(s, has_ids) for s, b in zip(senses, is_second, strict=True) if not b)
    if "definition" not in columns or (not any(written) and any(needed)):
        raise _lacks(file, "guess' or 'definition")
    wordings = _wordings(senses, written, glossary, has_ids)
    # The model's own "no sense fits" always has a runner-up.
    is_cleared = [
        "runner_up" in columns and not (row["sense_id"] or each)
        for row, each in zip(rows, runners_up, strict=True)
    ]
    probabilities = [probability_in(row.get("probability")) for row in rows]
    is_exact = _are_exact(probabilities)
    logger.warning(
        "%s has no 'guess' column, as in an earlier version of amended. A row counts as corrected "
        "if its definition is not that of its sense_id, so a change to both cells is not seen. %s "
        "Make further corrections in the new tags.",
        file,
        "A probability of 1 confirms a row."
        if is_exact
        else "Its probabilities are rounded or missing, so no row counts as confirmed.",
    )
    return [
        _review(
            is_second[at] or is_cleared[at] or written[at] != wordings[sense],
            is_exact and probabilities[at] in (None, 1),
        )
        for at, sense in enumerate(senses)
    ]


def _wordings(
    senses: list[Sense | None], written: list[str], glossary: Glossary, has_ids: bool
) -> dict[Sense | None, str]:
    """The definition that each sense had when the tags were made."""
    wordings = {sense: _wording(sense, has_ids) for sense in senses}
    # No row has the wording of a sense that was reworded since; most of its rows have the old one.
    unseen = set(wordings.values()) - set(written)
    for (sense, old), _ in Counter(zip(senses, written, strict=True)).most_common():
        if sense and wordings[sense] in unseen:
            others = glossary.in_any_case(sense.concept)
            taken = {wordings.get(each, _wording(each, has_ids)) for each in others}
            wordings[sense] = wordings[sense] if old in {"", *taken} else old
    return wordings


def _wording(sense: Sense | None, has_ids: bool) -> str:
    """In a CSV, a sense with no definition has its id there."""
    return letters(sense.definition or (sense.sense_id if has_ids else "")) if sense else ""


def probability_in(cell: Any) -> Decimal | None:
    """None for a cell that is empty, and 0 for one that is no number."""
    text = unicodedata.normalize("NFKC", "" if cell is None else str(cell)).strip()
    number = re.sub(r"[%٪\s]", "", text).replace(",", ".")
    try:
        value = Decimal(number).scaleb(-2 if re.search("[%٪]", text) else 0)
    except InvalidOperation:
        return Decimal(0) if text else None
    return value if value.is_finite() else Decimal(0)


def _are_exact(probabilities: list[Decimal | None]) -> bool:
    """Whether the guesses still have their decimals. Otherwise a 1 may be a rounded 0.9999."""
    guesses = {each for each in probabilities if each and each < 1}
    decimals = max((-int(each.as_tuple().exponent) for each in guesses), default=0)
    # One or two of them can end in a zero by chance.
    return decimals >= _DECIMALS_WRITTEN - (len(guesses) <= 2)
