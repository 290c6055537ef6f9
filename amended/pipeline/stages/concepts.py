"""Concept vectors: bring the embedded mentions together by concept, and aggregate each."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from amended.concepts import idiosyncratic
from amended.concepts.settings import ConceptSettings
from amended.concepts.vectors import concept_vectors
from amended.encoders.models import ModelReference
from amended.pipeline.inputs import Input, Inputs, ModelBehind, Table
from amended.pipeline.runtime.buckets import Reader, bucket_of, count_buckets
from amended.pipeline.runtime.stage import MEGABYTE, Outcome
from amended.pipeline.runtime.work import Work, load_space
from amended.pipeline.tagger_inputs import TaggerStage
from amended.senses.settings import TagSettings
from amended.senses.tagger import Tagger
from amended.storage import uris
from amended.storage.manifest import RowCounts
from amended.storage.parquet import Piece, StoredTable, part_uri, read_table, write_table

COLUMNS = ["concept", "embedding"]
# The filter has to recognise a sentence that occurs twice, and a tagger one that was corrected.
TEXT_COLUMNS = [*COLUMNS, "text", "start", "end"]


class Concepts(TaggerStage):
    """One vector for each concept that is mentioned or listed, or for each glossary sense."""

    name = "concepts"
    small_size = 64 * MEGABYTE
    is_strict = False

    def __init__(
        self,
        inputs: Inputs,
        embeddings: str,
        strategy: ConceptSettings,
        concepts: str | None = None,
        glossary: str | None = None,
        examples: str | None = None,
        tagging: TagSettings | None = None,
    ) -> None:
        self.model = ModelBehind(inputs, embeddings)
        self.embeddings = Input(inputs, embeddings)
        self.concepts = Table(inputs, concepts, "concepts")
        super().__init__(inputs, glossary, examples, tagging or TagSettings())
        self.strategy = strategy

    def settings(self) -> dict[str, Any]:
        return self.strategy.model_dump(mode="json") | super().settings()

    def build(self, work: Work) -> Outcome:
        pieces = StoredTable(self.embeddings.uris[0]).pieces()
        columns = TEXT_COLUMNS if self.glossary else COLUMNS
        read: Reader = partial(Piece.read, columns=columns)
        if self.strategy.drop_idiosyncratic:
            read = partial(_read_marked, _mark_idiosyncratic(work, pieces))

        tables = [each.combined() for each in (self.concepts, self.glossary) if each]
        listed: list[list[str]] = [[] for _ in range(count_buckets(pieces))]
        for word in sorted({word for table in tables for word in table["concept"].to_pylist()}):
            listed[bucket_of(word, len(listed))].append(word)
        tagger = self.tagger_maker(work) if self.glossary else None
        model = self.model.reference
        aggregator = partial(Aggregator, model, self.strategy, listed, tagger, work.staging)
        counts = work.map_by_concept("concepts", aggregator, pieces, read)

        written, unmentioned = map(sum, zip(*counts, strict=True))
        dropped = work.account(self.concepts) + self.keep_glossary(work)
        rows = RowCounts(read=sum(piece.rows for piece in pieces), written=written, dropped=dropped)
        return Outcome(rows, details={"without_mentions": unmentioned})


class Aggregator:
    """Writes the vectors of one bucket's concepts. `listed` has each bucket's listed words."""

    def __init__(
        self,
        model: ModelReference,
        strategy: ConceptSettings,
        listed: list[list[str]],
        make_tagger: Callable[[], Tagger] | None,
        folder: str,
    ) -> None:
        self.space, self.strategy = load_space(model), strategy
        self.listed, self.folder = listed, folder
        self.tagger = make_tagger() if make_tagger else None

    def __call__(self, bucket: int, mentions: pa.Table) -> list[int]:
        words = self.listed[bucket]
        vectors = concept_vectors(self.space, mentions, words, self.strategy, self.tagger)
        write_table(part_uri(self.folder, bucket), vectors)
        return [vectors.num_rows, vectors.filter(pc.field("mention_count") == 0).num_rows]


class Marker:
    """Writes which of a piece's mentions are idiosyncratic, by searching among all the others."""

    def __init__(self, index: str) -> None:
        self.pool = idiosyncratic.MentionPool.load(index)

    def __call__(self, task: tuple[Piece, str]) -> None:
        piece, uri = task
        write_table(uri, self.pool.mark(piece.read(COLUMNS)).select([idiosyncratic.COLUMN]))


def _mark_idiosyncratic(work: Work, pieces: Sequence[Piece]) -> dict[Piece, str]:
    """The file of each piece's verdicts. The index is stored, so that it outlives any machine."""
    folder = uris.join(work.scratch, "idiosyncratic")
    index = uris.join(folder, "pool.npz")
    if not uris.exists(index):
        work.call("index mentions", partial(_write_index, pieces, index), "threads")
    verdicts = {piece: part_uri(folder, number) for number, piece in enumerate(pieces)}
    tasks = {str(number): task for number, task in enumerate(verdicts.items())}
    work.map("filter", partial(Marker, index), tasks, "threads")
    return verdicts


def _write_index(pieces: Sequence[Piece], uri: str) -> None:
    idiosyncratic.MentionPool(piece.read(TEXT_COLUMNS) for piece in pieces).save(uri)


def _read_marked(verdicts: Mapping[Piece, str], piece: Piece) -> pa.Table:
    marks = read_table(verdicts[piece])[idiosyncratic.COLUMN]
    return piece.read(TEXT_COLUMNS).append_column(idiosyncratic.COLUMN, marks)
