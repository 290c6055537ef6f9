"""A word in context, by itself and as a row of a table."""

from typing import NamedTuple

import pyarrow as pa


class Mention(NamedTuple):
    """A word in context: `text[start:end]` is the word, counted in code points.

    >>> Mention("We fished from the bank.", start=19, end=23)
    Mention(text='We fished from the bank.', start=19, end=23)
    """

    text: str
    start: int
    end: int


MENTIONS = pa.schema(
    [
        ("id", pa.string()),
        ("concept", pa.string()),
        ("text", pa.string()),
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("source", pa.string()),
    ]
)
