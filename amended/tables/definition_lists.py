"""Glossaries inside documents: definition lists in HTML and Markdown, and Sphinx's directive."""

import itertools
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyromark
import turbohtml

from amended.tables.other_formats import HTML, MARKDOWN, RST
from amended.tables.references import Row

LONGEST_OPENING = 80
"""A first paragraph up to this long that ends in a colon says nothing without what follows."""

_NOT_READ = (
    "script, style, template, nav, pre, figure, .headerlink, .classifier, .toc, [role=navigation], "
    "dl.footnote, dl.citation, .footnote-reference, sup:has(a[href^='#'])"
)
_HEADINGS = [f"h{level}" for level in range(1, 7)]
_TITLE = re.compile(r"glos+a|terminolog|vocabular|\b(?:terms|definitions)\b", re.IGNORECASE)
_PARAGRAPHS = {"p", "div", "blockquote", "section", "details", "aside"}
_BLOCKS = {*_PARAGRAPHS, "ul", "ol", "dl", "table", "hr", *_HEADINGS}
_SPACED = {*_BLOCKS, "br", "li", "dt", "dd", "td", "th"}
_MARKDOWN = pyromark.Markdown(
    options=pyromark.Options.ENABLE_DEFINITION_LIST
    | pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_YAML_STYLE_METADATA_BLOCKS
)
_DIRECTIVE = re.compile(r"(?m)^( *)\.\. +glossary *::.*\n((?:(?:\1 +\S.*| *)\n)*)")
_MYST_DIRECTIVE = re.compile(r"(?ms)^(`{3,}|:{3,}|~{3,}) *\{glossary\}[^\n]*\n(.*?)^\1")
_NO_ENTRY = re.compile(r"\.\.(?: |$)|:[\w-]+:(?: |$)|% ")  # A comment, a label or an option.
_INTERPRETED = re.compile(r"(?::([\w:.+-]+):)?`(.*)`(?::[\w:.+-]+:|_*)", re.DOTALL)
_NOTICES = re.compile(r"\.\. +(?:note|warning|important|tip|caution|hint|attention|seealso) *::")


def read_definitions(content: bytes, form: str) -> list[Row]:
    """A row for each definition. Its first paragraph defines, and any others are details."""
    if form == HTML:
        return _read_page(turbohtml.parse(content, detect_encoding=True))
    text = re.sub(r"\r\n?", "\n", content.decode()).expandtabs(8 if form == RST else 4) + "\n"
    if form == RST:
        return _read_sphinx(text)
    return _read_markdown(text) if form == MARKDOWN else []


def _rows(terms: list[str], definitions: list[list[str]], anchor: str | None = None) -> list[Row]:
    """Terms that share a definition are aliases of the first, and each definition is a sense."""
    if not (terms := list(filter(None, terms))):
        return []
    rows = []
    for paragraphs in [each for each in definitions if each] or [[""]]:
        definition, *details = paragraphs
        while details and definition.endswith(":") and len(definition) <= LONGEST_OPENING:
            definition += f" {details.pop(0)}"
        row: Row = {"concept": terms[0], "definition": definition, "aliases": terms[1:]}
        others = {"details": "\n\n".join(details), "anchor": anchor}
        rows.append(row | {name: cell for name, cell in others.items() if cell})
    return rows


def _read_page(page: Any, has_term_a_line: bool = False) -> list[Row]:
    for element in page.select(_NOT_READ):
        element.extract()
    # A list inside a definition is part of it, unless it is marked as a glossary itself.
    lists = page.select("dl.glossary") or page.select("dl:not(dd dl, header dl, footer dl)")
    rows: list[Row] = []
    for each in lists:
        for terms, definitions in _groups(each):
            texts = [_text(term) for term in terms]
            texts = [line for t in texts for line in t.split("\n")] if has_term_a_line else texts
            paragraphs = [_paragraphs(definition.children) for definition in definitions]
            rows += _rows([_term(text) for text in texts], paragraphs, _anchor(terms))
    return rows or _read_sections(page)


def _read_sections(page: Any) -> list[Row]:
    """Under a title that says what it is, a glossary may have a heading for each term."""
    title, *headings = page.select(", ".join(_HEADINGS)) or [None]
    if title is None or len(headings) < 2 or not _TITLE.search(title.text):
        return []
    level = Counter(heading.tag for heading in headings).most_common(1)[0][0]
    rows: list[Row] = []
    for heading in (each for each in headings if each.tag == level):
        below = itertools.takewhile(
            lambda node: getattr(node, "tag", "") not in _HEADINGS, heading.next_siblings
        )
        rows += _rows([_term(_text(heading))], [_paragraphs(below)], _anchor([heading]))
    return rows


def _anchor(terms: list[Any]) -> str | None:
    marked = (each for term in terms for each in (term, *term.select("[id], a[name]")))
    return next(filter(None, (each.attr("id") or each.attr("name") for each in marked)), None)


def _groups(definition_list: Any) -> Iterator[tuple[list[Any], list[Any]]]:
    terms: list[Any] = []
    definitions: list[Any] = []
    for item in definition_list.select(":scope > :is(dt, dd), :scope > div > :is(dt, dd)"):
        if item.tag == "dt" and definitions:
            yield terms, definitions
            terms, definitions = [], []
        (terms if item.tag == "dt" else definitions).append(item)
    if definitions:
        yield terms, definitions
    else:
        yield from (([term], []) for term in terms)


