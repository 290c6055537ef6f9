"""Mining: sample each shard by itself, then merge the samples by ranges of concepts."""

import contextlib
import logging
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from amended.corpora.planning import group_shards
from amended.corpora.reading import unreadable_files
from amended.corpora.shards import Shard
from amended.errors import InputError
from amended.mining.merging import ConceptRange, plan_ranges, write_candidates
from amended.mining.miner import Miner
from amended.mining.sampling import sample
from amended.mining.settings import MiningSettings
from amended.pipeline.inputs import Corpus, Input, Inputs, Table
from amended.pipeline.runtime.stage import MEGABYTE, Outcome, Stage
from amended.pipeline.runtime.work import Work
from amended.pipeline.tagger_inputs import GlossaryTable
from amended.storage import hub, uris
from amended.storage.manifest import RowCounts, digest
from amended.storage.parquet import part_uri, write_table
from amended.tables.glossaries import aliases_in
from amended.text.mentions import MENTIONS

logger = logging.getLogger(__name__)

NOT_FOUND = "_not_found.txt"
UNREADABLE = "_unreadable.txt"


class Mine(Stage):
    """Mentions of the listed concepts, as a sample that does not depend on the workers."""

    name = "mine"
    small_size = 32 * MEGABYTE

    def __init__(
        self,
        inputs: Inputs,
        corpus: Sequence[str],
        concepts: str,
        mining: MiningSettings,
        glossary: str | None = None,
        as_tagged: bool = False,
    ) -> None:
        self.concepts = Table(inputs, concepts, "concepts")
        self.corpus = Corpus(inputs, corpus, mining.language)
        self.glossary = GlossaryTable(inputs, glossary)
        self.inputs, self.mining, self.as_tagged = inputs, mining, as_tagged

    def declared(self) -> dict[str, Input]:
        declared = super().declared()
        # A glossary with no aliases adds nothing to a plain sample, which then stays finished.
        if self.glossary and not self.as_tagged:
            with contextlib.suppress(InputError):  # `check` reports it, unless it is only planned.
                if not any(aliases_in(self.glossary.combined()).values()):
                    del declared["glossary"]
        return declared

    def settings(self) -> dict[str, Any]:
        # The address of a file on the hub holds its commit, and so stands for its content.
        on_hub = sorted({each.uri for each in self.corpus.shards() if hub.is_on_hub(each.uri)})
        described = self.mining.model_dump(mode="json") | self.inputs.settings()
        described |= {"as_tagged": True} if self.as_tagged else {}
        return described | ({"hub": digest(on_hub)} if on_hub else {})

    def miner_maker(self) -> Callable[[], Miner]:
        """Call it on a worker. A word has the aliases of its list, and those of the glossary."""
        listed = aliases_in(self.concepts.combined())
        known = aliases_in(self.glossary.combined()) if self.glossary else {}
        # The glossary's "Bank" is the list's "bank", unless it has that very spelling too.
        spelt = {word.casefold(): word for word in listed if word not in known}
        aliases = {word: list(each) for word, each in listed.items()}
        for word, each in known.items():
            name = word if word in listed else spelt.get(word.casefold(), word)
            aliases.setdefault(name, []).extend(each)
        return partial(Miner, list(listed), self.mining, aliases, self.as_tagged)

    def build(self, work: Work) -> Outcome:
        groups = {
            str(number): (uris.join(work.scratch, "candidates", f"{number}.arrow"), group)
            for number, group in enumerate(group_shards(self.corpus.shards()))
        }
        mined = work.map("mine", partial(ShardSampler, self.miner_maker()), groups, "core")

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

    def __init__(self, make_miner: Callable[[], Miner]) -> None:
        self.miner = make_miner()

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
