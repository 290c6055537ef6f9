"""The two halves of tagging: readers find a glossary's words, and a model's workers weigh them."""

import functools
import itertools
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import pyarrow as pa

from amended.corpora.reading import read_documents
from amended.corpora.shards import Shard
from amended.pipeline.kept_vectors import KeepingSpace, KeptVectors
from amended.pipeline.stages.tag_parts import Tagged
from amended.senses.evidence import Found
from amended.senses.glossary import Glossary
from amended.senses.rows import TAGS, counted_documents, tag_rows
from amended.senses.tagger import Tagger
from amended.storage import uris
from amended.storage.manifest import digest
from amended.storage.parquet import write_table
from amended.text.documents import Document

CHARACTERS_PER_BATCH = 2**22
SHARDS_SAMPLED, CHARACTERS_SAMPLED = 8, 100_000
GLOSSARY_VECTORS = "glossary"

Stored = tuple[int, int, str]
"""The first and last of a shard's documents whose vectors are in a folder, and that folder."""


class Piece(NamedTuple):
    """A shard, the digest of its file, and where earlier work left vectors for it."""

    shard: Shard
    content: str
    stored: Sequence[Stored]


class Batch(NamedTuple):
    """Documents with their occurrences, and an entry of the index for each shard's."""

    found: Found
    entries: list[Tagged]
    stored: set[str]
    counts: Mapping[str, Counter[str]]
    """By the file's name, in a task's last batch."""


class Matcher:
    """Cuts shards into batches of whole documents, with about so many `mentions` each."""

    def __init__(self, make_glossary: Callable[[], Glossary], mentions: int) -> None:
        self.finder, self.mentions = make_glossary().finder, mentions

    def __call__(self, pieces: Sequence[Piece]) -> Iterator[tuple[int, Batch]]:
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        places: deque[tuple[Piece, int]] = deque()

        def documents() -> Iterator[Document]:
            for piece in pieces:
                for number, document in enumerate(counted_documents(piece.shard, counts)):
                    places.append((piece, number))
                    yield document

        batch, size, mentions = Batch([], [], set(), {}), 0, 0
        for document, found in self.finder.find_all(documents()):
            if mentions >= self.mentions or size >= CHARACTERS_PER_BATCH:
                yield size, batch
                batch, size, mentions = Batch([], [], set(), {}), 0, 0
            piece, number = places.popleft()
            size, mentions = size + len(document.text), mentions + len(found)
            if found:
                batch.found.append((document, found))
                _enter(batch, piece, number, len(found))
        yield size, batch._replace(counts=counts)


def _enter(batch: Batch, piece: Piece, document: int, rows: int) -> None:
    shard, entries = piece.shard, batch.entries
    batch.stored.update(uri for first, last, uri in piece.stored if first <= document <= last)
    if not entries or (entries[-1].name, entries[-1].start) != (shard.name, shard.start):
        entries.append(Tagged(shard.name, piece.content, start=shard.start, first=document))
    entries[-1].last, entries[-1].rows = document, entries[-1].rows + rows


def count_mentions(make_glossary: Callable[[], Glossary], sample: Sequence[Shard]) -> float:
    """The mentions in a byte of text, by the beginnings of some shards."""
    finder = make_glossary().finder

    @functools.cache
    def density(shard: Shard) -> float:
        documents, size = [], 0
        for document in read_documents(replace(shard, is_alone=False), Counter()):
            documents.append(document)
            if (size := size + len(document.text)) >= CHARACTERS_SAMPLED:
                break
        else:
            size = shard.size
        return sum(len(found) for _, found in finder.find_all(documents)) / max(size, 1)

    return sum(map(density, sample)) / max(len(sample), 1)


def sample_of(shards: Sequence[Shard]) -> list[Shard]:
    """The shards at even steps through the text, so a large one may come more than once."""
    ends = list(itertools.accumulate(shard.size for shard in shards))
    marks = [ends[-1] * (n + 0.5) / SHARDS_SAMPLED for n in range(SHARDS_SAMPLED) if ends]
    return [next(s for s, end in zip(shards, ends, strict=True) if end >= m) for m in marks]


class BatchTagger:
    """Writes a batch's rows under `rows`, keeps its vectors, and gives its entries."""

    def __init__(self, make_tagger: Callable[..., Tagger], rows: str, vectors: str) -> None:
        self.rows, self.vectors = rows, vectors
        shared = KeptVectors(uris.join(vectors, GLOSSARY_VECTORS))
        # A batch in which nothing was found needs no model.
        self.tagger = functools.cache(lambda: make_tagger(lambda s: KeepingSpace(s, shared)))

    def __call__(self, batch: Batch) -> dict[str, Any]:
        if not batch.found:
            return {"entries": [], "counts": batch.counts}
        tagger, head = self.tagger(), batch.entries[0]
        name = digest([head.name, head.content, head.start, head.first])
        folder = uris.join(self.vectors, name)
        space: Any = tagger.space
        space.batch = KeptVectors(folder, sorted(batch.stored - {folder}))
        space.mentions = {each.mention for _, found in batch.found for each in found}
        rows = pa.Table.from_pylist(list(tag_rows(tagger, batch.found)), TAGS)
        write_table(uris.join(self.rows, f"{name}.parquet"), rows)
        space.batch.finish()
        space.shared.save()
        entries, first = [], 0
        for entry in batch.entries:
            counts = {"unexplained": rows["sense_id"][first : first + entry.rows].null_count}
            where = {"part": f"{name}.parquet", "first_row": first, "vectors": name}
            entries.append(asdict(entry) | where | {"counts": counts, "precision": space.precision})
            first += entry.rows
        return {"entries": entries, "counts": batch.counts}
