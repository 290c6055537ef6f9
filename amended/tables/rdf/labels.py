"""The names and notes of an ontology's concepts, in every standard way to give them."""

from collections.abc import Iterator
from typing import Any

from rdflib import DC, DCTERMS, OWL, RDF, RDFS, SDO, SKOS, Graph, Literal, Namespace, URIRef

from amended.tables.rdf.names import local_name, phrase

SKOSXL = Namespace("http://www.w3.org/2008/05/skos-xl#")
OBO = Namespace("http://purl.obolibrary.org/obo/")
OBO_IN_OWL = Namespace("http://www.geneontology.org/formats/oboInOwl#")

# Each in order of preference.
NAMES = (SKOS.prefLabel, SKOSXL.prefLabel, RDFS.label, DCTERMS.title, DC.title, SDO.name)
OTHER_NAMES = (
    *(SKOS.altLabel, SKOSXL.altLabel, OBO_IN_OWL.hasExactSynonym, OBO.IAO_0000118),
    *(SKOS.hiddenLabel, SKOSXL.hiddenLabel),
)
DEFINITIONS = (
    *(SKOS.definition, OBO.IAO_0000115, RDFS.comment, SKOS.scopeNote),
    *(DCTERMS.description, DC.description, SDO.description, SKOS.note),
)
EXAMPLES = (SKOS.example, OBO.IAO_0000112)
# A label or note can be a resource that holds its text.
_CONTENTS = (SKOSXL.literalForm, RDF.value, RDFS.label, RDFS.comment)


class Annotations:
    """Reads annotations in one language where a concept has them, and otherwise in any."""

    def __init__(self, graph: Graph, language: str = "en") -> None:
        self._graph, self._language = graph, language.lower().partition("-")[0]
        self._variants = {
            predicate: sorted(
                set(graph.transitive_subjects(RDFS.subPropertyOf, predicate)), key=str
            )
            for predicate in (*NAMES, *OTHER_NAMES, *DEFINITIONS, *EXAMPLES)
        }

    def label(self, iri: URIRef) -> str | None:
        """The preferred label. Editors often fill it in with the identifier, which is none."""
        labels = self.texts(iri, NAMES + OTHER_NAMES, or_foreign=True)
        return labels[0] if labels and labels[0] != local_name(iri) else None

    def name(self, iri: URIRef) -> str:
        """The label, or else the words of the identifier."""
        return self.label(iri) or phrase(iri)

    def definition(self, iri: URIRef) -> str | None:
        return next(iter(self.texts(iri, DEFINITIONS, or_foreign=True)), None)

    def is_deprecated(self, iri: URIRef) -> bool:
        return str(self._graph.value(iri, OWL.deprecated)) in ("true", "1")

    def texts(
        self, iri: URIRef, predicates: tuple[URIRef, ...], or_foreign: bool = False
    ) -> list[str]:
        """The annotations that are in the language or untagged, the preferred first."""
        found = sorted(
            (self._foreignness(text), order, variant != predicate, " ".join(text.split()))
            for order, predicate in enumerate(predicates)
            for variant in self._variants[predicate]
            # A vocabulary that copies SKOS's schema makes every label an rdfs:label.
            if variant == predicate or variant not in self._variants
            for text in self._literals(iri, variant)
            if text.strip()
        )
        return [*dict.fromkeys(text for foreign, *_, text in found if or_foreign or not foreign)]

    def _literals(self, iri: URIRef, predicate: Any) -> Iterator[Literal]:
        for value in self._graph.objects(iri, predicate):
            inner = (text for content in _CONTENTS for text in self._graph.objects(value, content))
            yield from (text for text in (value, *inner) if isinstance(text, Literal))

    def _foreignness(self, text: Literal) -> int:
        language = (text.language or self._language).lower().partition("-")[0]
        return 0 if language == self._language else 1 if language == "en" else 2
