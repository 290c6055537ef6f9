"""The prose of Markdown and of the notebooks that hold it."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyromark
from pyromark import Options

from amended.corpora import dialects, directives
from amended.corpora.masks import PARAGRAPH_END, Mask, Prose, read_edited, with_line_feeds
from amended.corpora.rst import read_rst
from amended.corpora.web_pages import CODE_TAGS, read_html
from amended.storage import files
from amended.text.documents import BLANK, HOLE
from amended.text.words import code_points

PARSER = pyromark.Markdown(
    options=Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_MATH
    | Options.ENABLE_GFM
    | Options.ENABLE_DEFINITION_LIST
)
_INLINE = frozenset(["Emphasis", "Strong", "Strikethrough", "Link"])
_DIRECTIVE = re.compile(r"([`~]+ *\{([a-z][\w:-]*)\})(.*)")
# R Markdown and Quarto name a chunk's language as MyST names a directive.
_LANGUAGES = re.compile(
    "r|julia|bash|sh|zsh|sql|o?js|dot|d3|s?css|stan|rcpp|c|cc|cpp|perl|ruby|scala|go|sas|stata"
    "|octave|haskell|fortran|awk|node|cat|verbatim|embed|yaml|json|html|xml"
)
_ROLE = re.compile(r"\{([\w:+-]+)\}\Z")
MODULE = re.compile(
    r"""import\s+(?:[\w\s{},*$\x7f]+\sfrom\s+)?["'][^"'\n]+["'];? *(?:\n|\Z)"""
    r"|export\s+(?:const|let|var|default|function|async)\b"
)
_TAG = re.compile(r"<(/?)([a-zA-Z][\w-]*)")
_BLOCK_TAGS = frozenset(["p", "div", "li", "td", "th", "dt", "dd", "summary"])
_WORDS = re.compile(r"[^\W\d_]{2}[,.;]? [^\W\d_]{2,}[,.;]? [^\W\d_]{2}")
_ONLY_COMMENT = re.compile(r"\s*<!--(?:(?!-->).)*-->\s*", re.DOTALL)


def read_markdown(text: str) -> Prose:
    """CommonMark with GitHub's extensions, and what site generators add."""
    return _read(text, is_mdx=False)


def read_mdx(text: str) -> Prose:
    """MDX has components and expressions, and no indented code."""
    indents = re.finditer(r"(?m)^[ \t]+", with_line_feeds(text))
    edits = [(*indent.span(), "") for indent in indents]
    return read_edited(text, edits, lambda flush: _read(flush, is_mdx=True))


def read_notebook(content: bytes) -> tuple[str, Prose]:
    """The Markdown cells of a Jupyter notebook, one after the other, and their prose."""
    book = json.loads(content)
    sheets = book.get("worksheets", [book]) if isinstance(book, dict) else [{}]
    if not all("cells" in sheet for sheet in sheets):
        raise ValueError("it is JSON, but no notebook")
    cells = (cell for sheet in sheets for cell in sheet["cells"])
    texts = [
        files.mended("".join(cell["source"])) + "\n\n"
        for cell in cells
        if cell["cell_type"] in ("markdown", "heading")
    ]
    mask, at = Mask("".join(texts)), 0
    for text in texts:  # Each by itself, so that a fence which is left open ends with its cell.
        mask.include(at, read_markdown(text))
        at += len(text)
    return mask.text, mask.prose()


def _read(text: str, is_mdx: bool) -> Prose:
    source = dialects.as_commonmark(with_line_feeds(text), is_mdx)
    while (reader := _Reader(text, source)).boxes:
        for start, end in reader.boxes:
            source = source[:start] + _unboxed(source[start:end]) + source[end:]
    # Docusaurus reads `.md` as MDX too, which its imports give away.
    return read_mdx(text) if reader.has_module and not is_mdx else reader.prose()


def _unboxed(box: str) -> str:
    """A MyST directive with headings in place of its fences, so that its body is Markdown."""
    opening = _DIRECTIVE.match(box)
    assert opening
    body = dialects.without_options(box, opening.end())[opening.end() :]
    fence = re.escape(box[: len(box) - len(box.lstrip(box[0]))])
    body = re.sub(rf"{fence}+(?=\s*\Z)", lambda closing: "#".ljust(len(closing[0])), body)
    return dialects.as_heading(*opening.groups()) + body


