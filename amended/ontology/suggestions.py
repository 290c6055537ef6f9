"""The axioms that an ontology most likely lacks, each with its evidence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from amended.ontology.entailment import Constraints
from amended.ontology.features import Features, Lexicon
from amended.ontology.hierarchy import Hierarchy, hide
from amended.ontology.model import Concept, Ontology, Restriction
from amended.ontology.ranker import Trial, fit_ranker
from amended.storage.embeddings import best_first, unit

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

PER_CONCEPT = 10
EVIDENCE = 3
MENTION_WEIGHT = 0.5
PARTS = 10
"""Training hides one part of the links at a time, so scores assume that a tenth is missing."""
CHILDREN_PER_TRIAL = 60


@dataclass(frozen=True)
class Suggestion:
    """A link from one entry of an ontology to another."""

    child: int
    parent: int
    score: float
    evidence: tuple[int, ...]
    """The concepts of other names most like the child that lie under this parent already."""


def entry_vectors(
    space: "ConceptSpace", ontology: Ontology, mentioned: Mapping[str, np.ndarray] | None = None
) -> np.ndarray:
    """A vector for each entry: the sum of its name's, its definition's and its mentions'.

    `mentioned` holds a vector from mentions for some names. A restriction is known by its filler.
    """
    concepts = ontology.concepts
    names = [concept.name for concept in concepts]
    vectors = space.encode_names(names + [entry.filler_name for entry in ontology.restrictions])
    defined = {row: each.definition for row, each in enumerate(concepts) if each.definition}
    if defined:
        definitions = space.encode_definitions([*defined.values()], [names[row] for row in defined])
        vectors[list(defined)] += definitions
    for row, name in enumerate(names):
        if mentioned and name in mentioned:
            vectors[row] += MENTION_WEIGHT * mentioned[name]
    return unit(vectors)


def suggest(ontology: Ontology, vectors: np.ndarray, seed: int = 0) -> list[Suggestion]:
    """Each concept's likeliest new parents and restrictions, best first.

    None is entailed or breaks a disjointness, and all together close no cycle. A concept's
    suggestions are alternatives, so they may be disjoint with each other.
    """
    concepts, entries, stated = ontology.concepts, ontology.entries, ontology.stated()
    lexicon = Lexicon(
        names=[entry.name for entry in entries],
        vectors=vectors,
        compound=np.arange(len(entries)) >= len(concepts),
        definitions=[each.definition for each in concepts] + [None] * len(ontology.restrictions),
    )
    generator = np.random.default_rng(seed)
    known = np.flatnonzero([not concept.new for concept in concepts])
    ranker = fit_ranker(lexicon, list(_trials(stated, known, generator)), generator)

    features, constraints = Features(lexicon, stated), ontology.constraints()
    parents_of_kind = {skos: _parents_of_kind(ontology, skos) for skos in (False, True)}
    children = np.flatnonzero([not concept.deprecated for concept in concepts])
    names, suggestions = np.array([concept.name.casefold() for concept in concepts]), []
    for child, scores in zip(
        children.tolist(), ranker.probabilities(features, children), strict=True
    ):
        allowed = constraints.allowed_parents(child) & parents_of_kind[concepts[child].skos]
        candidates = np.flatnonzero(allowed & (scores > 0))
        similarities = lexicon.similarities(np.array([child]))[0]
        for parent in candidates[best_first(scores[candidates], PER_CONCEPT)]:
            holders = _row(stated.descendants, parent)
            holders = holders[(holders != parent) & (holders < len(concepts))]
            # Merged ontologies declare one concept under several IRIs.
            holders = holders[names[holders] != names[child]]
            evidence = tuple(holders[best_first(similarities[holders], EVIDENCE)].tolist())
            suggestions.append(Suggestion(child, int(parent), float(scores[parent]), evidence))
    return _without_cycles(sorted(suggestions, key=lambda each: -each.score), constraints)


def first_choices(ontology: Ontology, suggestions: Sequence[Suggestion]) -> list[Suggestion]:
    """Each concept's best parent and best restriction, such that all can be added together."""
    constraints = ontology.constraints()
    chosen: dict[tuple[int, bool], Suggestion] = {}
    for each in suggestions:
        slot = (each.child, each.parent >= len(ontology.concepts))
        if slot not in chosen and constraints.allowed_parents(each.child)[each.parent]:
            constraints.accept(each.child, each.parent)
            chosen[slot] = each
    return list(chosen.values())


def _without_cycles(
    suggestions: Sequence[Suggestion], constraints: Constraints
) -> list[Suggestion]:
    """Drop each suggestion that would close a cycle with better ones."""
    kept = []
    for each in suggestions:
        if not constraints.above[each.parent, each.child]:
            constraints.accept(each.child, each.parent)
            kept.append(each)
    return kept


def _parents_of_kind(ontology: Ontology, skos: bool) -> np.ndarray:
    """Classes go under classes and restrictions, and SKOS concepts under SKOS concepts."""

    def fits(entry: Concept | Restriction) -> bool:
        if isinstance(entry, Restriction):
            return not skos
        return entry.skos == skos and not entry.new and not entry.deprecated

    return np.array([fits(entry) for entry in ontology.entries])


def _trials(
    stated: Hierarchy, concepts: np.ndarray, generator: np.random.Generator
) -> Iterator[Trial]:
    """Each trial samples the concepts that lost a link and those that did not, with weights."""
    rounds = 2 if len(stated.links) < PARTS * CHILDREN_PER_TRIAL else 1
    for hidden in hide(len(stated.links), PARTS, rounds, generator):
        bereft = np.unique(stated.links[hidden, 0])
        groups = [bereft, np.setdiff1d(concepts, bereft)]
        samples = [generator.permutation(group)[:CHILDREN_PER_TRIAL] for group in groups]
        weights = [len(g) / len(s) for g, s in zip(groups, samples, strict=True) for _ in s]
        yield Trial(
            visible=stated.without(hidden),
            hidden=Hierarchy(stated.size, stated.links[hidden]),
            children=np.concatenate(samples),
            weights=np.array(weights)[:, None],
        )


def _row(relation: sparse.csr_array, row: int) -> np.ndarray:
    return np.sort(relation.indices[relation.indptr[row] : relation.indptr[row + 1]])
