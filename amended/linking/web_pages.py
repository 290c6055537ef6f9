"""Where a link can go in HTML."""

import html
import re

import numpy as np
from turbohtml import TokenType

from amended.corpora.web_pages import CODE_TAGS, parse_page
from amended.linking.layout import Layout, Span, Target, with_whole_entities, without

_HEADINGS = "h1, h2, h3, h4, h5, h6, [role=heading]"
# Besides code and headings: what is a label, what is clicked, and what has a tooltip of its own.
_CLOSED = (
    f"{', '.join(CODE_TAGS)}, {_HEADINGS}, a[href], pre, listing, plaintext, dt, th, legend, "
    "summary, label, option, abbr[title], [role=link], [role=button], [onclick], .math, "
    ".highlight, .rubric, .admonition-title, [contenteditable]"
)
_TEMPLATE_TAG = re.compile(r"\{\{[^{}<>]*\}\}|\{%[^{}<>]*%\}|\\\([^<>]*?\\\)|\\\[[^<>]*?\\\]")


def layout(text: str) -> Layout:
    """What is no prose, such as a script, is left to the reader, which finds no term there."""
    page, tokens = parse_page(text)
    is_text = np.isin(tokens.types, (TokenType.TEXT, TokenType.CHARACTER_REFERENCE))
    edges = tokens.starts[np.flatnonzero(np.diff(is_text, prepend=False, append=False))].tolist()
    holes = [*map(tuple, tokens.starts[tokens.inside(page.select(_CLOSED))].tolist())]
    holes += [each.span() for each in _TEMPLATE_TAG.finditer(text)]
    # A browser opens a link again in each later block, until it meets an end tag or the next one.
    links: list[Span] = []
    opened: tuple[int, bool] | None = None
    for token, (start, end) in zip(tokens.all, tokens.spans.tolist(), strict=True):
        if token.tag == "a":
            is_end = token.type == TokenType.END_TAG
            links += [(opened[0], start)] if opened and (is_end or opened[1]) else []
            opened = None if is_end else (start, _is_link(text[start:end]))
    links += [(opened[0], len(text))] if opened and opened[1] else []
    free = without([*zip(edges[::2], edges[1::2], strict=True)], holes + links)
    headings = tokens.starts[tokens.inside(page.select(_HEADINGS))[:, 0]]
    return Layout(free, sorted(headings.tolist()), links)


def fit(text: str, start: int, end: int) -> Span | None:
    """The span to put the element around."""
    return with_whole_entities(text, start, end)


def marks(_word: str, target: Target) -> tuple[str, str]:
    """In ASCII, since a page that declares no encoding may be read in any."""
    title = f' title="{html.escape(target.tooltip)}"' if target.tooltip else ""
    tag = f'<a href="{html.escape(target.address)}"{title}>'.replace("{", "&#123;")
    return tag.encode("ascii", "xmlcharrefreplace").decode(), "</a>"


def _is_link(tag: str) -> bool:
    return bool(re.search(r"\shref\b", tag, re.IGNORECASE))
