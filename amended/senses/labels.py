"""Mentions that a user has labelled: examples, corrections, and the answers of an evaluation."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from amended.errors import InputError
from amended.senses.glossary import Glossary, Sense, TableLike, read
from amended.tables.columns import normalise
from amended.text.mentions import Mention

logger = logging.getLogger(__name__)


class Label(NamedTuple):
    """A mention and its sense, which is None if the user says that no sense fits."""

    concept: str
    mention: Mention
    sense: Sense | None
    is_untouched: bool = False
    """Whether this is a row as `tag` wrote it, which nobody is known to have checked."""


def read_labels(source: TableLike, glossary: Glossary, name: str = "the examples") -> list[Label]:
    """The rows of a table with `concept`, `sense_id`, `text`, and perhaps `start` and `end`."""
    if isinstance(source, Sequence) and not isinstance(source, str) and not source:
        return []
    rows = read(source, "examples", name, glossary.language).to_pylist()
    labels = labels_of(rows, glossary, name)
    _check_spans(labels, glossary, name)
    return labels


def labels_of(rows: list[dict[str, Any]], glossary: Glossary, name: str) -> list[Label]:
    """The same, of rows that are read already."""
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
    untouched = _untouched(rows, senses, glossary)
    for row, concept, sense, is_untouched in zip(rows, concepts, senses, untouched, strict=True):
        is_placed = row["start"] is not None
        mention = Mention(row["text"], row["start"], row["end"]) if is_placed else next(located)
        if mention is None:
            raise InputError(
                f"In {name}, {row['text'][:80]!r} lacks its word, {concept!r}. Correct the text, "
                "or give the word's start and end."
            )
        labels.append(Label(concept, mention, sense, is_untouched))
    return labels


def corrections(labels: list[Label]) -> list[Label]:
    """The labels to learn from. Among corrected rows, a tagger's own guesses would drown them."""
    changed = [label for label in labels if not label.is_untouched]
    if 0 < len(changed) < len(labels):
        logger.info(
            "Learning from the %d corrected rows. The other %d are as `tag` wrote them; to confirm "
            "one as an example, set its probability to 1.",
            *(len(changed), len(labels) - len(changed)),
        )
    # With nothing changed, the rows are ones that were picked as right.
    return changed or [label for label in labels if label.sense]


def place(mention: Mention) -> tuple[str, str]:
    """What copies of a mention have in common, whatever their spacing and punctuation."""
    before, after = mention.text[: mention.start], mention.text[mention.start :]
    return _letters(before), _letters(after)


def _check_spans(labels: list[Label], glossary: Glossary, name: str) -> None:
    """Editing a sentence in a spreadsheet moves its word, but not `start` and `end`."""
    for concept, (text, start, end), *_ in labels:
        marked = text[start:end]
        if marked.casefold().startswith(concept[:2].casefold()):
            continue
        found = [each for each in glossary.finder.find(text) if concept in each.concepts]
        if found and not any(start <= each.start and each.end <= end for each in found):
            raise InputError(
                f"In {name}, start and end mark {marked!r} in {text[:80]!r}, and not {concept!r}. "
                "If the text was edited, clear those two cells."
            )


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text)))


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


def _untouched(
    rows: list[dict[str, Any]], senses: list[Sense | None], glossary: Glossary
) -> list[bool]:
    """A user changes `sense_id`, after which the row's other cells no longer agree with it."""
    names = {normalise(name): name for name in rows[0]} if rows else {}
    if not {"probability", "definition"} <= names.keys():
        return [False] * len(rows)
    written = [_letters(row[names["definition"]] or "") for row in rows]
    wordings = {sense: _wording(sense) for sense in senses}
    # No row has the wording of a sense that was reworded since; most of its rows have the old one.
    unseen = set(wordings.values()) - set(written)
    for (sense, old), _ in Counter(zip(senses, written, strict=True)).most_common():
        if sense and wordings[sense] in unseen:
            taken = {wordings.get(s, _wording(s)) for s in glossary.in_any_case(sense.concept)}
            wordings[sense] = wordings[sense] if old in {"", *taken} else old
    return [
        _is_guess(row[names["probability"]])
        and definition == wordings[sense]
        and not (sense and str(row.get(names.get("runner_up", ""))).strip(" '") == sense.sense_id)
        for row, sense, definition in zip(rows, senses, written, strict=True)
    ]


def _wording(sense: Sense | None) -> str:
    """What a CSV of tags has as the definition."""
    return _letters(sense.definition or sense.sense_id) if sense else ""


def _is_guess(probability: Any) -> bool:
    """Only a user's label has a probability of 1, or none."""
    number, percent, _ = (
        unicodedata.normalize("NFKC", str(probability)).replace(",", ".").partition("%")
    )
    try:
        return float(number) < (100 if percent else 1)
    except ValueError:
        return False
