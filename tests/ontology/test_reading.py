import gzip

import pytest
from rdflib import Graph

from amended.errors import InputError
from amended.ontology import reading
from amended.ontology.reading import read_ontology
from tests.toy_ontology import PREFIXES

XML = """<?xml version="1.0"?>
<!DOCTYPE rdf:RDF [<!ENTITY toy "http://example.org/toy#"> {entities}]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
    xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#" xmlns:owl="http://www.w3.org/2002/07/owl#">
  <rdfs:Class rdf:about="&toy;Cat">
    <rdfs:subClassOf rdf:resource="&toy;Pet"/><rdfs:comment>purrs{comment}</rdfs:comment>
  </rdfs:Class>
  {more}
</rdf:RDF>"""


def named(ontology, pairs):
    entries = ontology.entries
    return {(entries[a].name, entries[b].name) for a, b in pairs}


def test_names_come_from_labels_and_else_from_identifiers(read):
    ontology = read("""
        :A a owl:Class ; rdfs:label "Katze"@de, "cat"@en-GB ; rdfs:comment " a small\\n pet " .
        :B a owl:Class ; rdfs:label "Hund"@de ; skos:definition "barks" ; rdfs:comment "a note" .
        :GuineaPig rdfs:subClassOf owl:Thing .
        :HouseMouse a rdfs:Class ; rdfs:label "HouseMouse" .
    """)
    assert [(concept.name, concept.definition) for concept in ontology.concepts] == [
        ("cat", "a small pet"),
        ("Hund", "barks"),
        ("guinea pig", None),
        ("house mouse", None),
    ]
    assert not len(ontology.links)


def test_skos_links_are_read_in_both_directions(read):
    ontology = read(":Cat skos:broader :Pet . :Pet skos:narrower :Dog . :Eel a skos:Concept .")
    assert named(ontology, ontology.links) == {("cat", "pet"), ("dog", "pet")}
    assert [concept.skos for concept in ontology.concepts] == [True] * 4


def test_class_expressions_give_the_links_that_they_entail(read):
    ontology = read("""
        :Cat owl:equivalentClass :Feline ; rdfs:subClassOf [ owl:intersectionOf ( :Pet
            [ owl:onProperty :eats ; owl:someValuesFrom :Fish ]
            [ owl:onProperty :has ; owl:qualifiedCardinality 4 ; owl:onClass :Leg ]
            [ owl:onProperty :has ; owl:minQualifiedCardinality 0 ; owl:onClass :Collar ]
            [ owl:onProperty :coat ; owl:hasValue :Furry ] ) ] .
        :Pet owl:equivalentClass [ owl:unionOf ( :Dog :Fish ) ] .
    """)
    parents = ["feline", "pet", "eats some fish", "has some leg", "coat value furry"]
    others = {("feline", "cat"), ("dog", "pet"), ("fish", "pet")}
    assert named(ontology, ontology.links) == {("cat", parent) for parent in parents} | others


def test_axioms_that_cannot_be_used_are_counted(read):
    ontology = read("""
        :Cat rdfs:subClassOf :Pet, [ owl:onProperty :eats ; owl:allValuesFrom :Pet ],
            [ owl:onProperty :eats ; owl:maxCardinality 1 ], [ owl:unionOf ( :Pet :Cat ) ] .
        [ owl:onProperty :eats ; owl:someValuesFrom :Cat ] rdfs:subClassOf :Pet .
        :eats a owl:ObjectProperty ; rdfs:range :Pet .
        :tom a :Cat ; :eats :jerry .
    """)
    assert ontology.unused == {
        "universal restriction": 1,
        "cardinality or self restriction": 1,
        "union": 1,
        "axiom with no named class on its left": 1,
        "property axiom": 1,
        "statement about an individual": 2,
    }


@pytest.mark.parametrize("name", ["a.owl", "a.owl.gz"])
@pytest.mark.parametrize("syntax", ["turtle", "nt", "xml", "pretty-xml"])
def test_the_syntax_is_told_from_the_content(tmp_path, name, syntax):
    graph = Graph().parse(data=PREFIXES + ":Café rdfs:subClassOf :Shop .")
    content = graph.serialize(format=syntax).encode("utf-8-sig")
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    ontology = read_ontology(str(tmp_path / name))
    assert named(ontology, ontology.links) == {("café", "shop")}


