import itertools
import json
import random
import re
from collections import Counter

import pytest

from amended.corpora import markdown, rst, web_pages
from amended.corpora.planning import plan_shards
from amended.corpora.reading import read_documents
from tests.corpora.documents import paragraphs, read

MARKDOWN = {
    '!!! note inline end "A title"\n    One.\n\n        code\n\nTwo.': "A title | One. | Two.",
    "???+ tip\n    One.\n\n    !!! bug\n        Two.\n\n    ```\n    code\n    ```": "One. | Two.",
    '=== "Tab"\n    One.\n\n=== "Next"\n\n    * Two.\n\n        Three.': (
        "Tab | One. | Next | Two. | Three."
    ),
    "1. Step\n\n    !!! note\n\n        One.": "Step | One.",
    "import A from 'a'\n\n<A>\n\n    One.\n\n</A>": "One.",
    "{% comment %}x{% endcomment %} One [two](x){target=_blank}.": "One two.",
    'One.\n\n--8<-- "tree.md"': "One.",
    "Title\n===\nOne.": "Title | One.",
    ":::tip[A title]\nOne.\n:::\n::: {.callout-note}\nTwo.\n:::": "A title | One. | Two.",
    "/// note | A title\nOne.\n///": "A title | One.",
    "::: package.module\n    options: none\n\nOne.": "One.",
    "````{note} A title\n:class: x\n\nOne.\n```{tip}\nTwo.\n```\n```sh\ncode\n```\n````\nThree.": (
        "A title | One. | Two. | Three."
    ),
    "- ```{figure} a.png\n  ---\n  width: 3\n  ---\n  One.\n  ```": "One.",
    "```{code-cell} python\ncode\n```\n```{r, echo=F}\ncode\n```\n```{python}\ncode\n```": "",
    ":::{code-block} sh\ncode\n:::\n:::{note}\n:class: x\nOne.\n:::": "One.",
    "```{eval-rst}\n.. note:: One ``x``.\n```": "One «x».",
    "(label)=\nA {term}`tree`, {func}`~a.b` and {ref}`that <x>`.": "A tree, «b» and that.",
    "# One {#anchor}\nTwo [three](x){: .big }.\n{: .note}\n\n## Four { #x .y }": (
        "One | Two three. | Four"
    ),
    '{{< note >}}\nOne [two]({{< ref "a b" >}}) {{< param "x" >}}.\n{{< /note >}}': "One two ….",
    'A {{< tooltip text="tree" id="x" >}} and {{ site.name }}, `{{ x }}`.': (
        "A tree and …, «{{ x }}»."
    ),
    "{{< highlight go >}}\nif x {\n\n}\n{{< /highlight >}}\n{% if x %}One.{% endif %}": "One.",
    "import A from './a';\nimport {B} from 'b';\n\nimport duties rose.": "import duties rose.",
    "".join(f"{'  ' * n}- a\n" for n in range(40)) + "\nOne.": "a | " * 40 + "One.",
    "One[^1].\n\n[^1]: Two.\n\n    Three.\n\nFour\n: Five.": "One. | Two. | Three. | Four | Five.",
    "> [!NOTE]\n> - [x] One `a\n>   b` ``c`d``.": "One «a b» «c`d».",
    "So $x$ costs US$5 for each one or US$9. $$y$$": "So «x» costs US$5 for each one or US$9. …",
    "Née é <kbd>Ctrl</kbd><br>`https://a.org` https://a.org.": "Née é «Ctrl» «https://a.org» ….",
    "<table><tr><td>\n\nOne.\n\n</td><td>Two <code>x</code>\n</table>\n\n<b>\nThree": (
        "One. | Two «x» | Three"
    ),
}
MDX = {
    "import {\n  A,\n} from 'a'\n\nexport const b = {\n  c: 1,\n\n  d: 2}\n\nOne.": "One.",
    '<Tabs a={[{b: "c>"}]}>\n    <Tab\n      d="e">\n        One **two**.\n\n'
    "        ```js\n        <A>{code}\n        ```\n    </Tab>\n</Tabs>": "One two.",
    "<Note>One `<B>` {props.x}.</Note> {/* no */}\n\n    Two.": "One «<B>» …. | Two.",
}
RST = {
    f"{before}\n\n.. function:: one(x)\n\n   One.\n\n.. note::\n   Two.\n\nThree.": (
        "One. | Two. | Three."
    )
    for before in (".. index:: a", ".. a comment", "::\n\n   code", ".. code:: sh\n\n   code", "..")
} | {
    ".. py:class:: A(b,\n      c)\n   B(d)\n   :noindex:\n\n   .. data:: e\n\n      One.": "One.",
    ".. function:: a(b)\n   It grows\n   fast.": "It grows fast.",
    ".. versionchanged:: 3.3\n   One.\n.. deprecated:: 2 Two.": "One. | Two.",
    ".. module:: a\n   :synopsis: One\n      two.\n   :platform: x": "One two.",
    ".. figure:: a.png\n   :alt: x\n\n   One.\n\n.. unheard-of:: x\n\n   Two.": "One. | Two.",
    "* .. tip:: One.\n\n.. only:: html\n\n   Two\n   ---\n\n   Three.": "One. | Two | Three.",
    "+---+-------+\n| a | One   |\n|   | two.  |\n+---+-------+\n| b | ``b`` |\n+---+-------+": (
        "a | One two. | b | «b»"
    ),
    "+-----+-----+\n| a   | a   |\n| one | two |\n+-----+-----+": "a | a | one | two",
    "===  ===\na    One\n     two.\nb    b\n===  ===": "a | One two. | b | b",
    "+---+---+\n| One | Two |\n+---+---+": "One | Two",
    ".. list-table:: One\n   :widths: 1\n\n   * - Two\n     - Three": "One | Two | Three",
    '.. csv-table::\n\n   "One, two", Three\n   Four, Five': "One, two | Three | Four | Five",
    "One\ttwo\n\tThree ``a``\n\n\tFour.": "One two | Three «a» | Four.",
    ":class:`~a.B`\\ s, :func:`c <d>`, `e`, :ref:`f`, :term:`g\nh <i>` \\*j |k| l_ _`m`::\n\n  x": (
        "«B»s, «c», «e», …, g h *j … l m:"
    ),
}
HTML = {
    "<!doctype html><title>x</title><main>One</main></body></html>Two": "One | Two",
    "<head><meta charset=utf-8><article>One<p hidden>x<b>x</b></article>Two": "One | Two",
    "<script src='a'/><p title='a > b'>One<!-- <p>x --> < two<a href='": "One < two",
    "<p>One <code>a <var>b</var></code>, <math><mi>x</mi></math><pre><code>x</code></pre>": (
        "One «a b», …"
    ),
    "<p>A heat<br>pump<br>Two<br><br>three <ruby>漢<rt>x</ruby>": "A heat pump | Two | three 漢",
    "<table>One<tr><td>Two<td>Three<sup><a href='#n'>1</a></sup>": "One | Two | Three",
    "We live in New<br>York.": "We live in New York.",
    "<div>" * 2000 + "One": "One",
}
SUBTITLES = {
    "1\n00:00:01,000 --> 00:00:02,000\n{\\an8}A <i>heat</i>\n\n2\n00:00:02,000 --> 00:00:03,000\n"
    "pump of\n1999\n- No.\n- No.": "A heat pump of 1999 | No. | No.",
    "WEBVTT\nKind: x\n\nNOTE x\nx\n\nid\n00:01.000 --> 00:02.000 align:start\n<v A>One &amp;\n\n"
    "NOTE x\n\n00:02.000 --> 00:03.000\n<v A>two\n<v B>Three": "One & two | Three",
    "WEBVTT\n\n00:01.000 --> 00:02.000\n \none<00:01.500><c> two</c>\n\n00:02.000 --> 00:02.010\n"
    "one two\n \n\n00:02.010 --> 00:03.000\none two\nthree<00:02.500><c> four</c>": (
        "one two three four"
    ),
    "[Events]\nDialogue: 0,0:00:01.00,0:00:02.00,A,,0,0,0,,{\\i1}One,\\Ntwo": "One, two",
}
CASES = {"md": MARKDOWN, "mdx": MDX, "rst": RST, "html": HTML, "vtt": SUBTITLES}


