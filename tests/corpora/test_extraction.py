import io
import re
import zipfile
from collections import Counter

import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from amended.corpora.planning import plan_shards
from amended.corpora.reading import read_documents, unreadable_files
from amended.errors import InputError
from tests.corpora.documents import documents, paragraphs, read

# In these, every word of prose that is to be found has a capital, and no other has.
MARKDOWN = """\
---
title: tree
---
# A Tree
[![tree](https://a.org/tree.svg)](https://a.org/tree/main/) ![a tree](tree.png "tree")

See [the Tree](docs/tree_(1).md "tree") Tree, `a tree` or <http://a.b/tree> for a **Tree**&amp;\\*,
at https://a.org/tree/main/ or <code>tree x</code> [here][tree] Tree.

```tree
tree
```

    tree

> - A red Car-
>   pet and a _Tree_.

| Table | `tree x` |
| --- | --- |
| a \\| Tree | <img alt="tree"> Tree |

<div class="tree"><!-- tree -->
<p title="Tree ">A Tree.</p><pre>tree</pre>
</div>

[tree]: https://a.org/tree
"""
RST = """\
A Tree
======

.. image:: tree.png
   :alt: tree
.. _tree:
.. include:: tree.rst

See `the Tree <https://a.org/tree>`_ Tree, ``tree x`` or :func:`a.tree` for a **Tree** [#tree]_,
a :term:`Tree` or :ref:`that Tree <tree>`::

    tree

.. code-block:: python

   tree

.. note:: A Tree is
   a Tree.

.. function:: tree(border)

   Grows a Tree.

.. tree is a comment

>>> tree
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "content"), [("a.md", MARKDOWN), ("a.rst", RST)], ids=["md", "rst"]
)
def test_markup_gives_its_prose_with_places_in_the_file(tmp_path, name, content, ending):
    content = "\ufeff" + content.replace("\n", ending)
    expected = re.finditer(r'(?<!")Tree|Table|Car-\s+>\s+pet', content)
    assert [(each.start, each.end, each.line) for each in read(tmp_path / name, content)] == [
        (*match.span(), content.count("\n", 0, match.start()) + 1) for match in expected
    ]


def test_markup_leaves_clean_sentences(tmp_path):
    assert [*dict.fromkeys(each.mention.text for each in read(tmp_path / "a.md", MARKDOWN))] == [
        "A Tree",
        "See the Tree Tree, a tree or … for a Tree&*, at … or tree x here Tree.",
        "A red Carpet and a Tree.",
        "Table",
        "a | Tree",
        "Tree",
        "A Tree.",
    ]
    assert [*dict.fromkeys(each.mention.text for each in read(tmp_path / "a.rst", RST))] == [
        "A Tree",
        "See the Tree Tree, tree x or a.tree for a Tree, a Tree or that Tree:",
        "A Tree is a Tree.",
        "Grows a Tree.",
    ]


@pytest.mark.parametrize("name", ["a.html", "a"])
def test_a_web_page_gives_its_prose(tmp_path, name):
    content = (
        '<div class="tree"><nav>tree</nav><script>tree()</script><style>table {border: 0}</style>'
        '<h1>A tree</h1><table border="1"><tr><td>One tree</td><td>two</td></table><!-- tree -->'
        "<p>A t<b>re</b>e\n&amp; <code>tree x</code> need insulin<sup>123</sup>."
        "<pre>tree</pre></div>"
    )
    assert [each.mention.text for each in read(tmp_path / name, content)] == [
        "A tree",
        "One tree",
        *["A tree & tree x need insulin¹²³."] * 2,
    ]


def docx(body):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        xml = f'<w:document xmlns:w="{space}" xmlns:x="other"><w:body>{body}</w:body></w:document>'
        archive.writestr("word/document.xml", xml)
    return content.getvalue()


def test_a_word_document_reads_as_it_shows(tmp_path):
    body = (
        "<w:p><w:r><w:t>A car</w:t><w:softHyphen/></w:r><w:ins><w:r><w:t>pet.</w:t></w:r></w:ins>"
        "<w:del><w:r><w:delText>A tree.</w:delText></w:r></w:del></w:p>"
        "<w:tbl><w:tr><w:tc><w:p><w:r><w:t>A table.</w:t></w:r></w:p></w:tc></w:tr></w:tbl>"
    )
    found = read(tmp_path / "a.docx", docx(body))
    assert [each.mention.text for each in found] == ["A carpet.", "A table."]


def run(text, style=""):
    return f'<w:r><w:rPr><w:rStyle w:val="{style}"/></w:rPr><w:t>{text}</w:t></w:r>'


BOX = f"<x:shape><w:txbxContent><w:p>{run('Boxed.')}</w:p></w:txbxContent></x:shape>"


@pytest.mark.parametrize(
    ("middle", "expected"),
    [
        *(
            (f"<w:{name}>{run('red ')}</w:{name}>", "A red tree.")
            for name in ("fldSimple", "smartTag", "customXml", "dir", "moveTo", "unheardOf")
        ),
        (f"<w:moveFrom>{run('red ')}</w:moveFrom><w:instrText>PAGE</w:instrText>", "A tree."),
        (
            f"<w:ruby><w:rt>{run('x')}</w:rt><w:rubyBase>{run('red ')}</w:rubyBase></w:ruby>",
            "A red tree.",
        ),
        (run("red") + '<w:r><w:br w:type="page"/></w:r>', "A red tree."),
        ('<w:sym w:font="Symbol" w:char="F062"/><w:noBreakHyphen/>', "A β‑tree."),
        (run("a.", "VerbatimChar") + run("b", "VerbatimChar") + run(" "), "A «a.b» tree."),
        (f"<w:r><w:drawing>{BOX}</w:drawing></w:r>", "A tree. | Boxed."),
        (
            f"<x:AlternateContent><x:Choice>{BOX}</x:Choice><x:Fallback>{BOX}</x:Fallback>"
            "</x:AlternateContent>",
            "A tree. | Boxed.",
        ),
        ("<w:pPr><w:rPr><w:del/></w:rPr></w:pPr></w:p><w:p>", "A tree."),
    ],
    ids=range(14),
)
def test_no_text_of_a_word_document_is_lost(tmp_path, middle, expected):
    body = f"<w:p>{run('A ')}{middle}{run('tree.')}</w:p>"
    assert paragraphs(tmp_path / "a.docx", docx(body)) == expected


def pdf(*pages):
    """A page is a list of lines, of texts with their places, or of None for a picture."""
    content = io.BytesIO()
    with PdfPages(content) as document:
        for lines in pages:
            figure = Figure()
            for number, line in enumerate(lines):
                if line is None:
                    figure.add_axes((0, 0, 1, 1), frameon=False).imshow([[0, 1]], aspect="auto")
                    figure.axes[0].set_axis_off()
                else:
                    figure.text(*((0.1, 0.9 - number / 25, line) if type(line) is str else line))
            document.savefig(figure)
    return content.getvalue()


def test_a_pdf_is_read_across_its_lines_and_pages(tmp_path):
    content = pdf(
        ["The Tree Journal", "They bought a very long red car-", "pet and put it under the", "1"],
        ["The Tree Journal", "old table in the hall.", "2"],
        ["The Tree Journal", "That was all.", "3"],
    )
    assert [each.mention.text for each in read(tmp_path / "a.pdf", content)] == [
        "They bought a very long red carpet and put it under the old table in the hall."
    ] * 2


BODIES = ["They went and bought a heat", "pump for the hall, and a", "carpet as well."]


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("is_drawn_first", [False, True])
def test_a_footer_is_left_out_however_it_ends(tmp_path, count, is_drawn_first):
    pages = []
    for number, body in enumerate(BODIES[:count], 1):
        foot = [(0.1, 0.08, "Tree Ltd. All rights reserved."), (0.1, 0.04, f"Page {number} of 3")]
        pages.append([*foot, (0.1, 0.8, body)][:: 1 if is_drawn_first else -1])
    assert documents(tmp_path / "a.pdf", pdf(*pages))[0].text.split("\n") == BODIES[:count]


def test_a_sentence_that_ends_every_page_stays(tmp_path):
    pages = [[f"Dear {name},", "Here is your tree."] for name in ("Ann", "Bo", "Cy")]
    assert len(read(tmp_path / "a.pdf", pdf(*pages))) == 3


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("is_by_row", [False, True])
@pytest.mark.parametrize("shift", [0, 0.015])
def test_columns_are_read_one_after_the_other(tmp_path, count, is_by_row, shift):
    cells = [
        (0.02 + column / 3, 0.8 - row / 25 - column * shift, f"This is line {row} of part {column}")
        for column in range(count)
        for row in range(4 - column)
    ]
    drawn = sorted(cells, key=lambda cell: cell[2][13]) if is_by_row else cells
    title = "A title that is so long that it runs across all the columns of the page"
    [document] = documents(tmp_path / "a.pdf", pdf([(0.02, 0.84, title), *drawn]))
    assert document.text.split("\n") == [title, *(text for _, _, text in cells)]


def test_loosely_set_lines_are_no_columns(tmp_path):
    lines = ["these words are set so far apart that each gap might be a gutter"] * 3
    [document] = documents(tmp_path / "a.pdf", pdf([line.replace(" ", "   ") for line in lines]))
    assert document.text.split("\n") == lines


def test_a_table_is_read_by_row(tmp_path):
    rows = [("Oak", "A tree that grows very slowly."), ("Ash", "A tree that grows quickly.")]
    page = [(0.1 + n / 4, 0.8 - r / 25, row[n]) for r, row in enumerate(rows) for n in (0, 1)]
    [document] = documents(tmp_path / "a.pdf", pdf(page))
    assert document.text.split("\n") == [" ".join(row) for row in rows]


def test_scanned_pages_are_counted_and_blank_ones_are_not(tmp_path):
    counts = Counter()
    content = pdf(["A tree."], [None], [None, "Received"], [], [None])
    assert len(read(tmp_path / "a.pdf", content, counts)) == 1
    [cause] = unreadable_files(counts)
    assert re.fullmatch(r"a.pdf \(3 of 5 pages have no text layer.*: 2-3, 5\)", cause)


def test_a_file_that_cannot_be_read_is_named_and_counted(tmp_path):
    contents = {
        "cut.docx": docx("")[:50],
        "cut.pdf": pdf(["A tree."])[:200],
        "logo.png": b"\x89PNG\0\0",
        "scan.pdf": pdf([]),
        "whole.txt": "A tree.".encode("utf-16"),
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    counts = Counter()
    assert len(read(tmp_path, counts=counts)) == 1
    named = unreadable_files(counts)
    assert [line.split()[0] for line in named] == list(contents)[:4]
    assert "no text layer" in named[3]
    assert counts == {"unreadable file": 4}


def test_a_file_that_has_shrunk_since_it_was_planned_is_an_error(tmp_path):
    (tmp_path / "a.txt").write_text("A tree.\nA table.\n")
    [shard] = plan_shards([str(tmp_path)])
    (tmp_path / "a.txt").write_text("A tree.\n")
    with pytest.raises(InputError, match="had 17 bytes when the job began, and now has 8"):
        list(read_documents(shard, Counter()))
