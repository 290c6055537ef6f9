"""Concept vectors: shuffle the embedded mentions by concept, and aggregate each on a worker."""

import functools
from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import ray

from amended.concepts import idiosyncratic
from amended.concepts.settings import ConceptSettings
from amended.concepts.vectors import concept_vectors
from amended.data.columns import Kind
from amended.pipeline.embedded import open_embedded
from amended.pipeline.inputs import Inputs
from amended.pipeline.runtime.shuffle import bucket_of, count_buckets, run_by_concept
from amended.pipeline.runtime.stage import Outcome, Stage, Work
from amended.pipeline.runtime.tasks import call, run_tasks
from amended.storage import uris
from amended.storage.manifest import RowCounts
from amended.storage.parquet import Piece, part_uri, plan_pieces, read_table, write_table

COLUMNS = ["concept", "embedding"]
# The filter also has to recognise a sentence that occurs twice.
FILTER_COLUMNS = [*COLUMNS, "text", "start"]


def concepts_stage(
    inputs: Inputs,
    embeddings: str,
    out: str,
    settings: ConceptSettings,
    concepts: str | None = None,
    glossary: str | None = None,
) -> Stage:
    """One vector for each concept that is mentioned or listed, or for each glossary sense."""
    embedded = open_embedded(embeddings)
    given: dict[Kind, str | None] = {"concepts": concepts, "glossary": glossary}
    tables = {str(kind): inputs.load(source, kind) for kind, source in given.items() if source}
    listed = sorted(
        {word for each in tables.values() for word in each.table["concept"].to_pylist()}
    )
    senses = tables["glossary"].table if glossary else None

    def build(work: Work) -> Outcome:
        pieces, staging = plan_pieces(embedded.uri), work.staging
        buckets = count_buckets(pieces)

        def make_worker() -> Callable[[int, pa.Table], list[int]]:
            from amended.models import load

            space = load(embedded.model)

            def aggregate(bucket: int, mentions: pa.Table) -> list[int]:
                words = [word for word in listed if bucket_of(word, buckets) == bucket]
                vectors = concept_vectors(space, mentions, words, settings, senses)
                write_table(part_uri(staging, bucket), vectors)
                unmentioned = vectors.filter(pc.field("mention_count") == 0)
                return [vectors.num_rows, unmentioned.num_rows]

            return aggregate

        read: Callable[[Piece], pa.Table] = functools.partial(Piece.read, columns=COLUMNS)
        if settings.drop_idiosyncratic:
            read = _marking_reader(work, pieces)
        counts = run_by_concept(work, "concepts", make_worker, pieces, read=read)
        written, unmentioned = map(sum, zip(*counts, strict=True))
        return Outcome(
            RowCounts(
                read=sum(p.rows for p in pieces), written=written, dropped=work.account(tables)
            ),
            details={"without_mentions": unmentioned},
        )

    sources = {str(kind): inputs.locate(source) for kind, source in given.items()}
    return Stage(
        "concepts",
        out,
        build,
        {"embeddings": [embedded.uri], **sources},
        settings.model_dump(mode="json") | inputs.settings(),
        embedded.model,
    )


def _marking_reader(work: Work, pieces: Sequence[Piece]) -> Callable[[Piece], pa.Table]:
    """Search each mention among all the others, and give a reader that adds the verdicts."""
    folder = uris.join(work.scratch, "idiosyncratic")
    verdicts = {piece: part_uri(folder, number) for number, piece in enumerate(pieces)}

    def index() -> list[ray.ObjectRef]:
        pool = idiosyncratic.MentionPool(piece.read(FILTER_COLUMNS) for piece in pieces)
        return [ray.put(pool)]  # Inside a list, the reference travels and the index stays put.

    (reference,) = call(work, "index mentions", index)

    def make_worker() -> Callable[[Piece], None]:
        pool = ray.get(reference)

        def mark(piece: Piece) -> None:
            marked = pool.mark(piece.read(COLUMNS))
            write_table(verdicts[piece], marked.select([idiosyncratic.COLUMN]))

        return mark

    run_tasks(work, "filter", make_worker, {str(n): piece for n, piece in enumerate(pieces)})
    return lambda piece: piece.read(FILTER_COLUMNS).append_column(
        idiosyncratic.COLUMN, read_table(verdicts[piece])[idiosyncratic.COLUMN]
    )
