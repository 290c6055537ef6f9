"""Reads the concepts and axioms of an OWL, RDFS or SKOS file."""

import itertools
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from rdflib import OWL, RDF, RDFS, SKOS, Graph, URIRef

from amended.errors import InputError
from amended.ontology.entailment import implied_links
from amended.ontology.model import Concept, Ontology, Restriction
from amended.tables.rdf import parsing
from amended.tables.rdf.axioms import Axioms, Existential
from amended.tables.rdf.labels import Annotations
from amended.tables.rdf.names import warn_if_opaque

MAX_ENTRIES = 10_000


def read_ontology(uri: str, language: str = "en") -> Ontology:
    """Read an RDF/XML or Turtle file. Imports are counted as unused, and not followed."""
    graph, external_entities = parsing.parse(uri)
    ontology = from_graph(graph, uri, language)
    ontology.unused.update(["external entity, not followed"] * external_entities)
    return ontology


def from_graph(graph: Graph, source: str, language: str = "en") -> Ontology:
    """The ontology in some triples, labelled in `language`; `source` names them in errors."""
    try:
        axioms = Axioms(graph)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: a list or class expression contains itself.") from error
    mentioned = {entry for group in axioms.links | axioms.disjoint for entry in group}
    mentioned |= {entry for _, parts in axioms.definitions for entry in parts}
    somes = sorted(entry for entry in mentioned if isinstance(entry, Existential))
    named = {entry for entry in mentioned if isinstance(entry, URIRef)}
    named |= {some.filler for some in somes if not some.individual}
    iris = sorted(named | axioms.classes | axioms.skos)
    if len(iris) < 2:
        raise InputError(
            f"{source} has {len(iris)} named classes or SKOS concepts, and at least 2 are needed. "
            "Imports are not followed: merge them into one file first."
        )
    check_size(len(iris) + len(somes), source)
    numbers: dict[object, int] = {entry: number for number, entry in enumerate([*iris, *somes])}

    def numbered(pairs: Iterable[tuple[object, object]]) -> np.ndarray:
        known = {(numbers[a], numbers[b]) for a, b in pairs if a in numbers and b in numbers}
        return np.array(sorted(known), dtype=np.int64).reshape(-1, 2)

    superproperties: dict[Hashable, set[Any]] = {
        property_: set(graph.transitive_objects(property_, RDFS.subPropertyOf))
        for property_ in {some.property for some in somes}
    }
    domains = [
        (some, domain)
        for some in somes
        for property_ in superproperties[some.property]
        for domain in graph.objects(property_, RDFS.domain)
    ]
    links = numbered(axioms.links)
    implied = implied_links(
        len(numbers),
        np.concatenate([links, numbered(domains)]),
        definitions=[
            (numbers[defined], [numbers[part] for part in parts])
            for defined, parts in axioms.definitions
        ],
        existentials={
            numbers[some]: (some.property, numbers[some.filler])
            for some in somes
            if not some.individual
        },
        superproperties=superproperties,
    )
    labels = Annotations(graph, language)
    worded = {*iris, *(iri for some in somes for iri in (some.property, some.filler))}
    opaque = warn_if_opaque([iri for iri in sorted(worded) if not labels.label(iri)], source)
    axioms.unused["opaque identifier with no label"] = opaque
    return Ontology(
        concepts=[_concept(labels, iri, skos=iri in axioms.skos) for iri in iris],
        restrictions=[_restriction(labels, some) for some in somes],
        links=links,
        implied=np.concatenate([numbered(domains), implied]),
        disjoint=numbered([*axioms.disjoint, *_rival_values(graph, somes)]),
        related=numbered(graph.subject_objects(SKOS.related)),
        unused=+axioms.unused,
    )


def check_size(entries: int, source: str) -> None:
    """Refuse what is too large to compare pair by pair."""
    if entries > MAX_ENTRIES:
        raise InputError(
            f"{source}: {entries:,} concepts and restrictions are more than the limit of "
            f"{MAX_ENTRIES:,}. Extract a branch, for example with `robot extract`."
        )


def _rival_values(
    graph: Graph, somes: list[Existential]
) -> Iterable[tuple[Existential, Existential]]:
    """Values of one functional property exclude each other, if names mean different things."""
    values = [some for some in somes if some.individual]
    for property_, rivals in itertools.groupby(values, key=lambda some: some.property):
        if (property_, RDF.type, OWL.FunctionalProperty) in graph:
            yield from itertools.combinations(rivals, 2)


def _concept(labels: Annotations, iri: URIRef, skos: bool) -> Concept:
    return Concept(
        str(iri), labels.name(iri), labels.definition(iri), skos, labels.is_deprecated(iri)
    )


def _restriction(labels: Annotations, some: Existential) -> Restriction:
    filler = labels.name(some.filler)
    name = f"{labels.name(some.property)} {'value' if some.individual else 'some'} {filler}"
    return Restriction(str(some.property), str(some.filler), some.individual, name, filler)
