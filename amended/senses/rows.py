"""A corpus's tags as the rows that `amended tag` gives."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from amended.corpora.reading import read_documents
from amended.corpora.shards import Shard
from amended.senses.tagger import Tag, Tagger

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
    }
)
SUREST_GUESS = 0.9999


def tag_shards(
    tagger: Tagger, shards: Iterable[Shard], counts: Mapping[str, Counter[str]]
) -> Iterator[dict[str, Any]]:
    """A row for each occurrence, in order, given shards from `place_shards`.

    `counts` gets, under each file's name, the documents `read` and why others were not.
    """
    from amended.hardware import prepared_ahead  # Imports PyTorch.

    documents = (each for shard in shards for each in read_documents(shard, counts[shard.name]))
    batches = prepared_ahead(tagger.find_batches(documents))
    for document, tags in (each for batch in batches for each in tagger.tag_batch(batch)):
        if document.text and not document.offset:  # A long file comes in pieces.
            counts[document.file]["read"] += 1
        for tag in tags:
            place = (document.file, document.source, tag.line, tag.start, tag.end)
            sense = (tag.sense_id, tag.definition, _probability(tagger, tag), tag.runner_up)
            yield dict(zip(TAGS.names, (*place, tag.concept, *tag.mention, *sense), strict=True))


def _probability(tagger: Tagger, tag: Tag) -> float:
    """1 is kept for the user's own labels, so that a corrected file passes them on."""
    is_label = tag.probability == 1 and tagger.knows(tag.concept, tag.mention)
    return 1.0 if is_label else min(round(tag.probability, 4), SUREST_GUESS)
