import logging

import openpyxl
import pytest

from amended.errors import InputError
from amended.tables.aliases import join_aliases
from amended.tables.glossaries import aliases_in
from amended.tables.reading import read_rows, read_table

GLOSSARY = """\
Term;Sense ID;Definition;Example;Aliases;Part of speech;Count;Votes
bank;money;a lender;The bank lent it.;lender | banking house;N.;1.200;many
bank;money;;A bank failed.;;;;
bank;river;;We sat on the bank.;;noun;0,5;
bank;tilt;to tilt;;;vt;often;3
bank;;;;;;;
"""


def read(tmp_path, content, kind, name="a.csv", **options):
    (tmp_path / name).write_text(content)
    return read_table(str(tmp_path / name), kind, **options)


def cells(rows, *names):
    return [tuple(row.values()) for row in rows.table.select(names).to_pylist()]


@pytest.fixture
def messages(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("amended"), "propagate", True)
    return caplog


def test_a_sense_has_what_any_of_its_rows_says(tmp_path, messages):
    rows = read(tmp_path, GLOSSARY, "senses")
    aliases = ["lender", "banking house"]
    assert cells(rows, "sense_id", "definition", "example", "aliases", "pos", "count") == [
        ("money", "a lender", "The bank lent it.", aliases, "noun", 1200),
        ("money", "a lender", "A bank failed.", aliases, "noun", 1200),
        ("river", None, "We sat on the bank.", None, "noun", 0.5),
        ("tilt", "to tilt", None, None, "verb", None),
    ]
    assert rows.dropped == {"no definition or example": 1}
    assert "row 5: the count 'often' is not understood" in messages.text


def test_a_command_loses_no_row_to_what_it_does_not_use(tmp_path):
    rows = read(tmp_path, GLOSSARY, "glossary")
    assert cells(rows, "sense_id", "votes") == [("money", None), ("money", None), ("tilt", 3)]
    assert rows.dropped == {"no definition": 2}
    rows = read(tmp_path, GLOSSARY, "concepts")
    assert (set(cells(rows, "concept")), rows.dropped) == ({("bank",)}, {})
    assert aliases_in(rows.table).keys() == {"bank"}
    assert (
        set(aliases_in(rows.table)["bank"])
        == set(aliases_in(read(tmp_path, GLOSSARY, "senses").table)["bank"])
        != set()
    )


def test_a_glossary_may_have_examples_alone_or_be_given_in_memory(tmp_path):
    rows = read(tmp_path, "word,example\nbat,A bat flew.\nbat,He swung the bat.\n", "senses")
    assert len(set(cells(rows, "sense_id"))) == 2
    rows = read_rows({"bank": ["a lender", "a slope"]}, "senses", "the glossary")
    assert cells(rows, "concept", "definition") == [("bank", "a lender"), ("bank", "a slope")]
    row = {"concept": "car", "sense_id": 1, "example": ["A car.", "Cars."], "aliases": ["a", "b"]}
    assert cells(read_rows([row], "senses", "the glossary"), "sense_id", "example", "aliases") == [
        ("1", "A car.", ["a", "b"]),
        ("1", "Cars.", ["a", "b"]),
    ]


def test_a_term_that_has_no_definition_yet_is_kept(tmp_path):
    rows = read(tmp_path, "term,definition\nbank,\nbat,\ncat,a pet\ncat,\n", "senses")
    assert cells(rows, "sense_id", "definition")[:2] == [("bank", None), ("bat", None)]
    assert rows.dropped == {"no definition or example": 1}


def test_a_fraction_is_not_taken_for_thousands(tmp_path):
    row = {"concept": "a", "definition": "b", "count": 5.125}
    assert cells(read_rows([row], "senses", "the glossary"), "count") == [(5.125,)]
    rows = read(tmp_path, "concept,definition,count\na,b,5.125\na,c,0.25\na,d,-1\n", "senses")
    assert cells(rows, "count") == [(5.125,), (0.25,), (None,)]


@pytest.mark.parametrize("kind", ["senses", "glossary", "dictionary"])
def test_what_was_guarded_from_a_spreadsheet_reads_back(tmp_path, kind):
    content = "concept,sense_id,definition,example\n'-ish,'-ish.1,'= somewhat,'Tis -ish.\n"
    assert cells(read(tmp_path, content, kind), "concept", "sense_id", "definition", "example") == [
        ("-ish", "-ish.1", "= somewhat", "'Tis -ish.")
    ]


def test_a_draft_with_few_definitions_is_a_dictionary_of_those(tmp_path):
    undefined = "".join(f"bat,new,,Bat {number}.\n" for number in range(20))
    content = f"concept,sense_id,definition,example\n{undefined}bat,a,,Bats fly.\nbat,a,a mammal,\n"
    rows = read(tmp_path, content, "dictionary")
    assert cells(rows, "definition", "example") == [("a mammal", "Bats fly."), ("a mammal", None)]
    assert rows.dropped == {"no definition": 20}


