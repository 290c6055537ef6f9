"""Embed the commonest properties of some pairs, as candidates for any concept."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from amended.pipeline.inputs import Inputs, Model, Table
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.pipeline.runtime.work import Work
from amended.pipeline.stages.embed import embed


class Properties(Stage):
    """At most `limit` properties, each with its vector."""

    name = "properties"

    def __init__(self, inputs: Inputs, pairs: Sequence[str], model: str, limit: int) -> None:
        self.model = Model(inputs, model)
        self.pairs = Table(inputs, pairs, "pairs")
        self.inputs, self.limit = inputs, limit

    def settings(self) -> dict[str, Any]:
        return {"kind": "property", "limit": self.limit} | self.inputs.settings()

    def build(self, work: Work) -> Outcome:
        counts = Counter(self.pairs.combined()["property"].to_pylist())
        table = pa.table({"property": [name for name, _ in counts.most_common(self.limit)]})
        dropped = Counter({"rarer than the limit": len(counts) - table.num_rows})
        return embed(work, table, self.model, "property", +dropped)
