"""Mentions of an ontology's names, mined and embedded by the usual stages in scratch space."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from amended.concepts.settings import ConceptSettings
from amended.concepts.vectors import concept_vectors
from amended.encoders.models import ModelReference
from amended.mining.sampling import hashes, sample
from amended.mining.settings import MiningSettings
from amended.pipeline import unreadable
from amended.pipeline.inputs import Corpus, Inputs, Table
from amended.pipeline.runtime.stage import Stage
from amended.pipeline.runtime.work import Work
from amended.pipeline.stages.embed import Embed
from amended.pipeline.stages.mine import Mine
from amended.storage import uris
from amended.storage.parquet import read_table, to_matrix, write_table
from amended.tables.rdf.names import spelling
from amended.text.mentions import MENTIONS

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace


class NameMentions:
    """A corpus to mine, or a table of mentions to sample, or neither."""

    def __init__(
        self, inputs: Inputs, mining: MiningSettings, corpus: str | None, table: str | None = None
    ) -> None:
        self.inputs, self.mining = inputs, mining
        self.source = Table(inputs, table, "mentions") or Corpus(inputs, corpus, mining.language)

    def embed(self, work: Work, names: Sequence[str], model: ModelReference) -> str | None:
        """The URI of the embedded mentions of these names; None if there are none."""
        work.cluster.refuse_local_paths([work.scratch])
        mentions, embeddings = (uris.join(work.scratch, n) for n in ("mentions", "embeddings"))
        if isinstance(self.source, Table):
            table = sample_mentions(self.source.combined(), names, self.mining.per_concept)
            write_table(uris.join(mentions, "mentions.parquet"), table)
            count = table.num_rows
        else:
            listed = uris.join(work.scratch, "names.parquet")
            write_table(listed, pa.table({"concept": names}))
            columns = {role: name for role, name in self.inputs.columns.items() if role == "text"}
            inputs = self.inputs.with_columns(columns)
            count = _build(work, Mine(inputs, self.source.sources, listed, self.mining), mentions)
            if uris.exists(report := uris.join(mentions, unreadable.FILE)):
                uris.move(report, uris.join(work.staging, unreadable.FILE))
        if not count:
            return None
        _build(work, Embed(Inputs(), [mentions], model.name), embeddings)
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
    inner = replace(work, staging=folder, scratch=uris.join(work.scratch, stage.name))
    return inner.build(stage).rows.written
