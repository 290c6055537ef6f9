"""Sense tagging: shuffle the embedded mentions by word, then label and summarise each word's."""

import json
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from amended.concepts import senses
from amended.pipeline.embedded import open_embedded
from amended.pipeline.inputs import Inputs
from amended.pipeline.runtime.shuffle import run_by_concept
from amended.pipeline.runtime.stage import Outcome, Stage, Work
from amended.storage import uris
from amended.storage.manifest import RowCounts
from amended.storage.parquet import part_uri, plan_pieces, write_table


def senses_stage(inputs: Inputs, embeddings: str, glossary: str, out: str) -> Stage:
    """Each mention with the definition that fits it, or none."""
    embedded = open_embedded(embeddings)
    rows = inputs.load(glossary, "glossary")
    definitions = rows.table

    def build(work: Work) -> Outcome:
        staging = work.staging

        def make_worker() -> Callable[[int, pa.Table], list[dict[str, Any]]]:
            from amended.models import load

            space = load(embedded.model)

            def tag(bucket: int, mentions: pa.Table) -> list[dict[str, Any]]:
                tagged = senses.tag(space, mentions, definitions)
                write_table(part_uri(staging, bucket), tagged.drop_columns("embedding"))
                return senses.summarise(tagged, definitions)

            return tag

        buckets = run_by_concept(work, "senses", make_worker, plan_pieces(embedded.uri))
        words = sorted((word for bucket in buckets for word in bucket), key=lambda w: w["concept"])
        uris.write_bytes(uris.join(staging, senses.SUMMARY), json.dumps(words, indent=1).encode())
        count = sum(word["mentions"] for word in words)
        return Outcome(
            RowCounts(read=count, written=count, dropped=work.account({"glossary": rows})),
            details={"unexplained": sum(word["unexplained"]["count"] for word in words)},
        )

    sources = {"embeddings": [embedded.uri], "glossary": inputs.locate(glossary)}
    return Stage("senses", out, build, sources, inputs.settings(), embedded.model)
