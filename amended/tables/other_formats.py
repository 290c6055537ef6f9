"""Names for the files that are given as a table and are none, so that a message can say so."""

import re

from amended.errors import InputError

HTML, TBX = "an HTML page", "a TBX termbase"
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
        ".md .markdown .mdx": "a Markdown document",
        ".rst .rest": "a reStructuredText document",
        ".adoc .asciidoc": "an AsciiDoc document",
        ".tex .bib": "a LaTeX source",
        ".yaml .yml": "a YAML file",
        ".toml .ini": "a file of settings",
        ".po .pot": "a gettext catalogue",
        ".obo": "an OBO ontology",
        ".tbx": TBX,
        ".tmx": "a TMX translation memory",
        ".xlf .xliff": "an XLIFF file",
    }.items()
    for suffix in suffixes.split()
}
_XML_HEAD = rb"\s*(?:<[?!][^>]*>\s*)*"
_BY_CONTENT = {
    rb"%PDF": "a PDF document",
    rb"\{\\rtf": "an RTF document",
    rb"SQLite format": "an SQLite database",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"\xd0\xcf\x11\xe0": "a binary or encrypted Office file",
    rb"PK\x03\x04": "a ZIP archive",
    _XML_HEAD + rb"<(?:martif|tbx)\b": TBX,
    _XML_HEAD + rb"<(?:!doctype html|(?:html|table)\b[^>]*>\s*<)": HTML,
    rb"\s*<\?xml": "an XML file",
    rb"(?:.*\n)*? *\.\. glossary::": _BY_SUFFIX[".rst"],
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
    what = f" but {name}" if name else ""
    return InputError(
        f"{uri} is not a table{what}. Save its rows as CSV in UTF-8, or as xlsx, JSON or Parquet."
    )
