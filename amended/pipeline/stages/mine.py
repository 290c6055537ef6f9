"""Mining: sample each shard by itself, then merge the samples by ranges of concepts."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from amended.data import hub
from amended.data.corpora import group_shards
from amended.data.documents import unreadable_files
from amended.data.records import MENTIONS
from amended.data.shards import Shard
from amended.mining.merging import ConceptRange, plan_ranges, write_candidates
from amended.mining.miner import Miner
from amended.mining.sampling import sample
from amended.mining.settings import MiningSettings
from amended.pipeline.inputs import Corpus, Inputs, Table
from amended.pipeline.runtime.stage import MEGABYTE, Outcome, Stage
from amended.pipeline.runtime.work import Work
from amended.storage import uris
from amended.storage.manifest import RowCounts, digest
from amended.storage.parquet import part_uri, write_table

logger = logging.getLogger(__name__)

NOT_FOUND = "_not_found.txt"
UNREADABLE = "_unreadable.txt"


class Mine(Stage):
    """Mentions of the listed concepts, as a sample that does not depend on the workers."""

    name = "mine"
    small_size = 32 * MEGABYTE

    def __init__(
        self, inputs: Inputs, corpus: Sequence[str], concepts: str, mining: MiningSettings
    ) -> None:
        self.concepts = Table(inputs, concepts, "concepts")
        self.corpus = Corpus(inputs, corpus, mining.language)
        self.inputs, self.mining = inputs, mining

    def settings(self) -> dict[str, Any]:
        # The address of a file on the hub holds its commit, and so stands for its content.
        on_hub = sorted({each.uri for each in self.corpus.shards() if hub.is_on_hub(each.uri)})
        described = self.mining.model_dump(mode="json") | self.inputs.settings()
        return described | ({"hub": digest(on_hub)} if on_hub else {})

    def build(self, work: Work) -> Outcome:
        words = list(dict.fromkeys(self.concepts.combined()["concept"].to_pylist()))
        groups = {
            str(number): (uris.join(work.scratch, "candidates", f"{number}.arrow"), group)
            for number, group in enumerate(group_shards(self.corpus.shards()))
        }
        mined = work.map("mine", partial(ShardSampler, words, self.mining), groups, "core")

        ranges = plan_ranges({uri: mined[name]["firsts"] for name, (uri, _) in groups.items()})
        parts = {str(n): (part_uri(work.staging, n), each) for n, each in enumerate(ranges)}
        merged = work.map("sample", partial(RangeMerger, self.mining), parts, "core").values()
        return account_for_mining(work, self.concepts, mined.values(), merged)


def account_for_mining(
    work: Work, concepts: Table, mined: Collection[dict], merged: Collection[dict]
) -> Outcome:
    """List the concepts that were not found and the files that were not read, and count rows."""
    words = dict.fromkeys(concepts.combined()["concept"].to_pylist())
    found = {concept for result in merged for concept in result["found"]}
    missing = [f"{word}\n" for word in words if word not in found]
    uris.write_bytes(uris.join(work.staging, NOT_FOUND), "".join(missing).encode())
    counts = sum((Counter(result["counts"]) for result in mined), Counter())
    if unreadable := unreadable_files(counts):
        uris.write_bytes(uris.join(work.staging, UNREADABLE), "\n".join([*unreadable, ""]).encode())
        logger.warning(
            "Files that cannot be read: %d, all listed in %s. The first is %s.",
            *(len(unreadable), UNREADABLE, unreadable[0]),
        )
    read, written = counts.pop("read", 0), sum(result["rows"] for result in merged)
    rows = RowCounts(read=read, written=written, dropped=counts + work.account(concepts))
    return Outcome(rows, details={"concepts_not_found": len(missing)})


class ShardSampler:
    """Writes the candidates that a group of shards offers for each concept."""

    def __init__(self, words: list[str], mining: MiningSettings) -> None:
        self.miner = Miner(words, mining)

    def __call__(self, task: tuple[str, list[Shard]]) -> dict[str, Any]:
        uri, shards = task
        mentions, counts = self.miner.mine(*shards)
        return {"counts": counts, "firsts": write_candidates(uri, mentions)}


class RangeMerger:
    """Writes the final sample of a range of concepts, from every group's candidates."""

    def __init__(self, mining: MiningSettings) -> None:
        self.per_concept = mining.per_concept

    def __call__(self, task: tuple[str, ConceptRange]) -> dict[str, Any]:
        uri, concepts = task
        mentions = sample(concepts.read(), self.per_concept).select(MENTIONS.names)
        write_table(uri, mentions)
        return {"rows": mentions.num_rows, "found": mentions["concept"].unique().to_pylist()}
