"""Parses RDF/XML and Turtle, reading nothing but the file itself."""

import io
import re
from pathlib import Path
from urllib.parse import quote
from xml.parsers import expat
from xml.sax import SAXException

import pyarrow as pa
from rdflib import Graph
from rdflib.exceptions import ParserError

from amended.errors import InputError
from amended.storage import uris

MAX_BYTES = 32 * 2**20
CONVERT = "Save it as RDF/XML or Turtle, for example with Protégé or `robot convert`."

# A Turtle file can start with `<` too, but an IRI holds no white space.
_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<([?!]|[\w.:-]+\s)")
_OTHER_SYNTAX = re.compile(
    rb"^\s*(Prefix[(:]|Ontology[(:]|format-version:)|\A\s*[{\[]\s*[{\"]", re.M
)


def parse(uri: str) -> tuple[Graph, int]:
    """The triples of a file, which may be compressed, and the external entities it declares."""
    content = _read(uri)
    base = quote(uri, safe=":/") if uris.is_remote(uri) else Path(uris.resolve(uri)).as_uri()
    graph = Graph()
    if _XML.match(content) or uri.endswith((".rdf", ".xml")):
        try:
            external = _check_xml(uri, content)
            # Python's SAX parser, which rdflib uses, skips external entities.
            return graph.parse(source=content, format="xml", publicID=base), external
        except InputError:
            raise
        except (expat.ExpatError, SAXException, ParserError, ValueError, LookupError) as error:
            raise InputError(f"{uri} is not valid RDF/XML: {error}.") from None
    try:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
        return graph.parse(data=text, format="turtle", publicID=base), 0
    except Exception as error:  # rdflib's Turtle parser raises anything on a damaged file.
        if _OTHER_SYNTAX.search(content):
            raise InputError(f"{uri} is neither RDF/XML nor Turtle. {CONVERT}") from None
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{uri} is not valid Turtle: {cause}") from None


def _read(uri: str) -> bytes:
    if uris.is_folder(uri):
        raise InputError(f"{uri} is a folder; expected an RDF/XML or Turtle file.")
    if not uris.exists(uri):
        raise InputError(f"{uri}: no such file.")
    filesystem, path = uris.locate(uri)
    with filesystem.open_input_stream(path) as stream:
        try:
            content = stream.read(MAX_BYTES + 1)
        except (OSError, pa.ArrowInvalid) as error:
            raise InputError(f"{uri} cannot be read: {error}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{uri} is larger than the limit of {MAX_BYTES >> 20} MB.")
    return bytes(content)


def _check_xml(uri: str, content: bytes) -> int:
    """Count the external entities. Bare expat also stops an entity bomb far sooner than rdflib."""
    external: list[str | None] = []
    parser = expat.ParserCreate(namespace_separator="")

    def root(name: str, attributes: object) -> None:
        parser.StartElementHandler = None
        if name == "http://www.w3.org/2002/07/owl#Ontology":
            raise InputError(f"{uri} is OWL/XML, which is not RDF/XML. {CONVERT}")

    parser.StartElementHandler = root
    parser.StartDoctypeDeclHandler = lambda _name, system, *_: external.append(system)
    parser.EntityDeclHandler = lambda _name, _kind, _value, _base, system, *_: external.append(
        system
    )
    parser.Parse(content, True)
    return sum(system is not None for system in external)
