"""Labels that name a place in a corpus, and the occurrences that stand there."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from amended.corpora.planning import place_shards
from amended.corpora.reading import read_documents
from amended.corpora.shards import Shard
from amended.errors import InputError
from amended.senses.evidence import Found
from amended.senses.glossary import Glossary
from amended.senses.labels import Label, labels_of
from amended.senses.reviewed import reviews
from amended.text.documents import Document

SHOWN_CHARACTERS = 200


class Placed(NamedTuple):
    """The documents that have a label, with all their occurrences."""

    found: Found
    labels: dict[int, Label]
    """By the number of the occurrence, counted through all the documents."""
    unfound: list[Label]
    """Those that mark no occurrence of their word, so that a tagger never meets them."""


def place_in_corpus(
    rows: list[dict[str, Any]], shards: Iterable[Shard], glossary: Glossary, name: str
) -> Placed:
    """As `place_labels`, reading only the files that the rows name."""
    named = {row["file"] for row in rows}
    wanted = place_shards([shard for shard in shards if shard.name in named])
    documents = (each for shard in wanted for each in read_documents(shard, Counter()))
    return place_labels(rows, documents, glossary, name)


def place_labels(
    rows: list[dict[str, Any]], documents: Iterable[Document], glossary: Glossary, name: str
) -> Placed:
    """Find each row by `file`, `document_start` and `document_end`, and in a table by `line`."""
    by_file, by_line = defaultdict(list), defaultdict(list)
    for number, row in enumerate(rows):
        by_file[row["file"]].append(number)
        by_line[row["file"], row.get("line")].append(number)
    found: Found = []
    met: dict[int, tuple[int | None, dict[str, Any]]] = {}
    count = 0
    for document in (each for each in documents if each.file in by_file):
        in_row = [
            n for line in (document.line, None) for n in by_line.get((document.file, line), ())
        ]
        own = [
            n
            for n in (in_row if document.is_row else by_file[document.file])
            if _is_in(rows[n], document, name)
        ]
        occurrences = glossary.finder.find(document) if own else []
        for number in own:
            start, end = rows[number]["document_start"], rows[number]["document_end"]
            concepts = {sense.concept for sense in glossary.in_any_case(rows[number]["concept"])}
            there = (
                (count + at, each.mention._asdict())
                for at, each in enumerate(occurrences)
                if each.start < end and start < each.end and not concepts.isdisjoint(each.concepts)
            )
            met[number] = next(there, (None, _around(document, start, end)))
        found += [(document, occurrences)] if own else []
        count += len(occurrences)
    if lost := [row for number, row in enumerate(rows) if number not in met]:
        raise InputError(
            f"In {name}, {len(lost):,} rows name no place of the corpus. The first is "
            f"{lost[0]['file']}, from {lost[0]['document_start']} to {lost[0]['document_end']}. "
            "A file is named by its path below the folder that the whole corpus shares."
        )
    labels = labels_of([row | met[number][1] for number, row in enumerate(rows)], glossary, name)
    done = enumerate(zip(labels, reviews(rows, glossary, name), strict=True))
    places = [(met[number][0], label._replace(review=review)) for number, (label, review) in done]
    return Placed(
        found,
        {at: label for at, label in places if at is not None},
        [label for at, label in places if at is None],
    )


def _is_in(row: dict[str, Any], document: Document, name: str) -> bool:
    """A table or a dump has many documents in a file, and each counts its places from 0."""
    title, line = row.get("document"), str(row.get("line") or "")
    if document.is_row and not line:
        raise InputError(f"{name} needs a line column, since {document.file} has a text to a row.")
    if not document.is_row and document.source != document.file and not title:
        raise InputError(f"{name} needs a document column, since {document.file} has articles.")
    is_own = (
        line == str(document.line) if document.is_row else document.source in (title, document.file)
    )
    last = document.offset + len(document.text)
    return is_own and document.offset <= row["document_start"] < row["document_end"] <= last


def _around(document: Document, start: int, end: int) -> dict[str, Any]:
    start, end = start - document.offset, end - document.offset
    low = max(start - SHOWN_CHARACTERS, 0)
    return {
        "text": document.text[low : end + SHOWN_CHARACTERS],
        "start": start - low,
        "end": end - low,
    }
