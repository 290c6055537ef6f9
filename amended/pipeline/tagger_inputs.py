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
from amended.senses.corrections import Corrections
from amended.senses.glossary import Glossary
from amended.senses.labels import EXAMPLES, Label, corrections, read_labels
from amended.senses.settings import EXAMPLES_USED, GLOSSARY_USED, TagSettings
from amended.senses.tagger import Tagger
from amended.storage import uris
from amended.storage.parquet import write_table
from amended.tables.columns import Kind
from amended.tables.reading import Rows


class GlossaryTable(Table):
    """A glossary with all its columns."""

    def __init__(self, inputs: Inputs, source: str | None) -> None:
        super().__init__(inputs, source, "senses")

    def by_role(self) -> dict[str, Rows]:
        return {"glossary": self.read(self.sources[0])} if self else {}


class LabelledTable(Table):
    """Labelled mentions, which are often a CSV that `tag` wrote."""

    def __init__(self, inputs: Inputs, source: str | None, kind: Kind = "examples") -> None:
        super().__init__(inputs, source, kind)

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
        if self.glossary:
            self.labels()
        return locations

    def labels(self) -> list[Label]:
        """What is learnt from the examples. Workers get these, and not a whole file of tags."""
        glossary = self.senses

        def read() -> list[Label]:
            name = self.examples.sources[0]
            return corrections(read_labels(self.examples.combined(), glossary, name))

        located = [*self.glossary.uris, *self.examples.uris]
        return self.inputs.once((Label, self.is_strict), located, read) if self.examples else []

    @property
    def senses(self) -> Glossary:
        """The glossary as a tagger holds it."""
        arguments = (self.glossary.combined(), self.inputs.language, self.is_strict)
        key = (Glossary, self.is_strict)
        return self.inputs.once(key, self.glossary.uris, lambda: Glossary(*arguments))

    def tagger_maker(self, work: Work | None = None) -> Callable[..., Tagger]:
        """Call it to get the tagger, here or on one of `work`'s workers."""
        known = (self._glossary_for(work), self._examples_used())
        settings = (self.inputs.language, self.tagging.threshold)
        return partial(make_tagger, self.model.reference, *known, *settings)

    def glossary_maker(self, work: Work | None = None) -> Callable[[], Glossary]:
        """The same for the tagger's glossary alone."""
        return partial(_held, self._glossary_for(work), self.inputs.language)

    def corrections_maker(self, work: Work | None = None) -> Callable[[], Corrections]:
        """The same for the tagger's corrections alone, which need no model."""
        known = (self._glossary_for(work), self._examples_used())
        return partial(_make_corrections, *known, self.inputs.language)

    def keep_glossary(self, work: Work) -> Counter[str]:
        """Save what the tagger knew, for `serve`, and count the rows that its readers dropped."""
        if self.glossary:
            write_table(uris.join(work.staging, GLOSSARY_USED), self.glossary.combined())
            if examples := self._examples_used():
                write_table(uris.join(work.staging, EXAMPLES_USED), examples)
        return work.account(self.glossary, self.examples)

    def _glossary_for(self, work: Work | None) -> Glossary | pa.Table:
        return self.glossary.combined() if work and not work.in_process else self.senses

    def _examples_used(self) -> pa.Table | None:
        return pa.Table.from_pylist([label.row() for label in self.labels()], EXAMPLES) or None


def make_tagger(
    model: ModelReference,
    glossary: Glossary | pa.Table,
    examples: pa.Table | None,
    language: str,
    threshold: float | None,
    wrap: Callable[[Any], Any] = lambda space: space,
) -> Tagger:
    """A tagger on a worker, with the model that the worker has loaded."""
    space = wrap(load_space(model))
    tagger = Tagger(_held(glossary, language), space, examples, language, threshold)
    tagger.cache_senses(model.identity())
    return tagger


def _make_corrections(
    glossary: Glossary | pa.Table, examples: pa.Table | None, language: str
) -> Corrections:
    glossary = _held(glossary, language)
    return Corrections(glossary).plus(read_labels(examples or [], glossary))


def _held(glossary: Glossary | pa.Table, language: str) -> Glossary:
    """The driver has checked it already."""
    return (
        glossary if isinstance(glossary, Glossary) else Glossary(glossary, language, strict=False)
    )
