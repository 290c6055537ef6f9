"""Mining: sample each shard by itself, then merge the samples by ranges of concepts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from amended.data import hub
from amended.data.corpora import group_shards
from amended.data.records import MENTIONS
from amended.data.shards import Shard
from amended.mining.merging import ConceptRange, plan_ranges, write_candidates
from amended.mining.miner import Miner
from amended.mining.sampling import sample
from amended.mining.settings import MiningSettings
from amended.pipeline.inputs import Inputs
from amended.pipeline.runtime.stage import Outcome, Stage, Work
from amended.pipeline.runtime.tasks import Worker, run_tasks
from amended.storage import uris
from amended.storage.manifest import RowCounts, digest
from amended.storage.parquet import part_uri, write_table

NOT_FOUND = "_not_found.txt"


def mine_stage(
    inputs: Inputs, corpus: Sequence[str], concepts: str, out: str, settings: MiningSettings
) -> Stage:
    """Mentions of the listed concepts, as a sample that does not depend on the workers."""
    listed = inputs.load(concepts, "concepts")
    words = list(dict.fromkeys(listed.table["concept"].to_pylist()))
    shards = inputs.shards(corpus, settings.language)

    def build(work: Work) -> Outcome:
        candidates, staging = uris.join(work.scratch, "candidates"), work.staging

        def make_miner() -> Worker:
            miner = Miner(words, settings)

            def mine(task: tuple[str, list[Shard]]) -> dict[str, Any]:
                mentions, counts = miner.mine(*task[1])
                return {"counts": counts, "firsts": write_candidates(task[0], mentions)}

            return mine

        def merge(task: tuple[str, ConceptRange]) -> dict[str, Any]:
            mentions = sample(task[1].read(), settings.per_concept).select(MENTIONS.names)
            write_table(task[0], mentions)
            return {"rows": mentions.num_rows, "found": mentions["concept"].unique().to_pylist()}

        groups = {
            str(number): (uris.join(candidates, f"{number}.arrow"), group)
            for number, group in enumerate(group_shards(shards))
        }
        mined = run_tasks(work, "mine", make_miner, groups, runs_model=False)
        counts = sum((Counter(result["counts"]) for result in mined.values()), Counter())
        ranges = plan_ranges({uri: mined[name]["firsts"] for name, (uri, _) in groups.items()})
        parts = {str(n): (part_uri(staging, n), each) for n, each in enumerate(ranges)}
        merged = run_tasks(work, "sample", lambda: merge, parts, runs_model=False).values()

        found = {concept for result in merged for concept in result["found"]}
        missing = [word for word in words if word not in found]
        uris.write_bytes(uris.join(staging, NOT_FOUND), "".join(f"{w}\n" for w in missing).encode())
        written = sum(result["rows"] for result in merged)
        read = counts.pop("read", 0)
        dropped = counts + work.account({"concepts": listed})
        return Outcome(
            RowCounts(read=read, written=written, dropped=dropped),
            details={"concepts_not_found": len(missing)},
        )

    # The address of a file on the hub holds its commit, and so stands for its content.
    on_hub = sorted({shard.uri for shard in shards if hub.is_on_hub(shard.uri)})
    return Stage(
        "mine",
        out,
        build,
        sources={"corpus": inputs.locate_stored(corpus), "concepts": inputs.locate(concepts)},
        settings=settings.model_dump(mode="json")
        | inputs.settings()
        | ({"hub": digest(on_hub)} if on_hub else {}),
    )
