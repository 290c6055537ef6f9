"""The parts that a corpus is divided into, and the documents that they hold."""

import re
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

Format = Literal["text", "extracted", "json-lines", "table", "parquet", "arrow", "mediawiki"]

HOLE = "\N{OBJECT REPLACEMENT CHARACTER}"
"""Stands where something that a sentence needs was removed, such as a template."""

BOUNDARIES = {
    "text": (re.compile(rb"[.!?\n][\"')]?\r?\n"), re.compile(rb"[\n\r]")),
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
    """Text in which a line break ends a sentence."""

    source: str
    text: str
    origin: Origin = Origin.PROSE


@dataclass(frozen=True)
class Shard:
    """A part of one file that a worker can read by itself."""

    uri: str
    format: Format
    name: str
    """The source of documents that have no title."""
    size: int
    """About how many bytes of text it holds."""
    start: int = 0
    end: int | None = None
    """In rows for Parquet, and otherwise in stored bytes. None is the end of the file."""
    column: str | None = None
    """The column that holds the text, if the user chose one."""

    def place(self, line: int) -> str:
        """For messages. A worker that starts inside a file cannot know the lines before it."""
        return f"{self.uri}, line {line}" + (f" after byte {self.start}" if self.start else "")
