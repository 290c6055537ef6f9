"""In the documents here, «» stands around each use that should get a link, and no other may."""

import random
import re

import pyromark
import pytest
import turbohtml
from docutils import nodes
from docutils.core import publish_doctree

from tests.awkward import awkward_text

TERMS = ["branch", "work tree", "café", "R&D"]
GLOSSARY = dict.fromkeys(TERMS, "a thing")
OURS = {
    "md": r'\[([^\[\]]*)\]\((?:\.\./)*glossary\.md#term-[^ )]*(?: "[^"]*")?\)',
    "html": r'<a href="(?:\.\./)*glossary\.html#term-[^"]*"(?: title="[^"]*")?>([^<]*)</a>',
    "rst": r":ref:`([^`<]*) <term-[\w-]+>`",
}
BLOCKS = {
    "md": [
        "A «branch», and 😀 «branches» in *a «café»* or **«branch»**.",
        "A «work\ntree», a «caf&eacute;» and «R&amp;D» or «R&D».",
        "> A «work\n> tree» here.",
        "- one «branch»\n    - two «branch»\n\n1. a «café»",
        "| a branch | b |\n|---|---|\n| the «branch» | `branch` \\| «café» |",
        "- A «branch»\n\n   A «branch»\n\n    - a branch, which is code to MkDocs",
        "# A branch",
        "A branch\n--------",
        "#branch",
        "Not `branch`, ``a branch``, <code>a branch</code>, <kbd>branch</kbd> or $branch$.",
        "```\na branch\n```",
        "Code:\n\n    a branch",
        'Not [a branch](x "branch"), ![branch](y), <https://a.org/branch> or a.org/branch/b.',
        "Not [a branch][r], [[branch]], [branch][unknown] or <a href='x'>a *branch*</a>.\n\n[r]: x",
        "Wow!branch and *branch*es and *work* tree, but \\*«branch»\\* and («branch»).",
        "<div>\na branch\n</div>",
        "<details>\n\nA branch.\n\n</details>",
        '<div markdown="1">\n\nA «branch».\n\n</div>',
        "<!-- a branch -->",
        '!!! note "A branch"\n    A «branch» here.',
        'A {{ branch }} and {{< tip text="branch" >}} and «branch» too.',
        "*[VCS]: a branch tool",
        "An open <code>branch here.",
    ],
    "html": [
        "<p>A «branch», and 😀 «branches» in <em>a «café»</em>.</p>",
        "<p>A «work\n tree», a «caf&eacute;», «caf&#233;» and «R&amp;D».",
        "<table><tr><th>a branch<td title='a > branch'>«branch»<td><code>branch</code></table>",
        "<h2>A <em>branch</em></h2>",
        "<div role=heading>A branch</div>",
        "<pre>a branch</pre><script>a = 'branch'</script><textarea>branch</textarea>",
        '<p><a href="x">a <b>branch</b></a> <img alt="branch"> <!-- branch --> «branch»</p>',
        "<p><a href=x>one<p>a branch</a> and «branch».",
        '<p><a name="n">a branch</a> <button>branch</button> <label>a branch</label></p>',
        "<ul><li>«branch»<li><b>work</b> tree</ul><dl><dt>branch<dd>A «branch».</dl>",
        "<p>{{ branch }} <svg><text>branch</text></svg> <abbr title='x'>branch</abbr></p>",
    ],
    "rst": [
        "A «branch», and 😀 «branches» in (a «café»), but not *a branch* or **branch**.",
        "A «work\ntree» and «R&D».",
        "- one «branch»\n\n  #. two «branch»",
        "Quote:\n\n\tA «branch»\twith a tab and a «café».",
        "A branch\n========",
        "Not ``branch``, :func:`branch`, `branch`, `a branch <x>`__ or :ref:`a branch <b>`.",
        "A «branch»::\n\n    a branch",
        ".. code-block:: text\n\n   a branch",
        ".. unknown::\n\n   a branch",
        ".. note:: A «branch» here.\n\n   And a «café».",
        ".. topic:: A branch\n\n   A «branch».",
        ".. function:: f(branch)\n\n   A «branch».\n\n   :param x: a «branch»\n   :type x: branch",
        "+--------+---+\n| branch | b |\n+--------+---+",
        "======  ===\nbranch  b\nbranch  c\n======  ===",
        ".. list-table::\n\n   * - a «branch»\n     - b",
        ".. csv-table::\n\n   a branch, b",
        "branch\n   A «branch».",
        ".. a branch",
        ">>> a branch",
        "| A «branch»\n| a=branch",
    ],
}


def marked(content, form):
    return re.sub(OURS[form], r"«\1»", content)


def plain(text):
    return re.sub("[«»]", "", text)


@pytest.mark.parametrize("form", BLOCKS)
def test_a_link_goes_only_where_it_is_plain_text(link, form):
    files = {f"{number}.{form}": plain(block) for number, block in enumerate(BLOCKS[form])}
    copy = link(files, GLOSSARY, every=True)
    assert [marked(copy[name].decode(), form) for name in files] == BLOCKS[form]


