import csv
import io
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdflib import OWL, RDFS, Graph

from amended.ontology import writing
from amended.ontology.model import Concept, Ontology
from amended.ontology.reading import from_graph
from amended.ontology.suggestions import Suggestion, entry_vectors, first_choices, suggest
from tests import toy_ontology
from tests.toy import FLYING, MONEY, RIVER, ToySpace, unit
from tests.toy_ontology import AXIOMS, PREFIXES

PAIRS = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=8, unique=True)


def closure(links):
    found = {(node, node) for node in range(8)} | set(links)
    for middle, low, high in itertools.product(range(8), repeat=3):
        if (low, middle) in found and (middle, high) in found:
            found.add((low, high))
    return found


def unsatisfiable(links, disjoint):
    above = closure(links)
    return {node for node in range(8) for a, b in disjoint if {(node, a), (node, b)} <= above}


def cycles(links):
    above = closure(links)
    return {(a, b) for a, b in above if (b, a) in above}


@settings(derandomize=True, deadline=None, max_examples=15)
@given(PAIRS, PAIRS.map(lambda pairs: pairs[:2]))
def test_nothing_is_entailed_cyclic_or_contradictory(links, disjoint):
    arrays = (np.array(pairs, int).reshape(-1, 2) for pairs in (links, [], disjoint, []))
    ontology = Ontology([Concept(f"urn:{n}", f"name {n}") for n in range(8)], [], *arrays)
    suggestions = suggest(ontology, np.random.default_rng(0).normal(size=(8, 4)))
    proposed = [(each.child, each.parent) for each in suggestions]
    assert proposed or len(links) + len(disjoint) > 3
    assert not set(proposed) & closure(links)
    assert cycles(links + proposed) == cycles(links)
    together = [(each.child, each.parent) for each in first_choices(ontology, suggestions)]
    for added in [together, *([link] for link in proposed)]:
        assert unsatisfiable(links + added, disjoint) == unsatisfiable(links, disjoint)


def toy_suggestions(ontology, more=None):
    """Suggestions for the toy ontology as rows, best first."""
    known = toy_ontology.vectors() | (more or {})
    vectors = [known[getattr(entry, "filler_name", entry.name)] for entry in ontology.entries]
    return writing.to_table(ontology, suggest(ontology, np.array(vectors))).to_pylist()


@pytest.mark.parametrize(
    ("statement", "kind", "parent"),
    [
        (":{} rdfs:subClassOf :{} .", "subclass", "row2"),
        (":{} skos:broader :{} .", "broader", "row2"),
        (
            ":{} rdfs:subClassOf [ owl:onProperty :liesIn ; owl:someValuesFrom :{} ] .",
            "restriction",
            "lies in some row2",
        ),
    ],
)
def test_the_one_missing_axiom_comes_first_with_its_evidence(read, statement, kind, parent):
    axioms = [axiom for axiom in AXIOMS if axiom != ("Leaf2x3", "Row2")]
    rows = toy_suggestions(read("".join(statement.format(*axiom) for axiom in axioms)))
    assert (rows[0]["kind"], rows[0]["concept"], rows[0]["parent"]) == (kind, "leaf2x3", parent)
    assert [name[:5] for name in rows[0]["evidence"].split("; ")] == ["leaf2"] * 3
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)


def test_a_new_term_is_placed_but_is_no_parent_and_a_deprecated_class_is_neither(read):
    turtle = "".join(f":{child} rdfs:subClassOf :{parent} ." for child, parent in AXIOMS)
    ontology = read(turtle + ":Row0 owl:deprecated true .")
    ontology = ontology.with_terms({"new leaf/1": None, "Leaf_1x1": None})
    rows = toy_suggestions(ontology, {"new leaf/1": toy_ontology.vectors()["leaf4x1"]})
    placed = [row for row in rows if row["kind"] == "subclass (new term)"]
    assert {row["parent"] for row in placed[:2]} == {"row4", "column1"}
    assert {row["concept_iri"] for row in placed} == {"http://example.org/toy#NewLeaf%2F1"}
    assert not {"new leaf/1", "row0"} & {row["parent"] for row in rows}
    assert "row0" not in {row["concept"] for row in rows}


def test_a_vector_sums_name_definition_and_mentions(read):
    ontology = read(""":Bank rdfs:comment "a river's edge" ; rdfs:subClassOf :Shore .""")
    vectors = entry_vectors(ToySpace(), ontology, {"bank": FLYING})
    np.testing.assert_allclose(vectors, unit([MONEY + RIVER + FLYING / 2, RIVER]), atol=1e-6)


def test_no_concept_is_its_own_evidence_under_another_iri(read):
    axioms = [axiom for axiom in AXIOMS if axiom != ("Leaf2x3", "Row2")]
    twin = "<http://example.org/other#Leaf2x3> rdfs:subClassOf :Row2 ."
    rows = toy_suggestions(read("".join(f":{c} rdfs:subClassOf :{p} ." for c, p in axioms) + twin))
    assert any((row["concept"], row["parent"]) == ("leaf2x3", "row2") for row in rows)
    assert not any(row["concept"] in row["evidence"].split("; ") for row in rows)


def test_csv_cells_are_text_in_a_spreadsheet(read):
    ontology = read("""
        :A a owl:Class ; rdfs:label "=SUM(1,2)" . :B a owl:Class ; rdfs:label "@café, \\"x\\"" .
    """)
    content = writing.to_csv(writing.to_table(ontology, [Suggestion(0, 1, 0.12345, (0,))]))
    (row,) = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    cells = [row[name] for name in ("score", "concept", "parent", "evidence")]
    assert cells == ["0.123", "'=SUM(1,2)", '\'@café, "x"', "'=SUM(1,2)"]


def test_turtle_merges_into_the_ontology_as_the_suggested_axioms(read):
    turtle = """
        :Cat rdfs:subClassOf :Pet, [ owl:onProperty :eats ; owl:someValuesFrom :Fish ],
            [ owl:onProperty :coat ; owl:hasValue :Furry ] .
    """
    ontology = read(turtle).with_terms({'sea "otter"': "a swimmer"})
    suggestions = [Suggestion(3, parent, 0.5, (0,)) for parent in (2, 4, 5)]
    written = Graph().parse(data=writing.to_turtle(ontology, suggestions), format="turtle")
    merged = from_graph(written + Graph().parse(data=PREFIXES + turtle), "merged")
    otter = [concept.name for concept in merged.concepts].index('sea "otter"')
    parents = {merged.entries[parent].name for child, parent in merged.links if child == otter}
    assert parents == {"pet", "eats some fish", "coat value furry"}
    assert merged.concepts[otter].definition == "a swimmer"
    notes = [str(written.value(axiom, RDFS.comment)) for axiom in written.subjects(None, OWL.Axiom)]
    assert notes == ["Suggested with score 0.5: cat."] * 3
