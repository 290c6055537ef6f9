"""Mentions that a user has labelled: examples, corrections, and the answers of an evaluation."""

import logging
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from amended.errors import InputError
from amended.senses.glossary import Glossary, Sense, TableLike, read
from amended.senses.likeness import letters
from amended.senses.reviewed import LacksColumnError, Review, reviews
from amended.senses.settings import EXAMPLES_USED
from amended.senses.wording import Expression
from amended.text.mentions import Mention

logger = logging.getLogger(__name__)

EXAMPLES = pa.schema(
    {
        "concept": pa.string(),
        "sense_id": pa.string(),
        "text": pa.string(),
        "start": pa.int32(),
        "end": pa.int32(),
        "labelled_by": pa.string(),
        "holds_for": pa.string(),
    }
)


class Label(NamedTuple):
    """A mention and its sense, which is None if the user says that no sense fits."""

    concept: str
    mention: Mention
    sense: Sense | None
    review: Review = Review.GIVEN
    labelled_by: str | None = None
    """The model that made the label, if no person did."""
    holds_for: str | None = None
    """The word with a neighbour, such as "file descriptor", if all such uses have this sense."""

    @property
    def is_untouched(self) -> bool:
        """Whether this is a row as `tag` wrote it, which nobody has checked."""
        return self.review is Review.UNTOUCHED

    def row(self) -> dict[str, Any]:
        """The label in a plain table of examples."""
        sense_id = self.sense and self.sense.sense_id
        cells = (self.concept, sense_id, *self.mention, self.labelled_by, self.holds_for)
        return dict(zip(EXAMPLES.names, cells, strict=True))


def read_labels(source: TableLike, glossary: Glossary, name: str = "the examples") -> list[Label]:
    """The rows of a table with `concept`, `sense_id`, `text`, and perhaps `start` and `end`."""
    if isinstance(source, Sequence) and not isinstance(source, str) and not source:
        return []
    rows = read(source, "examples", name, glossary.language).to_pylist()
    try:
        done = reviews(rows, glossary, name)
    except LacksColumnError:
        if not (isinstance(source, str | os.PathLike) and str(source).endswith(EXAMPLES_USED)):
            raise
        done = [Review.GIVEN] * len(rows)  # What a stored run of version 1 took them for.
    # A guess is no fault of the user's, even if its sense has left the glossary since.
    kept = [pair for pair in zip(rows, done, strict=True) if pair[1] or _fits(pair[0], glossary)]
    labels = [
        label._replace(
            review=review,
            labelled_by=row.get("labelled_by") or None,
            holds_for=row.get("holds_for") or None,
        )
        for label, (row, review) in zip(
            labels_of([row for row, _ in kept], glossary, name), kept, strict=True
        )
    ]
    _check_spans([label for label in labels if not label.is_untouched], glossary, name)
    _check_expressions(labels, glossary.language, name)
    return labels


def labels_of(rows: list[dict[str, Any]], glossary: Glossary, name: str) -> list[Label]:
    """A label for each row of a plain table that is read already."""
    senses = [_sense(row, glossary, name) for row in rows]
    concepts = [
        (sense or glossary.senses_of(row["concept"])[0]).concept
        for row, sense in zip(rows, senses, strict=True)
    ]
    unplaced = [number for number, row in enumerate(rows) if row["start"] is None]
    located = iter(
        glossary.locate([concepts[n] for n in unplaced], [rows[n]["text"] for n in unplaced])
    )
    labels = []
    for row, concept, sense in zip(rows, concepts, senses, strict=True):
        is_placed = row["start"] is not None
        mention = Mention(row["text"], row["start"], row["end"]) if is_placed else next(located)
        if mention is None:
            raise InputError(
                f"In {name}, {row['text'][:80]!r} lacks its word, {concept!r}. Correct the text, "
                "or give the word's start and end."
            )
        labels.append(Label(concept, mention, sense))
    return labels


def corrections(labels: list[Label]) -> list[Label]:
    """The labels to learn from, in an order in which the later of two for a mention should hold.

    A person's label beats a model's, and a change beats a mark from an earlier round.
    """
    known = [label for label in labels if not label.is_untouched]
    if labels and not known:
        logger.warning(
            "No row of the examples is changed or checked, so nothing is learnt from them. To "
            "correct a tag, change its sense_id. To confirm one, put any mark in `checked`."
        )
    elif len(known) < len(labels):
        logger.info(
            "Learning from the rows that are changed or checked: %d. The other %d are guesses.",
            *(len(known), len(labels) - len(known)),
        )
    return sorted(known, key=lambda label: (not label.labelled_by, label.review))


def place(mention: Mention) -> tuple[str, str]:
    """What copies of a mention have in common, whatever their spacing and punctuation."""
    before, after = mention.text[: mention.start], mention.text[mention.start :]
    return letters(before), letters(after)


def _fits(row: dict[str, Any], glossary: Glossary) -> bool:
    concept, sense_id = row["concept"], row["sense_id"]
    return bool(glossary.sense(concept, sense_id) if sense_id else glossary.senses_of(concept))


def _check_spans(labels: list[Label], glossary: Glossary, name: str) -> None:
    """Editing a sentence in a spreadsheet moves its word, but not `start` and `end`."""
    for concept, (text, start, end), *_ in labels:
        marked = text[start:end]
        # An abbreviation may have been defined in another sentence of its document.
        is_abbreviation = marked.isalnum() and sum(map(str.isupper, marked)) > 1
        if is_abbreviation or marked.casefold().startswith(concept[:2].casefold()):
            continue
        found = [each for each in glossary.finder.find(text) if concept in each.concepts]
        if found and not any(start <= each.start and each.end <= end for each in found):
            raise InputError(
                f"In {name}, start and end mark {marked!r} in {text[:80]!r}, and not {concept!r}. "
                "If the text was edited, clear those two cells."
            )


def _check_expressions(labels: list[Label], language: str, name: str) -> None:
    for label in labels:
        if not label.holds_for:
            continue
        own = Expression.of(label.mention, language)
        if not own.named(label.holds_for, language):
            known = "".join(f", or write {each!r}" for each in own.phrases(language).values())
            raise InputError(
                f"In {name}, holds_for is {label.holds_for[:80]!r}, which is not {own.word!r} with "
                f"a content word that touches it in {label.mention.text[:80]!r}. "
                f"Clear that cell{known}."
            )


def _sense(row: dict[str, Any], glossary: Glossary, name: str) -> Sense | None:
    senses = glossary.senses_of(row["concept"])
    if not senses:
        raise InputError(f"In {name}, the concept {row['concept']!r} is not in the glossary.")
    if row["sense_id"] is None:
        return None
    if sense := glossary.sense(row["concept"], row["sense_id"]):
        return sense
    known = ", ".join(each.sense_id for each in senses[:12])
    raise InputError(
        f"In {name}, {row['text'][:80]!r} has the sense {row['sense_id']!r}, which the glossary "
        f"does not give {row['concept']!r}. Add it there, or use one of: {known}."
    )
