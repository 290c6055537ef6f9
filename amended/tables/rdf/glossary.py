"""An OWL, RDFS or SKOS file as a glossary, in which each concept is one sense of its label."""

import pyarrow as pa
from rdflib import RDFS, SKOS

from amended.tables.aliases import join_aliases
from amended.tables.rdf import parsing
from amended.tables.rdf.axioms import Axioms
from amended.tables.rdf.labels import EXAMPLES, NAMES, OTHER_NAMES, Annotations
from amended.tables.rdf.names import warn_if_opaque

_COLUMNS = ("concept", "definition", "sense_id", "example", "aliases")


def read_glossary(uri: str, language: str) -> pa.Table:
    """A row for each concept and example. A concept with no note is defined by its parents."""
    graph, _ = parsing.parse(uri)
    axioms, labels = Axioms(graph), Annotations(graph, language)
    iris = [iri for iri in sorted(axioms.classes | axioms.skos) if not labels.is_deprecated(iri)]
    warn_if_opaque([iri for iri in iris if not labels.label(iri)], uri)
    known, rows = set(iris), []
    for iri in iris:
        name = labels.name(iri)
        aliases = [alias for alias in labels.texts(iri, NAMES + OTHER_NAMES) if alias != name]
        parents = {
            *graph.objects(iri, SKOS.broader | RDFS.subClassOf),
            *graph.subjects(SKOS.narrower, iri),
        }
        kinds = " and ".join(sorted(labels.name(parent) for parent in known & parents))
        definition = labels.definition(iri) or ", ".join([name, *aliases, *filter(None, [kinds])])
        for example in labels.texts(iri, EXAMPLES) or [""]:
            rows.append((name, definition, str(iri), example, join_aliases(aliases)))
    return pa.table([pa.array([row[i] for row in rows], pa.string()) for i in range(5)], _COLUMNS)
