"""The parts that a corpus is divided into, and the documents that they hold."""

import re
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

Format = Literal[
    "text", "extracted", "json-lines", "table", "parquet", "arrow", "mediawiki",
    "markdown", "rst", "html", "pdf", "docx", "utf-16", "unknown",
]  # fmt: skip

HOLE = "\N{OBJECT REPLACEMENT CHARACTER}"
"""Stands where something that a sentence needs was removed, such as a template."""

BLANK = "\0"
"""Stands where something was removed that no sentence needs, so that the rest keeps its place."""

BOUNDARIES = {
    "text": (re.compile(rb"[.!?\n][\"')]?\r?\n"), re.compile(rb"\n|\r(?=[^\n])")),
    "extracted": (re.compile(rb"</doc>\r?\n"),),
    "json-lines": (re.compile(rb"\n"),),
    "mediawiki": (re.compile(rb"</page>"),),
}
"""Where each format can be cut, best place first."""


class Origin(IntEnum):
    """What a text went through, which says what damage to look for in its sentences."""

    PROSE = 0
    WIKITEXT = 1
    """Rendered here, so its holes are marked."""
    EXTRACTED = 2
    """Rendered by another tool, which left its holes unmarked."""


class Document(NamedTuple):
    """A text as it is stored or was extracted, or one piece of a long file."""

    text: str
    source: str = ""
    """The title, or else the file's name."""
    origin: Origin = Origin.PROSE
    file: str = ""
    """The path below the folder that the whole corpus shares."""
    line: int = 1
    """The number of the text's first line, or of the row that holds it."""
    offset: int = 0
    """How many code points of the file come before this piece."""
    is_row: bool = False
    """Whether the text is one cell, so that all of it counts as lying on `line`."""
    masked: str | None = None
    """For a text with markup: its prose, a paragraph to a line, and `BLANK` for all the rest."""
    label: str = ""
    """For a row, its cell in the shard's `label_column`."""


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

    def place(self, line: int) -> str:
        """For messages. A worker that starts inside a file may not know the lines before it."""
        is_counted = self.offset or not self.start
        return f"{self.uri}, line {line}" + ("" if is_counted else f" after byte {self.start}")
