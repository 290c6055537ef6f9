"""One shard to its sampled mentions: read, split, match, sample."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from amended.data.documents import read_documents
from amended.data.shards import Shard
from amended.mining.matcher import Matcher
from amended.mining.sampling import CANDIDATES, Cutoffs, hashes, mix, sample
from amended.mining.sentences import sentence_batches
from amended.mining.settings import MiningSettings

BATCHES_BETWEEN_PRUNINGS = 16


class Miner:
    """Mines the shards of one corpus.

    It remembers how small a key has to be by now, and leaves out of later shards the mentions
    that `sample` would discard anyway. So another corpus needs another miner.
    """

    def __init__(self, concepts: Sequence[str], settings: MiningSettings) -> None:
        concepts = list(dict.fromkeys(concepts))
        self._settings = settings
        self._names = pa.array(concepts, pa.string())
        self._concept_hashes = hashes(concepts)
        self._seed = hashes([str(settings.seed)])
        self._matcher = Matcher(concepts, settings.inflections, settings.language)
        self._cutoffs = Cutoffs(len(concepts), settings.per_concept)

    def mine(self, *shards: Shard) -> tuple[pa.Table, Counter[str]]:
        """The shards' `CANDIDATES`, and counts: sentences `read`, and the rest by reason."""
        counts: Counter[str] = Counter()
        tables = []
        documents = (document for shard in shards for document in read_documents(shard, counts))
        for number, batch in enumerate(sentence_batches(documents, self._settings, counts), 1):
            tables.append(self._candidates(batch, counts))
            if number % BATCHES_BETWEEN_PRUNINGS == 0:
                tables = [self._prune(tables)]
        if not tables:
            return CANDIDATES.empty_table(), +counts
        table = self._prune(tables)
        table = table.set_column(0, "concept", self._names.take(table["concept"]))
        table = table.set_column(1, "id", _hexadecimal(table["id"].to_numpy()))
        return sample(table.select(CANDIDATES.names), self._settings.per_concept), +counts

    def _candidates(self, batch: dict[str, str], counts: Counter[str]) -> pa.Table:
        texts = list(batch)
        found = self._matcher.find(texts)
        counts["no concept"] += len(texts) - int(np.count_nonzero(np.bincount(found.sentence)))
        identifiers = mix(hashes(texts)[found.sentence], self._concept_hashes[found.concept])
        keys = mix(identifiers, self._seed)
        self._cutoffs.add(found.concept, keys)
        kept = self._cutoffs.allow(found.concept, keys)
        return pa.table(
            {
                "concept": found.concept[kept],
                "id": identifiers[kept],
                "text": pa.array(texts, pa.string()).take(found.sentence[kept]),
                "start": found.start[kept].astype(np.int32),
                "end": found.end[kept].astype(np.int32),
                "source": pa.array(batch.values(), pa.string()).take(found.sentence[kept]),
                "key": keys[kept],
            }
        )

    def _prune(self, tables: list[pa.Table]) -> pa.Table:
        table = pa.concat_tables(tables)
        return table.filter(
            self._cutoffs.allow(table["concept"].to_numpy(), table["key"].to_numpy())
        )


def _hexadecimal(numbers: np.ndarray) -> pa.Array:
    digits = numbers.astype(">u8").tobytes().hex().encode()
    return pa.array(np.frombuffer(digits, "S16")).cast(pa.string())
