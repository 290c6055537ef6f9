"""The additions that site generators make to Markdown, rewritten as CommonMark.

Every rewriting is as long as what it replaces, so no word moves.
"""

import re

from amended.corpora import directives
from amended.corpora.masks import PARAGRAPH_END, blanked
from amended.text.documents import BLANK, HOLE

FILLER = "\x7f"
"""Is not read. To the parser it is part of a word, so it neither indents a line nor ends a link."""

_FRONT_MATTER = re.compile(r"\A(---|\+\+\+) *\n[\w#\"'].*?\n(\1|\.\.\.) *(?=\n|\Z)", re.DOTALL)
# These begin with the line feed before their line, since `^` is found several times as slowly.
_ADMONITION = re.compile(
    r"(\n[ \t>]*(?:(?:[-*+]|\d+\.) +)?)"
    r"((?:!!!|\?\?\?\+?) *[a-zA-Z][\w-]*(?: inline(?: end)?)?|===[!+]*(?= +[\"']))(.*)"
)
_TAB = re.compile(r"===[!+]* +[\"']")
_CONTAINER = re.compile(
    r"(\n[ \t>]*)(?::{3,}|/{3,})(?![^\s\w{])"
    r"(?: *\{([\w:-]+)\}| *\{.*\}| *[\w.-]+(?: *\|)?)?(.*)"
)
_CODE_CONTAINER = re.compile(
    rf"\n[ \t]*(:{{3,}}) *\{{(?:{directives.NOT_PROSE.pattern.replace('.*', '[a-z-]*')})\}}"
    r"(?:.*\n)+?[ \t]*\1"
)
_OPTIONS = re.compile(
    rf"(?:\n[ \t>]*{directives.OPTION}.*)+|\n[ \t]*--- *(?:\n.*\S.*)+?\n[ \t]*---"
)
_LABEL_OR_SNIPPET = re.compile(r'\n(?:\([\w:. -]+\)=| *--8<-- ".*") *(?=\n|\Z)')
_HIDDEN = re.compile(
    r"\{(?:\{[<%] *(?P<hugo>highlight|code|mermaid|comment)\b(?:[^{]|\{(?!\{[<%]))*"
    r"\{\{[<%] */ *(?P=hugo) *[>%]\}\}"
    r"|%-? *(?P<liquid>highlight|comment)\b(?:[^{]|\{(?!%))*\{%-? *end(?P=liquid) *-?%\})"
)
_INSIDE = r"(?:[^`\n]|\n(?![ \t]*\n)){0,1000}?"
_TEMPLATE = re.compile(
    rf"\{{(?:\{{[<%]-? *(?P<shortcode>/? *[\w/.-]+){_INSIDE}[>%]\}}\}}"
    rf"|(?P<value>\{{{_INSIDE}\}}\}})"
    rf"|%{_INSIDE}%\}}|/\*{_INSIDE}\*/\}}|#{_INSIDE}\}}|"
    r"(?::| *[#.][a-zA-Z]|(?<=[)\]]\{) *[\w-]+=)[^`\n{}]*\})"
)
_SHOWN_TEXT = re.compile(r'\btext="([^"]+)"')
_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_JSX = re.compile(
    r"(?P<code>(?P<fence>`{3,}|~{3,})[\s\S]*?(?P=fence)|(?P<ticks>`+)[^\n]*?(?P=ticks)|\\.)"
    r"|<(?P<block>pre|script|style|CodeBlock)\b[\s\S]*?</(?P=block)>"
    rf"""|</?(?:(?P<tag>[A-Za-z][\w.-]*)(?:\s(?:[^<>{{}}"']|"[^"]*"|'[^']*'|{_BRACES})*)?)?/?>"""
    rf"|(?P<value>{_BRACES})"
)
_INLINE_TAG = re.compile("a|b|br|code|em|i|img|kbd|span|strong|su[bp]")


