"""A corpus's tags as the rows that `amended tag` gives."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from amended.corpora.reading import read_documents
from amended.corpora.shards import Shard
from amended.senses.corrections import Corrections
from amended.senses.evidence import Found
from amended.senses.tagger import Tagger
from amended.text.documents import Document
from amended.text.mentions import Mention

TAGS = pa.schema(
    {
        "file": pa.string(),
        "document": pa.string(),
        "line": pa.int64(),
        "document_start": pa.int64(),
        "document_end": pa.int64(),
        "concept": pa.string(),
        "text": pa.string(),
        "start": pa.int32(),
        "end": pa.int32(),
        "sense_id": pa.string(),
        "definition": pa.string(),
        "probability": pa.float64(),
        "runner_up": pa.string(),
        "guess": pa.string(),
        "checked": pa.string(),
    }
)
SUREST_GUESS = 0.9999
CHECKED = "yes"


def tag_shards(
    tagger: Tagger, shards: Iterable[Shard], counts: Mapping[str, Counter[str]]
) -> Iterator[dict[str, Any]]:
    """A row for each occurrence, in order, given shards from `place_shards`.

    `counts` gets, under each file's name, the documents `read` and why others were not.
    """
    from amended.hardware import prepared_ahead  # Imports PyTorch.

    documents = (each for shard in shards for each in counted_documents(shard, counts))
    for batch in prepared_ahead(tagger.find_batches(documents)):
        yield from tag_rows(tagger, batch)


def counted_documents(shard: Shard, counts: Mapping[str, Counter[str]]) -> Iterator[Document]:
    """The shard's documents, which are counted as in `tag_shards`."""
    for document in read_documents(shard, counts[shard.name]):
        if document.text and not document.offset:  # A long file comes in pieces.
            counts[shard.name]["read"] += 1
        yield document


def tag_rows(tagger: Tagger, batch: Found) -> Iterator[dict[str, Any]]:
    """A row for each occurrence that was found, in order."""
    for document, tags in tagger.tag_batch(batch):
        for tag in tags:
            place = (document.file, document.source, tag.line, tag.start, tag.end)
            is_label = tag.probability == 1 and tagger.corrections.of(tag.mention) is not None
            probability = 1.0 if is_label else min(round(tag.probability, 4), SUREST_GUESS)
            sense = (tag.sense_id, tag.definition, probability, tag.runner_up)
            review = (tag.sense_id, CHECKED if is_label else None)
            cells = (*place, tag.concept, *tag.mention, *sense, *review)
            yield dict(zip(TAGS.names, cells, strict=True))


def upgraded(tags: pa.Table, corrections: Callable[[], Corrections]) -> pa.Table:
    """Stored tags with today's columns. Version 1 marked a label by its probability alone."""
    if "guess" in tags.column_names:
        return tags
    checked = [
        CHECKED if is_certain and corrections().of(mention) else None
        for is_certain, mention in zip(
            pc.equal(tags["probability"], 1).to_pylist(), mentions_in(tags), strict=True
        )
    ]
    columns = [*tags.columns, tags["sense_id"], pa.array(checked, pa.string())]
    return pa.table(columns, schema=TAGS)


def mentions_in(tags: pa.Table) -> Iterator[Mention]:
    """Each row's word in its sentence."""
    return (Mention(**row) for row in tags.select(Mention._fields).to_pylist())
