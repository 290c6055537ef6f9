"""An OWL, RDFS or SKOS file as a glossary, in which each concept is one sense of its label."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import pyarrow as pa
from rdflib import RDF, RDFS, SKOS, Graph, Literal, Namespace, URIRef

from amended.tables.entries import Entry
from amended.tables.rdf import parsing
from amended.tables.rdf.axioms import Axioms
from amended.tables.rdf.labels import EXAMPLES, NAMES, OTHER_NAMES, Annotations
from amended.tables.rdf.names import warn_if_opaque

OURS = Namespace("urn:amended:")
_CELLS = {
    "sense_id": OURS.senseId,
    "pos": OURS.partOfSpeech,
    "count": OURS["count"],
    "related": OURS.related,
    "details": OURS.details,
    "notes": SKOS.editorialNote,
}
"""What SKOS has no word for is said in ours, so that a glossary comes back as it was."""
_IRI = re.compile(r"(?:https?://|urn:)[^\s<>\"{}|\\^`]+")


def read_glossary(uri: str, language: str) -> pa.Table:
    """A row for each concept and example. A concept with no note is defined by its parents."""
    graph, _ = parsing.parse(uri)
    axioms, labels = Axioms(graph), Annotations(graph, language)
    iris = [iri for iri in sorted(axioms.classes | axioms.skos) if not labels.is_deprecated(iri)]
    iris.sort(key=lambda iri: str(graph.value(iri, OURS.position) or "").zfill(12))
    known, ours = set(iris), set(graph.subjects(OURS.senseId))
    warn_if_opaque([iri for iri in iris if not (iri in ours or labels.label(iri))], uri)
    rows: list[dict[str, Any]] = []
    for iri in iris:
        is_ours = iri in ours
        given = labels.texts(iri, NAMES, or_foreign=True) if is_ours else []
        name = given[0] if given else labels.name(iri)
        aliases = [each for each in labels.texts(iri, NAMES + OTHER_NAMES, is_ours) if each != name]
        row: dict[str, Any] = {"concept": name, "definition": labels.definition(iri)}
        row |= {"sense_id": str(iri), "aliases": aliases}
        if is_ours:
            cells = {role: graph.value(iri, predicate) for role, predicate in _CELLS.items()}
            row |= {role: str(cell) for role, cell in cells.items() if cell is not None}
        elif not row["definition"]:
            parents = {
                *graph.objects(iri, SKOS.broader | RDFS.subClassOf),
                *graph.subjects(SKOS.narrower, iri),
            }
            kinds = " and ".join(sorted(labels.name(parent) for parent in known & parents))
            row["definition"] = ", ".join([name, *aliases, *filter(None, [kinds])])
        rows += [row | {"example": each} for each in labels.texts(iri, EXAMPLES, is_ours) or [""]]
    names = dict.fromkeys(["concept", "definition", *(name for row in rows for name in row)])
    return pa.table({name: [row.get(name) for row in rows] for name in names})


def write_skos(entries: Sequence[Entry], language: str) -> bytes:
    """Turtle with a `skos:Concept` for each sense. An id that is an IRI stays the concept's."""
    graph, scheme = Graph(), OURS.glossary
    graph.bind("amended", OURS)
    graph.add((scheme, RDF.type, SKOS.ConceptScheme))
    uses = Counter(entry.sense_id for entry in entries)
    for position, entry in enumerate(entries, 1):
        is_iri = uses[entry.sense_id] == 1 and _IRI.fullmatch(entry.sense_id)
        made = f"{OURS}sense:{quote(entry.concept, safe='')}:{quote(entry.sense_id, safe='')}"
        iri = URIRef(entry.sense_id if is_iri else made)
        texts = {
            SKOS.prefLabel: [entry.concept],
            SKOS.altLabel: [alias for alias in entry.aliases if alias != entry.concept],
            SKOS.definition: filter(None, [entry.definition]),
            SKOS.example: entry.examples,
        }
        facts: list[tuple[URIRef, Any]] = [(RDF.type, SKOS.Concept), (SKOS.inScheme, scheme)]
        facts += [(p, Literal(text, lang=language)) for p, each in texts.items() for text in each]
        facts += [(p, Literal(entry.cell(role))) for role, p in _CELLS.items() if entry.cell(role)]
        for predicate, value in [*facts, (OURS.position, Literal(position))]:
            graph.add((iri, predicate, value))
    return graph.serialize(format="turtle", encoding="utf-8")