def as_commonmark(text: str, is_mdx: bool) -> str:
    """For MkDocs, Docusaurus, Quarto, Hugo, Jekyll and MDX. Lines must end in line feeds."""
    text = "\n" + _FRONT_MATTER.sub(_blanked, text.replace(BLANK, FILLER))
    if "{" in text:
        text = _TEMPLATE.sub(_without_template, _HIDDEN.sub(_removed, text))
    if ":::" in text or "///" in text:
        text = _CODE_CONTAINER.sub(_blanked, text)
        for opening in [*_CONTAINER.finditer(text)][::-1]:
            if opening[2]:
                text = without_options(text, opening.end())
        text = _CONTAINER.sub(_container_as_heading, text)
    if "!!!" in text or "???" in text or _TAB.search(text):
        text = _ADMONITION.sub(_admonition_as_item, text)
    if ")=" in text or "--8<--" in text:
        text = _LABEL_OR_SNIPPET.sub(_blanked, text)
    return (_JSX.sub(_without_jsx, text) if is_mdx else text)[1:]


def as_heading(opening: str, directive: str | None, argument: str) -> str:
    """The first line of a box, as a heading that holds the box's title if it has one."""
    if directive and not directives.PROSE_ARGUMENT.fullmatch(directive):
        argument = blanked(argument)
    return "#".ljust(len(opening)) + re.sub(r"""^( *)["'\[](.*)["'\]]""", r"\1 \2 ", argument)


def without_options(text: str, at: int) -> str:
    """Blank the options of the MyST directive whose first line ends here."""
    options = _OPTIONS.match(text, at)
    return text[:at] + blanked(options[0]) + text[options.end() :] if options else text


def _blanked(match: re.Match[str]) -> str:
    return blanked(match[0])


def _admonition_as_item(match: re.Match[str]) -> str:
    """The body of an admonition or a tab is indented as that of a list's item is."""
    indent, opening, title = match.groups()
    if len(opening) < len("-   # "):  # As in `=== "Tab"`, where the quote takes the fifth column.
        title = re.sub(r"""["'](.*)["']""", rf"{FILLER}\1{PARAGRAPH_END}", title)
        return indent + "-".ljust(len(opening)) + title
    title = re.sub(r'^[\w -]*(?=".*" *$)', _blanked, title)
    return f"{indent}-   {as_heading(opening[4:], None, title)}"


def _container_as_heading(match: re.Match[str]) -> str:
    opening = match.string[match.end(1) : match.start(3)]
    return match[1] + as_heading(opening, match[2], match[3])


def _without_template(match: re.Match[str]) -> str:
    """A tag is no text, but a value or a lone shortcode inside a sentence stands for some."""
    if shown := match["shortcode"] and _SHOWN_TEXT.search(match[0]):
        return (FILLER * shown.start(1) + shown[1]).ljust(len(match[0]), FILLER)
    name = match["shortcode"]
    is_paired = name and (name[0] == "/" or f"/{name}" in match.string)
    return _removed(match, is_hole=bool(match["value"] or (name and not is_paired)))


def _without_jsx(match: re.Match[str]) -> str:
    if match["code"] or (_INLINE_TAG.fullmatch(match["tag"] or "") and "{" not in match[0]):
        return match[0]
    if match["value"] and re.search(r"(?m)^(?:import|export) .*\Z", _line_before(match)):
        return FILLER * len(match[0])  # With its blank lines, so the statement is one paragraph.
    is_cell = match["tag"] in ("td", "th", "li", "p", "summary", "dt", "dd")
    if is_cell and not _is_alone(match):
        return "<div".ljust(len(match[0]) - 1) + ">" if len(match[0]) > 4 else match[0]
    return _removed(match, is_hole=bool(match["value"]))


def _line_before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - 200) : match.start()].rpartition("\n")[2]


def _is_alone(match: re.Match[str]) -> bool:
    after = match.string[match.end() : match.end() + 80].partition("\n")[0]
    return not after.strip() and not _line_before(match).strip()


def _removed(match: re.Match[str], is_hole: bool = False) -> str:
    """On a line of its own, a tag parts paragraphs as an empty heading does."""
    if _is_alone(match) and not is_hole:
        return "#".ljust(len(match[0]))
    return (HOLE if is_hole and not _is_alone(match) else "").ljust(len(match[0]), FILLER)
