"""The prose of web pages, Word documents and PDFs."""

import io
import re
import warnings
import zipfile
from collections import Counter

from amended.storage import limits
from amended.text.documents import HOLE

_NOT_PROSE = (
    "head, title, script, style, template, noscript, nav, pre, svg, button, select, textarea, rt, "
    "rp, iframe, [hidden], [role=navigation], .headerlink, sup:has(a[href^='#'])"
)
ADDRESS = re.compile(r"(?:\b[a-z]{2,9}://|\bwww\.)[!#-;=?-~]*[\w/=]", re.ASCII)
_CODE = "code, kbd, samp, tt, var, math"
_INLINE = re.compile(
    "a|abbr|acronym|b|bd[io]|big|cite|data|del|dfn|em|font|i|img|ins|label|mark|nobr|q|ruby|s|small"
    "|span|strike|strong|su[bp]|time|u|wbr|code|kbd|samp|tt|var|math"
)
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_CODE_STYLES = "\n".join(
    [
        *(f"p[style-name^='{name}'] => pre" for name in ("Source Code", "Code", "HTML Pre", "toc")),
        *(f"r[style-name^='{name}'] => code" for name in ("Verbatim", "Code", "HTML Code")),
    ]
)
_MAX_XML_BYTES = 4 * limits.MAX_DOCUMENT_BYTES
_PAGES_WITH_A_RUNNING_HEAD = 3


def from_html(content: bytes | str) -> str:
    """A paragraph to a line, with a hole for each piece of code inside a sentence."""
    from bs4 import BeautifulSoup, NavigableString, Tag, UnusualUsageWarning

    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        page = BeautifulSoup(content, "lxml")
    unwanted, code = ({*map(id, page.select(each))} for each in (_NOT_PROSE, _CODE))
    parts, stack = [], [page.body or ""]
    while stack:
        node = stack.pop()
        if type(node) is str:
            parts.append(node)
        elif type(node) is NavigableString:  # Comments and the like are subclasses.
            is_raised = node.parent and node.parent.name == "sup"
            parts.append(re.sub(r"\s+", " ", node.translate(_RAISED) if is_raised else node))
        elif isinstance(node, Tag):
            # A line break in a paragraph is often only layout, so the lines are looked at later.
            edge = "" if _INLINE.fullmatch(node.name) else "\n" if node.name == "br" else "\n\n"
            inside = [HOLE] if id(node) in code else [] if id(node) in unwanted else node.contents
            stack += [edge, *reversed(inside), edge * (node.name != "br")]  # type: ignore[list-item]
    text = re.sub(r" *\n *", "\n", re.sub("  +", " ", ADDRESS.sub(HOLE, "".join(parts))))
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def from_docx(content: bytes) -> str:
    """The body with its tables and notes, as it reads with all tracked changes accepted."""
    import mammoth

    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    if sum(m.file_size for m in members if m.filename.endswith(".xml")) > _MAX_XML_BYTES:
        raise ValueError(f"its XML is longer than the limit of {_MAX_XML_BYTES >> 20} MiB")
    page = mammoth.convert_to_html(
        io.BytesIO(content), style_map=_CODE_STYLES, convert_image=lambda image: []
    )
    return from_html(re.sub(r'<a href="#\w+-ref-\d+">↑</a>', "", page.value))


def from_pdf(content: bytes) -> str:
    """The text layer line by line, less page numbers and running heads, which cut sentences."""
    import pypdfium2

    with pypdfium2.PdfDocument(content) as document:
        texts = [page.get_textpage().get_text_range() for page in document]
    # PDFium has its own mark for a hyphen at the end of a line.
    pages = [re.sub("[\x02\ufffe]", "-\n", text).strip().splitlines() for text in texts]
    for edge in (0, -1, 0, -1):
        heads = [re.sub(r"\d+", "", lines[edge]).strip() if lines else "" for lines in pages]
        counts = Counter(heads)
        for lines, head in zip(pages, heads, strict=True):
            is_repeated = counts[head] >= _PAGES_WITH_A_RUNNING_HEAD and not head.endswith(".")
            if len(lines) > 1 and (is_repeated or not head.strip("-– /")):
                del lines[edge]
    return "\n".join(line for lines in pages for line in lines)
