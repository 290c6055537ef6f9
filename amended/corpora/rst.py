"""The prose of reStructuredText, with Sphinx's roles and directives. No directive is run."""

import itertools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from amended.corpora import directives
from amended.corpora.masks import PARAGRAPH_END, Mask, Prose, blanked, read_edited, with_line_feeds
from amended.text.documents import BLANK, HOLE

if TYPE_CHECKING:
    from docutils.nodes import Element

_DIRECTIVE = re.compile(r"(?<!\S)\.\. +([^\W_]+(?:[-_.:+][^\W_]+)*) ?::(?!\S)")
_MARGIN = re.compile(r" *(?:(?:[-*+]|#\.|\d+[.)]) +)*")
_OPTION = re.compile(rf" *{directives.OPTION}")
_PROSE_OPTION = re.compile(r" *:(?:synopsis|caption):")
_SENTENCE = re.compile(r" *[A-Z][a-z]* [a-z]+(?![\w(])")
_VERSIONS = re.compile(r"^(?: +v?\d\S*)+")
_INTERPRETED = re.compile(r"(?::([\w:.+-]+):)?`(.*)`(?::([\w:.+-]+):|(_*))", re.DOTALL)
_CSV_MARKS = re.compile(r'"(?:[^"]|"")*"|[,\n]')
_CELL_WALL = re.compile(r"[\s|+=-]*")
_TAB_WIDTH = 8

Places = list[tuple[int, int, int]]
"""For each line of a block: its span in the block, and its start in the file."""


def read_rst(text: str) -> Prose:
    """Docutils says which lines are prose, and each is then found again in the file."""
    edits = tab_edits(text)
    return read_edited(text, edits, _read) if edits else _read(text)


def tab_edits(text: str) -> list[tuple[int, int, str]]:
    """The spaces that each tab stands for."""
    edits = []
    for line in re.finditer(r"(?m)^.*\t", with_line_feeds(text)) if "\t" in text else []:
        column = 0
        for tab in re.finditer(r"[^\t]*\t", line[0]):
            width = _TAB_WIDTH - (column := column + len(tab[0]) - 1) % _TAB_WIDTH
            edits.append((line.start() + tab.end() - 1, line.start() + tab.end(), " " * width))
            column += width
    return edits


def located_blocks(text: str) -> list[tuple["Element", Places]]:
    """The paragraphs, titles and other blocks of prose of a text that has no tabs."""
    return _parse(text).blocks


def _read(text: str) -> Prose:
    return _parse(text).prose()


def _parse(text: str) -> "_Page":
    from docutils import frontend, nodes, utils
    from docutils.parsers.rst import Parser

    # The parser breaks lines at more characters than editors do.
    source = re.sub("[\0\v\f\x1c-\x1e\x85\u2028\u2029]", " ", with_line_feeds(text))
    lines = source.split("\n")
    _rewrite_directives(lines)
    settings = frontend.get_default_settings(Parser)
    settings.report_level = settings.halt_level = 5
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.line_length_limit = len(text) + 1
    tree = utils.new_document("", settings)
    Parser().parse("\n".join(lines), tree)

    page = _Page(Mask(text), lines)
    kinds = nodes.paragraph | nodes.title | nodes.term | nodes.line | nodes.attribution
    stack: list[tuple[Any, str]] = [(tree, "")]
    while stack:
        node, within = stack.pop()
        if isinstance(node, kinds):
            page.add(node, within)
        elif isinstance(node, nodes.system_message):
            # What could not be parsed, such as a table whose borders do not meet.
            for block in node.findall(nodes.literal_block) if node["level"] > 2 else []:
                page.add_unparsed(block.astext(), node.get("line") or 0)
        elif not isinstance(node, nodes.TextElement | nodes.Text):
            if isinstance(node, nodes.table):
                within = "table"
            elif isinstance(node, nodes.citation) and node[0].astext() == "csv-table":
                within = "csv"
            stack += [(child, within) for child in reversed(node.children)]
    return page


def _rewrite_directives(lines: list[str]) -> None:
    """Make a directive a comment if it holds code, and otherwise a citation. Nothing moves."""
    for number, line in enumerate(lines):
        for directive in _DIRECTIVE.finditer(line) if "::" in line else []:
            name, (start, end) = directive[1].lower(), directive.span()
            is_code = directives.NOT_PROSE.fullmatch(name)
            head = (f".. {name}" if is_code else f".. [{name}]").ljust(end - start)
            lines[number] = lines[number][:start] + head + lines[number][end:]
            if not is_code and _MARGIN.fullmatch(line, 0, start):
                _blank_arguments(lines, number, name, start, end)


def _blank_arguments(lines: list[str], first: int, name: str, indent: int, end: int) -> None:
    """Signatures, paths, versions and options, which all come before the first blank line."""
    head, argument = lines[first][:end], lines[first][end:]
    is_prose = bool(directives.PROSE_ARGUMENT.fullmatch(name)) or not argument.strip()
    if name.startswith(("version", "deprecated")):
        argument = _VERSIONS.sub(lambda versions: blanked(versions[0]), argument)
    lines[first] = head + (argument if is_prose else blanked(argument))
    has_options = False
    for number in range(first + 1, len(lines)):
        line = lines[number]
        if not line.strip() or line[: indent + 1].strip():
            break
        if _OPTION.match(line):
            is_prose, has_options = bool(_PROSE_OPTION.match(line)), True
        elif _SENTENCE.match(line) and not has_options:
            is_prose = True  # The blank line before the body was forgotten.
        lines[number] = line if is_prose else blanked(line)


