"""What the stages that tag have in common: a glossary, examples and a threshold."""

import contextlib
from collections import Counter
from collections.abc import Callable, Container
from functools import partial
from typing import Any

import pyarrow as pa

from amended.encoders.models import ModelReference
from amended.errors import InputError
from amended.pipeline.inputs import Inputs, Model, Table
from amended.pipeline.runtime.stage import Stage
from amended.pipeline.runtime.work import Work, load_space
from amended.senses.glossary import Glossary
from amended.senses.labels import read_labels
from amended.senses.settings import EXAMPLES_USED, GLOSSARY_USED, TagSettings
from amended.senses.tagger import Tagger
from amended.storage import uris
from amended.storage.parquet import write_table
from amended.tables.reading import Rows


class GlossaryTable(Table):
    """A glossary with all its columns."""

    def __init__(self, inputs: Inputs, source: str | None) -> None:
        super().__init__(inputs, source, "senses")

    def by_role(self) -> dict[str, Rows]:
        return {"glossary": self.read(self.sources[0])} if self else {}


class LabelledTable(Table):
    """Labelled mentions, which are often a CSV that `tag` wrote."""

    def __init__(self, inputs: Inputs, source: str | None) -> None:
        super().__init__(inputs, source, "examples")

    def read(self, source: str) -> Rows:
        try:
            return super().read(source)
        except InputError:
            if self.inputs.columns:  # They may be meant for the corpus or the glossary alone.
                with contextlib.suppress(InputError):
                    return Table(self.inputs.with_columns({}), source, self.kind).read(source)
            raise


class TaggerStage(Stage):
    """A stage whose workers have a `Tagger`."""

    model: Model
    is_strict = True
    """Whether a glossary's example that lacks its word is an error, and not just a warning."""

    def __init__(
        self, inputs: Inputs, glossary: str | None, examples: str | None, tagging: TagSettings
    ) -> None:
        self.glossary = GlossaryTable(inputs, glossary)
        self.examples = LabelledTable(inputs, examples)
        self.inputs, self.tagging = inputs, tagging

    def settings(self) -> dict[str, Any]:
        return self.inputs.settings() | self.tagging.model_dump(exclude_none=True)

    def check(self, planned: Container[str] = ()) -> list[str]:
        locations = super().check(planned)
        glossary = self.senses if self.glossary else None
        if glossary and self.examples:
            read_labels(self.examples.combined(), glossary, self.examples.sources[0])
        return locations

    @property
    def senses(self) -> Glossary:
        """The glossary as a tagger holds it."""
        arguments = (self.glossary.combined(), self.inputs.language, self.is_strict)
        key = (Glossary, self.is_strict)
        return self.inputs.once(key, self.glossary.uris, lambda: Glossary(*arguments))

    def tagger_maker(self, work: Work | None = None) -> Callable[[], Tagger]:
        """Call it to get the tagger, here or on one of `work`'s workers."""
        glossary = self.glossary.combined() if work and not work.in_process else self.senses
        examples = self.examples.combined() if self.examples else None
        settings = (self.inputs.language, self.tagging.threshold)
        return partial(make_tagger, self.model.reference, glossary, examples, *settings)

    def keep_glossary(self, work: Work) -> Counter[str]:
        """Save what the tagger knew, for `serve`, and count the rows that its readers dropped."""
        for name, table in [(GLOSSARY_USED, self.glossary), (EXAMPLES_USED, self.examples)]:
            if table:
                write_table(uris.join(work.staging, name), table.combined())
        return work.account(self.glossary, self.examples)


def make_tagger(
    model: ModelReference,
    glossary: Glossary | pa.Table,
    examples: pa.Table | None,
    language: str,
    threshold: float | None,
) -> Tagger:
    """A tagger on a worker, with the model that the worker has loaded."""
    if not isinstance(glossary, Glossary):
        glossary = Glossary(glossary, language, strict=False)  # The driver has checked it.
    tagger = Tagger(glossary, load_space(model), examples, language, threshold)
    tagger.cache_senses(model.identity())
    return tagger