def test_a_turtle_comment_ends_at_any_kind_of_line_end(read):
    ontology = read("# one\r:A rdfs:subClassOf :B . # two\r\n:B rdfs:subClassOf :C .")
    assert named(ontology, ontology.links) == {("a", "b"), ("b", "c")}


def test_internal_entities_expand_but_nothing_outside_the_file_is_read(tmp_path):
    secret, other = tmp_path / "secret.txt", tmp_path / "other.ttl"
    secret.write_text("SECRET")
    other.write_text(PREFIXES + ":Dog rdfs:subClassOf :Pet .")
    content = XML.format(
        entities=f'<!ENTITY secret SYSTEM "{secret.as_uri()}">',
        comment="&secret;",
        more=f'<owl:Ontology><owl:imports rdf:resource="{other.as_uri()}"/></owl:Ontology>',
    )
    (tmp_path / "a.owl").write_text(content)
    ontology = read_ontology(str(tmp_path / "a.owl"))
    assert [(concept.iri, concept.definition) for concept in ontology.concepts] == [
        ("http://example.org/toy#Cat", "purrs"),
        ("http://example.org/toy#Pet", None),
    ]
    assert ontology.unused == {"import, not followed": 1, "external entity, not followed": 1}


BOMB = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has 0 named classes"),
        (PREFIXES + ":A rdfs:subClassOf :B .\n:C :D", "not valid Turtle"),
        (PREFIXES + ":A rdfs:subClassOf nope:B .", "line 7.*nope"),
        (XML.format(entities="", comment="<", more=""), "not valid RDF/XML.*line 6"),
        (XML.format(entities=BOMB, comment="&e9;", more=""), "amplification"),
        ('<Ontology xmlns="http://www.w3.org/2002/07/owl#"/>', "is OWL/XML"),
        ("Prefix(:=<http://example.org/>)\nOntology()", "neither RDF/XML nor Turtle"),
        ('{"@context": "context.json"}', "neither RDF/XML nor Turtle"),
        (PREFIXES + ":A owl:unionOf _:l . _:l rdf:first :B ; rdf:rest _:l .", "contains itself"),
        (PREFIXES + ":A rdfs:subClassOf _:x . _:x owl:intersectionOf (_:x) .", "contains itself"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "bad.owl").write_text(content)
    with pytest.raises(InputError, match=f"bad.owl.*{message}"):
        read_ontology(str(tmp_path / "bad.owl"))


def test_too_many_concepts_are_refused(read, monkeypatch):
    monkeypatch.setattr(reading, "MAX_ENTRIES", 2)
    with pytest.raises(
        InputError, match="3 concepts and restrictions are more than the limit of 2"
    ):
        read(":A rdfs:subClassOf :B, :C .")


def test_the_real_files_parse(shared_data):
    wine, economy = (
        read_ontology(str(shared_data / "ontology/owl" / name))
        for name in ("wine.owl.gz", "Economy-SDA.owl.gz")
    )
    assert ("chianti", "has color value red") in named(wine, wine.links)
    assert ("chianti", "red wine") in named(wine, wine.implied)
    assert (len(economy.concepts), len(economy.links), len(economy.disjoint)) == (338, 409, 68)


@pytest.mark.parametrize(
    "label",
    [
        'xl:prefLabel :label . :label a xl:Label ; xl:literalForm "maize"@en',
        'xl:prefLabel [ xl:literalForm "maïs"@fr ], [ xl:literalForm "maize"@en-GB ]',
        'skos:altLabel "maize"',
        'dct:title "maize"',
        ':name "maize" . :name rdfs:subPropertyOf skos:prefLabel',
    ],
)
@pytest.mark.parametrize(
    "note",
    ['skos:definition [ rdf:value "a cereal" ]', 'skos:scopeNote :n . :n rdfs:label "a cereal"'],
)
def test_every_way_to_give_a_label_or_a_note(tmp_path, label, note):
    (tmp_path / "a.ttl").write_text(f"""
        @prefix : <http://example.org/> . @prefix dct: <http://purl.org/dc/terms/> .
        @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
        @prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
        @prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        :c_108 skos:broader :c_101 . :c_108 {label} . :c_108 {note} .
    """)
    ontology = read_ontology(str(tmp_path / "a.ttl"))
    names = [(concept.name, concept.definition) for concept in ontology.concepts]
    assert names == [("c 101", None), ("maize", "a cereal")]
    assert ontology.unused == {"opaque identifier with no label": 1}
