"""The prose of a Word document, as it reads with all tracked changes accepted.

Every piece of text in the XML is read unless it is known to be hidden. Converters go the other
way, and lose whatever they do not know, such as fields, ruby text and newer text boxes.
"""

import io
import posixpath
import re
import zipfile
from typing import Any

from amended.corpora.masks import LINE_BREAK, PARAGRAPH_END, Mask, Prose
from amended.storage import limits
from amended.text.documents import HOLE

_MAX_XML_BYTES = 4 * limits.MAX_DOCUMENT_BYTES
_PARTS_WITH_TEXT = ("footnotes", "endnotes", "diagramData")
_HIDDEN = frozenset(["del", "moveFrom", "rt", "pPr", "rPr", "sdtPr", "instrText"])
_CHARACTERS = {
    **dict.fromkeys(("br", "cr"), LINE_BREAK),
    **dict.fromkeys(("tab", "ptab"), " "),
    **dict.fromkeys(("oMath", "oMathPara"), HOLE),
    "noBreakHyphen": "\N{NON-BREAKING HYPHEN}",
    "softHyphen": "\N{SOFT HYPHEN}",
}
_NOT_PROSE_STYLE = re.compile(r"source ?code|code\b|html ?pre|toc ?\d", re.IGNORECASE)
_CODE_STYLE = re.compile(r"verbatim|code|html ?code|inline ?code", re.IGNORECASE)
_SYMBOL_FONT = dict(
    zip(
        b"ABCDEFGHIKLMNOPQRSTUWXYZabcdefghiklmnopqrstuwxyz",
        "ΑΒΧΔΕΦΓΗΙΚΛΜΝΟΠΘΡΣΤΥΩΞΨΖαβχδεφγηικλμνοπθρστυωξψζ",
        strict=True,
    )
)
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")

_Run = tuple[str, bool]
"""Some text, and whether it is code."""


def read_docx(content: bytes) -> tuple[str, Prose, str]:
    """The text of the body, its boxes and its notes; its prose; and what could not be read."""
    package = _Package(content)
    main = next(iter(package.related("", "officeDocument")), "word/document.xml")
    styles = {
        _attribute(style, "styleId"): _setting(style, "name")
        for part in package.related(main, "styles")
        for style in package.xml(part).iterfind("{*}style")
    }
    runs: list[_Run] = []
    for part in [main, *(p for kind in _PARTS_WITH_TEXT for p in package.related(main, kind))]:
        runs += _Story(package.xml(part), styles).runs

    text = "".join(piece for piece, _ in runs)
    mask, at = Mask(text), 0
    mask.kept += 0, len(text)
    for piece, is_code in runs:
        mask.code += (at, at + len(piece)) if is_code else ()
        at += len(piece)
    embedded = len(package.related(main, "aFChunk"))
    unread = f"{embedded} of its parts are other files; save it again in Word" if embedded else ""
    return re.sub(f"[{PARAGRAPH_END}{LINE_BREAK}]", "\n", text), mask.prose(), unread


class _Package:
    def __init__(self, content: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._names = {name.lower(): name for name in self._archive.namelist()}
        self._room = _MAX_XML_BYTES

    def xml(self, name: str) -> Any:
        from lxml import etree

        if name.lower() not in self._names:
            raise ValueError(f"it is an archive, but has no {name}")
        member = self._archive.getinfo(self._names[name.lower()])
        self._room -= member.file_size
        if self._room < 0:
            raise ValueError(f"its XML is longer than the limit of {_MAX_XML_BYTES >> 20} MiB")
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return etree.fromstring(self._archive.read(member), parser)

    def related(self, part: str, kind: str) -> list[str]:
        """The parts of one kind that a part refers to."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        links = self.xml(listing) if listing.lower() in self._names else []
        targets = (link.get("Target", "") for link in links if link.get("Type", "").endswith(kind))
        names = (posixpath.normpath(posixpath.join(folder, each)).lstrip("/") for each in targets)
        return [name for name in dict.fromkeys(names) if name.lower() in self._names]


class _Story:
    """The runs of one part. A text box follows the paragraph that it is anchored in."""

    def __init__(self, root: Any, styles: dict[str, str]) -> None:
        self.runs: list[_Run] = []
        self._styles = styles
        self._open: list[_Run] = []
        self._boxes: list[Any] = []
        self._read(root, in_paragraph=False)
        self.runs += [*self._open, (PARAGRAPH_END, False)]

    def _read(self, element: Any, in_paragraph: bool, run: Any = None) -> None:
        name = str(element.tag).rpartition("}")[2]
        if name in _HIDDEN or (name == "tr" and element.find("{*}trPr/{*}del") is not None):
            return
        if name == "t" and not len(element):
            self._add(element.text or "", run)
        elif name == "br" and _attribute(element, "type") in ("page", "column"):
            self._add(" ", run)
        elif name in _CHARACTERS:
            self._add(_CHARACTERS[name], run)
        elif name == "sym":
            is_greek = _attribute(element, "font") == "Symbol"
            number = int(_attribute(element, "char") or "0", 16) & 0xFF
            self._add(_SYMBOL_FONT.get(number, " ") if is_greek else " ", run)
        elif name == "AlternateContent":  # The same thing, for newer and for older programs.
            versions = (each for each in element if each.find(".//{*}t") is not None)
            for version in [*versions][:1]:
                self._read(version, in_paragraph, run)
        elif name == "p" and in_paragraph:
            self._boxes.append(element)
        elif name == "p":
            self._read_paragraph(element)
        else:
            for child in element:
                self._read(child, in_paragraph, element if name == "r" else run)

    def _read_paragraph(self, paragraph: Any) -> None:
        is_prose = not _NOT_PROSE_STYLE.match(self._style(paragraph, "pPr/{*}pStyle"))
        for child in paragraph if is_prose else []:
            self._read(child, in_paragraph=True)
        if paragraph.find("{*}pPr/{*}rPr/{*}del") is None:  # Or else it joins the next.
            self.runs += [*self._open, (PARAGRAPH_END, False)] if self._open else []
            boxes, self._boxes, self._open = self._boxes, [], []
            for box in boxes:
                self._read_paragraph(box)

    def _add(self, text: str, run: Any) -> None:
        if run is not None and _setting(run, "rPr/{*}vertAlign") == "superscript":
            text = text.translate(_RAISED)
        is_code = run is not None and _CODE_STYLE.match(self._style(run, "rPr/{*}rStyle"))
        self._open.append((text, bool(is_code)))

    def _style(self, element: Any, path: str) -> str:
        style = _setting(element, path)
        return self._styles.get(style, style)


def _setting(element: Any, path: str) -> str:
    found = element.find(f"{{*}}{path}")
    return "" if found is None else _attribute(found, "val")


def _attribute(element: Any, name: str) -> str:
    """In whichever namespace, since strict documents have their own."""
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")
