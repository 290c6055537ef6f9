"""The formats that are not rows of cells: some hold glossaries, and a message names the others."""

import re

from amended.errors import InputError

HTML, TBX, YAML = "an HTML page", "a TBX termbase", "a YAML file"
MARKDOWN, RST = "a Markdown document", "a reStructuredText document"
_LACKING = {
    HTML: " with no definition list (<dl>)",
    MARKDOWN: " with no definition list, in which `: its definition` follows the line of a term",
    RST: " with no `glossary` directive",
    TBX: " with no terms",
}
_BY_SUFFIX = {
    suffix: name
    for suffixes, name in {
        ".xls .xlsb .xlt": "a binary Excel workbook",
        ".ods .fods": "an OpenDocument spreadsheet",
        ".numbers": "a Numbers spreadsheet",
        ".doc .docx": "a Word document",
        ".odt": "an OpenDocument text",
        ".ppt .pptx": "a PowerPoint presentation",
        ".mdb .accdb": "an Access database",
        ".sdltb": "a MultiTerm termbase",
        ".zip .7z .rar .zst": "an archive",
        ".arrow .feather": "an Arrow file",
        ".pkl .pickle": "a Python pickle",
        ".html .htm .xhtml": HTML,
        ".md .markdown .mdx": MARKDOWN,
        ".rst .rest": RST,
        ".adoc .asciidoc": "an AsciiDoc document",
        ".tex .bib": "a LaTeX source",
        ".yaml .yml": YAML,
        ".toml .ini": "a file of settings",
        ".po .pot": "a gettext catalogue",
        ".obo": "an OBO ontology",
        ".tbx": TBX,
        ".tmx": "a TMX translation memory",
        ".xlf .xliff": "an XLIFF file",
    }.items()
    for suffix in suffixes.split()
}
_XML_HEAD = rb"(?:\xef\xbb\xbf)?\s*(?:(?><!--(?s:.*?)-->|<[?!][^>]*>|\]\s*>)\s*)*"
_BY_CONTENT = {
    rb"%PDF": "a PDF document",
    rb"\{\\rtf": "an RTF document",
    rb"SQLite format": "an SQLite database",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"\xd0\xcf\x11\xe0": "a binary or encrypted Office file",
    rb"PK\x03\x04": "a ZIP archive",
    _XML_HEAD + rb"<(?:martif|tbx)\b": TBX,
    _XML_HEAD + rb"<(?:!doctype html|(?:html|table|dl)\b[^>]*>\s*<)": HTML,
    rb"\s*<\?xml": "an XML file",
    rb"(?:.*\n)*? *\.\. glossary::": RST,
    rb"(?:.*\n)*?\[Term\]\r?\nid:": _BY_SUFFIX[".obo"],
    rb"(?:.*\n)*?\\newglossaryentry": _BY_SUFFIX[".tex"],
    rb"(?:.*\n)*?@prefix \w*: +<": "Turtle, whose name must end in .ttl",
}
BINARY_STARTS = (b"%PDF", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x89PNG", b"\xff\xd8\xff")
_HEAD_BYTES = 2**13


def other_format(content: bytes, suffix: str = "") -> str | None:
    """What a file is by its ending, or else by its beginning, if that is no format of tables."""
    head = content[:_HEAD_BYTES]
    known = (name for start, name in _BY_CONTENT.items() if re.match(start, head, re.IGNORECASE))
    return _BY_SUFFIX.get(suffix) or next(known, None)


def not_a_table(uri: str, name: str | None) -> InputError:
    """The error for such a file."""
    what = f" but {name}{_LACKING.get(name, '')}" if name else ""
    return InputError(
        f"{uri} is not a table{what}. Save its rows as CSV in UTF-8, or as xlsx, JSON or Parquet."
    )
