"""One document: which of its tags become links, and its bytes with those put in."""

import bisect
import functools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from bs4.dammit import UnicodeDammit
from turbohtml.detect import detect

from amended.corpora.markdown import read_markdown, read_mdx
from amended.corpora.masks import Prose
from amended.corpora.rst import read_rst
from amended.corpora.suffixes import DOCUMENT_SUFFIXES
from amended.corpora.web_pages import read_html
from amended.linking import markdown, rst, web_pages
from amended.linking.layout import Layout, Span, Target, around
from amended.storage import files
from amended.tables import glossary_pages
from amended.tables.entries import Entry
from amended.text.documents import BLANK, Document

_TO_A_GLOSSARY = re.compile(r":term:|gloss", re.IGNORECASE)


class Markup(NamedTuple):
    """All that differs between the formats."""

    suffix: str
    read: Callable[[str], Prose]
    layout: Callable[[str], Layout]
    fit: Callable[[str, int, int], Span | None]
    marks: Callable[[str, Target], tuple[str, str]]
    glossary_page: Callable[[Sequence[Entry], str], str]


MARKUPS = {
    "markdown": Markup(
        ".md",
        read_markdown,
        markdown.layout,
        markdown.fit,
        markdown.marks,
        glossary_pages.markdown_page,
    ),
    "html": Markup(
        ".html",
        read_html,
        web_pages.layout,
        web_pages.fit,
        web_pages.marks,
        glossary_pages.html_page,
    ),
    "rst": Markup(".rst", read_rst, rst.layout, rst.fit, rst.marks, glossary_pages.rst_page),
}
_MDX = MARKUPS["markdown"]._replace(
    read=read_mdx, layout=functools.partial(markdown.layout, is_mdx=True)
)


def markup_of(name: str) -> Markup | None:
    """The format of a file that can take links."""
    suffix = "" if files.is_compressed(name) else files.suffix(name)
    return _MDX if suffix == ".mdx" else MARKUPS.get(DOCUMENT_SUFFIXES.get(suffix, ""))


class Use(NamedTuple):
    """An occurrence of a term."""

    start: int
    end: int
    entries: dict[tuple[str, str], Target]
    """Each sense of the term, by its concept and id."""
    sense: tuple[str, str] | None
    """The one that it has, if that is sure."""


class _Link(NamedTuple):
    span: Span
    target: Target


class Page:
    """A document that is written back in its own encoding.

    Raises `ValueError` or `LookupError` for bytes that would not come back as they are.
    """

    def __init__(self, name: str, content: bytes, markup: Markup) -> None:
        self.name, self.markup = name, markup
        self._codec = _codec_of(content, markup)
        stored = content.decode(self._codec, "surrogateescape")
        if "\0" in stored or stored.encode(self._codec, "surrogateescape") != content:
            raise ValueError("it is not text in a known encoding")
        self._stored = stored.removeprefix("\ufeff")
        self._mark = stored[: len(stored) - len(self._stored)]
        self._text = files.mended(self._stored)
        masked, code = markup.read(self._text)
        self.document = Document(self._text, name, file=name, masked=masked, code=code)
        self._prose = _shown(masked)

    def linked(self, uses: Sequence[Use], every: bool) -> tuple[bytes, int]:
        """The content with its links, and how many those are."""
        layout = self.markup.layout(self._text) if any(use.sense for use in uses) else Layout()
        refused: set[Span] = set()
        links = self._chosen(uses, layout, every, refused)
        while harmful := self._harmful(links):
            refused.update(link.span for link in harmful)
            links = self._chosen(uses, layout, every, refused)
        text = self._mark + self._with(self._stored, links)
        return text.encode(self._codec, "surrogateescape"), len(links)

    def _chosen(
        self, uses: Sequence[Use], layout: Layout, every: bool, refused: set[Span]
    ) -> list[_Link]:
        def section(use: Use) -> int:
            return bisect.bisect_right(layout.headings, use.start)

        done = {(section(use), sense) for use in uses for sense in self._linked_to(use, layout)}
        links: list[_Link] = []
        for use in uses:
            if not use.sense or (not every and (section(use), use.sense) in done):
                continue
            span = self.markup.fit(self._text, use.start, use.end)
            is_free = span and span not in refused and around(layout.free, *span)
            if span and is_free and not (links and span[0] < links[-1].span[1]):
                links.append(_Link(span, use.entries[use.sense]))
                done.add((section(use), use.sense))
        return links

    def _linked_to(self, use: Use, layout: Layout) -> Iterable[tuple[str, str]]:
        """The senses whose entry an earlier run, or the author, has linked this use to."""
        if not (span := around(layout.links, use.start, use.end)):
            return ()
        link = self._text[span[0] : use.start] + self._text[use.end : span[1]]
        if _TO_A_GLOSSARY.search(link):
            return use.entries
        return [sense for sense, target in use.entries.items() if self._names(link, target)]

    def _names(self, link: str, target: Target) -> bool:
        """Whether a link holds the longest piece of the address, as this markup writes it."""
        written = "".join(self.markup.marks("", target._replace(tooltip="")))
        return max(re.split(r'[\s<>()"`]', written), key=len) in link

    def _harmful(self, links: list[_Link]) -> list[_Link]:
        """The links that change what a reader sees. The rules of `fit` leave very few."""
        if not links:
            return []
        if _shown(self.markup.read(self._with(self._text, links)).masked) == self._prose:
            return []
        half = len(links) // 2
        return (half and self._harmful(links[:half]) + self._harmful(links[half:])) or links[-1:]

    def _with(self, text: str, links: list[_Link]) -> str:
        parts: list[str] = []
        at = 0
        for (start, end), target in links:
            before, after = map(self._encodable, self.markup.marks(text[start:end], target))
            parts += text[at:start], before, text[start:end], after
            at = end
        return "".join([*parts, text[at:]])

    def _encodable(self, mark: str) -> str:
        return mark.encode(self._codec, "xmlcharrefreplace").decode(self._codec)


def _shown(masked: str) -> str:
    return masked.replace(BLANK, "").strip()


def _codec_of(content: bytes, markup: Markup) -> str:
    """The one that a corpus is read in, by a name under which Python also encodes."""
    if markup.suffix == ".html":
        return (detect(content).codec or "utf-8").removeprefix("whatwg-").removesuffix("-sig")
    found = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).original_encoding
    return found or "utf-8"
