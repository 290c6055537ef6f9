"""The prose of HTML, read by the HTML standard's rules as a browser reads it."""

import operator
import re
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import turbohtml
from turbohtml import TokenType
from turbohtml.detect import detect

from amended.corpora.masks import LINE_BREAK, PARAGRAPH_END, Mask, Prose, with_line_feeds
from amended.text.documents import HOLE

CODE_TAGS = ("code", "kbd", "samp", "tt", "var")

_NOT_PROSE = (
    "title, script, style, template, noscript, noframes, noembed, nav, pre, xmp, svg, button, "
    "select, textarea, rt, rp, iframe, math, [hidden]:not([hidden=until-found]), "
    "[role=navigation], .headerlink, sup:has(a[href^='#'])"
)
_INLINE = re.split(
    " ",
    "a abbr acronym b bdi bdo big button cite data del dfn em font i img ins label mark math nobr "
    "q rb rp rt ruby s script small span strike strong sub sup svg time u wbr",
)
_INSIDE, _BETWEEN_LINES, _BETWEEN_PARAGRAPHS = range(3)
_TAG_KINDS = dict.fromkeys([None, *_INLINE, *CODE_TAGS], _INSIDE) | {"br": _BETWEEN_LINES}
# In XHTML these are empty. To an HTML parser, each would swallow the rest of the page.
_SELF_CLOSED = re.compile(r"<(?:script|style|title|textarea|iframe)\b[^<>]*/>")
_RAISED = dict(zip("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹", strict=True))


def decode_html(content: bytes) -> str:
    """As a browser would, but a byte-order mark stays, so that places count in the file."""
    return content.decode((detect(content).codec or "utf-8").removesuffix("-sig"), "replace")


def parse_page(text: str) -> tuple[turbohtml.Document, "Tokens"]:
    """A page's tree, and its tokens with their places in the text."""
    source = _SELF_CLOSED.sub(lambda tag: "<wbr".ljust(len(tag[0]) - 1) + ">", text)
    source = with_line_feeds(source)
    page = turbohtml.parse(source, source_locations=True, allow_declarative_shadow_roots=False)
    return page, Tokens(source)


def read_html(text: str) -> Prose:
    """The tree says which parts are prose, and the tokens say where their characters lie."""
    mask, (page, tokens) = Mask(text), parse_page(text)

    is_read = np.ones(len(tokens.all), bool)
    for first, last in tokens.inside(page.select(_NOT_PROSE)):
        is_read[first + 1 : last] = False
    mask.kept += tokens.spans[is_read & (tokens.types == TokenType.TEXT)].ravel().tolist()
    for at in np.flatnonzero(is_read & (tokens.types == TokenType.CHARACTER_REFERENCE)).tolist():
        start, end = tokens.spans[at].tolist()
        mask.write(start, end, tokens.all[at].data or "")
    for kind, mark in ((_BETWEEN_LINES, LINE_BREAK), (_BETWEEN_PARAGRAPHS, PARAGRAPH_END)):
        starts = tokens.spans[is_read & (tokens.kinds == kind), 0]
        mask.marks |= dict.fromkeys(starts.tolist(), mark)

    mask.code += tokens.starts[tokens.inside(page.iter_elements(CODE_TAGS))].ravel().tolist()
    for first, _ in tokens.inside(page.iter_elements("math")):
        if is_read[first]:
            mask.marks[int(tokens.starts[first])] = HOLE
    for first, last in tokens.inside(page.iter_elements("sup")):
        is_text = is_read[first:last] & (tokens.types[first:last] == TokenType.TEXT)
        for start, end in tokens.spans[first:last][is_text].tolist():
            mask.marks |= {at: _RAISED[text[at]] for at in range(start, end) if text[at] in _RAISED}
    return mask.prose()


class Tokens:
    """A page's tags and texts in columns, since a loop over them would take most of the time."""

    def __init__(self, source: str) -> None:
        self.all = [*turbohtml.tokenize(source, resolve_references=False, capture_attributes=False)]
        self.types = self._column("type")
        line_starts = np.cumsum([0, *map(len, source.split("\n"))])
        lines = self._column("line") - 1
        self.starts = np.append(line_starts[lines] + lines + self._column("col"), len(source))
        if self.all and self.all[-1].type == TokenType.TEXT:  # A tag that is cut off may follow.
            self.starts[-1] = min(len(source), self.starts[-2] + len(self.all[-1].data or ""))
        self.spans = np.column_stack([self.starts[:-1], self.starts[1:]])
        kinds = [_TAG_KINDS.get(token.tag, _BETWEEN_PARAGRAPHS) for token in self.all]
        self.kinds = np.array(kinds, int)

    def _column(self, name: str) -> np.ndarray:
        return np.fromiter(map(operator.attrgetter(name), self.all), int, len(self.all))

    def inside(self, elements: Iterable[turbohtml.Element]) -> np.ndarray:
        """For each element, the number of its start tag and that of the token after its content."""
        edges: list[int] = []
        for element in elements:
            if place := element.source_location:  # None where the parser made the element up.
                start = place.start_tag.start_offset
                end = place.end_tag.start_offset if place.end_tag else self._end(element, start)
                edges += start, end
        return self.starts[:-1].searchsorted(edges).reshape(-1, 2)

    def _end(self, element: turbohtml.Element, start: int) -> int:
        """An element with no end tag reaches as far as its text."""
        first = self.starts[:-1].searchsorted(start)
        last = self._read.searchsorted(self._read[first] + len(element.text))
        return int(self.starts[min(max(first + 1, last), len(self.all))])

    @cached_property
    def _read(self) -> np.ndarray:
        """How many characters of text come before each token."""
        is_text = np.isin(self.types, (TokenType.TEXT, TokenType.CHARACTER_REFERENCE))
        return np.cumsum([0, *is_text * [len(token.data or "") for token in self.all]])
