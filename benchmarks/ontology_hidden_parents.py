"""Hide a tenth of an ontology's subclass axioms, and see whether `suggest` finds them again.

python benchmarks/ontology_hidden_parents.py Economy-SDA.owl --model builtin:base
"""

import argparse
from collections import defaultdict

import numpy as np
from rdflib import RDFS, Graph, URIRef

from amended.encoders.models import load
from amended.ontology.model import Ontology
from amended.ontology.reading import from_graph
from amended.ontology.suggestions import entry_vectors, suggest
from amended.tables.rdf import parsing

RANKS = (1, 10)


def hide_parents(graph: Graph, ontology: Ontology, seed: int) -> tuple[Ontology, list[list[int]]]:
    """The ontology read again without some of its triples, and the links that they stated."""
    rows = {URIRef(concept.iri): row for row, concept in enumerate(ontology.concepts)}
    stated = sorted(
        pair for pair in graph.subject_objects(RDFS.subClassOf) if set(pair) <= rows.keys()
    )
    chosen = np.random.default_rng(seed).permutation(len(stated))[: len(stated) // 10]
    rest = graph + Graph()
    for child, parent in (stated[number] for number in chosen):
        rest.remove((child, RDFS.subClassOf, parent))
    damaged = from_graph(rest, "the damaged ontology")
    if damaged.entries != ontology.entries:
        raise SystemExit("Every class needs a declaration, or hiding its links hides the class.")
    return damaged, [[rows[end] for end in stated[number]] for number in chosen]


def main() -> None:
    """Print the share of hidden parents among each method's first suggestions for the child."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ontology")
    parser.add_argument("--model", default="builtin:base")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()

    graph, _ = parsing.parse(arguments.ontology)
    ontology, space = from_graph(graph, arguments.ontology), load(arguments.model)
    vectors = entry_vectors(space, ontology)
    names = space.encode_names([concept.name for concept in ontology.concepts])
    hits, ruled_out = defaultdict(list), []
    for seed in range(arguments.seeds):
        damaged, hidden = hide_parents(graph, ontology, seed)
        suggestions, constraints = suggest(damaged, vectors), damaged.constraints()
        for child, parent in hidden:
            allowed = constraints.allowed_parents(child)
            similar = [row for row in np.argsort(-names @ names[child]) if row != child]
            rankings = {
                "suggest": [each.parent for each in suggestions if each.child == child],
                "name similarity": similar,
                "name similarity, same exclusions": [row for row in similar if allowed[row]],
            }
            ruled_out.append(not allowed[parent])
            for method, ranking in rankings.items():
                hits[method].append([parent in ranking[:rank] for rank in RANKS])

    possible = ~np.array(ruled_out)
    print(f"{len(possible)} hidden links; {1 - possible.mean():.1%} are entailed or contradictory.")
    print("method | first 1 | first 10 | the same, among the links that may be suggested")
    for method, found in hits.items():
        shares = [*np.mean(found, axis=0), *np.array(found)[possible].mean(axis=0)]
        print(method, *(f"{100 * share:.1f}" for share in shares), sep=" | ")


if __name__ == "__main__":
    main()
