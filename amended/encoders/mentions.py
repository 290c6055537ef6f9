"""Mentions as callers give them."""

from collections.abc import Iterable

from amended.encoders import prompts
from amended.errors import InputError
from amended.text.mentions import Mention


def as_mentions(mentions: Iterable[Mention]) -> list[Mention]:
    """Any triples of text, start and end, each of which must mark a word."""
    rows = []
    for row, mention in enumerate(mentions):
        if not isinstance(mention, tuple | list) or len(mention) != len(Mention._fields):
            raise InputError(f"Row {row}: expected a Mention(text, start, end).")
        rows.append(Mention(*mention))
    prompts.check(rows)
    return rows