def test_corrected_tags_are_examples(tmp_path):
    content = (
        "file;document_start;concept;text;start;end;sense_id;definition;probability\n"
        "a.txt;90;bank;'- A  bank.;5;9;river;a lender;0,93\n"
        "a.txt;99;bank;Bank on it.;0;4;;;0,4\n"
        "a.txt;;bank;A lender.;;;money;;\n"
    )
    assert cells(read(tmp_path, content, "examples"), "sense_id", "text", "start", "end") == [
        ("river", "- A  bank.", 5, 9),
        (None, "Bank on it.", 0, 4),
        ("money", "A lender.", None, None),
    ]
    with pytest.raises(InputError, match="no 'sense_id' column"):
        read(tmp_path, "concept,text\nbank,A bank.\n", "examples")


@pytest.mark.parametrize(
    "content",
    [
        "ID,Label,Short definition\nT001,bank,a lender\nT002,bat,a club\n",
        "Preferred term,Short definition\nbank,a lender\nbat,a club\n",
        "Begriff;Erklärung\nbank;a lender\nbat;a club\n",
        "Our words\n\nterm_id\tDefinition (EN)\tTerm (EN)\n1\ta lender\tbank\n2\ta club\tbat\n",
        "conceptId,conceptName,Broader term,fullDescription\n1,bank,x,a lender\n2,bat,y,a club\n",
    ],
)
def test_a_header_in_other_words_gives_the_right_columns(tmp_path, content):
    rows = read(tmp_path, content, "glossary")
    assert cells(rows, "concept", "definition") == [("bank", "a lender"), ("bat", "a club")]
    assert cells(read(tmp_path, content, "concepts"), "concept") == [("bank",), ("bat",)]


@pytest.mark.parametrize(
    "content", ["Nr,Sana\nT001,bank\nT002,bat\n", "GO:0001,bank\nGO:0002,bat\n"]
)
def test_codes_are_not_taken_for_concepts(tmp_path, content):
    with pytest.raises(InputError, match="--column concept=NAME"):
        read(tmp_path, content, "concepts")


def test_a_plain_list_shows_its_first_entry_without_a_warning(tmp_path, messages):
    messages.set_level("INFO", logger="amended")
    read(tmp_path, "bank\nbat\n", "concepts")
    ((_, level, message),) = messages.record_tuples
    assert level == logging.INFO and "whose first entry is 'bank'" in message


def test_columns_that_are_taken_by_position_are_shown(tmp_path, messages):
    read(tmp_path, "Sana;Selitys\nbank;a lender\n", "glossary", is_known=True)
    assert not messages.text
    read(tmp_path, "Sana;Selitys\nbank;a lender\n", "glossary")
    assert "by position: concept is 'Sana', definition is 'Selitys'" in messages.text


def test_an_entry_is_not_taken_for_a_header(tmp_path):
    content = "long term\tfar in the future\nbank\ta lender\nword\ta unit of a language\n"
    assert len(read(tmp_path, content, "concepts").table) == 3


THESAURUS = """\
@prefix : <http://example.org/> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
:c_101 a skos:Concept ; skos:prefLabel "cereal"@en, "céréale"@fr ; skos:example "Sow a cereal." ;
    skos:definition [ rdf:value "a grass grown for its grain"@en ] .
:c_108 skos:broader :c_101 ;
    xl:prefLabel [ xl:literalForm "maize"@en ], [ xl:literalForm "maïs"@fr ] ;
    xl:altLabel [ xl:literalForm "corn"@en ] .
"""


def test_a_thesaurus_is_a_glossary(tmp_path):
    rows = read(tmp_path, THESAURUS, "senses", "a.ttl")
    assert cells(rows, "concept", "definition", "example", "aliases") == [
        ("cereal", "a grass grown for its grain", "Sow a cereal.", None),
        ("maize", "maize, corn, cereal", None, ["corn"]),
    ]
    rows = read(tmp_path, THESAURUS, "concepts", "a.ttl", language="fr")
    assert cells(rows, "concept") == [("céréale",), ("maïs",)]


def test_names_from_opaque_identifiers_get_a_warning(tmp_path, messages):
    read(tmp_path, THESAURUS + ":c_109 skos:broader :c_101, :Grain .", "senses", "a.ttl")
    assert "opaque identifiers (1 of them)" in messages.text
    assert "'c 109'" in messages.text


def aliases_of(tmp_path, cells, header="Synonyms", kind="senses"):
    rows = "".join(f'term {number},a thing,"{cell}"\n' for number, cell in enumerate(cells))
    return list(
        aliases_in(read(tmp_path, f"Term,Definition,{header}\n{rows}", kind).table).values()
    )


@pytest.mark.parametrize("kind", ["senses", "concepts"])
@pytest.mark.parametrize("gap", ["|", ", ", ",", "; ", "\n", ",\r\n", "、", "\n- "])
def test_synonyms_are_split_however_they_are_listed(tmp_path, gap, kind):
    names = ["pump", "1,2-diol", "N,N-dimethyl", "valve (safety, relief)", "Acme, Inc."]
    assert aliases_of(tmp_path, [gap.join(names), "fan"], kind=kind) == [names, ["fan"]]


