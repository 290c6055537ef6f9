"""Glossaries in their publishers' forms, and the trip through the forms that we write."""

import csv
import io
import random

import pyromark
import pytest
import turbohtml
from docutils import nodes
from docutils.core import publish_doctree
from rdflib import RDF, SKOS, Graph

from amended.errors import InputError
from amended.senses.glossary import Glossary
from amended.tables import glossary_pages
from amended.tables.entries import entries_of
from amended.tables.glossary_files import writer_for
from amended.tables.reading import read_rows, read_table
from tests.awkward import awkward_text

EXPECTED = [
    ("bank", "A firm that lends money & more.", ["lender", "moneyhouse"]),
    ("bank", "The edge of a river.", ["lender", "moneyhouse"]),
    ("null", "No value, as in x < 1.", []),
]
SPHINX = """\
Terms
=====

Not an entry
   Nor a definition.

.. glossary::
   :sorted:

   .. A comment.

   bank : finance
   lender
      .. index:: money

      A *firm* that :term:`lends <loan>`
      money & more.

      A second paragraph::

         code()

   moneyhouse
      See :term:`Bank`.

.. glossary::

\tbank
\tlender
\t\tThe edge of a `river <https://example.org>`_.

\t``null``
\t\tNo :class:`~a.b.value`, as in ``x < 1``.
"""
PAGE = """\
<!DOCTYPE html><nav><dl><dt>Home<dd>Start here</dl></nav>
<dl><dt id="b"><dfn>bank</dfn><a class="headerlink" href="#b">¶</a><dt>lender:
<dd><p>A <em>firm</em> that lends
money &amp; more.<p>A second paragraph:<dl><dt>inner<dd>no entry</dl>
<dd>The edge of a river.<!-- checked -->
<div><dt><code>null</code></dt><dd>No value, as in x &lt; 1.</dd></div>
<dt>moneyhouse<dd>See <a href="#b">bank</a>.</dl>
"""
MARKDOWN = """\
---
keywords: docs, terms, definitions
---
# Terms

**bank** {#bank}
lender
:   A *firm* that [lends](loan.md)
    money & more.

    A second paragraph.

:   The edge of a river.

moneyhouse
: See [bank](#bank).
`null`
: No value, as in `x < 1`.
"""
MYST = """\
```{glossary}
bank
lender
  A *firm* that {term}`lends` money & more.

bank
lender
  The edge of a river.

null
  No value, as in `x < 1`.

moneyhouse
  See {term}`bank`.
```
"""
YAML_WORDS = """\
title: Terms
glossary:
  bank: {definition: A firm that lends money & more., synonyms: [lender]}
  bank:
    definition: >
      The edge
      of a river.
    synonyms: [lender]
  null: No value, as in x < 1.
  moneyhouse: See bank.
"""
YAML_ROWS = """\
- &bank
  Term: bank
  Meaning: A firm that lends money & more.
  aliases: lender
- {<<: *bank, Meaning: The edge of a river.}
- {Term: null, Meaning: "No value, as in x < 1.", aliases: ~}
- {Term: moneyhouse, see: bank}
"""
TBX_2008 = """\
<?xml version="1.0"?>
<!-- Exported > today -->
<!DOCTYPE martif SYSTEM "TBXcoreStructV02.dtd">
<martif type="TBX" xml:lang="en"><martifHeader/><text><body>
<termEntry id="c1"><descrip type="subjectField">finance</descrip>
 <langSet xml:lang="de"><descrip type="definition">Ein Geldhaus.</descrip>
  <tig><term>Bank</term></tig></langSet>
 <langSet xml:lang="en-GB">
  <descripGrp><descrip type="definition">A <hi>firm</hi> that lends money &amp; more.</descrip>
   <admin type="source">us</admin></descripGrp>
  <tig><term>lender</term></tig>
  <ntig><termGrp><term>bank</term><termNote type="partOfSpeech">noun</termNote>
   <termNote type="administrativeStatus">preferredTerm-admn-sts</termNote></termGrp>
   <descrip type="context">The bank failed.</descrip>
   <descrip type="context">It had no cash.</descrip></ntig></langSet></termEntry>
<termEntry id="c2"><descrip type="definition">The edge of a river.</descrip>
 <langSet xml:lang="EN"><tig><term>bank</term></tig><tig><term>lender</term></tig></langSet>
</termEntry>
<termEntry id="c3"><langSet xml:lang="en"><tig><term>null</term>
 <descrip type="definition">No value, as in x &lt; 1.</descrip></tig></langSet></termEntry>
<termEntry id="c4"><langSet xml:lang="en"><descrip type="definition">See <hi>bank</hi></descrip>
 <tig><term>moneyhouse</term></tig></langSet></termEntry>
<termEntry id="c5"><langSet xml:lang="de"><tig><term>Ufer</term></tig></langSet></termEntry>
</body></text></martif>
"""
TBX_2019 = """\
<?xml version="1.0" encoding="utf-8"?>
<tbx type="TBX-Basic" style="dct" xml:lang="en" xmlns="urn:iso:std:iso:30042:ed-2"
 xmlns:min="http://www.tbxinfo.net/ns/min" xmlns:basic="http://www.tbxinfo.net/ns/basic">
<tbxHeader/><text><body>
<conceptEntry id="c1"><langSec xml:lang="en">
 <descripGrp><basic:definition>A firm that lends money &amp; more.</basic:definition></descripGrp>
 <termSec><term>lender</term>
  <min:administrativeStatus>deprecatedTerm-admn-sts</min:administrativeStatus></termSec>
 <termSec><term>bank</term></termSec><termSec><term>moneyhouse</term></termSec>
</langSec></conceptEntry>
<conceptEntry id="c2"><descrip type="definition" xml:lang="fr">Une rive.</descrip>
 <descrip type="definition">The edge of a river.</descrip><langSec xml:lang="en">
 <termSec><term>bank</term></termSec><termSec><term>lender</term></termSec>
 <termSec><term>moneyhouse</term></termSec></langSec></conceptEntry>
<conceptEntry id="c3"><langSec xml:lang="en"><termSec><term>null</term>
 <basic:definition>No value, as in x &lt; 1.</basic:definition></termSec></langSec></conceptEntry>
</body></text></tbx>
"""
FILES = {
    **{"a.rst": SPHINX, "a.rst.txt": SPHINX, "a.html": PAGE, "a.md": MARKDOWN, "myst.md": MYST},
    **{"a.yaml": YAML_WORDS, "a.yml": YAML_ROWS, "a.tbx": TBX_2008, "a.xml": TBX_2008},
    "new.tbx": TBX_2019,
}


