"""Mining: sample each shard by itself, then merge the samples by ranges of concepts."""

import contextlib
import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from amended.corpora.planning import group_shards
from amended.corpora.shards import Shard
from amended.errors import InputError
from amended.mining.merging import ConceptRange, plan_ranges, write_candidates
from amended.mining.miner import Miner
from amended.mining.sampling import sample
from amended.mining.settings import MiningSettings
from amended.pipeline import corpus_steps, unreadable
from amended.pipeline.inputs import Corpus, Input, Inputs, Table
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.pipeline.runtime.work import Work
from amended.pipeline.stages import mine_again
from amended.pipeline.stages.mine_again import Result
from amended.pipeline.tagger_inputs import GlossaryTable
from amended.storage import hub, uris
from amended.storage.manifest import Manifest, RowCounts, digest
from amended.storage.parquet import part_uri, write_table
from amended.tables.glossaries import aliases_in, with_known_aliases
from amended.text.documents import Document
from amended.text.mentions import MENTIONS

logger = logging.getLogger(__name__)

NOT_FOUND = "_not_found.txt"

Sampler = Callable[[str, Any, Iterator[Document], Counter[str]], list[Any]]


class Mine(Stage):
    """Mentions of the listed concepts, as a sample that does not depend on the workers."""

    name = "mine"
    updated_by = "corpus"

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
        self.earlier = ""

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
        on_hub = sorted(f.uri for f in self.corpus.named().values() if hub.is_on_hub(f.uri))
        described = self.mining.model_dump(mode="json") | self.inputs.settings()
        described |= {"as_tagged": True} if self.as_tagged else {}
        return described | ({"hub": digest(on_hub)} if on_hub else {})

    def miner_maker(self) -> Callable[[], Miner]:
        """Call it on a worker. A word has the aliases of its list, and those of the glossary."""
        listed = aliases_in(self.concepts.combined())
        known = aliases_in(self.glossary.combined()) if self.glossary else {}
        return partial(
            Miner, list(listed), self.mining, with_known_aliases(listed, known), self.as_tagged
        )

    def is_small(self) -> bool:
        return corpus_steps.is_quick_to_read(self.corpus)

    def can_update(self, earlier: str) -> bool:
        return mine_again.was_mended(earlier, self.corpus)

    def build_on(self, earlier: str) -> None:
        self.earlier = earlier

    def summary(self, manifest: Manifest) -> str:
        mentions = unreadable.counted(manifest.rows.written, "mention")
        return unreadable.summary(mentions, manifest.details)

    def build(self, work: Work) -> Outcome:
        mined: list[Result] = []
        shards = self.corpus.shards()
        if self.earlier:
            mined, shards = mine_again.finished_work(
                work, self.earlier, self.corpus, self.mining.seed
            )
        mined += self.mine(work, partial(ShardSampler, self.miner_maker()), {None: shards})
        ranges = plan_ranges(dict(each for result in mined for each in result["candidates"]))
        parts = {str(n): (part_uri(work.staging, n), each) for n, each in enumerate(ranges)}
        merged = work.map("sample", partial(RangeMerger, self.mining), parts, "core").values()
        return self.account(work, mined, merged)

    def mine(
        self,
        work: Work,
        make_sampler: Callable[[], Sampler],
        by_side: Mapping[Any, list[Shard]],
        division: Any = None,
    ) -> list[Result]:
        """Sample the shards in groups, less those that an earlier attempt has done."""
        held, groups, notes = [], {}, {}
        for side, shards in by_side.items():
            results, waiting = mine_again.unfinished_work(work, shards, [side, division])
            held += results
            for group in group_shards(waiting):
                described = mine_again.describe(group, [side, division])
                place = uris.join(work.scratch, "candidates", name := digest(described))
                groups[name], notes[name] = group, (place, side, described)
        if held:
            logger.info("%s: going on from %d parts of earlier work.", self.name, len(held))
        step = corpus_steps.over_documents("mine", partial(Sampling, make_sampler), groups, notes)
        return [*held, *map(mine_again.joined, work.stream(step).values())]

    def account(self, work: Work, mined: Sequence[Result], merged: Collection[dict]) -> Outcome:
        """List the concepts that were not found and the files that were not read; count rows."""
        words = dict.fromkeys(self.concepts.combined()["concept"].to_pylist())
        found = {concept for result in merged for concept in result["found"]}
        missing = [f"{word}\n" for word in words if word not in found]
        uris.write_bytes(uris.join(work.staging, NOT_FOUND), "".join(missing).encode())
        counts: Counter[str] = Counter()
        for result in mined:
            counts.update(result["counts"])
        files = {uri for result in mined for uri in result["read"]}
        names = {shard.uri: shard.name for shard in self.corpus.shards() if shard.uri in files}
        account = unreadable.take_account(self.corpus, counts, list(names.values()), work)
        if account.lines:
            mine_again.save_index(work.staging, self.corpus, files, account.lines, counts)
        read, written = counts.pop("read", 0), sum(result["rows"] for result in merged)
        rows = RowCounts(read=read, written=written, dropped=counts + work.account(self.concepts))
        return Outcome(rows, details={"concepts_not_found": len(missing), **account.details})


class Sampling:
    """Gives a sampler a run of documents, and notes where they came from."""

    def __init__(self, make_sampler: Callable[[], Sampler]) -> None:
        self.sampler = make_sampler()

    def __call__(self, run: corpus_steps.Run) -> Result:
        place, side, described = run.note
        candidates = self.sampler(f"{place}-{run.number}", side, iter(run.documents), run.counts)
        found = {"counts": +run.counts, "read": run.read, "candidates": candidates}
        return {"shards": described, **found}


class ShardSampler:
    """Writes the candidates that some documents offer for each concept."""

    def __init__(self, make_miner: Callable[[], Miner]) -> None:
        self.miner = make_miner()

    def __call__(
        self, place: str, _side: None, documents: Iterator[Document], counts: Counter[str]
    ) -> list[Any]:
        uri = f"{place}.arrow"
        return [(uri, write_candidates(uri, self.miner.mine_documents(documents, counts)))]


class RangeMerger:
    """Writes the final sample of a range of concepts, from every group's candidates."""

    def __init__(self, mining: MiningSettings) -> None:
        self.per_concept = mining.per_concept

    def __call__(self, task: tuple[str, ConceptRange]) -> dict[str, Any]:
        uri, concepts = task
        mentions = sample(concepts.read(), self.per_concept).select(MENTIONS.names)
        write_table(uri, mentions)
        return {"rows": mentions.num_rows, "found": mentions["concept"].unique().to_pylist()}