@pytest.mark.parametrize("gap", ["|", ";"])
def test_beside_a_stronger_separator_a_comma_is_part_of_its_alias(tmp_path, gap):
    cells = [f"Fever, Hay{gap}Pollinosis", "Cold, Common", "Cough, Dry"]
    assert aliases_of(tmp_path, cells) == [["Fever, Hay", "Pollinosis"], [cells[1]], [cells[2]]]


def test_each_cell_of_a_column_may_have_its_own_separator(tmp_path):
    assert aliases_of(tmp_path, ["a|b", "a; b", "a, b", "a\nb"]) == [["a", "b"]] * 4
    assert aliases_of(tmp_path, [join_aliases(["a, b"])]) == [["a, b"]]
    row = {"concept": "c", "definition": "d", "aliases": ["a, b"]}
    assert aliases_in(read_rows([row], "senses", "the glossary").table) == {"c": ["a, b"]}


def test_a_word_for_nothing_is_no_alias_unless_it_is_meant(tmp_path):
    assert aliases_of(tmp_path, ["none", "N/A", " – ", "NA", "None", "Na"]) == [[]] * 5 + [["Na"]]
    content = "term,definition,abbreviation\nNorth America,a continent,NA\nnull,no value,nil\n"
    assert [*aliases_in(read(tmp_path, content, "senses").table).values()] == [["NA"], ["nil"]]


@pytest.mark.parametrize("kind", ["senses", "concepts"])
def test_every_column_and_row_of_other_names_is_read(tmp_path, kind):
    header = "Abbreviation,Term,Definition,Synonym 1,Synonym 2\n"
    rows = read(
        tmp_path, f"{header}HP,heat pump,a device,chiller,\n,heat pump,a device,,cooler", kind
    )
    assert aliases_in(rows.table) == {"heat pump": ["chiller", "HP", "cooler"]}
    rows = read(tmp_path, "Acronym,Meaning\nHP,a device\n", kind)
    assert aliases_in(rows.table) == {"HP": []}


def test_a_term_that_is_given_once_keeps_its_senses(tmp_path):
    content = "term,definition,example\nbank,a lender,\n ,a slope,\n,,A steep bank.\nbat,a club,\n"
    assert cells(read(tmp_path, content, "senses"), "concept", "definition", "example") == [
        ("bank", "a lender", None),
        ("bank", "a slope", None),
        ("bank", "a slope", "A steep bank."),
        ("bat", "a club", None),
    ]
    assert read(tmp_path, content, "concepts").dropped == {}


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Terms"], ["Term", "Definition", "Synonyms"], ["bank", "a lender", "banc"]]:
        book.active.append(row)
    book.active.append([None, "a slope"])
    for span in ("A1:C1", "A3:A5", "C3:C4"):
        book.active.merge_cells(span)
    book.save(tmp_path / "a.xlsx")
    rows = read_table(str(tmp_path / "a.xlsx"), "senses")
    assert cells(rows, "concept", "aliases") == [("bank", ["banc"])] * 2


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("a.rst", "Terms\n=====\n\nbank\n   A lender, or a slope.\n", "reStructuredText"),
        ("a.md", "# Terms\n\n**bank**: a lender, or a slope\n", "Markdown"),
        ("a.toml", "bank = 'a lender, or a slope'\n", "file of settings"),
        ("a.xml", '<?xml version="1.0"?>\n<martif type="TBX"></martif>', "TBX"),
        ("a.csv", "<!DOCTYPE html>\n<p>Sign in, please</p>", "HTML"),
        ("a.ods", "PK\x03\x04\n", "OpenDocument"),
        ("a.tsv", "%PDF-1.4\n", "PDF"),
    ],
)
def test_a_format_that_is_not_read_is_named(tmp_path, name, content, named):
    with pytest.raises(InputError, match=f"{name} is not a table but an? {named}"):
        read(tmp_path, content, "senses", name)


def test_a_table_in_markdown_is_still_one(tmp_path):
    rows = read(
        tmp_path, "| Term | Meaning |\n| --- | :-- |\n| bank | a lender |\n", "senses", "a.md"
    )
    assert cells(rows, "concept", "definition") == [("bank", "a lender")]


@pytest.mark.parametrize("pattern", ["", "/**/*.csv", "/*"])
def test_symbolic_links_in_a_circle_give_each_table_once(tmp_path, pattern):
    (folder := tmp_path / "tables" / "inner").mkdir(parents=True)
    (tmp_path / "outside.csv").write_text("term,definition\nbat,a club\n")
    (folder / "a.csv").write_text("term,definition\nbank,a lender\n")
    links = {"here": ".", "up": "..", "far": "../..", "self": "self", "b.csv": "a.csv", "gone": "x"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    rows = read_table(f"{folder.parent}{pattern}", "senses")
    assert (cells(rows, "concept"), rows.read) == ([("bank",)], 1)
