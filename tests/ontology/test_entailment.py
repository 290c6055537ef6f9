import pytest

SOME = "[ owl:onProperty :{} ; owl:someValuesFrom :{} ]".format
VALUE = "[ owl:onProperty :{} ; owl:hasValue :{} ]".format

# With the first text, A may be put under the parent; adding the second rules that out.
CASES = {
    "an ancestor": (":A rdfs:subClassOf :M .", ":M rdfs:subClassOf :B .", "b"),
    "a cycle": (":M rdfs:subClassOf :A .", ":B rdfs:subClassOf :M .", "b"),
    "disjoint ancestors": (
        ":A rdfs:subClassOf :M . :B rdfs:subClassOf :N .",
        ":N owl:disjointWith :M .",
        "b",
    ),
    "a descendant's other parent": (
        ":D rdfs:subClassOf :A, :M .",
        "[] a owl:AllDisjointClasses ; owl:members ( :M :X :B ) .",
        "b",
    ),
    "a disjoint union": ("", ":U owl:disjointUnionOf ( :A :B ) .", "b"),
    "a complement": ("", ":A rdfs:subClassOf [ owl:complementOf :B ] .", "b"),
    "an unsatisfiable parent": (":B rdfs:subClassOf :M, :N .", ":M owl:disjointWith :N .", "b"),
    "a definition": (
        f":B owl:equivalentClass [ owl:intersectionOf ( :M {SOME('eats', 'Plant')} ) ] ."
        f":A rdfs:subClassOf :M, {SOME('eats', 'Grass')} .",
        ":Grass rdfs:subClassOf :Plant .",
        "b",
    ),
    "a broader restriction": (
        f":A rdfs:subClassOf {SOME('grazes', 'X')} . :B rdfs:subClassOf {SOME('eats', 'X')} .",
        ":grazes rdfs:subPropertyOf :eats .",
        "eats some x",
    ),
    "a domain": (f":A rdfs:subClassOf {SOME('eats', 'X')} .", ":eats rdfs:domain :B .", "b"),
    "a second value": (
        f":A rdfs:subClassOf {VALUE('colour', 'Red')} ."
        f":B rdfs:subClassOf {VALUE('colour', 'Tan')} .",
        ":colour a owl:FunctionalProperty .",
        "colour value tan",
    ),
    "a related concept": (":B skos:broader :M .", ":M skos:related :A .", "b"),
}


@pytest.mark.parametrize(("base", "more", "parent"), CASES.values(), ids=CASES)
def test_a_link_is_ruled_out_by(read, base, more, parent):
    def allowed(turtle):
        ontology = read(f":A a owl:Class . :B a owl:Class . {turtle}")
        names = [entry.name for entry in ontology.entries]
        return ontology.constraints().allowed_parents(names.index("a"))[names.index(parent)]

    assert allowed(base)
    assert not allowed(base + more)
