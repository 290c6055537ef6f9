"""Where a link can go in reStructuredText, whose inline markup cannot be nested."""

import re
from typing import Any

from docutils import nodes

from amended.corpora import rst
from amended.corpora.directives import ADMONITIONS
from amended.corpora.masks import edited, with_line_feeds
from amended.linking.layout import Layout, Span, Target

_NOTICES = re.compile(
    f"{ADMONITIONS}|impl-detail"
    r"|version-?\w+|deprecated.*"
)
"""Their first line is text, where that of others is a title."""
_PROSE_BODIES = re.compile(
    rf"{_NOTICES.pattern}|admonition|topic|sidebar|epigraph|highlights|pull-quote|compound|container"
    "|only|ifconfig|figure|glossary|hlist|list-table|tabs?|tab-set|tab-item|dropdown|card|grid.*"
    r"|(?:\w+:)?(?:function|class|(?:abstract|class|static)?method|attribute|property|data|module"
    "|exception|decorator|member|macro|type|var|struct|(?:cmd)?option|envvar|confval|describe)"
)
"""A directive that is not known may hold code."""
_PROSE_FIELD = re.compile(
    r"(?:param|parameter|arg|argument|key|keyword|[ic]?var|raises?) |returns?$"
)
_IS_LINK = re.compile(r":(?:\w+:)?(?:ref|term):|.*_\Z", re.DOTALL)
# Docutils knows inline markup only between these.
_BEFORE, _AFTER = (
    re.compile(r"""[\s\-/'"(\[{‘“«—–]?"""),
    re.compile(r"""[\s\-.,:;!?/'")\]}’”»—–…]?"""),
)


def layout(text: str) -> Layout:
    """A drawn table takes no link, since its borders would have to move."""
    expanded, before = edited(text, rst.tab_edits(text))
    origins, source, found = [*before.tolist(), len(text)], with_line_feeds(expanded), Layout()
    for block, places in rst.located_blocks(expanded):
        if isinstance(block, nodes.title):
            found.headings.append(origins[places[0][2]])
            continue
        is_open, at = _is_open(block, source, places[0][2]), 0
        size = len(block.rawsource)
        for _, start, end in [*rst.inline_markup(block), (None, size, size)]:
            is_link = start < end and _IS_LINK.match(block.rawsource[start:end])
            for spans, span in (
                (found.free, is_open and (at, start)),
                (found.links, is_link and (start, end)),
            ):
                if span and (edges := rst.in_place(*span, places)):
                    spans.append((origins[edges[0]], origins[min(edges[-1], len(expanded))]))
            at = end
    return Layout(sorted(found.free), sorted(found.headings), sorted(found.links))


def fit(text: str, start: int, end: int) -> Span | None:
    """The span to put the role around, if docutils would see one there."""
    is_apart = _BEFORE.fullmatch(text[max(0, start - 1) : start]) and _AFTER.fullmatch(
        text[end : end + 1]
    )
    return (start, end) if is_apart and not re.search(r"[`<>\\]", text[start:end]) else None


def marks(word: str, target: Target) -> tuple[str, str]:
    """Neither a role nor a hyperlink has a tooltip."""
    if not target.role:
        return "`", f" <{re.sub('_$', '%5F', target.address)}>`__"
    is_named = target.role == "term" and word == target.address
    return f":{target.role}:`", "`" if is_named else f" <{target.address}>`"


def _is_open(block: Any, source: str, start: int) -> bool:
    if not isinstance(block, nodes.paragraph | nodes.line):
        return False
    before = source[source.rfind("\n", 0, start) + 1 : start]
    directive = re.search(r"\.\. +(\S+?) ?::", before)
    if directive and not _NOTICES.fullmatch(directive[1].lower()):
        return False
    while (block := block.parent) is not None:
        # The reader has made each directive a citation, labelled with its name.
        if isinstance(block, nodes.table | nodes.citation | nodes.field):
            wanted = (
                _PROSE_BODIES.fullmatch if isinstance(block, nodes.citation) else _PROSE_FIELD.match
            )
            if isinstance(block, nodes.table) or not wanted(block[0].astext()):
                return False
    return True
