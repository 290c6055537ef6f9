"""A text as readers hand it over, with its place in its file."""

from enum import IntEnum
from typing import NamedTuple

HOLE = "\N{OBJECT REPLACEMENT CHARACTER}"
"""Stands where something that a sentence needs was removed, such as a template."""

BLANK = "\0"
"""Stands where something was removed that no sentence needs, so that the rest keeps its place."""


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
    code: tuple[tuple[int, int], ...] = ()
    """The sorted (start, end) spans of inline code in `text`, without the marks around it.

    The code is in `masked` too, where a `BLANK` may stand inside it. A term is found in code only
    where it is the whole of a span, and no sentence ends inside one.
    """
