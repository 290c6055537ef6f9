"""Sense tagging: bring the embedded mentions together by word, then label and summarise them."""

import json
from functools import partial
from typing import Any

import pyarrow as pa

from amended.concepts import senses
from amended.models import ModelReference
from amended.pipeline.inputs import Input, Inputs, ModelBehind, Table
from amended.pipeline.runtime.stage import MEGABYTE, Outcome, Stage
from amended.pipeline.runtime.work import Work, load_space
from amended.storage import uris
from amended.storage.manifest import RowCounts
from amended.storage.parquet import StoredTable, part_uri, write_table


class Senses(Stage):
    """Each mention with the definition that fits it, or none."""

    name = "senses"
    small_size = 64 * MEGABYTE

    def __init__(self, inputs: Inputs, embeddings: str, glossary: str) -> None:
        self.model = ModelBehind(inputs, embeddings)
        self.embeddings = Input(inputs, embeddings)
        self.glossary = Table(inputs, glossary, "glossary")
        self.inputs = inputs

    def settings(self) -> dict[str, Any]:
        return self.inputs.settings()

    def build(self, work: Work) -> Outcome:
        labeller = partial(Labeller, self.model.reference, self.glossary.combined(), work.staging)
        buckets = work.map_by_concept(
            "senses", labeller, StoredTable(self.embeddings.uris[0]).pieces()
        )
        words = sorted((word for bucket in buckets for word in bucket), key=lambda w: w["concept"])
        summary = json.dumps(words, indent=1).encode()
        uris.write_bytes(uris.join(work.staging, senses.SUMMARY), summary)
        count = sum(word["mentions"] for word in words)
        return Outcome(
            RowCounts(read=count, written=count, dropped=work.account(self.glossary)),
            details={"unexplained": sum(word["unexplained"]["count"] for word in words)},
        )


class Labeller:
    """Writes one bucket's mentions with their senses, and gives each word's summary."""

    def __init__(self, model: ModelReference, glossary: pa.Table, folder: str) -> None:
        self.space, self.glossary, self.folder = load_space(model), glossary, folder

    def __call__(self, bucket: int, mentions: pa.Table) -> list[dict[str, Any]]:
        tagged = senses.tag(self.space, mentions, self.glossary)
        write_table(part_uri(self.folder, bucket), tagged.drop_columns("embedding"))
        return senses.summarise(tagged, self.glossary)
