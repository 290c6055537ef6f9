"""Wikitext to plain text, with a mark wherever a sentence has lost something.

This reads mwparserfromhell's tokens and builds no tree, which would take several times as long.
"""

import html
import itertools
import re
from collections.abc import Iterable, Iterator

from mwparserfromhell.parser import CTokenizer, ParserError, tokens

from amended.text.documents import HOLE

MAX_UNCLOSED = 200
"""Per page. The parser searches to the end of the page for each, so its time is their product."""

_ITEM = "\x01"  # Begins a list item. XML cannot hold this character.

# MediaWiki also takes these out before it parses. They are a third of an article's bytes.
_COMMENTS_AND_FOOTNOTES = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|ref\b[^<>]*(?:(?<=/)>|>(?:[^<]++|<(?!/?ref\b))*+</ref\s*>))",
    re.DOTALL | re.IGNORECASE,
)
_APPENDIX = re.compile(
    r"\n== *(?:See also|References|Further reading|External links) *==.*?(?=\n==[^=]|\Z)", re.DOTALL
)
_STYLE = re.compile(r"''(?:'''|'(?!'))?|__[A-Z]+__")
_ITALIC_POSSESSIVE = re.compile(r"''(?<!''')([^'\n]{1,80})'''s\b")
# A "<" that begins no whole tag is text, as in MediaWiki. The parser would search on for its end.
_STRAY_ANGLE = re.compile(
    r"""<(?!/?[a-zA-Z](?:[^<>=]++|=\s*+(?:"[^<>"]*+"|'[^<>']*+'|(?!["'])))*+>)"""
)
# Plain links would be over half of the tokens. A label that could become markup is left to them.
_PLAIN_LINK = re.compile(
    r"\[\[(?:[^\[\]{}<>|:&\n]++\|(?=[^\W_])|(?=[^\W_][^\[\]_]*+\]))([^\[\]{}<>|:&=\n]++)\]\]"
)
_PAIRS = [
    (re.compile(r"\{\{|\}\}"), "}}"),
    (re.compile(r"[\[\]]"), "]"),
    (re.compile(r"\n *(\{\||\|\})"), "|}"),
    (re.compile(r"<(/?)(?![bh]r\b)[a-zA-Z][^<>]*+(?<!/)>"), "/"),
]
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]*$")
_OTHER_LANGUAGE = re.compile(r"[a-z]{2,3}(?:-[a-z-]+)?|simple")

# Footnotes, requests for a source, and notices: the sentence is whole without them.
_ANNOTATION = re.compile(
    r"(?:sfn\w*|efn.*|refn|r|rp|ref|ref label|#tag:ref|cn|fact|.* needed|clarify|dubious|vague"
    r"|when|who|which|where|why|how|by whom|according to whom|failed verification|verify source"
    r"|better source|unreliable source|dead link|update after|.*[ -]inline|anchor|clear|-"
    r"|short description|use .*|pp(?:-.*)?|(?:good|featured) article|infobox.*|main|see also"
    r"|further|about|for|other uses.*|redirect.*|distinguish|defaultsort:.*|displaytitle:.*)\??"
)
_MEASURE = re.compile(r"convert|cvt|val|s?frac|nowrap|formatnum:.*")  # "approx.{{convert|3|km}}"
_PUNCTUATION = {"'": "'", "'s": "'s", "nbsp": " ", "ndash": "–", "mdash": "—", "snd": " – "}

_SILENT_TAGS = {"ref", "references", "includeonly", "templatestyles", "section", "indicator"}
_NON_PROSE_TAGS = {"table", "gallery", "imagemap", "timeline", "pre", "poem", "graph", "mapframe"}
_HOLE_TAGS = {"math", "chem", "ce", "score", "hiero", "source", "syntaxhighlight", "sup"}
_BLOCK_TAGS = {"p", "div", "blockquote", "center", "hr", "ul", "ol", "dl", "li", "dt", "dd"}

_Tokens = Iterator[tokens.Token]


