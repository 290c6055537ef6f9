"""The draft glossary: the given senses as they were, and the new ones by their examples."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from amended.discovery.results import FoundSense, Word
from amended.tables.aliases import join_aliases
from amended.tables.sheets import to_text
from amended.tables.writing import inert
from amended.text import forms

COLUMNS = ("concept", "sense_id", "definition", "example", "aliases", "pos", "count")
NOTES = ("share", "collocates", "substitutes", "suggested_definition")
"""Columns for the person who finishes the draft. Tagging ignores them."""


def write_draft(words: Sequence[Word], given: pa.Table | None, language: str) -> bytes:
    """A table for a spreadsheet, with each word's rows together."""
    found = {(w.concept.casefold(), s.sense_id): s for w in words for s in w.senses}
    rows = [] if given is None else list(_given_rows(given, found))
    spelling = {(row["concept"].casefold(), row["sense_id"]): row["concept"] for row in rows}
    for word in words:
        # The glossary's spelling, since a word spelt otherwise would hide the glossary's senses.
        known = (spelling.get((word.concept.casefold(), each.sense_id)) for each in word.senses)
        rows += _new_rows(next(filter(None, known), word.concept), word, language)
    places = {concept: n for n, concept in enumerate(dict.fromkeys(r["concept"] for r in rows))}
    rows.sort(key=lambda row: places[row["concept"]])

    others = [] if given is None else [n for n in given.column_names if given[n].drop_null()]
    names = list(dict.fromkeys([*COLUMNS, *NOTES, *others]))
    columns = [inert(pa.array([name, *(_cell(row.get(name)) for row in rows)])) for name in names]
    content = io.StringIO()
    csv.writer(content, "excel-tab", lineterminator="\n").writerows(
        zip(*(column.to_pylist() for column in columns), strict=True)
    )
    return content.getvalue().encode("utf-8-sig")  # Excel needs the mark to read UTF-8.


def _given_rows(
    given: pa.Table, found: dict[tuple[str, str], FoundSense]
) -> Iterator[dict[str, Any]]:
    noted = set()
    for row in given.to_pylist():
        key = (row["concept"].casefold(), row["sense_id"])
        notes = _notes(found[key]) if key in found and key not in noted else {}
        noted.add(key)
        yield row | dict.fromkeys(NOTES) | notes


def _new_rows(concept: str, word: Word, language: str) -> Iterator[dict[str, Any]]:
    # Counts are a prior among a word's senses, so they mean something only if all have them.
    is_counted = all(sense.is_new for sense in word.senses)
    for sense in (each for each in word.senses if each.is_new):
        texts = [" ".join(example.text.split()) for example in sense.examples]
        spans = forms.locate([concept] * len(texts), texts, language)
        usable = [text for text, span in zip(texts, spans, strict=True) if span]
        first = _notes(sense) | {"count": sense.count if is_counted else None}
        for number, text in enumerate(usable or [""]):
            row = {"concept": concept, "sense_id": sense.sense_id, "example": text}
            yield row if number else row | first


def _notes(sense: FoundSense) -> dict[str, Any]:
    return {
        "share": f"{sense.share:.0%}",
        "collocates": ", ".join(sense.collocates),
        "substitutes": ", ".join(sense.substitutes),
        "suggested_definition": sense.closest[0].definition if sense.closest else None,
    }


def _cell(value: Any) -> str:
    return join_aliases([*map(to_text, value)]) if isinstance(value, list) else to_text(value)
