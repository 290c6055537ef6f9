"""Batch inference: a table in, the same rows with an `embedding` out."""

import functools
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amended.encoders.models import ModelReference
from amended.errors import InputError
from amended.pipeline.inputs import Inputs, Model, Table
from amended.pipeline.kept_vectors import KeptVectors
from amended.pipeline.runtime.receipts import Step
from amended.pipeline.runtime.stage import SMALL_MODEL_SECONDS, Outcome, Stage, precision_of
from amended.pipeline.runtime.work import Work, load_space
from amended.storage import uris
from amended.storage.manifest import RowCounts, data_files, find_manifest
from amended.storage.parquet import Piece, StoredTable, part_uri, to_column, write_table
from amended.tables.columns import Kind
from amended.text.mentions import Mention

TABLE_KINDS: dict[str, Kind] = {
    "mention": "mentions",
    "definition": "glossary",
    "name": "concepts",
    "property": "properties",
}
ENCODED_COLUMNS = {
    "mention": Mention._fields,
    "definition": ("definition", "concept"),
    "name": ("concept",),
    "property": ("property",),
}
PIECES_PER_WORKER = 8
MIN_PIECE_ROWS, MAX_PIECE_ROWS = 256, 16_384


class Embed(Stage):
    """Embed every row of the sources."""

    name = "embed"

    def __init__(
        self, inputs: Inputs, sources: Sequence[str], model: str, kind: str = "mention"
    ) -> None:
        self.model = Model(inputs, model)
        self.table = LargeTable(inputs, sources, TABLE_KINDS[kind])
        self.inputs, self.kind = inputs, kind

    def settings(self) -> dict[str, Any]:
        return {"kind": self.kind} | self.inputs.settings()

    def is_small(self) -> bool:
        stored = self.table.streamed()
        rows = stored.count() if stored else self.table.combined().num_rows
        return rows * self.model.seconds_per_text() <= SMALL_MODEL_SECONDS

    def build(self, work: Work) -> Outcome:
        if stored := self.table.streamed():
            return embed(work, stored, self.model, self.kind, Counter())
        return embed(work, self.table.combined(), self.model, self.kind, work.account(self.table))


def embed(
    work: Work,
    rows: StoredTable | pa.Table,
    model: Model,
    kind: str,
    dropped: Counter[str],
) -> Outcome:
    """Write one part for each piece of the rows."""
    if isinstance(rows, pa.Table):
        write_table(uri := uris.join(work.scratch, "input.parquet"), rows, MAX_PIECE_ROWS)
        rows = StoredTable(uri)
    total = rows.count()
    seconds = total * model.seconds_per_text()
    # Several pieces for each worker. Decided once, so that a resume cuts the same pieces.
    decision = uris.join(work.scratch, "piece-rows.txt")
    if not uris.exists(decision):
        share = -(-total // (work.workers(seconds=seconds) * PIECES_PER_WORKER))
        uris.write_bytes(decision, b"%d" % min(max(share, MIN_PIECE_ROWS), MAX_PIECE_ROWS))
    pieces = rows.pieces(int(uris.read_bytes(decision)))
    step = Step(
        "embed",
        functools.partial(Embedder, model.reference, kind, work.staging, work.scratch),
        {str(number): (number, piece) for number, piece in enumerate(pieces)},
        make_reader=PieceReader,
        sizes={str(number): piece.rows for number, piece in enumerate(pieces)},
        unit="rows",
        seconds=seconds,
    )
    results = [result for (result,) in work.stream(step).values()]
    return Outcome(
        RowCounts(read=total + dropped.total(), written=total, dropped=dropped),
        {"rows_per_worker_second": total / sum(result["seconds"] for result in results)},
        {"workers": len({result["worker"] for result in results})}
        | precision_of(result.get("precision") for result in results),
    )


class PieceReader:
    """Reads a numbered piece of a table, less any vectors that it has."""

    def __init__(self) -> None:
        # Parquet is read a row group at a time, and a large one holds many pieces.
        self.read_group = functools.lru_cache(maxsize=1)(Piece.read)

    def __call__(self, task: tuple[int, Piece]) -> Iterator[tuple[int, tuple[int, pa.Table]]]:
        number, piece = task
        rows = self.read_group(piece.whole_group())
        rows = rows.select([name for name in rows.column_names if name != "embedding"])
        # A slice would take its whole group along to another process.
        yield piece.rows, (number, rows.take(np.arange(piece.rows) + piece.offset))


class Embedder:
    """Writes some rows again as a part, with their vectors."""

    def __init__(self, model: ModelReference, kind: str, staging: str, scratch: str) -> None:
        self.space, self.kind, self.name = load_space(model), kind, uuid.uuid4().hex
        self.staging, self.scratch = staging, scratch

    def __call__(self, batch: tuple[int, pa.Table]) -> dict[str, Any]:
        (number, rows), started = batch, time.monotonic()
        kept = KeptVectors(uris.join(self.scratch, "vectors", str(number)))
        columns = [rows[name].to_pylist() for name in ENCODED_COLUMNS[self.kind]]
        vectors = kept.get(self.kind, list(zip(*columns, strict=True)), self._encode)
        write_table(
            part_uri(self.staging, number), rows.append_column("embedding", to_column(vectors))
        )
        kept.discard()
        seconds = time.monotonic() - started
        return {"seconds": seconds, "worker": self.name, "precision": self.space.precision}

    def _encode(self, rows: list[tuple]) -> np.ndarray:
        texts = [row[0] for row in rows]
        if self.kind == "name":
            return self.space.encode_names(texts)
        if self.kind == "property":
            return self.space.encode_properties(texts)
        if self.kind == "definition":
            return self.space.encode_definitions(texts, [headword for _, headword in rows])
        return self.space.encode_mentions([Mention(*row) for row in rows])


class LargeTable(Table):
    """A table that may outgrow the driver, if it is Parquet mentions that already have spans."""

    def read(self, source: str) -> Any:
        stored = self.streamed()
        if stored is None:
            return super().read(source)
        if not (uris.is_folder(stored.uri) and find_manifest(stored.uri)):
            self.inputs.once("spans", self.uris, lambda: list(map(_check_spans, stored.pieces())))
        return stored

    def streamed(self) -> StoredTable | None:
        """The mentions, if workers can read them where they are."""
        if self.kind != "mentions" or self.inputs.columns or len(self.uris) > 1:
            return None
        if not all(file.uri.endswith(".parquet") for file in data_files(self.uris[0])):
            return None
        stored = StoredTable(self.uris[0])
        types = {field.name: field.type for field in stored.schema}
        texts = {types.get("concept"), types.get("text")} <= {pa.string(), pa.large_string()}
        spans = {types.get("start"), types.get("end")} <= {pa.int32(), pa.int64()}
        return stored if texts and spans else None


def _check_spans(piece: Piece) -> None:
    rows = piece.read(["concept", *Mention._fields])
    start, end = pc.field("start"), pc.field("end")
    inside = (start >= 0) & (start < end) & (end <= pc.utf8_length(pc.field("text")))
    numbers = pa.array(range(piece.first_row + 1, piece.first_row + rows.num_rows + 1), pa.int64())
    numbered = rows.append_column("row", numbers)
    wrong = numbered.filter(~inside | inside.is_null() | pc.field("concept").is_null())
    for row in wrong.slice(0, 1).to_pylist():
        cause = f"the span {row['start']} to {row['end']} is outside the text"
        for name in ("concept", "text"):
            cause = cause if row[name] else f"the {name} is empty"
        raise InputError(f"{piece.file.uri}, row {row['row']}: {cause}.")
