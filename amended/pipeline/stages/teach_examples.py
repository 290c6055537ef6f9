"""Examples for teaching: the uses of each word in a corpus of which the tagger is surest."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from amended.corpora.planning import group_shards
from amended.corpora.shards import Shard
from amended.pipeline import unreadable
from amended.pipeline.inputs import Corpus
from amended.pipeline.runtime.work import Work
from amended.senses.rows import counted_documents
from amended.storage.manifest import digest

WEIGHED_PER_WORD = 40
"""By one task. Past that, a word's uses are only matched, which costs next to nothing."""
KEPT_PER_WORD, FEWEST_WORDS = 12, 6


class UseFinder:
    """Tags some shards, and gives each word's best sentences with their probabilities."""

    def __init__(self, words: Mapping[str, str]) -> None:
        from amended.teaching.senses import tagger_of  # Imports PyTorch.

        self.tagger = tagger_of(words)

    def __call__(self, shards: Sequence[Shard]) -> dict[str, Any]:
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        weighed, uses = Counter[str](), []
        documents = (each for shard in shards for each in counted_documents(shard, counts))
        for document, found in itertools.chain.from_iterable(self.tagger.find_batches(documents)):
            words = [each.concepts[0] for each in found]
            if all(weighed[word] >= WEIGHED_PER_WORD for word in words):
                continue
            weighed.update(words)
            for _, tags in self.tagger.tag_batch([(document, found)]):
                uses += [(t.concept, t.mention.text, t.probability) for t in tags if t.sense_id]
        return {"uses": _best(uses), "counts": counts}


def find_uses(work: Work, corpus: Corpus, words: Mapping[str, str]) -> pa.Table:
    """A table of mentions, in which each word's best come first."""
    groups = group_shards(corpus.shards())
    tasks = {digest([(each.name, each.start) for each in group]): group for group in groups}
    results = work.map("tag", functools.partial(UseFinder, words), tasks).values()
    counts, read = Counter[str](), set()
    for name, own in (item for result in results for item in result["counts"].items()):
        counts.update(own)
        read |= {name} if own.get("read") else set()
    unreadable.take_account(corpus, counts, read, work)
    uses = _best([tuple(use) for result in results for use in result["uses"]])
    return pa.table({"concept": [use[0] for use in uses], "text": [use[1] for use in uses]})


def _best(uses: list[tuple[str, str, float]]) -> list[tuple[str, str, float]]:
    """A heading shows nothing of how its word is used."""
    kept: dict[str, dict[str, float]] = defaultdict(dict)
    for word, text, probability in sorted(uses, key=lambda use: -use[2]):
        if len(text.split()) >= FEWEST_WORDS and len(kept[word]) < KEPT_PER_WORD:
            kept[word].setdefault(text, probability)
    return [(word, *use) for word, own in kept.items() for use in own.items()]
