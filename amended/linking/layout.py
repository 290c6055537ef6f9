"""What linking needs to know of a document, whatever its markup."""

import bisect
import re
from dataclasses import dataclass, field
from typing import NamedTuple

Span = tuple[int, int]

_ENTITY = re.compile(r"&#?\w{1,32};")


class Target(NamedTuple):
    """Where a link leads, as seen from one document."""

    address: str
    tooltip: str = ""
    role: str = ""
    """With one of Sphinx's roles, the address is a label or a term."""


@dataclass
class Layout:
    """Each list is in the order of the text."""

    free: list[Span] = field(default_factory=list)
    """Runs of plain text, any part of which can become a link."""
    headings: list[int] = field(default_factory=list)
    """Where each section begins."""
    links: list[Span] = field(default_factory=list)
    """The links that are there already, each with its address."""


def around(spans: list[Span], start: int, end: int) -> Span | None:
    """Which of some sorted spans, that do not overlap, holds all of this one."""
    at = bisect.bisect_right(spans, start, key=lambda span: span[0]) - 1
    return spans[at] if at >= 0 and end <= spans[at][1] else None


def without(spans: list[Span], holes: list[Span]) -> list[Span]:
    """What is left of sorted spans. The holes may overlap, and come in any order."""
    left, waiting, closed = [], sorted(holes, reverse=True), 0
    for start, end in spans:
        while waiting and waiting[-1][0] < end:
            low, high = waiting.pop()
            left.append((max(start, closed), low))
            closed = max(closed, high)
        left.append((max(start, closed), end))
    return [(start, end) for start, end in left if start < end]


def with_whole_entities(text: str, start: int, end: int) -> Span:
    """A word's place may begin or end inside an entity, such as `&eacute;`."""
    for entity in _ENTITY.finditer(text, max(0, start - 34), end + 34):
        if entity.start() < end and start < entity.end():
            start, end = min(start, entity.start()), max(end, entity.end())
    return start, end