class Renderer:
    """Renders the pages of one wiki, given its own names for files and categories."""

    def __init__(self, hidden_namespaces: Iterable[str] = ()) -> None:
        names = ["file", "image", "media", "category", *hidden_namespaces]
        self._hidden_namespaces = {name.lower() for name in names if name}

    def plain_text(self, wikitext: str) -> str | None:
        """The page's prose, a paragraph to a line; None if it is too broken to parse."""
        wikitext = _APPENDIX.sub("", _COMMENTS_AND_FOOTNOTES.sub("", wikitext))
        wikitext = _STRAY_ANGLE.sub("&lt;", wikitext)
        if "<nowiki>" not in wikitext:
            wikitext = _PLAIN_LINK.sub(r"\1", wikitext)
        if _unclosed(wikitext) > MAX_UNCLOSED:
            return None
        try:
            # Bold and italic need not nest, so the parser is told to leave them alone.
            text, _ = self._until(iter(CTokenizer().tokenize(wikitext, 0, True)))
        except (ParserError, RecursionError):
            return None
        return _paragraphs(_STYLE.sub("", _ITALIC_POSSESSIVE.sub(r"\1's", text)))

    def _until(self, stream: _Tokens, *ends: type) -> tuple[str, type | None]:
        """The text up to one of the tokens `ends`, and which it was."""
        parts: list[str] = []
        for token in stream:
            kind = type(token)
            if kind is tokens.Text:
                parts.append(token["text"])
            elif kind in ends:
                return "".join(parts), kind
            elif kind is tokens.WikilinkOpen:
                parts.append(self._link(stream))
            elif kind is tokens.TemplateOpen:
                parts.append(_template(stream, before=parts[-1] if parts else ""))
            elif kind is tokens.TagOpenOpen:
                parts.append(self._tag(stream, token.get("wiki_markup")))
            elif kind is tokens.HTMLEntityStart:
                parts.append(_entity(stream))
            elif kind is tokens.ExternalLinkOpen:
                parts.append(self._external_link(stream, token.get("brackets")))
            elif kind is tokens.HeadingStart:
                _skip(stream, tokens.HeadingStart, tokens.HeadingEnd)
                parts.append("\n\n")
            elif kind is tokens.ArgumentOpen:
                _skip(stream, tokens.ArgumentOpen, tokens.ArgumentClose)
                parts.append(HOLE)
        return "".join(parts), None

    def _link(self, stream: _Tokens) -> str:
        target, end = self._until(stream, tokens.WikilinkSeparator, tokens.WikilinkClose)
        is_labelled = end is tokens.WikilinkSeparator
        label = self._until(stream, tokens.WikilinkClose)[0] if is_labelled else ""
        prefix, colon, _ = target.partition(":")
        if not colon:
            return label or target.replace("_", " ")
        if prefix.strip().lower() in self._hidden_namespaces:
            return ""
        if label or prefix[:1].isupper():  # "Star Trek: Voyager"
            return label or target
        return "" if _OTHER_LANGUAGE.fullmatch(prefix) else HOLE

    def _external_link(self, stream: _Tokens, has_brackets: bool | None) -> str:
        _, end = self._until(stream, tokens.ExternalLinkSeparator, tokens.ExternalLinkClose)
        if end is tokens.ExternalLinkSeparator:
            return self._until(stream, tokens.ExternalLinkClose)[0]
        return "" if has_brackets else HOLE  # A footnote's number, or a bare address.

    def _tag(self, stream: _Tokens, wiki_markup: str | None) -> str:
        name = str(next(stream).get("text")).lower()
        if name in _SILENT_TAGS or name in _NON_PROSE_TAGS or name in _HOLE_TAGS:
            _skip(stream, tokens.TagOpenOpen, tokens.TagCloseClose, tokens.TagCloseSelfclose)
            return HOLE if name in _HOLE_TAGS else "" if name in _SILENT_TAGS else "\n\n"
        _, end = self._until(stream, tokens.TagCloseOpen, tokens.TagCloseSelfclose)
        content = ""
        if end is tokens.TagCloseOpen:
            content, _ = self._until(stream, tokens.TagOpenClose)
            self._until(stream, tokens.TagCloseClose)
        if wiki_markup:
            return f"\n{_ITEM}"
        return f"\n\n{content}\n\n" if name in _BLOCK_TAGS else " " if name == "br" else content


def _template(stream: _Tokens, before: str) -> str:
    first = next(stream)
    name = first["text"].strip().lower().replace("_", " ") if type(first) is tokens.Text else ""
    if type(first) is tokens.TemplateOpen:
        _skip(stream, tokens.TemplateOpen, tokens.TemplateClose)
    if type(first) is not tokens.TemplateClose:
        _skip(stream, tokens.TemplateOpen, tokens.TemplateClose)
    if name in _PUNCTUATION:
        return _PUNCTUATION[name]
    # Whatever is attached to the end of a sentence is a note on it.
    is_note = _SENTENCE_END.search(before[-4:]) and not _MEASURE.fullmatch(name)
    return "" if is_note or _ANNOTATION.fullmatch(name) else HOLE


def _entity(stream: _Tokens) -> str:
    name = ""
    while (kind := type(token := next(stream))) is not tokens.HTMLEntityEnd:
        name += "#" if kind is tokens.HTMLEntityNumeric else token.get("text", "x")
    return html.unescape(f"&{name};")


def _skip(stream: _Tokens, opening: type, *closings: type) -> None:
    """Pass over the rest of a construct, and over others of its kind inside it."""
    depth = 1
    for kind in map(type, stream):
        if kind is opening:
            depth += 1
        elif kind in closings and not (depth := depth - 1):
            return


def _unclosed(wikitext: str) -> int:
    """How many brackets and tags are opened and not closed afterwards."""
    total = 0
    for pattern, closing in _PAIRS:
        steps = (-1 if mark == closing else 1 for mark in pattern.findall(wikitext))
        depths = list(itertools.accumulate(steps, initial=0))
        total += depths[-1] - min(depths)
    return total


def _paragraphs(text: str) -> str:
    """Join the lines of each paragraph, less the templates that stand between its sentences."""
    paragraphs: list[str] = []
    is_open = False
    for line in text.split("\n"):
        is_item = line.startswith(_ITEM)
        line = line.replace(_ITEM, "").strip()
        is_mid_sentence = is_open and not _SENTENCE_END.search(paragraphs[-1][-4:])
        if not line or not (is_mid_sentence or line.strip(f"{HOLE} ")):
            is_open = False
        elif is_mid_sentence and not is_item:
            paragraphs[-1] += f" {line}"
        else:
            paragraphs.append(line)
            is_open = not is_item
    return "\n".join(paragraphs)
