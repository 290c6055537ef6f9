"""A user's ontology, reduced to concepts and the links between them."""

import dataclasses
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote

import numpy as np

from amended.ontology.entailment import Constraints
from amended.ontology.hierarchy import Hierarchy
from amended.tables.rdf.names import spelling


@dataclass(frozen=True)
class Concept:
    """A named class or a SKOS concept."""

    iri: str
    name: str
    definition: str | None = None
    skos: bool = False
    deprecated: bool = False
    new: bool = False
    """A term to be placed, which the ontology does not have yet."""


@dataclass(frozen=True)
class Restriction:
    """`property some filler`, or `property value filler` when the filler is an individual."""

    property: str
    filler: str
    individual: bool
    name: str
    filler_name: str


@dataclass(frozen=True)
class Ontology:
    """Entries are numbered through `concepts`, then `restrictions`.

    A restriction is one more parent that a concept can have, so one model suggests both.
    """

    concepts: list[Concept]
    restrictions: list[Restriction]
    links: np.ndarray
    """(links, 2): the stated children and parents."""
    implied: np.ndarray
    """Further links that follow from definitions, domains and the fillers of restrictions."""
    disjoint: np.ndarray
    related: np.ndarray
    """Pairs joined by `skos:related`, which SKOS forbids to be each other's ancestors."""
    unused: Counter[str] = field(default_factory=Counter)
    """The axioms that could not be used, or only in part, by reason."""

    @property
    def entries(self) -> list[Concept | Restriction]:
        return [*self.concepts, *self.restrictions]

    def stated(self) -> Hierarchy:
        """The hierarchy as its author wrote it."""
        return Hierarchy(len(self.entries), self.links)

    def constraints(self) -> Constraints:
        """What the stated and implied links leave open."""
        entailed = Hierarchy(len(self.entries), np.concatenate([self.links, self.implied]))
        return Constraints(entailed, self.disjoint, self.related)

    def with_terms(self, terms: Mapping[str, str | None]) -> "Ontology":
        """Add terms, with their definitions, as concepts with no links.

        They get IRIs in the commonest namespace. Terms that name a concept already are skipped.
        """
        names = {spelling(concept.name) for concept in self.concepts}
        iris = {concept.iri for concept in self.concepts}
        namespaces = Counter(re.sub("[^#/:]*$", "", concept.iri) for concept in self.concepts)
        namespace = namespaces.most_common(1)[0][0]
        skos = 2 * sum(concept.skos for concept in self.concepts) > len(self.concepts)
        added = []
        for term, definition in terms.items():
            if spelling(term) not in names:
                names.add(spelling(term))
                iri = namespace + quote("".join(w[0].upper() + w[1:] for w in term.split()), "")
                while iri in iris:
                    iri += "_"
                iris.add(iri)
                added.append(Concept(iri, term, definition, skos, new=True))

        def shift(pairs: np.ndarray) -> np.ndarray:
            return pairs + len(added) * (pairs >= len(self.concepts))

        return dataclasses.replace(
            self,
            concepts=self.concepts + added,
            links=shift(self.links),
            implied=shift(self.implied),
            disjoint=shift(self.disjoint),
        )
