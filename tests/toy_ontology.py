"""A small ontology in the published fold format, with vectors that reflect its hierarchy."""

import numpy as np

from amended.ontology.folds import DIRECTED, LABELS, SYMMETRIC
from amended.tables.rdf.names import phrase

PREFIXES = """
@prefix : <http://example.org/toy#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""


def grid(size):
    """Each leaf has two parents, so it stays in the graph when one axiom is held out."""
    return [
        (f"Leaf{row}x{column}", parent)
        for row in range(size)
        for column in range(size)
        for parent in (f"Row{row}", f"Column{column}")
    ]


AXIOMS = grid(5)


def iri(name):
    return f"<http://example.org/toy#{name}>"


def template(body, head):
    return f"TempateExpression{{body=[{', '.join(body)}], head=[{', '.join(head)}]}}"


def write_folds(folder, folds=5, tail=lambda parent, children: children):
    """`tail` gives what follows a parent in a typed copy."""

    def tail_of(parent):
        return [iri(name) for name in tail(parent, [c for c, p in AXIOMS if p == parent])]

    order = np.random.default_rng(0).permutation(len(AXIOMS))
    for number, test in enumerate(np.array_split(order, folds), start=1):
        for part, chosen in {"train": np.setdiff1d(order, test), "test": test}.items():
            labels, triples = [], []
            for child, parent in (AXIOMS[row] for row in chosen):
                for rest in ([], tail_of(parent)):
                    labels.append((iri(child), template(["?"], [iri(parent), *rest])))
                    labels.append((iri(parent), template([iri(child)], ["?", *rest])))
                binary = template(["?"], ["?", *tail_of(parent)])
                triples.append(f"{iri(child)}\t{binary}\t{iri(parent)}\n")
            rows = [
                f"1\t{node}\t{','.join(text for owner, text in labels if owner == node)}\n"
                for node in sorted({node for node, _ in labels})
            ]
            target = folder / part / f"s{number}"
            target.mkdir(parents=True)
            (target / LABELS).write_text("id\tnodes\tlabel\n" + "".join(rows))
            (target / DIRECTED).write_text("".join(triples))
            (target / SYMMETRIC).write_text("")
    return str(folder)


def vectors():
    """By phrase: a parent has an axis of its own, and a leaf lies between its two parents."""
    parents = sorted({parent for _, parent in AXIOMS})
    found = dict(zip(parents, np.eye(len(parents), dtype=np.float32), strict=True))
    for child, parent in AXIOMS:
        found[child] = found.get(child, 0) + found[parent] / np.float32(2**0.5)
    return {phrase(iri(name)): vector for name, vector in found.items()}
