"""Batch inference: a table in, the same rows with an `embedding` out."""

import functools
import time
import uuid
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from amended.data.columns import Kind
from amended.data.records import Mention
from amended.errors import InputError
from amended.pipeline.inputs import Inputs, combine
from amended.pipeline.runtime.stage import Outcome, Stage, Work, pin_model
from amended.pipeline.runtime.tasks import run_tasks
from amended.storage import uris
from amended.storage.manifest import RowCounts, find_manifest
from amended.storage.parquet import Piece, part_uri, plan_pieces, to_column, write_table

TABLE_KINDS: dict[str, Kind] = {
    "mention": "mentions",
    "definition": "glossary",
    "name": "concepts",
    "property": "properties",
}
PIECES_PER_WORKER = 8
MAX_PIECE_ROWS = 16_384


def embed_stage(
    inputs: Inputs, sources: Sequence[str], model: str, out: str, kind: str = "mention"
) -> Stage:
    """Embed every row of the sources."""
    model, files = pin_model(model), inputs.locate(*sources)
    # Mentions that already have spans go from Parquet to Parquet, and may outgrow the driver.
    streamed = kind == "mention" and not inputs.columns and _has_spans(files)
    tables = {} if streamed else inputs.load_each(sources, TABLE_KINDS[kind])
    if streamed and not (uris.is_folder(files[0]) and find_manifest(files[0])):
        for piece in plan_pieces(files[0]):
            _check_spans(piece)

    def build(work: Work) -> Outcome:
        table = combine(tables)
        source = files[0] if table is None else _stage_input(work, table)
        return _embed(work, source, model, kind, work.account(tables))

    settings = {"kind": kind} | inputs.settings()
    return Stage("embed", out, build, {"table": files}, settings, model)


def properties_stage(
    inputs: Inputs, pairs: Sequence[str], model: str, out: str, limit: int
) -> Stage:
    """Embed the commonest properties of some pairs, as candidates for any concept."""
    model, tables = pin_model(model), inputs.load_each(pairs, "pairs")

    def build(work: Work) -> Outcome:
        counts = Counter(p for rows in tables.values() for p in rows.table["property"].to_pylist())
        table = pa.table({"property": [name for name, _ in counts.most_common(limit)]})
        dropped = Counter({"rarer than the limit": len(counts) - table.num_rows})
        return _embed(work, _stage_input(work, table), model, "property", +dropped)

    settings = {"kind": "property", "limit": limit} | inputs.settings()
    return Stage("properties", out, build, {"pairs": inputs.locate(*pairs)}, settings, model)


def _embed(work: Work, source: str, model: str, kind: str, dropped: Counter[str]) -> Outcome:
    pieces = plan_pieces(source, _piece_rows(work, source))
    tasks = {str(number): (number, piece) for number, piece in enumerate(pieces)}
    make_embedder = functools.partial(_Embedder, model, kind, work.staging)
    results = list(run_tasks(work, "embed", make_embedder, tasks).values())
    written = sum(piece.rows for piece in pieces)
    return Outcome(
        RowCounts(read=written + dropped.total(), written=written, dropped=dropped),
        {"rows_per_worker_second": written / sum(result["seconds"] for result in results)},
        {
            "workers": len({result["worker"] for result in results}),
        },
    )


def _piece_rows(work: Work, source: str) -> int:
    """Several pieces for each worker. Decided once, so that a resume cuts the same pieces."""
    decision = uris.join(work.scratch, "piece-rows.txt")
    if not uris.exists(decision):
        total = sum(piece.rows for piece in plan_pieces(source))
        rows = -(-total // (work.allocate().workers * PIECES_PER_WORKER))
        uris.write_bytes(decision, str(min(max(rows, 1), MAX_PIECE_ROWS)).encode())
    return int(uris.read_bytes(decision))


def _stage_input(work: Work, table: pa.Table) -> str:
    uri = uris.join(work.scratch, "input.parquet")
    write_table(uri, table, row_group_size=MAX_PIECE_ROWS)
    return uri


def _has_spans(sources: Sequence[str]) -> bool:
    files = [file.uri for source in sources for file in uris.expand(source)]
    if len(sources) > 1 or not all(uri.endswith(".parquet") for uri in files):
        return False
    plan_pieces(sources[0])  # Refuses a damaged file by name.
    types = {field.name: field.type for field in pq.read_schema(uris.open_file(files[0]))}
    texts = all(types.get(name) in (pa.string(), pa.large_string()) for name in ("concept", "text"))
    return texts and all(types.get(name) in (pa.int32(), pa.int64()) for name in ("start", "end"))


class _Embedder:
    def __init__(self, model: str, kind: str, folder: str) -> None:
        from amended.models import load

        self.space, self.kind, self.folder = load(model), kind, folder
        self.name = uuid.uuid4().hex
        # Parquet is read a row group at a time, and a large one holds many pieces.
        self.read_group = functools.lru_cache(maxsize=1)(Piece.read)

    def __call__(self, task: tuple[int, Piece]) -> dict[str, Any]:
        number, piece = task
        started = time.monotonic()
        rows = self.read_group(piece.whole_group()).slice(piece.offset, piece.rows)
        if "embedding" in rows.column_names:
            rows = rows.drop_columns("embedding")
        vectors = to_column(self._encode(rows))
        write_table(part_uri(self.folder, number), rows.append_column("embedding", vectors))
        seconds = time.monotonic() - started
        return {"seconds": seconds, "worker": self.name}

    def _encode(self, rows: pa.Table) -> Any:
        if self.kind == "name":
            return self.space.encode_names(rows["concept"].to_pylist())
        if self.kind == "property":
            return self.space.encode_properties(rows["property"].to_pylist())
        if self.kind == "definition":
            headwords = rows["concept"].to_pylist()
            return self.space.encode_definitions(rows["definition"].to_pylist(), headwords)
        spans = zip(*(rows[name].to_pylist() for name in Mention._fields), strict=True)
        return self.space.encode_mentions([Mention(*span) for span in spans])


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
        raise InputError(f"{piece.uri}, row {row['row']}: {cause}.")
