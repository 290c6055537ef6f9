import shutil
from pathlib import Path

import pytest

from amended.linking.site import Site
from amended.senses.glossary import Glossary, read
from amended.senses.tagger import Tagger
from amended.tables.entries import entries_of
from tests.bag_of_words import BagOfWords


@pytest.fixture
def link(tmp_path):
    """Link some files by their names, and give the files of the copy. Any match is sure."""
    space = BagOfWords()

    def run(files, glossary, every=False, url=None, threshold=0, examples=None):
        source, out = tmp_path / "source", tmp_path / "out"
        for folder in (source, out):
            shutil.rmtree(folder, ignore_errors=True)
        for name, content in files.items():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).write_bytes(content.encode() if isinstance(content, str) else content)
        table = read(glossary, "senses", "the glossary", "en")
        tagger = Tagger(Glossary(table), space, examples, threshold=threshold)
        site = Site([str(source)], str(out), template=url)
        run.outcome = site.link(tagger, entries_of(table), every)
        paths = filter(Path.is_file, out.rglob("*"))
        return {path.relative_to(out).as_posix(): path.read_bytes() for path in paths}

    return run
