"""Stored tables in the formats of other tools: spreadsheets, gensim and the embedding projector."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from amended.errors import InputError
from amended.storage import uris
from amended.storage.outputs import check_file_target
from amended.storage.parquet import StoredTable
from amended.tables.writing import as_text, write_csv

PROJECTOR_FILES = ("vectors.tsv", "metadata.tsv")


def export(
    source: str, file_format: str, out: str, overwrite: bool = False
) -> tuple[int, list[str]]:
    """Write a table as `csv`, `word2vec` or `projector`; give its row count and the files.

    `out` is a file, except that the projector's two files go in a folder.
    """
    source, out = uris.resolve(source), uris.resolve(out)
    table = StoredTable(source, [] if file_format == "csv" else ["embedding"])
    targets = [out]
    if file_format == "projector":
        if uris.exists(out) and not uris.is_folder(out):
            raise InputError(f"{out} is a file, and the projector's two files need a folder.")
        targets = [uris.join(out, name) for name in PROJECTOR_FILES]
    for target in targets:
        if f"{target}/".startswith(f"{source}/"):
            raise InputError(
                f"{target} would become part of the table {source}. Choose another --out."
            )
        check_file_target(target, overwrite)

    writers = {"csv": [_csv], "word2vec": [_word2vec], "projector": [_vectors, _metadata]}
    with ExitStack() as stack:
        for write, target in zip(writers[file_format], targets, strict=True):
            write(table, file := stack.enter_context(uris.writing(target)))
            file.flush()
    return table.count(), targets


def _csv(table: StoredTable, file: IO[bytes]) -> None:
    write_csv(table.schema, table.batches(), file)


def _word2vec(table: StoredTable, file: IO[bytes]) -> None:
    file.write(f"{table.count()} {table.dimension}\n".encode())
    for key, numbers in zip(_keys(table), _numbers(table, " "), strict=True):
        file.write(f"{key} {numbers}\n".encode())


def _keys(table: StoredTable) -> Iterator[str]:
    """A distinct key without spaces for each row: `olive_oil`, or for a sense `bank#bank.river`."""
    names = table.schema.names
    label = next((name for name in ("concept", "property", "definition") if name in names), None)
    if label is None:
        raise InputError(f"{table.uri} has no concept, property or definition to name a vector by.")
    columns = [label, *(name for name in ("sense_id", "id") if name in names)]
    taken: dict[str, int] = {}
    for batch in table.batches(columns):
        for row in batch.to_pylist():
            parts = [str(part) for part in row.values() if part is not None]
            key = plain = "_".join("#".join(parts).split())
            while key in taken:  # gensim would silently drop all but the first.
                taken[plain] += 1
                key = f"{plain}~{taken[plain]}"
            taken[key] = 1
            yield key


def _numbers(table: StoredTable, separator: str) -> Iterator[str]:
    """Each vector in the fewest digits that read back as the same float32."""
    for batch in table.batches(["embedding"]):
        vectors = batch["embedding"].cast(pa.list_(pa.float32()))
        yield from pc.binary_join(vectors.cast(pa.list_(pa.string())), separator).to_pylist()


def _vectors(table: StoredTable, file: IO[bytes]) -> None:
    file.writelines(f"{numbers}\n".encode() for numbers in _numbers(table, "\t"))


def _metadata(table: StoredTable, file: IO[bytes]) -> None:
    def line(cells: list[str | None]) -> bytes:
        return "\t".join(" ".join((cell or "").split()) for cell in cells).encode() + b"\n"

    # The projector labels points by the first column, and wants a header only above two or more.
    columns = sorted(
        (name for name in table.schema.names if name != "embedding"), key=lambda n: n != "concept"
    )
    if len(columns) > 1:
        file.write(line(columns))
    for batch in table.batches(columns):
        rows = zip(*(as_text(column).to_pylist() for column in batch.columns), strict=True)
        file.writelines(line(list(row)) for row in rows)
