"""Writing a document, and reading it as `tag` does."""

import re
from collections import Counter

from amended.corpora.planning import plan_shards
from amended.corpora.reading import read_documents
from amended.text.documents import BLANK
from amended.text.occurrences import Finder

FINDER = Finder(["tree", "table", "border", "carpet", "insulin", "heat pump", "café"])


def documents(path, content=None, counts=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    counts = Counter() if counts is None else counts
    shards = plan_shards([str(path)], **options)
    return [document for shard in shards for document in read_documents(shard, counts)]


def read(path, content=None, counts=None):
    return [
        each for _, found in FINDER.find_all(documents(path, content, counts)) for each in found
    ]


def paragraphs(path, content):
    """The prose, with inline code in «guillemets» and a bar between paragraphs."""
    counts = Counter()
    found = documents(path, content, counts)
    assert not counts
    [document] = found
    assert len(document.masked) == len(document.text)
    shown = list(document.masked)
    for start, end in document.code:
        shown[start] = f"«{shown[start]}"
        shown[end - 1] += "»"
    lines = "".join(shown).replace(BLANK, "").replace("\ufffc", "…").split("\u2029")
    return " | ".join(filter(None, (re.sub(r"\s+", " ", line).strip() for line in lines)))
