"""Suggestions as CSV to review in a spreadsheet, or as Turtle to import into Protégé."""

import io
import re
from collections.abc import Sequence
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from rdflib import OWL, RDF, RDFS, SKOS, BNode, Graph, Literal, URIRef
from rdflib.term import Node

from amended.ontology.model import Concept, Ontology, Restriction
from amended.ontology.suggestions import Suggestion
from amended.storage.manifest import digest
from amended.tables.writing import FORMULA

TEXTS = ("kind", "concept", "parent", "evidence", "concept_iri", "property_iri", "parent_iri")
COLUMNS = pa.schema([("score", pa.float64()), *((name, pa.string()) for name in TEXTS)])
NO_EVIDENCE = "no concept has this parent yet"


def to_table(ontology: Ontology, suggestions: Sequence[Suggestion]) -> pa.Table:
    """One row a suggestion. For a restriction, `parent_iri` is its filler's."""
    entries, rows = ontology.entries, []
    for suggestion in suggestions:
        child, parent = ontology.concepts[suggestion.child], entries[suggestion.parent]
        if isinstance(parent, Restriction):
            kind, iris = "restriction", (child.iri, parent.property, parent.filler)
        else:
            kind, iris = "broader" if child.skos else "subclass", (child.iri, "", parent.iri)
        names = (child.name, parent.name, _evidence(ontology, suggestion))
        values = (_score(suggestion), f"{kind} (new term)" if child.new else kind, *names, *iris)
        rows.append(dict(zip(COLUMNS.names, values, strict=True)))
    return pa.Table.from_pylist(rows, COLUMNS)


def to_csv(table: pa.Table) -> bytes:
    """The table with no cell that a spreadsheet would run as a formula."""
    inert = {name: pc.replace_substring_regex(table[name], FORMULA, r"'\1") for name in TEXTS}
    content = io.BytesIO()
    csv.write_csv(pa.table({"score": table["score"], **inert}), content)
    return content.getvalue().decode().encode("utf-8-sig")  # Excel needs the mark to read UTF-8.


def to_turtle(ontology: Ontology, suggestions: Sequence[Suggestion]) -> bytes:
    """An ontology of the suggested axioms, each annotated with its score and evidence."""
    graph, entries = Graph(), ontology.entries
    name = digest([[ontology.concepts[s.child].iri, entries[s.parent].name] for s in suggestions])
    graph.add((URIRef(f"urn:amended:suggestions:{name}"), RDF.type, OWL.Ontology))
    for number, suggestion in enumerate(suggestions):
        child, parent = ontology.concepts[suggestion.child], entries[suggestion.parent]
        source, link = _declare(graph, child), SKOS.broader if child.skos else RDFS.subClassOf
        if isinstance(parent, Restriction):
            target: Node = _restriction(graph, parent, BNode(f"restriction{number}"))
        else:
            target = _declare(graph, parent)
        graph.add((source, link, target))
        note = f"Suggested with score {_score(suggestion)}: {_evidence(ontology, suggestion)}."
        axiom = BNode(f"axiom{number}")
        graph.add((axiom, RDF.type, OWL.Axiom))
        graph.add((axiom, OWL.annotatedSource, source))
        graph.add((axiom, OWL.annotatedProperty, link))
        graph.add((axiom, OWL.annotatedTarget, target))
        graph.add((axiom, RDFS.comment, Literal(note)))
    return graph.serialize(format="turtle", encoding="utf-8")


def _declare(graph: Graph, concept: Concept) -> URIRef:
    """Protégé tells a class from an individual, and a link from a note, by declarations."""
    node = _iri(concept.iri)
    graph.add((node, RDF.type, SKOS.Concept if concept.skos else OWL.Class))
    if concept.skos:
        graph.add((SKOS.broader, RDF.type, OWL.ObjectProperty))
    if concept.new:
        graph.add((node, SKOS.prefLabel if concept.skos else RDFS.label, Literal(concept.name)))
        if concept.definition:
            predicate = SKOS.definition if concept.skos else RDFS.comment
            graph.add((node, predicate, Literal(concept.definition)))
    return node


def _restriction(graph: Graph, restriction: Restriction, node: BNode) -> BNode:
    property_, filler = _iri(restriction.property), _iri(restriction.filler)
    graph.add((property_, RDF.type, OWL.ObjectProperty))
    graph.add((filler, RDF.type, OWL.NamedIndividual if restriction.individual else OWL.Class))
    graph.add((node, RDF.type, OWL.Restriction))
    graph.add((node, OWL.onProperty, property_))
    graph.add((node, OWL.hasValue if restriction.individual else OWL.someValuesFrom, filler))
    return node


def _iri(text: str) -> URIRef:
    """RDF/XML lets through characters that no IRI may hold, and that Turtle cannot write."""
    return URIRef(re.sub(r'[\x00-\x20<>"{}|\\^`]', lambda match: quote(match[0]), text))


def _score(suggestion: Suggestion) -> float:
    return float(f"{suggestion.score:.3g}")


def _evidence(ontology: Ontology, suggestion: Suggestion) -> str:
    return "; ".join(ontology.concepts[row].name for row in suggestion.evidence) or NO_EVIDENCE
