"""TermBase eXchange (ISO 30042), as of 2008 and of 2019, in both styles of the latter."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from lxml import etree

from amended.errors import InputError
from amended.tables.entries import Entry
from amended.tables.references import OWN_ID, Row
from amended.text import forms

logger = logging.getLogger(__name__)

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_ENTRIES, _SECTIONS = ("{*}termEntry", "{*}conceptEntry"), ("{*}langSet", "{*}langSec")
_TERMS = ("{*}tig", "{*}ntig", "{*}termSec")
_GROUPS = ("termGrp", "descripGrp", "adminGrp", "termNoteGrp")
_CELLS = {
    "sense_id": ("admin", "conceptIdentifier"),
    "count": ("admin", "count"),
    "related": ("admin", "keyword"),
    "subject": ("descrip", "subjectField"),
    "details": ("descrip", "explanation"),
}
_LONG_TEXTS = ("note", "explanation")
_STATUSES = ("administrativeStatus", "normativeAuthorization", "usageStatus")
_SHORT_FORMS = {"abbreviation", "acronym", "initialism", "shortForm", "variant"}
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

Facts = dict[str, list[str]]


def read_tbx(content: bytes, uri: str, language: str) -> list[Row]:
    """A row for each concept entry that has a term in the language, or in the file's only one."""
    # Neither the DTD that most files name nor any external entity is opened.
    parser = etree.XMLParser(resolve_entities="internal", remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"{uri} is not valid TBX: {' '.join(error.msg.split())}.") from error
    present = sorted({_base(_language(section)) for section in root.iter(*_SECTIONS)})
    chosen = present[0] if len(present) == 1 else _base(language)
    if present and chosen not in present:
        raise InputError(
            f"{uri} has no terms in {language!r}, only in {', '.join(present)}. "
            "Choose one with --language."
        )
    found = [_rows(entry, chosen) for entry in root.iter(*_ENTRIES)]
    if lacking := found.count([]):
        logger.warning("%s: entries with no term in %r are left out (%d).", uri, chosen, lacking)
    return [row for rows in found for row in rows]


def write_tbx(entries: Sequence[Entry], language: str) -> bytes:
    """In the form of 2008, which old and new tools read. Each sense is a concept entry."""
    root = etree.Element("martif", {"type": "TBX", _LANGUAGE: language})
    source = _add(_add(_add(root, "martifHeader"), "fileDesc"), "sourceDesc")
    _add(source, "p", "Written by amended")
    body = _add(_add(root, "text"), "body")
    for number, entry in enumerate(entries, 1):
        concept = etree.SubElement(body, "termEntry", id=f"c{number}")
        for name, (tag, category) in _CELLS.items():
            if entry.cell(name):
                _add(concept, tag, entry.cell(name), category)
        if entry.cell("notes"):
            _add(concept, "note", entry.cell("notes"))
        section = etree.SubElement(concept, "langSet", {_LANGUAGE: language})
        if entry.definition:
            _add(section, "descrip", entry.definition, "definition")
        for rank, term in enumerate(dict.fromkeys([entry.concept, *entry.aliases])):
            _add(group := _add(section, "tig"), "term", term)
            if entry.cell("pos"):
                _add(group, "termNote", entry.cell("pos"), "partOfSpeech")
            status = "admittedTerm-admn-sts" if rank else "preferredTerm-admn-sts"
            _add(group, "termNote", status, "administrativeStatus")
            for example in [] if rank else entry.examples:
                _add(group, "descrip", example, "context")
    doctype = '<!DOCTYPE martif SYSTEM "TBXcoreStructV02.dtd">'
    return etree.tostring(
        root, encoding="UTF-8", xml_declaration=True, doctype=doctype, pretty_print=True
    )


def _add(parent: Any, tag: str, text: str | None = None, category: str | None = None) -> Any:
    element = etree.SubElement(parent, tag, {"type": category} if category else {})
    element.text = text and _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", text)
    return element


def _rows(entry: Any, language: str) -> list[Row]:
    sections = [each for each in entry.iter(*_SECTIONS) if _base(_language(each)) == language]
    groups = (_facts(group, language) for section in sections for group in section.iter(*_TERMS))
    terms = sorted((facts for facts in groups if facts["term"]), key=_rank)
    if not terms:
        return []
    # What is said for the language comes before what is said for all languages.
    levels = [*(_facts(each, language) for each in (*sections, entry)), *terms]

    def said(*categories: str) -> list[str]:
        texts = (text for name in categories for facts in levels for text in facts[name])
        return list(dict.fromkeys(texts))

    concept, *aliases = spellings = said("term")
    definition, *notes = said("definition") or [""]
    row: Row = {"concept": concept, "definition": definition, "aliases": aliases}
    row |= {name: "\n".join(said(kind)) for name, (_, kind) in _CELLS.items() if said(kind)}
    if not definition and "sense_id" not in row:
        row["definition"] = row.pop("details", "")
    row["pos"] = next((pos for pos in terms[0]["partOfSpeech"] if pos != "other"), None)
    examples: list[str] = []
    for text in said("context", "example"):
        # Elsewhere a context that lacks its term is no fault, but as an example it would be.
        texts = [text] * len(spellings)
        is_example = "sense_id" in row or any(forms.locate(spellings, texts, language))
        (examples if is_example else notes).append(text)
    row |= {"notes": "\n\n".join(notes + said("note"))} if notes or said("note") else {}
    return [row | {"example": text, OWN_ID: entry.get("id")} for text in examples or [""]]


def _rank(term: Facts) -> tuple[bool, bool, bool]:
    status = " ".join(text for name in _STATUSES for text in term[name]).lower()
    is_outdated = re.search("deprecated|superseded|obsolete|notrecommended", status)
    is_short = not _SHORT_FORMS.isdisjoint(term["termType"])
    return "preferred" not in status, bool(is_outdated), is_short


def _facts(level: Any, language: str) -> Facts:
    """The texts at one level, by category. That is the element's `type`, or else its own name."""
    facts: Facts = defaultdict(list)
    for element in _members(level):
        text = "".join(element.itertext()).strip()
        category = element.get("type") or etree.QName(element).localname
        if text and _base(element.get(_LANGUAGE, language)) == language:
            facts[category].append(text if category in _LONG_TEXTS else " ".join(text.split()))
    return facts


def _members(level: Any) -> Iterator[Any]:
    for child in level.iterchildren(etree.Element):
        if etree.QName(child).localname in _GROUPS:
            yield from _members(child)
        else:
            yield child


def _language(element: Any) -> str:
    tags = (each.get(_LANGUAGE) or each.get("lang") for each in (element, *element.iterancestors()))
    return next(filter(None, tags), "en")


def _base(tag: str) -> str:
    return re.split("[-_]", tag.lower())[0]