@pytest.mark.parametrize(
    ("suffix", "number"), [(s, n) for s, cases in CASES.items() for n in range(len(cases))]
)
def test_only_prose_is_read_and_all_of_it(tmp_path, suffix, number):
    content, expected = [*CASES[suffix].items()][number]
    for mark, ending in (("", "\n"), ("\ufeff", "\r\n"), ("", "\r")):
        stored = mark + content.replace("\n", ending)
        assert paragraphs(tmp_path / f"a.{suffix}", stored) == expected


@pytest.mark.parametrize(
    ("reader", "cases"),
    [
        (markdown.read_markdown, MARKDOWN),
        (markdown.read_mdx, MDX | MARKDOWN),
        (rst.read_rst, RST),
        (web_pages.read_html, HTML),
    ],
    ids=["md", "mdx", "rst", "html"],
)
def test_no_word_moves_in_any_mixture_of_markup(reader, cases):
    chance = random.Random(0)
    parts = [part for case in cases for part in re.split("(?<=[\n >])", case[:200])]
    parts += ["é😀", "\r\n", "\t", "\0", "\u2028", "\n\n"] * 3
    for length in range(150):
        text = "".join(chance.choices(parts, k=length % 30))
        masked, code = reader(text)
        assert len(masked) == len(text)
        assert all(new == old for new, old in zip(masked, text, strict=True) if new.isalpha())
        edges = [*itertools.chain(*code)]
        assert edges == sorted(edges)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "Call `tree` or `tree.grow()` on a `border tree`."),
        ("a.rst", "Call :func:`tree` or ``tree.grow()`` on a ``border tree``."),
        (
            "a.html",
            "<p>Call <code><b>tree</b></code> or <tt>tree.grow()</tt> on a <tt>border tree</tt>.",
        ),
    ],
)
def test_a_term_is_found_in_code_only_if_it_is_all_of_it(tmp_path, name, content):
    [found] = read(tmp_path / name, content)
    assert found.mention == ("Call tree or tree.grow() on a border tree.", 5, 9)
    assert found.start == content.index("tree")


