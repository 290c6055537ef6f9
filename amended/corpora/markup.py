"""The prose of Markdown and reStructuredText, with every word left at its place in the file."""

import functools
import itertools
import re
from typing import Any

from amended.corpora.extraction import ADDRESS, from_html
from amended.text.documents import BLANK, HOLE

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")
_TAG = re.compile(r"<!--.*?-->|<(script|style|pre|code)\b.*?</\1>|<[^<>]*>", re.DOTALL)
_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)\r?\n[\w#].*?\n(\1|\.\.\.)(?=\r?\n|\Z)", re.DOTALL)
_LINK_TARGET = re.compile(r"\](?:\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\])?")
_DIRECTIVE = re.compile(
    r"^([ \t]*)\.\. +([\w:-]+)::(.*)((?:\n\1[ \t]+:[\w-]+:(?: .*|\r?))*)$", re.M
)
_NOT_PROSE_DIRECTIVE = re.compile(
    r".*(?:code|include|table|test|python|plot|graph|toc|math|image|literal|auto).*|raw|index|meta"
)
_ADMONITION = re.compile("attention|caution|danger|error|hint|important|note|seealso|tip|warning")
_PROSE_ROLE = re.compile(r":(?:term|dfn|abbr|guilabel):`([^`<]+)|:(?:ref|doc):`([^`<]+)\s<")
_PARAGRAPH_END = "\N{PARAGRAPH SEPARATOR}"
_MAX_GAP = 5000


class _Mask:
    """A blank copy of a text, into which the pieces that a parser found are written in order."""

    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self._lines = [0, *itertools.accumulate(map(len, _LINE.findall(text)))]
        self.characters = [BLANK] * len(text)

    def __str__(self) -> str:
        return ADDRESS.sub(lambda url: HOLE.ljust(len(url[0]), BLANK), "".join(self.characters))

    def go_to(self, line: int) -> None:
        """Move on to a line, counted from 0."""
        self.at = max(self.at, self._lines[min(max(line, 0), len(self._lines) - 1)])

    def keep(self, piece: str) -> None:
        """Copy the next occurrence of each word of a piece of prose."""
        for word in re.findall(r"\s+|\w+|\S", piece):
            if word.isspace():
                self.space(" ")
            else:
                self.replace(word, word)

    def replace(self, piece: str, mark: str = "") -> None:
        """Pass over the next occurrence of a piece, and leave a mark that is no longer than it."""
        for word in piece.split():
            if (at := self.text.find(word, self.at, self.at + _MAX_GAP + len(word))) >= 0:
                self.characters[at : at + min(len(mark), len(word))] = mark[: len(word)]
                self.at, mark = at + len(word), ""

    def space(self, mark: str) -> None:
        """Put white space after the last word, where some character always is that is not read."""
        if self.at < len(self.text) and self.characters[self.at] != _PARAGRAPH_END:
            self.characters[self.at] = mark


def mask_markdown(text: str) -> str:
    """CommonMark with GitHub's tables. Code or an address inside a sentence is a hole."""
    plain = _FRONT_MATTER.sub(_blank_lines, text)
    mask = _Mask(plain)
    for block in _markdown_parser().parse(plain):
        if block.map:
            mask.go_to(block.map[0])
        if block.type == "html_block":
            _mask_html(mask, block.content, end_line=block.map[1])
        elif block.type == "inline":
            _mask_inline(mask, block.children)
            mask.space(_PARAGRAPH_END)
    return str(mask)


def _mask_html(mask: _Mask, source: str, end_line: int) -> None:
    start = mask.at
    mask.go_to(end_line)
    inner = _Mask(_TAG.sub(lambda tag: BLANK * len(tag[0]), mask.text[start : mask.at]))
    for paragraph in from_html(source).replace(HOLE, " ").split("\n"):
        inner.keep(paragraph)
        inner.space(_PARAGRAPH_END)
    mask.characters[start : mask.at] = inner.characters


def _mask_inline(mask: _Mask, tokens: list[Any]) -> None:
    in_code = False
    for token in tokens:
        if token.type == "html_inline":
            if tag := re.match(r"<(/?)(?:code|kbd|tt|samp)\b", token.content):
                in_code = not tag[1]
            mask.replace(token.content, " " if token.content.startswith("<br") else "")
        elif token.type == "code_inline" or (in_code and token.type == "text"):
            mask.replace(f"{token.markup} {token.content} {token.markup}", HOLE)
        elif token.type == "text_special":
            mask.replace(token.markup, token.content)
        elif token.type == "text":
            mask.keep(token.content)
        elif token.type in ("softbreak", "hardbreak"):
            # A word that was broken at the end of a line is mended later, as in plain text.
            is_broken = re.fullmatch(r"[^\W\d_][-‐\xad]", mask.text[mask.at - 2 : mask.at])
            mask.space("\n" if is_broken else " ")
        elif token.type == "image" or (token.type == "link_close" and token.info != "auto"):
            mask.replace(f"![ {token.content}" if token.type == "image" else "")
            if target := _LINK_TARGET.search(mask.text, mask.at):
                mask.at = target.end()


@functools.cache
def _markdown_parser() -> Any:
    from markdown_it import MarkdownIt

    # Unjoined, escapes and entities still say how they were written.
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("text_join")


def mask_rst(text: str) -> str:
    """The same for reStructuredText, with Sphinx's roles and directives. Tables are left out."""
    from docutils import frontend, nodes, utils
    from docutils.parsers.rst import Parser

    # The parser breaks lines at more characters than editors do.
    plain = _DIRECTIVE.sub(_without_directive, re.sub("[\x1c-\x1e\x85\u2028\u2029]", " ", text))
    settings = frontend.get_default_settings(Parser)
    settings.report_level = settings.halt_level = 5
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.line_length_limit = len(text) + 1
    tree = utils.new_document("", settings)
    Parser().parse(plain, tree)
    for unwanted in list(tree.findall(lambda n: isinstance(n, nodes.table | nodes.system_message))):
        unwanted.clear()

    mask = _Mask(plain)
    kinds = nodes.paragraph | nodes.title | nodes.term | nodes.line | nodes.attribution
    for block in tree.findall(lambda node: isinstance(node, kinds)):
        mask.go_to((block.line or 0) - (1 if isinstance(block, nodes.paragraph) else 2))
        mask.at = max(mask.at, plain.find(block.rawsource.partition("\n")[0], mask.at))
        for node in block.children:
            if isinstance(node, nodes.Text):
                mask.keep(node.astext())
                continue
            start, words = mask.at, ""
            if isinstance(node, nodes.emphasis | nodes.strong | nodes.reference):
                words = node.astext() if node.astext() in node.rawsource else ""
            elif role := _PROSE_ROLE.match(node.rawsource):
                words = role[1] or role[2]
                mask.replace("`")
            is_note = isinstance(node, nodes.footnote_reference | nodes.citation_reference)
            if is_note and mask.characters[start] == " ":
                mask.characters[start] = BLANK
            if words:
                mask.keep(words)
                mask.at = start
            if not isinstance(node, nodes.target):
                mask.replace(node.rawsource, "" if words or is_note else HOLE)
        mask.space(_PARAGRAPH_END)
    return str(mask)


def _without_directive(directive: re.Match[str]) -> str:
    """Make code a comment, and any other body a quotation. So no directive is ever run."""
    indent, name, argument, _ = directive.groups()
    blank = _blank_lines(directive)
    if _NOT_PROSE_DIRECTIVE.fullmatch(name):
        return f"{indent}.. x{blank[len(indent) + 4 :]}"
    if _ADMONITION.fullmatch(name) and argument.strip():
        # An item of a list has its lines indented in the same way.
        return directive[0].replace(f".. {name}::", "-  ".ljust(len(name) + 5, "\u200b"), 1)
    return blank


def _blank_lines(match: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]", " ", match[0])
