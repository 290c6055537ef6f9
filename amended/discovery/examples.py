"""A few sentences that show a sense."""

from collections.abc import Sequence
from typing import Any

from amended.discovery.results import Example

FEWEST_WORDS = 6


def choose_examples(rows: Sequence[dict[str, Any]], count: int) -> list[Example]:
    """From mentions that come clearest first, distinct sentences of as many documents as can be.

    The clearest mentions are often near copies from one document, which show little and teach a
    tagger less. So the clearer half is searched for other documents first.
    """
    distinct: dict[str, dict[str, Any]] = {}
    for row in rows:
        distinct.setdefault(row["text"], row)
    seen: set[str] = set()
    varied: list[dict[str, Any]] = []
    others: list[dict[str, Any]] = []
    for place, row in enumerate(distinct.values()):
        is_fit = place <= len(distinct) // 2 and len(row["text"].split()) >= FEWEST_WORDS
        (varied if is_fit and row["source"] not in seen else others).append(row)
        seen.update([row["source"]] if is_fit and row["source"] else [])
    return [Example(**row) for row in (varied + others)[:count]]
