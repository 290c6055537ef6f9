"""Which files of a folder are a corpus."""

import os

import pytest

from amended.corpora.folders import list_corpus
from amended.corpora.planning import plan_shards
from amended.storage import uris


def make(folder, *names):
    for name in names:
        uris.write_bytes(f"{folder}/{name}", b"Some text.")


def listed(folder, pattern=""):
    files, passed = list_corpus(f"{folder}/{pattern}")
    names = [
        [uri.removeprefix(f"{folder}/") for uri in each]
        for each in ([f.uri for f in files], passed)
    ]
    return names[0], sorted(names[1])


def test_prose_is_read_whatever_its_name_and_the_rest_is_named_or_bookkeeping(storage):
    prose = ["_index.md", "_posts/first.md", "a.txt"]
    named = [".~lock.a.odt#", "_build/a.html", "node_modules/x/README.md", "~$a.docx"]
    make(storage, *prose, *named, ".git/HEAD", "_SUCCESS", "__MACOSX/a.txt", "out/_amended/x")
    passed = [".~lock.a.odt#", "_build/", "node_modules/", "~$a.docx"]
    assert listed(storage) == listed(storage, "*") == listed(storage, "**") == (prose, passed)
    assert listed(storage, "**/*.md") == (prose[:2], ["node_modules/"])
    assert listed(storage, "_build") == listed(storage, "**/_build/*") == (["_build/a.html"], [])


@pytest.mark.parametrize("pattern", ["", "*", "**/*.txt"])
def test_each_file_is_read_once_whatever_links_lead_to_it(tmp_path, pattern):
    make(tmp_path, "texts/m.txt", "texts/sub/n.txt", "elsewhere/o.txt", "beside.txt")
    folder = tmp_path / "texts"
    links = {"a": ".", "b": ".", "c.txt": "m.txt", "d": "sub", "sub/e": "..", "sub/f": "../.."}
    for name, target in (
        links | {"far": "../elsewhere", "g.txt": "gone", "h.txt": "h.txt"}
    ).items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe.txt")
    assert listed(folder, pattern) == (["far/o.txt", "m.txt", "sub/n.txt"], ["g.txt", "h.txt"])
    assert len(plan_shards([str(folder / "sub"), str(folder / "d")])) == 1