class _Page:
    """Finds the blocks of a tree in its source, and marks their prose."""

    def __init__(self, mask: Mask, lines: list[str]) -> None:
        self._mask, self._unread = mask, lines[:]
        self._starts = [0, *itertools.accumulate(len(line) + 1 for line in lines)]
        self._line = 0
        self.blocks: list[tuple[Element, Places]] = []
        self._joints: list[tuple[int, int]] = []
        """The gaps between the lines of table cells, in which other cells may lie."""

    def prose(self) -> Prose:
        text, marks = self._mask.text, self._mask.marks
        for end, start in self._joints:
            marks[end] = "\n" if _CELL_WALL.fullmatch(text, end, start) else PARAGRAPH_END
        return self._mask.prose()

    def add(self, block: "Element", within: str) -> None:
        source = block.rawsource
        places = self._find(source, block.line, within == "table")
        if not places:
            return
        self.blocks.append((block, places))
        inner = Mask(source)
        _read_inline(inner, block)
        if within == "csv":
            for cell in _CSV_MARKS.finditer(source):
                inner.marks |= dict.fromkeys((cell.start(), cell.end() - 1), PARAGRAPH_END)
        mask = self._mask
        for mine, its in (
            (mask.code, inner.code),
            (mask.dropped, inner.dropped),
            (mask.kept, inner.kept),
        ):
            for start, end in zip(its[::2], its[1::2], strict=True):
                mine += in_place(start, end, places)
        for at, mark in inner.marks.items():
            if place := in_place(at, at + 1, places):
                mask.marks[place[0]] = mark
        for (low, high, start), following in itertools.zip_longest(places, places[1:]):
            end = start + high - low
            if following and within == "table":
                self._joints.append((end, following[2]))
            else:
                mask.marks[end] = "\n" if following and high not in inner.marks else PARAGRAPH_END

    def add_unparsed(self, source: str, line: int) -> None:
        for piece in source.split("\n"):
            for _, length, start in self._find(piece, line, False) if piece.strip() else []:
                if re.search(r"[^\W_]", piece):
                    self._mask.kept += start, start + length
                    walls = re.finditer(r"\||  +|\Z", piece)
                    self._mask.marks |= {start + wall.start(): PARAGRAPH_END for wall in walls}

    def _find(self, source: str, line: int | None, is_cell: bool) -> Places:
        """Docutils only knows roughly where a block is."""
        pieces, unread = source.split("\n"), self._unread
        near = self._line if line is None else line - 1
        onward = range(max(0, min(near, self._line) - 2), len(unread))
        for first in itertools.chain((near, near - 1, near + 1, near - 2), onward):
            lines = unread[first : first + len(pieces)] if first >= 0 else []
            if len(lines) == len(pieces) and all(map(str.__contains__, lines, pieces)):
                break
        else:
            return []
        places, at = [], 0
        for number, piece in enumerate(pieces, first):
            line_text = unread[number]
            column = line_text.find(piece) if is_cell else line_text.rfind(piece)
            unread[number] = line_text[:column].ljust(column + len(piece), BLANK)
            unread[number] += line_text[column + len(piece) :]
            places.append((at, at + len(piece), self._starts[number] + column))
            at += len(piece) + 1
        self._line = first
        return places


def in_place(start: int, end: int, places: Places) -> list[int]:
    """A span of a block as spans of the file, each with the end of its line if it goes on."""
    edges: list[int] = []
    for low, high, at in places:
        if start <= high and end > low:
            edges += at + max(start, low) - low, at + min(end, high + 1) - low
    return edges


def inline_markup(block: "Element") -> Iterator[tuple[Any, int, int]]:
    """Each part of a block that is not plain text, with its span in the block's source."""
    from docutils import nodes

    source, at = block.rawsource, 0
    for node in block.children:
        if isinstance(node, nodes.Text):
            at += len(node)
            continue
        raw = getattr(node, "rawsource", "")
        start = source.find(raw, at) if raw else -1
        if start < 0 or (isinstance(node, nodes.target) and not raw.startswith("_`")):
            continue
        at = start + len(raw)
        yield node, start, at


def _read_inline(mask: Mask, block: "Element") -> None:
    from docutils import nodes

    source, read = mask.text, 0
    for node, start, end in inline_markup(block):
        _keep(mask, read, start)
        raw, read = source[start:end], end
        if isinstance(node, nodes.literal) and raw.startswith("``"):
            mask.keep_code(start + 2, end - 2)
        elif isinstance(node, nodes.footnote_reference | nodes.citation_reference):
            mask.dropped += start - (source[start - 1 : start] == " "), start
        elif raw.startswith("|"):
            mask.marks[start] = HOLE
        elif marked := _INTERPRETED.fullmatch(raw.removeprefix("_")):
            first, last = (end - len(marked[0]) + edge for edge in marked.span(2))
            if marked[4] or raw.startswith("_"):
                _keep(mask, first, first + len(re.sub(r"(?<=\S)\s+<[^<>]*>\Z", "", marked[2])))
            else:
                directives.read_role(mask, marked[1] or marked[3] or "", first, last)
        elif isinstance(node, nodes.emphasis | nodes.strong):
            stars = 1 + isinstance(node, nodes.strong)
            _keep(mask, start + stars, end - stars)
        else:
            _keep(mask, start, start + len(raw.rstrip("_")))
    # Before a block of code, "text::" is "text:" and "text ::" is "text".
    closing = re.search(r"(?:\s|\A)::\Z|(?<=:):\Z", source[-3:])
    _keep(mask, read, max(read, len(source) - (len(closing[0]) if closing else 0)))


def _keep(mask: Mask, start: int, end: int) -> None:
    """Keep a span, less its backslashes and any space that one removes."""
    mask.kept += start, end
    if "\\" in mask.text[start:end]:
        for escape in re.finditer(r"\\(?: |(.))", mask.text[start:end]):
            mask.dropped += start + escape.start(), start + escape.end() - bool(escape[1])