def test_places_in_a_web_page_count_in_the_file(tmp_path):
    content = '\ufeff<p title="tree">😀 &amp;\r\ntree<p>\r\nA t<b>re</b>e in a caf&eacute;.'
    found = read(tmp_path / "a.html", content)
    assert [(content[each.start : each.end], each.line) for each in found] == [
        ("tree", 2),
        ("t<b>re</b>e", 3),
        ("caf&eacute;", 3),
    ]


@pytest.mark.parametrize(
    ("charset", "stray", "encoding"),
    [
        ("utf-8", b"\xe9", "utf-8"),
        ("us-ascii", b"\xe9", "cp1252"),
        ("windows-1252", b"\x81", "cp1252"),
        ("gb2312", "喆".encode("gbk"), "gbk"),
    ],
)
def test_a_character_outside_the_charset_costs_no_text(tmp_path, charset, stray, encoding):
    content = f"<meta charset={charset}><p>".encode() + stray + " is a café.".encode(encoding)
    assert [each.concepts for each in read(tmp_path / "a.html", content)] == [("café",)]


def test_a_notebook_gives_its_markdown_cells(tmp_path):
    cells = [
        {"cell_type": "markdown", "source": ["# One\n", "Two `a`.\n", "```\n", "left open"]},
        {"cell_type": "code", "source": ["code"], "outputs": [{"text": "output"}]},
        {"cell_type": "markdown", "source": "Three."},
    ]
    for book in ({"cells": cells}, {"worksheets": [{"cells": cells}]}):
        assert paragraphs(tmp_path / "a.ipynb", json.dumps(book)) == "One | Two «a». | Three."


def test_a_page_is_parsed_once_until_it_changes(tmp_path, monkeypatch):
    parsed, read_html = [], web_pages.read_html
    monkeypatch.setattr(web_pages, "read_html", lambda text: parsed.append(text) or read_html(text))
    for word in ("bank", "bank", "bark"):
        (page := tmp_path / "page.html").write_text(f"<p>The {word}.</p>")
        (document,) = read_documents(*plan_shards([str(page)]), Counter())
        assert word in document.masked
    assert len(parsed) == 2
