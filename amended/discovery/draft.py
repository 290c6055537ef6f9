"""The draft glossary: the given senses as they were, and the new ones with their examples."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from amended.discovery.results import FoundSense, Word
from amended.tables.aliases import join_aliases
from amended.tables.sheets import to_text
from amended.tables.writing import inert
from amended.terms.drafting import DICTIONARY
from amended.text import forms

COLUMNS = ("concept", "sense_id", "definition", "source", "example", "aliases", "pos", "count")
NOTES = ("share", "collocates", "substitutes", "suggested_definition")
"""Columns for the person who finishes the draft. Tagging ignores them."""


def write_draft(
    words: Sequence[Word], given: pa.Table | None, language: str, offers: bool = True
) -> bytes:
    """A table for a spreadsheet, with each word's rows together.

    With `offers`, a new sense that the corpus does not define gets the dictionary's definition.
    """
    found = {(w.concept.casefold(), s.sense_id): s for w in words for s in w.senses}
    rows = [] if given is None else list(_given_rows(given, found))
    spelling = {(row["concept"].casefold(), row["sense_id"]): row["concept"] for row in rows}
    examples = Counter((row["concept"], row["sense_id"]) for row in rows if row["example"])
    for word in words:
        # The glossary's spelling, since a word spelt otherwise would hide the glossary's senses.
        known = (spelling.get((word.concept.casefold(), each.sense_id)) for each in word.senses)
        concept = next(filter(None, known), word.concept)
        offered = _offered(word) if offers else {}
        for sense in word.senses:
            if sense.is_new:
                rows += _new_rows(concept, sense, word, offered.get(sense.sense_id), language)
            elif any(each.is_new for each in word.senses):
                # Examples from this very text would let a new sense take the uses of the others.
                room = len(sense.examples) - examples[concept, sense.sense_id]
                rows += _example_rows(concept, sense, language)[: max(room, 0)]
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


def _offered(word: Word) -> dict[str, str]:
    """Each of the dictionary's definitions goes to the one sense that it fits best, if it fits.

    A wrong one would have `tag` reject the sense's uses, so it stays a suggestion.
    """
    ordinary = [sense for sense in word.senses if sense.is_ordinary]
    fits = [(s.closest[0].score, s.sense_id, s.closest[0].definition) for s in ordinary]
    takers = {definition: sense_id for _, sense_id, definition in sorted(fits)}
    return {sense_id: definition for definition, sense_id in takers.items()}


def _new_rows(
    concept: str, sense: FoundSense, word: Word, offered: str | None, language: str
) -> list[dict[str, Any]]:
    # Counts are a prior among a word's senses, so they mean something only if all have them.
    is_counted = all(each.is_new for each in word.senses)
    first = _notes(sense) | {
        "definition": sense.definition or offered,
        "source": sense.source or (offered and DICTIONARY),
        "count": sense.count if is_counted else None,
    }
    rows = _example_rows(concept, sense, language)
    rows = rows or [{"concept": concept, "sense_id": sense.sense_id}]
    return [rows[0] | first, *rows[1:]]


def _example_rows(concept: str, sense: FoundSense, language: str) -> list[dict[str, Any]]:
    texts = [" ".join(example.text.split()) for example in sense.examples]
    spans = forms.locate([concept] * len(texts), texts, language)
    usable = (text for text, span in zip(texts, spans, strict=True) if span)
    return [{"concept": concept, "sense_id": sense.sense_id, "example": text} for text in usable]


def _notes(sense: FoundSense) -> dict[str, Any]:
    return {
        "share": f"{sense.share:.0%}",
        "collocates": ", ".join(sense.collocates),
        "substitutes": ", ".join(sense.substitutes),
        "suggested_definition": sense.closest[0].definition if sense.closest else None,
    }


def _cell(value: Any) -> str:
    return join_aliases([*map(to_text, value)]) if isinstance(value, list) else to_text(value)
