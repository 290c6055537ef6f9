"""Mentions of an ontology's names, mined and embedded by the usual stages in scratch space."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from amended.concepts.settings import ConceptSettings
from amended.concepts.vectors import concept_vectors
from amended.data.records import MENTIONS
from amended.mining.sampling import hashes, sample
from amended.mining.settings import MiningSettings
from amended.ontology.names import spelling
from amended.pipeline.inputs import Inputs
from amended.pipeline.runtime.stage import Stage, Work
from amended.pipeline.stages.embed import embed_stage
from amended.pipeline.stages.mine import mine_stage
from amended.storage import uris
from amended.storage.parquet import read_table, to_matrix, write_table

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace


@dataclass(frozen=True)
class MentionSource:
    """A corpus to mine, or a table of mentions to sample."""

    uri: str
    mining: MiningSettings
    is_table: bool = False

    def check(self, inputs: Inputs) -> list[str]:
        """Refuse what cannot be read, without Ray, and give the URIs behind the source."""
        if self.is_table:
            inputs.load(self.uri, "mentions")
            return inputs.locate(self.uri)
        inputs.shards([self.uri], self.mining.language)
        return inputs.locate_stored([self.uri])

    def embed(self, work: Work, inputs: Inputs, names: Sequence[str], model: str) -> str | None:
        """The URI of the embedded mentions of these names; None if there are none."""
        work.cluster.refuse_local_paths([work.scratch])
        mentions = uris.join(work.scratch, "mentions")
        if self.is_table:
            table = sample_mentions(
                inputs.load(self.uri, "mentions").table, names, self.mining.per_concept
            )
            write_table(uris.join(mentions, "mentions.parquet"), table)
            count = table.num_rows
        else:
            listed = uris.join(work.scratch, "names.parquet")
            write_table(listed, pa.table({"concept": names}))
            columns = {role: name for role, name in inputs.columns.items() if role == "text"}
            stage = mine_stage(
                inputs.with_columns(columns), [self.uri], listed, mentions, self.mining
            )
            count = _build(work, stage, mentions)
        if not count:
            return None
        embeddings = uris.join(work.scratch, "embeddings")
        _build(work, embed_stage(Inputs(), [mentions], model, embeddings), embeddings)
        return embeddings


def sample_mentions(table: pa.Table, names: Sequence[str], per_concept: int) -> pa.Table:
    """Some mentions of each name, which the table may write as `red_wine` or `RedWine`."""
    by_spelling = {spelling(name): name for name in names}
    concepts = [by_spelling.get(spelling(concept)) for concept in table["concept"].to_pylist()]
    table = table.select(MENTIONS.names).drop_columns("concept")
    table = table.append_column("concept", pa.array(concepts, pa.string()))
    table = table.append_column("key", pa.array(hashes(table["text"].to_pylist())))
    return sample(table.filter(table["concept"].is_valid()), per_concept).select(MENTIONS.names)


def mention_vectors(
    space: "ConceptSpace", embeddings: str | None, strategy: ConceptSettings
) -> dict[str, np.ndarray]:
    """A vector for each name that has embedded mentions."""
    if embeddings is None:
        return {}
    table = concept_vectors(space, read_table(embeddings), [], strategy)
    return dict(zip(table["concept"].to_pylist(), to_matrix(table["embedding"]), strict=True))


def _build(work: Work, stage: Stage, folder: str) -> int:
    inner = dataclasses.replace(work, staging=folder, scratch=uris.join(work.scratch, stage.name))
    return stage.build(inner).rows.written
