"""Finds the OWL, RDFS and SKOS axioms in a graph that come down to links and disjointness."""

import itertools
from collections import Counter
from typing import NamedTuple, TypeGuard

from rdflib import OWL, RDF, RDFS, SKOS, XSD, BNode, Graph, URIRef
from rdflib.term import Node

_VOCABULARIES = (str(OWL), str(RDF), str(RDFS), str(SKOS), str(XSD))
_TOP = (OWL.Thing, RDFS.Resource, SKOS.Concept)
_BROADER = (SKOS.broader, SKOS.broaderTransitive)
_NARROWER = (SKOS.narrower, SKOS.narrowerTransitive)
_CONSTRUCTS = {
    OWL.allValuesFrom: "universal restriction",
    OWL.someValuesFrom: "existential restriction on something other than a named class",
    OWL.hasValue: "restriction to a literal value",
    OWL.onProperty: "cardinality or self restriction",
    OWL.unionOf: "union",
    OWL.oneOf: "enumeration",
    OWL.complementOf: "complement",
}
_PROPERTY_AXIOMS = (
    (RDFS.range, None),
    (OWL.inverseOf, None),
    (OWL.equivalentProperty, None),
    (OWL.propertyChainAxiom, None),
    (OWL.propertyDisjointWith, None),
    (OWL.hasKey, None),
    (RDF.type, OWL.TransitiveProperty),
    (RDF.type, OWL.SymmetricProperty),
    (RDF.type, OWL.AsymmetricProperty),
    (RDF.type, OWL.ReflexiveProperty),
    (RDF.type, OWL.IrreflexiveProperty),
    (RDF.type, OWL.InverseFunctionalProperty),
)


class Existential(NamedTuple):
    """`property some filler`, or `property value filler` if the filler is an individual."""

    property: URIRef
    filler: URIRef
    individual: bool


_Entry = URIRef | Existential


