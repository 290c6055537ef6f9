"""Shards to their sampled mentions: read, split, match, sample."""

import copy
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
import pyarrow as pa

from amended.data.documents import read_documents
from amended.data.shards import Document, Shard
from amended.mining.filters import sentence_batches
from amended.mining.matcher import Matcher
from amended.mining.sampling import CANDIDATES, Cutoffs, choose, hashes, mix, ranks
from amended.mining.sentences import Splitter
from amended.mining.settings import MiningSettings

BATCHES_BETWEEN_PRUNINGS = 16

# Until a mention is chosen, its sentence and concept are numbers: a sentence can have dozens.
_FOUND = np.dtype(
    [
        ("sentence", "i4"),
        ("concept", "i4"),
        ("start", "i4"),
        ("end", "i4"),
        ("id", "u8"),
        ("key", "u8"),
    ]
)
_SENTENCES = pa.schema([("text", pa.string()), ("source", pa.string())])


class Miner:
    """Mines the shards of one corpus.

    It remembers how small a key has to be by now, and leaves out of later shards the mentions
    that `sample` would discard anyway. So another corpus needs another miner.
    """

    def __init__(self, concepts: Sequence[str], settings: MiningSettings) -> None:
        concepts = sorted(set(concepts))
        self._settings = settings
        self._names = pa.array(concepts, pa.string())
        self._concept_hashes = hashes(concepts)
        self._seed = hashes([str(settings.seed)])
        self._matcher = Matcher(concepts, settings.inflections, settings.language)
        self._splitter = Splitter(self._matcher, settings.language)
        self._cutoffs = Cutoffs(len(concepts), settings.per_concept)

    def mine(self, *shards: Shard) -> tuple[pa.Table, Counter[str]]:
        """The shards' `CANDIDATES` in concept order, and counts: sentences `read`, and drops."""
        counts: Counter[str] = Counter()
        documents = (document for shard in shards for document in read_documents(shard, counts))
        return self.mine_documents(documents, counts), +counts

    def mine_documents(self, documents: Iterable[Document], counts: Counter[str]) -> pa.Table:
        """As `mine`, for documents that the caller reads. It adds to the counts."""
        found, sentences = np.empty(0, _FOUND), _SENTENCES.empty_table()
        batches = sentence_batches(documents, self._splitter, self._settings, counts)
        for number, batch in enumerate(batches, 1):
            texts = list(batch)
            found = np.concatenate([found, self._find(texts, len(sentences), counts)])
            sentences = pa.concat_tables(
                [sentences, pa.table([texts, [*batch.values()]], schema=_SENTENCES)]
            )
            if number % BATCHES_BETWEEN_PRUNINGS == 0:
                found = found[self._cutoffs.allow(found["concept"], found["key"])]
                needed, found["sentence"] = np.unique(found["sentence"], return_inverse=True)
                sentences = sentences.take(needed)
        return self._sample(found, sentences)

    def for_another_corpus(self) -> Self:
        """A miner that has seen nothing yet, and shares what is slow to build."""
        other = copy.copy(self)
        other._cutoffs = Cutoffs(len(self._names), self._settings.per_concept)
        return other

    def _find(self, texts: list[str], first: int, counts: Counter[str]) -> np.ndarray:
        sentence, concept, start, end = self._matcher.find(texts)
        counts["no concept"] += len(texts) - int(np.count_nonzero(np.bincount(sentence)))
        identifier = mix(hashes(texts)[sentence], self._concept_hashes[concept])
        key = mix(identifier, self._seed)
        self._cutoffs.add(concept, key)
        kept = np.flatnonzero(self._cutoffs.allow(concept, key))
        columns = (first + sentence, concept, start, end, identifier, key)
        return np.rec.fromarrays([column[kept] for column in columns], dtype=_FOUND)

    def _sample(self, found: np.ndarray, sentences: pa.Table) -> pa.Table:
        found = found[self._cutoffs.allow(found["concept"], found["key"])]
        sources = ranks(sentences["source"])[found["sentence"]]
        found = found[choose(found["concept"], found["key"], sources, self._settings.per_concept)]
        sentences = sentences.take(found["sentence"])
        digits = np.frombuffer(found["id"].astype(">u8").tobytes().hex().encode(), "S16")
        columns = {name: found[name] for name in ("start", "end", "key")} | {
            "id": pa.array(digits).cast(pa.string()),
            "concept": self._names.take(found["concept"]),
            "text": sentences["text"],
            "source": sentences["source"],
        }
        return pa.table(columns, schema=CANDIDATES)
