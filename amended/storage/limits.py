"""Sizes past which input is refused. Each is well above anything seen in real data."""

from amended.errors import InputError

MEBIBYTE = 2**20

MAX_FIELD_CHARACTERS = 1_000_000
"""One cell of a table."""

MAX_CONCEPT_CHARACTERS = 1000
"""A row with a longer concept is malformed."""

MAX_TABLE_BYTES = 1024 * MEBIBYTE
"""One table that is read whole, after decompression. Kaggle's Urban Dictionary is a quarter."""

MAX_JSON_BYTES = 256 * MEBIBYTE
"""A table in JSON, whose every value is an object in memory while it is read."""

MAX_LINE_BYTES = 16 * MEBIBYTE
"""One line of any text file."""

MAX_DOCUMENT_BYTES = 16 * MEBIBYTE
"""One article, row or web page of a corpus. Wikipedia holds its pages to 2 MiB."""

MAX_PACKED_BYTES = 256 * MEBIBYTE
"""One PDF or Word document, which is mostly pictures if it comes near this."""

MAX_MALFORMED_SHARE = 0.05
ALWAYS_TOLERATED_ROWS = 10


def too_long(place: str, what: str, limit: int) -> InputError:
    """The error for something past a limit in bytes."""
    return InputError(f"{place}: the {what} is longer than the limit of {limit / MEBIBYTE:,g} MiB.")


def too_many(malformed: int, total: int) -> bool:
    """A few bad rows are normal; many mean that the file is not what it was taken for."""
    return malformed > min(total / 2, max(ALWAYS_TOLERATED_ROWS, MAX_MALFORMED_SHARE * total))