class Axioms:
    """What the triples say about named classes, and a count of the rest."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.links: set[tuple[_Entry, _Entry]] = set()
        self.disjoint: set[tuple[_Entry, _Entry]] = set()
        self.definitions: list[tuple[URIRef, list[_Entry]]] = []
        self.unused: Counter[str] = Counter()
        self.classes = self._instances(OWL.Class) | self._instances(RDFS.Class)
        self._read_classes()
        self.skos = self._instances(SKOS.Concept) - self.classes
        self._read_broader()
        self._read_disjointness()
        self.unused["import, not followed"] = self._count(OWL.imports, None)
        self.unused["property axiom"] = sum(self._count(*axiom) for axiom in _PROPERTY_AXIOMS)
        self.unused["statement about an individual"] = self._count_assertions()

    def _read_broader(self) -> None:
        pairs = [pair for link in _BROADER for pair in self.graph.subject_objects(link)]
        pairs += [(b, a) for link in _NARROWER for a, b in self.graph.subject_objects(link)]
        for child, parent in pairs:
            if _is_named(child) and _is_named(parent) and child != parent:
                self.skos |= {child, parent}
                self.links.add((child, parent))
            else:
                self.unused["broader link that does not join two named concepts"] += 1

    def _read_classes(self) -> None:
        for child, parent in self.graph.subject_objects(RDFS.subClassOf):
            self._include(child, parent)
        for left, right in self.graph.subject_objects(OWL.equivalentClass):
            if _is_named(left) and _is_named(right):
                self.links |= {(left, right), (right, left)} - {(left, left)}
            else:
                self._include(*((left, right) if _is_named(left) else (right, left)), defines=True)
        # OWL 1 writes a definition on the named class itself.
        for construct in (OWL.intersectionOf, OWL.unionOf, OWL.complementOf, OWL.oneOf):
            for defined, value in list(self.graph.subject_objects(construct)):
                if _is_named(defined):
                    self._define(defined, construct, value)

    def _define(self, defined: URIRef, construct: URIRef, value: Node) -> None:
        if construct == OWL.intersectionOf:
            self._include(defined, *self.graph.items(value), defines=True)
        elif construct == OWL.unionOf:
            for member in self.graph.items(value):
                self._include(member, defined)
        elif construct == OWL.complementOf and _is_named(value):
            self.disjoint.add((defined, value))
        else:
            self.unused[_CONSTRUCTS[construct]] += 1

    def _include(self, child: Node, *parents: Node, defines: bool = False) -> None:
        """Record that `child` lies under all `parents`; with `defines`, the converse too."""
        if not _is_named(child):
            self.unused["axiom with no named class on its left"] += 1
            return
        self.classes.add(child)
        conjuncts = [part for parent in parents for part in self._conjuncts(parent)]
        entries = [self._entry(conjunct) for conjunct in conjuncts]
        self.links |= {(child, entry) for entry in entries if entry and entry != child}
        reasons = []
        for conjunct in (c for c, entry in zip(conjuncts, entries, strict=True) if not entry):
            excluded = self.graph.value(conjunct, OWL.complementOf)
            members = self.graph.value(conjunct, OWL.unionOf)
            if excluded is not None and (entry := self._entry(excluded)):
                self.disjoint.add((child, entry))
            elif conjunct == OWL.Nothing:
                self.disjoint.add((child, child))
            elif members is not None and defines and len(conjuncts) == 1:
                self._define(child, OWL.unionOf, members)
            else:
                found = (
                    why for term, why in _CONSTRUCTS.items() if (conjunct, term, None) in self.graph
                )
                reasons.append(next(found, "other class expression"))
        self.unused.update(reasons[:1])
        # `r exactly 2 C` entails `r some C`, but not the converse.
        exact = not any((conjunct, OWL.onClass, None) in self.graph for conjunct in conjuncts)
        if defines and entries and all(entries) and exact:
            self.definitions.append((child, [entry for entry in entries if entry]))

    def _conjuncts(self, expression: Node) -> list[Node]:
        members = self.graph.value(expression, OWL.intersectionOf)
        if isinstance(expression, BNode) and members is not None:
            return [part for item in self.graph.items(members) for part in self._conjuncts(item)]
        return [] if expression in _TOP else [expression]

    def _entry(self, expression: Node) -> _Entry | None:
        """The named class or existential restriction that an expression is, or entails."""
        if _is_named(expression):
            return expression
        value = self.graph.value
        property_, filler = value(expression, OWL.onProperty), value(expression, OWL.someValuesFrom)
        counts = self.graph.objects(
            expression, OWL.minQualifiedCardinality | OWL.qualifiedCardinality
        )
        if any(str(count) != "0" for count in counts):
            filler = value(expression, OWL.onClass)
        individual = value(expression, OWL.hasValue)
        if _is_named(property_) and _is_named(target := filler or individual):
            return Existential(property_, target, individual=filler is None)
        return None

    def _read_disjointness(self) -> None:
        graph = self.graph
        groups = [list(pair) for pair in graph.subject_objects(OWL.disjointWith)]
        for axiom in graph.subjects(RDF.type, OWL.AllDisjointClasses):
            groups += [list(graph.items(members)) for members in graph.objects(axiom, OWL.members)]
        for defined, members in graph.subject_objects(OWL.disjointUnionOf):
            groups.append(list(graph.items(members)))
            if _is_named(defined):
                self._define(defined, OWL.unionOf, members)
        for group in groups:
            entries = [entry for member in group if (entry := self._entry(member))]
            self.disjoint |= set(itertools.combinations(entries, 2))
            self.unused["disjointness of a class expression"] += len(entries) < len(group)

    def _count_assertions(self) -> int:
        kinds = (OWL.ObjectProperty, OWL.DatatypeProperty)
        properties = {property_ for kind in kinds for property_ in self._instances(kind)}
        return sum(self._count(RDF.type, kind) for kind in self.classes) + sum(
            self._count(property_, None)
            for property_ in properties | {OWL.differentFrom, OWL.sameAs}
        )

    def _instances(self, kind: URIRef) -> set[URIRef]:
        return {node for node in self.graph.subjects(RDF.type, kind) if _is_named(node)}

    def _count(self, predicate: URIRef, value: URIRef | None) -> int:
        return sum(1 for _ in self.graph.triples((None, predicate, value)))


def _is_named(node: Node | None) -> TypeGuard[URIRef]:
    return isinstance(node, URIRef) and not str(node).startswith(_VOCABULARIES)
