import os
import posixpath
import re
from pathlib import Path

import pytest

from amended.storage import uris

BANKS = [
    {"concept": "bank", "sense_id": "bank.money", "definition": "firm that lends money"},
    {"concept": "bank", "sense_id": "bank.river", "definition": "edge of a river"},
]


def test_only_sure_uses_are_linked_and_each_sense_to_its_own_entry(link):
    text = "A bank is there. The bank lends money. The bank of the river. This bank lends money."
    copy = link({"a.md": text}, BANKS, threshold=0.7)
    assert copy["a.md"].decode() == (
        'A bank is there. The [bank](glossary.md#term-bank-money "firm that lends money") lends '
        'money. The [bank](glossary.md#term-bank-river "edge of a river") of the river. '
        "This bank lends money."
    )
    assert (link.outcome.uses, link.outcome.unsure) == (4, 1)
    cleared = [{"concept": "bank", "sense_id": None, "text": "The bank of the river."}]
    assert b"river)" not in link({"a.md": text}, BANKS, threshold=0.7, examples=cleared)["a.md"]


def test_each_link_leads_to_a_page_that_replaces_none_of_the_users(link):
    use = "The bank lends money."
    files = dict.fromkeys(["README.md", "docs/index.md", "docs/a b/c.md", "docs/d.html"], use)
    kept = {"docs/glossary.md": "Mine.", "docs/.pages": "x", "docs/logo.png": "\0", "b.txt": use}
    kept |= {"docs/_templates/page.html": use, "docs/empty.md": "", "_build/a.md": use}
    hidden = dict.fromkeys([".git/HEAD", "docs/.env", ".tags.csv.amended/a", ".pages.bak"], "x")
    copy = link(files | kept | hidden, BANKS)
    assert copy.keys() - files.keys() - kept.keys() == {
        "docs/glossary-2.md",
        "docs/glossary-3.html",
    }
    assert {name: copy[name].decode() for name in kept} == kept
    for name in files:
        path, anchor = re.search(r'[("]([^("]+)#([\w-]+)', copy[name].decode()).groups()
        page = posixpath.normpath(posixpath.join(posixpath.dirname(name), path))
        assert f'id="{anchor}"' in copy[page].decode()
    assert link(copy, BANKS) == copy


@pytest.fixture
def command(amended_command, tiny_space):
    Path("docs/deep").mkdir(parents=True)
    Path("docs/deep/a.md").write_text("Make a branch.\n")
    Path("terms.html").write_text('<dl><dt id="B/1">branch<dd>A line of work.</dl>')

    def run(*arguments, glossary="terms.html", **options):
        flags = ["--glossary", glossary, "--model", tiny_space, "--threshold", 0]
        return amended_command("link", *arguments, *flags, **options)

    return run


def test_the_command_writes_again_what_is_the_same_and_else_wants_overwrite(command):
    Path("docs/build.sh").touch(0o755)
    for _ in range(2):
        reply = command("docs", "--out", "out")
        assert (reply["links"], reply["pages"]) == (1, ["deep/glossary.md"])
    assert os.access("out/build.sh", os.X_OK)
    flags = ["docs", "--out", "out", "--url", "https://a.org/terms#{anchor}"]
    assert "--overwrite" in command(*flags, exit_code=2)
    command(*flags, "--overwrite")
    linked = 'Make a [branch](https://a.org/terms#B%2F1 "A line of work.").\n'
    assert Path("out/deep/a.md").read_text() == linked


def test_the_source_is_never_overwritten(command):
    Path("same").symlink_to("docs")
    Path("out").mkdir()
    Path("out/deep").symlink_to("../docs/deep")
    for source, out in [
        *(("docs", each) for each in ("docs", "docs/linked", ".", "same", "out")),
        *((each, "docs/deep") for each in ("docs/deep/a.md", "docs/**/*.md")),
    ]:
        assert "overlaps the input" in command(source, "--out", out, "--overwrite", exit_code=2)
    assert [path.read_text() for path in Path("docs").rglob("*.*")] == ["Make a branch.\n"]


def test_mistakes_are_named_before_anything_is_written(command):
    Path("a.txt").write_text("A branch.")
    assert "no Markdown, HTML" in command("a.txt", "--out", "out", exit_code=2)
    assert "no such file" in command("absent", "--out", "out", exit_code=2)
    assert "is a file" in command("docs", "--out", "a.txt", exit_code=2)
    assert "{word}, which is none of" in command("docs", "--out=out", "--url={word}", exit_code=2)
    assert not Path("out").exists()


def test_a_sphinx_project_is_linked_to_its_own_glossary(command):
    terms = ".. glossary::\n\n   branch\n      A line of work, like any branch.\n"
    Path("docs/terms.rst").write_text(terms)
    Path("docs/index.rst").write_text("A branch, or two branches.\n")
    command("docs", "--every", "--out", "out", glossary="docs/terms.rst")
    assert (
        Path("out/index.rst").read_text() == "A :term:`branch`, or two :term:`branches <branch>`.\n"
    )
    assert [path.read_text() for path in Path("out").rglob("[tg]*.rst")] == [terms]


def test_several_sources_keep_their_places_on_any_storage(command, storage):
    for name in ("one/a.md", "two/b.md"):
        uris.write_bytes(uris.join(storage, "in", name), b"A branch.")
    reply = command(f"{storage}/in/one", f"{storage}/in/two/*.md", "--out", f"{storage}/out")
    assert reply["by_file"] == {"one/a.md": 1, "two/b.md": 1}
    assert b"(../glossary.md#" in uris.read_bytes(f"{storage}/out/two/b.md")