def read(folder, name, content, kind="senses", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(str(folder / name), kind, **options).table


def senses(table):
    return [(each.concept, each.definition, sorted(each.aliases)) for each in entries_of(table)]


@pytest.mark.parametrize("name", FILES)
def test_each_form_gives_the_same_glossary_however_it_is_saved(tmp_path, name):
    text = FILES[name]
    saved = [text, "\ufeff" + text.replace("\n", "\r\n")]
    for content in [*saved, text.replace("utf-8", "utf-16").encode("utf-16")]:
        assert senses(read(tmp_path, name, content)) == EXPECTED
    assert Glossary(tmp_path / name).finder.find("A moneyhouse.")[0].concepts == ("bank",)
    for kind in ("concepts", "glossary", "dictionary"):
        assert set(read(tmp_path, name, text, kind)["concept"].to_pylist()) == {"bank", "null"}


def test_further_paragraphs_are_details_unless_the_first_only_leads_to_them(tmp_path):
    first = read(tmp_path, "a.html", PAGE).to_pylist()[0]
    assert (first["details"], first["anchor"]) == ("A second paragraph:\n\ninner no entry", "b")
    page = "<dl><dt>dots<dd><p>Can be:<ul><li>a prompt<li>a constant</ul><p>Rare.</dl>"
    assert senses(read(tmp_path, "a.html", page)) == [("dots", "Can be: a prompt; a constant", [])]


def test_a_glossary_may_have_a_heading_for_each_term(tmp_path):
    entries = "## A\n\n### ant\nAn insect.\n\n### axe\n\nA tool.\n\nSharp.\n\n### adze\nSee axe.\n"
    found = senses(read(tmp_path, "a.md", f"# Glossary\n\nOur words.\n\n{entries}"))
    assert found == [("ant", "An insect.", []), ("axe", "A tool.", ["adze"])]
    with pytest.raises(InputError, match="no definition list"):
        read(tmp_path, "a.md", f"# Installing\n\n{entries}")


def test_a_reference_is_an_alias_only_if_it_leads_to_an_entry(tmp_path):
    entries = {
        **{"tuple (data)": "A row.", "row": "See tuple.", "record": "see: Row", "list": "A run."},
        **{"both": "See list and tuple.", "lost": "See nowhere.", "near": "See also list."},
        **{"ping": "See pong.", "pong": "See ping.", "seed": "Seeds list."},
    }
    page = "<dl>" + "".join(f"<dt>{term}<dd>{text}" for term, text in entries.items())
    found = {concept: aliases for concept, _, aliases in senses(read(tmp_path, "a.html", page))}
    kept = {name: [] for name in ("lost", "near", "ping", "pong", "seed")}
    assert found == {"tuple (data)": ["both", "record", "row"], "list": ["both"]} | kept


def test_a_termbase_is_read_in_one_language(tmp_path):
    first = read(tmp_path, "a.tbx", TBX_2008).to_pylist()[0]
    cells = [first[name] for name in ("sense_id", "example", "pos", "subject", "notes")]
    assert cells == ["c1", "The bank failed.", "noun", "finance", "It had no cash."]
    german = senses(read(tmp_path, "a.tbx", TBX_2008, language="de"))
    assert german == [("Bank", "Ein Geldhaus.", []), ("Ufer", None, [])]
    with pytest.raises(InputError, match="no terms in 'fr', only in de, en"):
        read(tmp_path, "a.tbx", TBX_2008, language="fr")


@pytest.mark.parametrize(
    "content",
    [
        "no: [007, 1.10]",
        "```yaml\nno: 007\nno: 1.10\n```\n",
        "terms:\n- no: 007\n- no: 1.10",
        "term: no\ndefinition: 007\n---\nterm: no\ndefinition: 1.10",
        "- {slug: n, en: {term: no, def: [007, 1.10]}, fr: {term: non, def: x}}",
    ],
)
def test_every_value_in_yaml_is_text(tmp_path, content):
    assert senses(read(tmp_path, "a.yaml", content)) == [("no", "007", []), ("no", "1.10", [])]


def test_no_other_file_is_opened_and_bad_files_are_named(tmp_path):
    (tmp_path / "other.txt").write_text("private")
    include = f".. glossary::\n\n   a\n      One.\n\n      .. include:: {tmp_path}/other.txt\n"
    assert "private" not in str(read(tmp_path, "a.rst", include).to_pylist())
    entity = f'[<!ENTITY e SYSTEM "{(tmp_path / "other.txt").as_uri()}">]'
    nested = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
    for name, content, message in [
        ("a.tbx", TBX_2008.replace('.dtd"', f'.dtd" {entity}').replace("us<", "&e;<"), "not valid"),
        ("a.tbx", TBX_2008[:600], "not valid TBX"),
        ("a.yaml", "bank: a lender: or not", "not valid YAML.* line 1"),
        ("a.yaml", f"a0: &a0 x\n{nested}", "anchors"),
        ("a.yaml", "a: &a [*a]", "YAML|anchors"),
        ("a.yaml", "# Nothing yet.", "empty"),
        ("a.rst", "Terms\n\nNone, as yet\0.\n", "no `glossary` directive"),
        ("a.html", "<p>Sign in", "no definition list"),
    ]:
        with pytest.raises(InputError, match=f"{name}.*(?:{message})"):
            read(tmp_path, name, content)


def random_glossary(seed):
    generator, rows = random.Random(seed), []
    terms = [f"{awkward_text(generator, 2)} t{n}" for n in range(4)] + ["null", "C++", "c", "C"]
    for number in range(generator.randint(1, 9)):
        term = generator.choice(terms)
        sense = {
            "concept": term,
            "definition": generator.choice([awkward_text(generator), f"See {terms[0]}.", None]),
            "sense_id": generator.choice([f"s {number}/é", f"http://example.org/{number}#C"]),
            "aliases": [f"{awkward_text(generator, 2)} a" for _ in range(generator.randrange(3))],
            "pos": generator.choice(["noun", "verb", None]),
            "count": generator.choice([5.125, 1200, 0, 0.001, None]),
            "related": generator.choice(["a|b", None]),
            "Notes": generator.choice([f"{awkward_text(generator)}\n```\nsecond line", None]),
            "details": generator.choice([f"{awkward_text(generator)}\n\nMore.", None]),
            "score": generator.choice(["0.93", "high"]),
            "Source": "=cmd()",
        }
        examples = [f"{awkward_text(generator)} {term}" for _ in range(generator.randrange(3))]
        rows += [sense | {"example": example} for example in examples or [None]]
    return read_rows(rows, "senses", "the glossary").table


def substance(table):
    names = ("pos", "count", "related", "notes", "details")
    return [
        (
            e.concept,
            e.sense_id,
            e.definition,
            sorted(e.aliases),
            sorted(e.examples),
            *map(e.cell, names),
        )
        for e in entries_of(table)
    ]


@pytest.mark.parametrize("name", ["a.csv", "a.tbx", "a.ttl"])
def test_a_glossary_survives_the_trip(tmp_path, name):
    for seed in range(40):
        table = random_glossary(seed)
        written = writer_for(name)(table, "de" if seed % 2 else "en")
        again = read(tmp_path, name, written)
        assert substance(again) == substance(table), seed
        if name == "a.csv":
            assert writer_for(name)(again, "en") == written, seed
            rows = list(csv.DictReader(io.StringIO(written.decode("utf-8-sig"), newline="")))
            assert {row["Source"] for row in rows} == {"'=cmd()"}
            assert [row["score"] for row in rows] == table["score"].to_pylist()


def test_skos_is_said_in_its_own_words():
    row = {"concept": "bank", "definition": "a lender", "aliases": ["banc"]}
    graph = Graph().parse(data=writer_for("a.ttl")(read_rows([row], "senses", "").table, "en"))
    (concept,) = graph.subjects(RDF.type, SKOS.Concept)
    said = (graph.value(concept, each) for each in (SKOS.prefLabel, SKOS.altLabel, SKOS.definition))
    assert [each.n3() for each in said] == ['"bank"@en', '"banc"@en', '"a lender"@en']


def test_on_a_page_everything_stays_text_and_each_sense_has_an_anchor():
    for seed in range(25):
        entries = entries_of(random_glossary(seed))
        anchors, sections = glossary_pages.anchors_of(entries), [*glossary_pages._sections(entries)]
        texts = [" ".join(text.split()) for _, title, rest in sections for text in (title, *rest)]
        assert len(set(anchors)) == len(entries)
        assert "second line" not in " ".join(texts)  # Of the notes.
        markdown = pyromark.html(glossary_pages.markdown_page(entries))
        for source in (markdown, glossary_pages.html_page(entries)):
            page = turbohtml.parse(source)
            shown = [" ".join(each.text.split()) for each in page.select("h2, dt, p")]
            assert shown == texts, seed
            assert {each.attr("id") for each in page.select("[id]")} == set(anchors)
        tree = publish_doctree(
            glossary_pages.rst_page(entries), settings_overrides={"halt_level": 2}
        )
        blocks = tree.findall(lambda node: isinstance(node, nodes.title | nodes.paragraph))
        shown = [each.astext() for each in blocks if each.parent.tagname != "system_message"]
        assert shown == ["Glossary", *texts], seed
        assert set(anchors) <= set(tree.ids)
