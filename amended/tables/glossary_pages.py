"""A glossary as a page to read and to link to, in Markdown, HTML or reStructuredText."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from amended.tables.entries import Entry

NOTICE = "Written by amended from a glossary. Edit that, since this page is written again."
"""Ends each page, in a comment."""

_STYLE = (
    ":root { color-scheme: light dark } "
    "body { max-width: 44rem; margin: 2rem auto; padding: 0 1rem; font: 1rem/1.5 system-ui } "
    "dt { margin-top: 1.5rem; font-weight: bold } dd { margin: 0 } p { margin: .4rem 0 } "
    ":target { background: Mark; color: MarkText }"
)
# Besides CommonMark's marks, those of tables, formulas, templates and MkDocs's extensions.
_MARKDOWN_MARKS = regex.compile(
    r"""[\\`*\[\]<>&"|{}$~^#]|(?<![^\W_])_|_(?![^\W_])|^[^\w\s]|(?<=^\d+)[.)]"""
    r"|(?<=[=+])[=+]|:(?=[\w+-]+:)"
)
_RST_MARKS = regex.compile(r"[\\`*_|]|^[^\w\s]|(?<=:):|(?<=^\w+)[.)]|(?<= ):(?= )")


class _Section(NamedTuple):
    anchor: str
    title: str
    paragraphs: list[str]


def slug(text: str) -> str:
    """Lower-case letters and digits without accents, joined by hyphens."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "-".join(re.findall(r"[^\W_]+", "".join(letters).lower()))


def anchors_of(entries: Sequence[Entry]) -> list[str]:
    """Such as `term-bank`. Among senses the id decides, so that a new one moves no other."""
    names = [_ascii(slug(entry.concept)) for entry in entries]
    uses, taken = Counter(names), Counter[str]()
    anchors = []
    for entry, name in zip(entries, names, strict=True):
        if uses[name] > 1 or not name:
            name = f"{name}-{_ascii(slug(entry.sense_id)).removeprefix(name)}"
        anchor = plain = slug(f"term-{name}")
        while taken[anchor]:
            taken[plain] += 1
            anchor = f"{plain}-{taken[plain]}"
        taken[anchor] += 1
        anchors.append(anchor)
    return anchors


def markdown_page(entries: Sequence[Entry], language: str = "en") -> str:
    """With a heading for each sense, which every site generator shows and lists."""
    blocks = ["# Glossary"]
    for anchor, title, paragraphs in _sections(entries):
        blocks.append(f'## <a id="{anchor}"></a>{as_markdown(title)}')
        blocks += map(as_markdown, paragraphs)
    return "\n\n".join([*blocks, f"[//]: # ({NOTICE})\n"])


def rst_page(entries: Sequence[Entry], language: str = "en") -> str:
    """With labels, since a `glossary` directive would clash with one that the project has."""
    blocks = [":orphan:", "Glossary\n========"]
    for anchor, title, paragraphs in _sections(entries):
        title = _as_rst(title)
        width = sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in title)
        blocks += f".. _{anchor}:", f"{title}\n{'-' * max(width, 4)}", *map(_as_rst, paragraphs)
    return "\n\n".join([*blocks, f".. {NOTICE}\n"])


def html_page(entries: Sequence[Entry], language: str = "en") -> str:
    """One definition list, which needs no other file."""
    lines = [
        f'<!DOCTYPE html>\n<html lang="{html.escape(language)}">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Glossary</title>\n<style>{_STYLE}</style>\n</head>",
        '<body>\n<h1>Glossary</h1>\n<dl class="glossary">',
    ]
    for anchor, title, paragraphs in _sections(entries):
        text = "".join(f"<p>{html.escape(each)}</p>" for each in paragraphs)
        lines.append(f'<dt id="{anchor}">{html.escape(title)}</dt>\n<dd>{text}</dd>')
    return "\n".join([*lines, f"</dl>\n</body>\n</html>\n<!-- {NOTICE} -->\n"])


def as_markdown(text: str) -> str:
    """One line that stays text. Dialects differ on backslashes, but all know numbered entities."""
    return _MARKDOWN_MARKS.sub(lambda mark: f"&#{ord(mark[0])};", " ".join(text.split()))


def _as_rst(text: str) -> str:
    line = _RST_MARKS.sub(r"\\\g<0>", " ".join(text.split()))
    # Nothing but backslashes would be a line under a title.
    return line if re.search(r"[^\\]", line) else f"\\ {line}"


def _ascii(name: str) -> str:
    """Sphinx keeps no other letters in an id."""
    return re.sub(r"[^\0-\x7f]", lambda letter: f"u{ord(letter[0]):x}", name)


def _sections(entries: Sequence[Entry]) -> Iterator[_Section]:
    """Notes and other columns may be for the editors alone, and are left out."""
    senses, seen = Counter(entry.concept for entry in entries), Counter[str]()
    pairs = zip(entries, anchors_of(entries), strict=True)
    for entry, anchor in sorted(pairs, key=lambda pair: (slug(pair[0].concept), pair[0].concept)):
        seen[entry.concept] += 1
        number = f" ({seen[entry.concept]})" if senses[entry.concept] > 1 else ""
        paragraphs = [entry.definition or "", *re.split(r"\n\s*\n", entry.cell("details"))]
        paragraphs += [f"Also: {'; '.join(entry.aliases)}"] if entry.aliases else []
        paragraphs += [f"Example: {example}" for example in entry.examples]
        yield _Section(anchor, entry.concept + number, list(filter(str.strip, paragraphs)))