def _paragraphs(nodes: Iterable[Any]) -> list[str]:
    texts = [""]
    for node in nodes:
        tag = getattr(node, "tag", None)
        if tag not in _BLOCKS:
            texts[-1] += _text(node)
        elif not (tag == "dl" and node.has_class("glossary")):
            texts += [*(_paragraphs(node.children) if tag in _PARAGRAPHS else [_text(node)]), ""]
    return list(filter(None, map(_tidy, texts)))


def _text(node: Any) -> str:
    if not isinstance(node, turbohtml.Element):
        return node.text if isinstance(node, turbohtml.Text) else ""
    if node.tag in ("ul", "ol"):
        return _joined(map(_text, node.children))
    inner = "".join(map(_text, node.children))
    return f" {inner} " if node.tag in _SPACED else inner


def _joined(items: Iterable[str]) -> str:
    """A list on one line, with a semicolon where nothing else would part two items."""
    return " " + re.sub(r"(?<![.,:;!?])\n", "; ", "\n".join(filter(None, map(_tidy, items)))) + " "


def _tidy(text: str) -> str:
    return " ".join(text.split())


def _term(text: str) -> str:
    return re.sub(r"(?<=[\w)]) ?:$", "", _tidy(text))


def _read_markdown(text: str) -> list[Row]:
    if bodies := [each[2] for each in _MYST_DIRECTIVE.finditer(text)]:
        lists = [body for body in bodies if re.search("(?m)^: ", body)]
        indented = (body for body in bodies if body not in lists)
        rows = [row for body in indented for row in _read_entries(body, _markdown_paragraphs)]
        return rows + _read_markdown("\n".join(lists))
    # With no blank line between two entries, the second term would go on with the definition.
    text = re.sub(r"(?m)^((?: {0,3}:| ) .*\n)(?=[^\s:].*\n {0,3}: )", r"\1\n", text)
    return _read_page(_rendered(text), has_term_a_line=True)


def _rendered(markdown: str) -> Any:
    """Without the anchors and attributes of site generators, and the roles of MyST."""
    plain = re.sub(r"\{:? *[#.][\w-][^{}\n]*\}|\{[\w:-]+\}(?=`)", "", markdown)
    return turbohtml.parse_fragment(_MARKDOWN.html(plain))


def _markdown_paragraphs(source: str) -> list[str]:
    return _paragraphs(_rendered(source).children)


def _read_sphinx(text: str) -> list[Row]:
    rows: list[Row] = []
    for body in (directive[2] for directive in _DIRECTIVE.finditer(text)):
        rows += _read_entries(body, _rst_paragraphs) + _read_sphinx(body)
    return rows


def _read_entries(body: str, read: Callable[[str], list[str]]) -> list[Row]:
    """As Sphinx does: a term on each line at the margin, and their definition indented below."""
    body = textwrap.dedent(re.sub(r"\A(?: *:[\w-]+:(?: .*)?\n)+", "", body))
    rows: list[Row] = []
    for entry in re.finditer(r"(?m)((?:^\S.*\n)+)((?:^(?: .*)?\n)*)", body):
        lines = [line for line in entry[1].splitlines() if not _NO_ENTRY.match(line)]
        # After " : " comes the key by which an index groups the term.
        terms = [_inline(line.split(" : ")[0], read) for line in lines]
        rows += _rows(terms, [read(textwrap.dedent(entry[2]))])
    return rows


def _inline(term: str, read: Callable[[str], list[str]]) -> str:
    """After a word, a term such as `1.` or `...` is not taken for the markup of a block."""
    return "".join(read(f"x {term}"))[2:] if re.search(r"[`*\\_]", term) else term.strip()


def _rst_paragraphs(source: str) -> list[str]:
    from docutils import frontend, utils
    from docutils.parsers.rst import Parser

    # No directive is run: a notice becomes a quotation, and any other a comment.
    source = _NOTICES.sub(lambda _: "..\n\n  ", source)
    source = re.sub(r"(?<!\S)(\.\. +\S+?) ?::(?!\S)", r"\1", source)
    settings = frontend.get_default_settings(Parser)
    settings.report_level = settings.halt_level = 5
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.line_length_limit = len(source) + 1
    Parser().parse(source, tree := utils.new_document("", settings))
    return list(filter(None, (_tidy(_shown(block)) for block in tree.children)))


def _shown(node: Any) -> str:
    from docutils import nodes

    hidden = nodes.Invisible | nodes.system_message | nodes.literal_block | nodes.doctest_block
    if isinstance(node, hidden | nodes.footnote | nodes.footnote_reference):
        return "" if not isinstance(node, nodes.target) else node.astext()
    if isinstance(node, nodes.problematic) and (role := _INTERPRETED.fullmatch(node.rawsource)):
        # One of Sphinx's roles, which docutils does not know.
        title = re.sub(r"(?<=\S)\s+<[^<>]*>\Z", "", role[2]).removeprefix("!")
        return title.rpartition(".")[2].lstrip("~") if title.startswith("~") else title
    if isinstance(node, nodes.Text):
        return node.astext()
    if isinstance(node, nodes.bullet_list | nodes.enumerated_list):
        return _joined(map(_shown, node.children))
    return ("" if isinstance(node, nodes.TextElement) else " ").join(map(_shown, node.children))
