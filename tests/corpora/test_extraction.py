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
from amended.text.occurrences import Finder

FINDER = Finder(["tree", "table", "border", "carpet", "insulin"])


def read(path, content=None, counts=None):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    counts = Counter() if counts is None else counts
    documents = [d for shard in plan_shards([str(path)]) for d in read_documents(shard, counts)]
    return [each for _, found in FINDER.find_all(documents) for each in found]


# In these, every word of prose that is to be found has a capital, and no other has.
MARKDOWN = """\
---
title: tree
---
# A Tree
[![tree](https://a.org/tree.svg)](https://a.org/tree/main/) ![a tree](tree.png "tree")

See [the Tree](docs/tree_(1).md "tree") Tree, `tree` or <https://a.org/tree> for a **Tree**&amp;\\*,
at https://a.org/tree/main/ or <code>tree</code> [here][tree] Tree.

```tree
tree
```

    tree

> - A red Car-
>   pet and a _Tree_.

| Table | `tree` |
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

See `the Tree <https://a.org/tree>`_ Tree, ``tree`` or :func:`tree` for a **Tree** [#tree]_,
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
        "See the Tree Tree, … or … for a Tree&*, at … or … here Tree.",
        "A red Carpet and a Tree.",
        "Table",
        "a | Tree",
        "Tree",
        "A Tree.",
    ]
    assert [*dict.fromkeys(each.mention.text for each in read(tmp_path / "a.rst", RST))] == [
        "A Tree",
        "See the Tree Tree, … or … for a Tree, a Tree or that Tree:",
        "A Tree is a Tree.",
        "Grows a Tree.",
    ]


@pytest.mark.parametrize("name", ["a.html", "a"])
def test_a_web_page_gives_its_prose(tmp_path, name):
    content = (
        '<div class="tree"><nav>tree</nav><script>tree()</script><style>table {border: 0}</style>'
        '<h1>A tree</h1><table border="1"><tr><td>One tree</td><td>two</td></table><!-- tree -->'
        "<p>A t<b>re</b>e\n&amp; <code>tree</code> need insulin<sup>123</sup>.<pre>tree</pre></div>"
    )
    assert [each.mention.text for each in read(tmp_path / name, content)] == [
        "A tree",
        "One tree",
        *["A tree & … need insulin¹²³."] * 2,
    ]


def docx(body):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        xml = f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>'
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


def pdf(*pages):
    content = io.BytesIO()
    with PdfPages(content) as document:
        for lines in pages:
            figure = Figure()
            for number, line in enumerate(lines):
                figure.text(0.1, 0.9 - number / 25, line)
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
