"""Sense tagging: bring the embedded mentions together by word, then label and summarise them."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import pyarrow as pa

from amended.pipeline.inputs import Input, Inputs, ModelBehind
from amended.pipeline.runtime.stage import MEGABYTE, Outcome
from amended.pipeline.runtime.work import Work
from amended.pipeline.tagger_inputs import TaggerStage
from amended.senses import summary
from amended.senses.settings import TagSettings
from amended.senses.tagger import Tagger
from amended.storage import uris
from amended.storage.manifest import RowCounts
from amended.storage.parquet import StoredTable, part_uri, write_table


class Senses(TaggerStage):
    """Each mention with the sense that fits it, or none."""

    name = "senses"
    small_size = 64 * MEGABYTE
    is_strict = False

    def __init__(
        self,
        inputs: Inputs,
        embeddings: str,
        glossary: str,
        examples: str | None,
        tagging: TagSettings,
    ) -> None:
        self.model = ModelBehind(inputs, embeddings)
        self.embeddings = Input(inputs, embeddings)
        super().__init__(inputs, glossary, examples, tagging)

    def build(self, work: Work) -> Outcome:
        labeller = partial(Labeller, self.tagger_maker(work), work.staging)
        buckets = work.map_by_concept(
            "senses", labeller, StoredTable(self.embeddings.uris[0]).pieces()
        )
        words = sorted((word for bucket in buckets for word in bucket), key=lambda w: w["concept"])
        content = json.dumps(words, indent=1).encode()
        uris.write_bytes(uris.join(work.staging, summary.SUMMARY), content)
        count = sum(word["mentions"] for word in words)
        return Outcome(
            RowCounts(read=count, written=count, dropped=self.keep_glossary(work)),
            details={"unexplained": sum(word["unexplained"]["count"] for word in words)},
        )


class Labeller:
    """Writes one bucket's mentions with their senses, and gives each word's summary."""

    def __init__(self, make_tagger: Callable[[], Tagger], folder: str) -> None:
        self.tagger, self.folder = make_tagger(), folder

    def __call__(self, bucket: int, mentions: pa.Table) -> list[dict[str, Any]]:
        tagged = summary.tag(self.tagger, mentions)
        write_table(part_uri(self.folder, bucket), tagged.drop_columns("embedding"))
        return summary.summarise(tagged, self.tagger.glossary)
