"""Tags as one CSV, JSON Lines or HTML file, which its user may have edited since it was written."""

import contextlib
import functools
import json
import re
from collections.abc import Callable, Iterator
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from amended.errors import InputError
from amended.senses.corrections import Corrections
from amended.senses.rows import TAGS, upgraded
from amended.senses.tag_page import write_page
from amended.storage import files, uris
from amended.storage.outputs import check_file_target
from amended.storage.parquet import StoredTable
from amended.tables.writing import write_csv

SUFFIXES = (".csv", ".jsonl", ".html")
FORMAT_VERSION = 1

_SUFFIX = re.compile(r"[^/\\.]\.(\d?[a-z][a-z\d]{0,9})\Z")


def is_single_file(out: str) -> bool:
    """Whether `--out` names a file, or else a folder for Parquet. Refuses any other format."""
    if out.lower().endswith(SUFFIXES):
        return True
    suffix = _SUFFIX.search(out.lower())
    if suffix and suffix[1] != "parquet" and not uris.is_folder(out):
        raise InputError(
            f"--out {out}: give a .csv file, a .jsonl file, an .html page or a folder for Parquet. "
            "If a folder's name has a dot, end it with /."
        )
    return False


class SingleFile:
    """The tags are made in a hidden folder beside the file, from which a later run goes on."""

    kind = "tags"
    advice = "To learn from its corrections, pass it as --examples and choose another --out."

    def __init__(self, uri: str, overwrite: bool) -> None:
        self.uri, self.overwrite = uris.resolve(uri), overwrite
        folder, _, name = self.uri.rpartition("/")
        self.parts = uris.join(folder, f".{name}.amended", self.kind)
        self._receipt = uris.join(folder, f".{name}.amended", "written.json")

    def check(self) -> None:
        """Refuse to replace, unless asked, anything but the very file that was written last."""
        written = uris.exists(self._receipt) and uris.read_bytes(self._receipt)
        is_ours = written == self._describe()
        if written and not is_ours and uris.exists(self.uri) and not self.overwrite:
            raise InputError(
                f"{self.uri} was edited after it was written. {self.advice} To discard the "
                "changes, add --overwrite."
            )
        check_file_target(self.uri, self.overwrite or is_ours)

    def write(self, make_corrections: Callable[[], Corrections]) -> None:
        """Put the finished parts into the file."""
        corrections = functools.cache(make_corrections)
        batches = (upgraded(batch, corrections) for batch in StoredTable(self.parts).batches())
        with self.writing() as file:
            if self.uri.lower().endswith(".csv"):
                write_csv(TAGS, map(_with_definitions, batches), file)
            elif self.uri.lower().endswith(".html"):
                write_page(files.name(self.uri).rpartition(".")[0], batches, file)
            else:
                rows = (row for batch in batches for row in batch.to_pylist())
                file.writelines(f"{json.dumps(row, ensure_ascii=False)}\n".encode() for row in rows)

    @contextlib.contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        """The file, open, of which a receipt is kept."""
        self.check()  # It may have been saved while its parts were being made.
        with uris.writing(self.uri) as file:
            yield file
        uris.write_bytes(self._receipt, self._describe())

    def _describe(self) -> bytes:
        checksums = [uris.checksum(file) for file in uris.list_files(self.uri)[:1]]
        return json.dumps({"format_version": FORMAT_VERSION, "checksum": checksums}).encode()


def _with_definitions(tags: pa.Table) -> pa.Table:
    """An empty definition would read as no sense, so a sense with none gets its id there."""
    filled = pc.coalesce(tags["definition"], tags["sense_id"])
    return tags.set_column(tags.column_names.index("definition"), "definition", filled)
