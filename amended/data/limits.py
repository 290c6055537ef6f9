"""Sizes past which input is refused. Each is well above anything seen in real data."""

MEBIBYTE = 2**20

MAX_FIELD_CHARACTERS = 1_000_000
"""One cell of a table."""

MAX_TABLE_BYTES = 1024 * MEBIBYTE
"""One table that is read whole, after decompression. Kaggle's Urban Dictionary is a quarter."""

MAX_LINE_BYTES = 16 * MEBIBYTE
"""One line of any text file."""

MAX_DOCUMENT_BYTES = 16 * MEBIBYTE
"""One article or row of a corpus. Wikipedia holds its pages to 2 MiB."""


def describe(size: int) -> str:
    """A limit in bytes, as messages and the manual give it."""
    return f"{size / MEBIBYTE:,g} MiB"