@pytest.mark.parametrize("every", [False, True])
@pytest.mark.parametrize("form", BLOCKS)
def test_every_other_byte_stays_and_a_second_run_adds_nothing(link, form, every):
    for seed in range(3):
        generator, files, saved = random.Random(seed), {}, {}
        glossary = {term: f"{awkward_text(generator)} é日" for term in TERMS}
        for number in range(8):
            blocks = generator.choices(BLOCKS[form], k=generator.randint(1, 7))
            text = ("\n\nText.\n\n".join(blocks) + generator.choice(["", "\n"])).replace(
                "\n", generator.choice(["\n", "\r\n", "\r\n", "\r"])
            )
            mark, codec = generator.choice(
                [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("", "cp1252")]
            )
            if codec == "cp1252":
                text = text.replace("😀", "€")
            mark += f"<meta charset={codec}>" if form == "html" and not mark else ""
            name = "a/" * (number % 3) + f"{number}.{form}"
            files[name], saved[name] = plain(mark + text).encode(codec), (mark + text, codec)
        copy = link(files, glossary, every)
        for name, (text, codec) in saved.items():
            found = marked(copy[name].decode(codec), form)
            assert plain(found).encode(codec) == files[name], seed
            assert found == text or not every, seed
        assert sum(link.outcome.links.values())
        assert link(copy, glossary, every) == copy, seed
        assert not sum(link.outcome.links.values())


@pytest.mark.parametrize("url", [None, "https://a.org/t (1)/{slug}_", "words/#{sense_id}"])
@pytest.mark.parametrize(
    ("form", "text"),
    [
        ("md", "`branch` «branch» branch «café»\n\n## B branch\n\n[branch](x) «branches» branch"),
        ("md", "A «branch».\n\n!!! note\n    A branch.\n\nB\n=\n[branch](glossary.md) branch"),
        ("html", "<p>«branch» branch «café»<h3>branch</h3><a href=x>branch</a> «branch» branch"),
        (
            "rst",
            "*branch* «branch» branch\n\nB\n====\n\n«branch»\n\nC\n====\n\n:term:`branch` branch",
        ),
    ],
)
def test_the_first_use_in_each_section_is_linked(link, form, text, url):
    name = f"a.{form}"
    copy = link({name: plain(text)}, GLOSSARY, url=url)
    assert link.outcome.links == {name: text.count("«")}
    assert url or marked(copy[name].decode(), form) == text
    assert link(copy, GLOSSARY, url=url) == copy


def test_a_definition_stays_text(link):
    generator = random.Random(0)
    glossary = {f"term{number}": f"{awkward_text(generator)} x" for number in range(150)}
    rows = "".join(f"| a {term} | b |\n" for term in glossary)
    copy = link({"a.md": f"| a | b |\n|-|-|\n{rows}", "a.html": " ".join(glossary)}, glossary)
    table = pyromark.html(copy["a.md"].decode(), options=pyromark.Options.ENABLE_TABLES)
    expected = [(term, " ".join(text.split())) for term, text in glossary.items()]
    for page in map(turbohtml.parse, (table, copy["a.html"].decode("ascii"))):
        assert [(each.text, each.attr("title")) for each in page.select("a")] == expected
        assert not page.select("b, em, img, code, script")


def test_a_link_to_the_users_page_is_plain_restructuredtext(link):
    copy = link({"a/b.rst": "A work tree.", "c.rst": ""}, GLOSSARY, url="my terms/{concept}_")
    tree = publish_doctree(copy["a/b.rst"].decode(), settings_overrides={"halt_level": 2})
    (reference,) = tree.findall(nodes.reference)
    assert (reference.astext(), reference["refuri"]) == (
        "work tree",
        "../my%20terms/work%20tree%5F",
    )
    assert copy.keys() == {"a/b.rst", "c.rst"}


def test_a_link_that_would_change_the_text_gives_way_to_the_next_use(link, monkeypatch):
    monkeypatch.setattr("amended.linking.markdown._BAD_BEFORE", re.compile("(?!)"))
    copy = link({"a.md": "A café, wow!branch and a branch."}, GLOSSARY)
    assert marked(copy["a.md"].decode(), "md") == "A «café», wow!branch and a «branch»."


def test_bytes_that_are_no_text_stay(link):
    files = {"a.html": b"<meta charset=utf-8><p>\xff\xe2\x82 A branch.", "b.md": b"\0 A branch."}
    copy = link(files, GLOSSARY)
    assert (
        re.sub(OURS["html"].encode(), rb"\1", copy["a.html"]) == files["a.html"] != copy["a.html"]
    )
    assert copy["b.md"] == files["b.md"]
    assert link.outcome.unreadable == ["b.md (it is not text in a known encoding)"]
