"""Shards to their sampled mentions: read, split, match, sample."""

import copy
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from amended.corpora.reading import read_documents
from amended.corpora.shards import Shard
from amended.mining.filters import sentence_batches
from amended.mining.sampling import CANDIDATES, Cutoffs, choose, hashes, mix, pattern_of, ranks
from amended.mining.settings import MiningSettings
from amended.text.documents import Document
from amended.text.matcher import Matches
from amended.text.mentions import Mention
from amended.text.occurrences import Finder

BATCHES_BETWEEN_PRUNINGS = 16
MENTIONS_PER_BATCH = 4096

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


class _Batch(NamedTuple):
    texts: list[str]
    sources: list[str]
    matches: Matches
    hashes: np.ndarray
    """For each match, what its copies elsewhere have in common with it."""


class Miner:
    """Mines the shards of one corpus.

    It remembers how small a key has to be by now, and leaves out of later shards the mentions
    that `sample` would discard anyway. So another corpus needs another miner.
    """

    def __init__(
        self,
        concepts: Iterable[str],
        settings: MiningSettings,
        aliases: Mapping[str, Sequence[str]] | None = None,
        as_tagged: bool = False,
    ) -> None:
        """With `as_tagged`, it samples all that a tagger sees, and not just the tidy sentences.

        A concept that only `aliases` has is then found and passed over: with *olive oil* in the
        glossary, that phrase is no mention of *oil*.
        """
        concepts, aliases = sorted(set(concepts)), aliases or {}
        self._settings, self._as_tagged = settings, as_tagged
        self._names = pa.array(concepts, pa.string())
        self._numbers = {concept: number for number, concept in enumerate(concepts)}
        self._concept_hashes = hashes(concepts)
        self._seed = hashes([str(settings.seed)])
        vocabulary = {concept: aliases.get(concept, ()) for concept in concepts}
        vocabulary |= aliases if as_tagged else {}
        self._finder = Finder(vocabulary, settings.language, settings.inflections)
        self._cutoffs = Cutoffs(len(concepts), settings.per_concept)

    def mine(self, *shards: Shard) -> tuple[pa.Table, Counter[str]]:
        """The shards' `CANDIDATES` in concept order, and counts: sentences `read`, and drops."""
        counts: Counter[str] = Counter()
        documents = (document for shard in shards for document in read_documents(shard, counts))
        return self.mine_documents(documents, counts), +counts

    def mine_documents(self, documents: Iterable[Document], counts: Counter[str]) -> pa.Table:
        """As `mine`, for documents that the caller reads. It adds to the counts."""
        found, sentences = np.empty(0, _FOUND), _SENTENCES.empty_table()
        find = self._every_occurrence if self._as_tagged else self._first_in_tidy_sentences
        for number, batch in enumerate(find(documents, counts), 1):
            found = np.concatenate([found, self._candidates(batch, len(sentences))])
            sentences = pa.concat_tables(
                [sentences, pa.table([batch.texts, batch.sources], schema=_SENTENCES)]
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

    def _first_in_tidy_sentences(
        self, documents: Iterable[Document], counts: Counter[str]
    ) -> Iterator[_Batch]:
        batches = sentence_batches(documents, self._finder.splitter, self._settings, counts)
        for sentences, rows, sources in batches:
            texts = [sentences.texts[row] for row in rows]
            matches = self._finder.first_mentions(sentences, rows)
            counts["no concept"] += len(texts) - int(
                np.count_nonzero(np.bincount(matches.sentence))
            )
            yield _Batch(texts, sources, matches, hashes(texts)[matches.sentence])

    def _every_occurrence(
        self, documents: Iterable[Document], counts: Counter[str]
    ) -> Iterator[_Batch]:
        found = (
            (*each.mention, document.source, self._numbers[concept])
            for document, occurrences in self._finder.find_all(documents)
            for each in occurrences
            for concept in each.concepts
            if concept in self._numbers and not each.is_overridden
        )
        while rows := list(itertools.islice(found, MENTIONS_PER_BATCH)):
            texts, starts, ends, sources, concepts = map(list, zip(*rows, strict=True))
            counts["read"] += len(rows)
            matches = Matches(np.arange(len(rows)), *map(np.array, (concepts, starts, ends)))
            patterns, places = zip(*map(pattern_of, map(Mention, texts, starts, ends)), strict=True)
            yield _Batch(texts, sources, matches, mix(hashes(patterns), np.array(places, "u8")))

    def _candidates(self, batch: _Batch, first: int) -> np.ndarray:
        sentence, concept, start, end = batch.matches
        identifier = mix(batch.hashes, self._concept_hashes[concept])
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
