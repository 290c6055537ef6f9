"""Where a link can go in Markdown, so that GitHub and every site generator show it as one."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from amended.corpora.dialects import FILLER, as_commonmark
from amended.corpora.markdown import MODULE, PARSER, character_numbers
from amended.corpora.masks import with_line_feeds
from amended.linking.layout import Layout, Span, Target, with_whole_entities, without
from amended.tables.glossary_pages import as_markdown

_CLOSED = frozenset(
    ["Heading", "Link", "Image", "CodeBlock", "HtmlBlock", "TableHead", "DefinitionListTitle"]
)
_EMPHASES = frozenset(["Emphasis", "Strong", "Strikethrough"])
_TAG = re.compile(r"""<!--.*?-->|<(/?)([a-zA-Z][\w-]*)((?:[^<>"']|"[^"]*"|'[^']*')*)>""", re.DOTALL)
_PLAIN_TAGS = re.compile("b|i|u|s|em|strong|span|small|mark|ins|del|font|br|wbr|img|input|hr")
# A heading to MkDocs, which wants no space; an abbreviation's definition; a shortcode's `text`.
_OTHER_MARKUP = re.compile(
    rf"^(?:#|\*\[[^\]\n]+\] ?:).*|(?<={FILLER})[^{FILLER}\n\"]+(?={FILLER})",
    re.MULTILINE,
)
_ITEM = re.compile(r" *(?:[-*+:]|\d+[.)]|\[\^[^\]]+\]:) ")
# `![` is an image and `] [` a reference. Between a letter and a bracket, `*` is no emphasis.
_BAD_BEFORE = re.compile(r"(?:[!\\^@#]|\]\s?|[^\W_][*_~=]+)\Z")
_BAD_AFTER = re.compile(r"\{|[*_~=]+[^\W_]")


def layout(text: str, is_mdx: bool = False) -> Layout:
    """Raw HTML takes no link, since some engines read no Markdown inside it."""
    source = as_commonmark(with_line_feeds(text), is_mdx)
    reader = _Reader(text, source)
    others = [each.span() for each in _OTHER_MARKUP.finditer(source) if _is_markup(each, text)]
    found = reader.found
    found.free = without(found.free, [*reader.holes, *others, *_code_to_mkdocs(source)])
    found.headings.sort()
    found.links.sort()
    return found


def fit(text: str, start: int, end: int) -> Span | None:
    """The span to put brackets around, unless its neighbours would change their meaning."""
    start, end = with_whole_entities(text, start, end)
    start -= text[start - 1 : start] == "\\" and not text[start].isalnum()
    is_bad = _BAD_BEFORE.search(text, max(0, start - 8), start) or _BAD_AFTER.match(text, end)
    return None if is_bad else (start, end)


def marks(_word: str, target: Target) -> tuple[str, str]:
    """What goes before and after the word."""
    address = re.sub(r"""[()'"|]""", lambda mark: f"%{ord(mark[0]):02X}", target.address)
    title = as_markdown(target.tooltip)
    if title.count("(") != title.count(")") or re.search(r"' ?\)", title):  # It would end MkDocs's.
        title = title.replace("(", "&#40;").replace(")", "&#41;")
    return "[", f']({address} "{title}")' if title else f"]({address})"


def _code_to_mkdocs(source: str) -> Iterator[Span]:
    """To MkDocs each level of a list is four spaces deep, and a block that is deeper is code."""
    depth = 0
    for block in re.finditer(r"(?m)(?:^.*\S.*\n?)+", source):
        lines = block[0].expandtabs(4).splitlines()
        levels = [(len(line) - len(line.lstrip(" "))) // 4 for line in lines]
        if levels[0] > depth:
            yield block.span()
        else:
            items = [n + 1 for n, line in zip(levels, lines, strict=True) if _ITEM.match(line)]
            depth = items[-1] if items else levels[0]


def _is_markup(match: re.Match[str], text: str) -> bool:
    return match[0][0] in "#*" or text[match.start() - 1] == '"'


class _Reader:
    """One pass over the parser's events."""

    def __init__(self, text: str, source: str) -> None:
        self.found = Layout()
        self.holes: list[Span] = []
        self._text, self._source = text, source
        self._elements: list[tuple[str, int, bool]] = []
        """The HTML tags that are open: name, start, and whether Markdown is read inside."""
        self._read()

    def _read(self) -> None:
        places, free = character_numbers(self._source), self.found.free
        closed_until, block_start, is_in_run = 0, 0, False
        brackets: list[int] = []
        events: Iterable[Any] = PARSER.events_with_range(self._source)
        for event, span in events:
            start, end = places[span["start"]], places[span["end"]]
            kind, value = event.popitem() if isinstance(event, dict) else (event, "")
            if start < closed_until:
                continue
            if kind in ("Text", "SoftBreak"):
                start -= self._source[start - 1 : start] == "\\" and not is_in_run
                free.append((free.pop()[0] if is_in_run else start, end))
                self._read_brackets(brackets, start, end)
            elif kind == "InlineHtml":
                self._read_tags(start, end)
            elif kind in ("Start", "End"):
                name = value if isinstance(value, str) else next(iter(value))
                is_module = name == "Paragraph" and MODULE.match(self._source, start)
                if kind == "Start" and (name in _CLOSED or is_module):
                    self._read_closed(name, start, end)
                    closed_until = end
                elif name not in _EMPHASES:
                    brackets.clear()
                    if kind == "End":
                        self._close_inline(block_start, end)
                    block_start = start if kind == "Start" else end
            is_in_run = kind in ("Text", "SoftBreak")

    def _read_closed(self, name: str, start: int, end: int) -> None:
        if name == "Link":
            self.found.links.append((start, end))
        elif name == "HtmlBlock":
            self._read_tags(start, end)
        elif name == "Heading" and self._text[start] == self._source[start]:  # Not a box's title.
            self.found.headings.append(start)

    def _read_brackets(self, opened: list[int], start: int, end: int) -> None:
        """Brackets may be a wiki link, or a reference that only the site's generator knows."""
        for bracket in re.finditer(r"[\[\]]", self._source[start:end]):
            if bracket[0] == "[":
                opened.append(start + bracket.start())
            elif opened:
                self.holes.append((opened.pop(), start + bracket.end()))

    def _read_tags(self, start: int, end: int) -> None:
        for tag in _TAG.finditer(self._source, start, end):
            name = (tag[2] or "br").lower()
            names = [each[0] for each in self._elements]
            if _PLAIN_TAGS.fullmatch(name) or tag[3].endswith("/"):
                continue
            if not tag[1]:
                is_anchor = name == "a" and "href" not in tag[3].lower()
                is_read = bool(re.search(r"""\smarkdown\b(?!=["']?0)""", tag[3])) and name != "a"
                self._elements.append((name, tag.start(), is_read or is_anchor))
                self.found.headings += [tag.start()] if re.fullmatch("h[1-6]", name) else []
            elif name in names:
                _, opened, is_read = self._elements.pop(len(names) - 1 - names[::-1].index(name))
                self.holes += [(opened, tag.end())] if name == "a" or not is_read else []
                self.found.links += [(opened, tag.end())] if name == "a" else []

    def _close_inline(self, block_start: int, end: int) -> None:
        """An element that a paragraph leaves open, such as `<code>`, holds the rest of it."""
        for name, opened, is_read in self._elements:
            if opened >= block_start and not is_read and re.fullmatch("a|code|kbd|samp|tt", name):
                self.holes.append((opened, end))
