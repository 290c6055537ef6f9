"""What Sphinx's directives and roles hold, in reStructuredText and in MyST Markdown alike."""

import re

from amended.corpora.masks import Mask
from amended.text.documents import HOLE

NOT_PROSE = re.compile(
    r"(?:source)?code(?:-.*)?|.*-code|.*include|(?:parsed-)?literal.*|(?:doc)?test(?:code|setup"
    r"|cleanup|output)?|i?python\d?|jupyter-.*|nb(?:in|out)put|.*plot|graphviz|(?:di)?graph"
    r"|mermaid|uml|tikz|toctree|math|raw|index|meta|autosummary|productionlist|grammar-snippet"
    r"|(?:command|program)-output|console|prompt|bibliography|nbgallery"
)
"""Directives whose body is code or settings. That of any other, known or not, is prose."""

ADMONITIONS = "attention|caution|danger|error|hint|important|note|seealso|tip|warning|todo"
PROSE_ARGUMENT = re.compile(
    rf"admonition|{ADMONITIONS}"
    r"|topic|sidebar|margin|rubric|centered|epigraph|highlights|pull-quote|compound|impl-detail"
    r"|availability|(?:.*-)?(?:table|tab|card)|tab-item|dropdown|collapse|toggle|exercise"
    r"|prf:.*|version-?\w+|deprecated.*"
)
"""Directives whose first line is a title or begins their text. On others it is a name or a path."""

OPTION = r":[\w-][\w -]*:(?!\S)"

_PROSE_ROLES = re.compile(
    "term|dfn|abbr|guilabel|menuselection|emphasis|strong|su[bp](?:er)?(?:script)?"
)
_LINK_ROLES = re.compile(r"(?:.*:)?(?:ref|numref|doc|download|cite.*)|cite:.*")
_TARGET = re.compile(r"(?<=\S)\s+<[^<>]*>\Z")


def read_role(mask: Mask, name: str, start: int, end: int) -> None:
    """Show the text between a role's backquotes as Sphinx does."""
    content = mask.text[start:end]
    is_link = _LINK_ROLES.fullmatch(name)
    if title := _TARGET.search(content):
        end = start + title.start()
    elif is_link:  # Its words are the title of something else.
        mask.marks[start] = HOLE
        return
    elif content.startswith("~"):
        start += max(0, content.rfind(".")) + 1
    elif content.startswith("!") and name:
        start += 1
    if is_link or _PROSE_ROLES.fullmatch(name):
        mask.kept += start, end
    else:
        mask.keep_code(start, end)
