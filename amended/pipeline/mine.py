"""Mining: sample each shard of a corpus by itself, then merge the samples concept by concept."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from amended.data import hub
from amended.data.corpora import group_shards
from amended.data.records import MENTIONS
from amended.data.shards import Shard
from amended.mining.miner import Miner
from amended.mining.sampling import sample
from amended.mining.settings import MiningSettings
from amended.pipeline.inputs import Inputs
from amended.pipeline.shuffle import run_by_concept
from amended.pipeline.stage import Outcome, Stage, Work
from amended.pipeline.tasks import run_tasks
from amended.storage import uris
from amended.storage.manifest import Rows, digest
from amended.storage.parquet import part_uri, plan_pieces, write_table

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

        def make_miner() -> Callable[[tuple[int, list[Shard]]], dict[str, int]]:
            miner = Miner(words, settings)

            def mine(task: tuple[int, list[Shard]]) -> dict[str, int]:
                mentions, counts = miner.mine(*task[1])
                write_table(part_uri(candidates, task[0]), mentions)
                return dict(counts)

            return mine

        def merge(bucket: int, rows: pa.Table) -> dict[str, Any]:
            mentions = sample(rows, settings.per_concept).select(MENTIONS.names)
            write_table(part_uri(staging, bucket), mentions)
            return {"rows": mentions.num_rows, "found": mentions["concept"].unique().to_pylist()}

        tasks = {str(number): (number, group) for number, group in enumerate(group_shards(shards))}
        counts: Counter[str] = Counter()
        for result in run_tasks(work, "mine", make_miner, tasks, runs_model=False).values():
            counts.update(result)
        pieces = plan_pieces(candidates)
        merged = run_by_concept(work, "sample", lambda: merge, pieces, runs_model=False)

        found = {concept for bucket in merged for concept in bucket["found"]}
        missing = [word for word in words if word not in found]
        uris.write_bytes(uris.join(staging, NOT_FOUND), "".join(f"{w}\n" for w in missing).encode())
        written = sum(bucket["rows"] for bucket in merged)
        read = counts.pop("read", 0)
        dropped = counts + work.account({"concepts": listed})
        return Outcome(
            Rows(read=read, written=written, dropped=dropped),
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