class _Reader:
    """One pass over the parser's events, given a text and the CommonMark that stands for it."""

    def __init__(self, text: str, source: str) -> None:
        self.mask, self.source = Mask(text), source
        self.boxes: list[tuple[int, int]] = []
        """The directives that hold prose, which the parser took for code."""
        self._html: list[list[tuple[int, int]]] = []
        """The lines of each block of HTML."""
        self.has_module = False
        self._code_start: int | None = None
        self._read_events()

    def prose(self) -> Prose:
        if self._html:
            self._read_html()
        return self.mask.prose()

    def _read_events(self) -> None:
        # This loop is most of the time that Markdown takes, so the commonest events come first.
        mask, source, places = self.mask, self.source, character_numbers(self.source)
        kept, code, marks = mask.kept, mask.code, mask.marks
        rewritten = iter([*_differences(source, mask.text), len(source)])
        next_rewritten = next(rewritten)
        last = 0  # Where the paragraph's text ends so far, if it has any.
        skipped = 0  # Where reading goes on.
        events: Iterable[Any] = PARSER.events_with_range(source)
        for event, span in events:
            start, end = places[span["start"]], places[span["end"]]
            if start < skipped:
                continue
            kind, value = event.popitem() if type(event) is dict else (event, event)
            if kind == "Text":
                while next_rewritten < start:
                    next_rewritten = next(rewritten)
                if len(value) != end - start and source[start : start + 1] == "&":
                    mask.write(start, end, value)
                elif next_rewritten < end:
                    self._keep_rewritten(start, end)
                else:
                    kept += start, end
                last = end
            elif kind == "SoftBreak" or kind == "HardBreak":
                marks[last if last and source[last:start].isspace() else start] = "\n"
            elif kind == "End" or kind == "Start":
                name = value if type(value) is str else next(iter(value))
                if name in _INLINE:
                    continue
                if name == "Image":
                    skipped = end
                    continue
                if last:
                    marks[last], last, self._code_start = PARAGRAPH_END, 0, None
                if kind == "End":
                    continue
                if name == "CodeBlock":
                    if value[name] != "Indented":
                        self._read_block(start, end)
                    skipped = end
                elif name == "Paragraph" and source[start] in "ie" and MODULE.match(source, start):
                    skipped, self.has_module = end, True
                elif name == "HtmlBlock":
                    if _ONLY_COMMENT.fullmatch(source, start, end):
                        skipped = end
                    else:
                        self._html.append([])
            elif kind == "Code":
                if len(value) == end - start - 2 and source[start - 1] != "}":
                    span = start + 1, end - 1
                    kept += span
                    code += span
                else:
                    self._read_code(start, end)
                last = end
            elif kind == "Html":
                self._html[-1].append((start, end))
            elif kind == "InlineHtml":
                self._read_tag(start, end)
            elif kind == "InlineMath" or kind == "DisplayMath":
                self._read_formula(start, end, is_inline=kind == "InlineMath")
                last = end

    def _keep_rewritten(self, start: int, end: int) -> None:
        self.mask.kept += start, end
        if self._code_start is None:
            pairs = zip(self.source[start:end], self.mask.text[start:end], strict=True)
            for at, (new, old) in enumerate(pairs, start):
                if new != old and old != "\r":
                    self.mask.marks[at] = BLANK if new == dialects.FILLER else new

    def _read_code(self, start: int, end: int) -> None:
        mask, source = self.mask, self.source
        marked = source[start:end]
        ticks = len(marked) - len(marked.lstrip("`"))
        role = source[start - 1] == "}" and _ROLE.search(source, max(0, start - 40), start)
        if role:
            mask.dropped += role.span()
            directives.read_role(mask, role[1], start + ticks, end - ticks)
        else:
            mask.keep_code(start + ticks, end - ticks)
        if "\n" in marked:  # Its next line may be quoted.
            for margin in re.finditer(r"\n[ \t]*(>[ \t>]*)", marked):
                mask.dropped += start + margin.start(1), start + margin.end(1)

    def _read_tag(self, start: int, end: int) -> None:
        tag = _TAG.match(self.source, start)
        name = tag[2].lower() if tag else ""
        if name == "br" or name in _BLOCK_TAGS:
            self.mask.marks[start] = " " if name == "br" else PARAGRAPH_END
        elif tag and name in CODE_TAGS:
            if not tag[1] and self._code_start is None:
                self._code_start = end
            elif tag[1] and self._code_start is not None:
                self.mask.code += self._code_start, start
                self._code_start = None

    def _read_formula(self, start: int, end: int, is_inline: bool) -> None:
        """What lies between two prices is no formula."""
        if not is_inline:
            self.mask.marks[start] = HOLE
        elif self.source[end : end + 1].isdigit() or _WORDS.search(self.source, start, end):
            self.mask.kept += start, end
        else:
            self.mask.keep_code(start + 1, end - 1)

    def _read_block(self, start: int, end: int) -> None:
        directive = _DIRECTIVE.match(self.source, start, end)
        if not directive:
            return
        if directive[2] == "eval-rst":
            body = self.mask.text[directive.end() : end].rstrip().rstrip("`~")
            self.mask.include(directive.end(), read_rst(body))
        elif not any(p.fullmatch(directive[2]) for p in (directives.NOT_PROSE, _LANGUAGES)):
            self.boxes.append((start, end))

    def _read_html(self) -> None:
        """All the blocks together, since an element may begin in one and end in another."""
        lines = [line for block in self._html for line in block]
        first = at = lines[0][0]
        parts: list[str] = []
        for start, end in lines:
            parts += " " * (start - at), self.source[start:end]
            at = end
        masked, code = read_html("".join(parts).replace(dialects.FILLER, BLANK))
        for block in self._html:
            start, end = block[0][0], block[-1][1]
            self.mask.include(start, Prose(masked[start - first : end - first], ()))
            if self.source[end - 1] == "\n":
                self.mask.marks[end - 1] = PARAGRAPH_END
        self.mask.code += [first + edge for span in code for edge in span]


def _differences(one: str, other: str) -> list[int]:
    return [] if one == other else np.flatnonzero(code_points(one) != code_points(other)).tolist()


def character_numbers(source: str) -> Sequence[int]:
    """The number of the character at each byte, since the parser counts in UTF-8."""
    if source.isascii():
        return range(len(source) + 1)
    is_first = np.frombuffer(source.encode(), np.uint8) & 0xC0 != 0x80
    return np.append(0, np.cumsum(is_first)).data
