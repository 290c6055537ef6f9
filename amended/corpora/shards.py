"""The parts that a corpus is divided into."""

import re
from dataclasses import dataclass
from typing import Literal

Format = Literal[
    "text", "extracted", "json-lines", "table", "parquet", "arrow", "hub", "mediawiki",
    "markdown", "rst", "html", "pdf", "docx", "notebook", "subtitles", "utf-16", "unknown",
]  # fmt: skip

BOUNDARIES = {
    "text": (re.compile(rb"[.!?\n][\"')]?\r?\n"), re.compile(rb"\n|\r(?=[^\n])")),
    "extracted": (re.compile(rb"</doc>\r?\n"),),
    "json-lines": (re.compile(rb"\n"),),
    "mediawiki": (re.compile(rb"</page>"),),
}
"""Where each format can be cut, best place first."""


@dataclass(frozen=True)
class Shard:
    """A part of one file that a worker can read by itself."""

    uri: str
    format: Format
    name: str
    """The path below the folder that the whole corpus shares."""
    size: int
    """About how many bytes of text it holds."""
    stored_bytes: int
    """The size of the whole file when it was divided."""
    start: int = 0
    end: int | None = None
    """In rows for Parquet, and otherwise in stored bytes. None is the end of the file."""
    column: str | None = None
    """The column that holds the text, if the user chose one."""
    line: int = 1
    offset: int = 0
    """The first line's number, and the code points before it, once `place_shards` has counted."""
    label_column: str | None = None
    """A further column to read with each row's text, such as a year."""
    is_alone: bool = True
    """Whether the file is the whole corpus. Damage to one file of several does not stop a job."""
    fault: str = ""
    """Why the format is `unknown`, where the file's beginning showed that it cannot be read."""

    def place(self, line: int) -> str:
        """For messages. A worker that starts inside a file may not know the lines before it."""
        is_counted = self.offset or not self.start
        return f"{self.uri}, line {line}" + ("" if is_counted else f" after byte {self.start}")
