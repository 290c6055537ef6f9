"""Train a concept space."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from amended.errors import InputError
from amended.fitting.space.settings import SpaceSettings
from amended.pipeline.inputs import Backbones, Input, Inputs, Model, StreamedTable, Table
from amended.pipeline.recipe import InputSettings
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.pipeline.runtime.work import Work
from amended.pipeline.stages.evaluate import BENCHMARKS, saw_reserved_words
from amended.storage import uris
from amended.storage.manifest import RowCounts


class Train(Stage):
    """Train on the recipe's pairs, definitions and mentions, the mined ones among them."""

    name = "train"
    registers = ""

    def __init__(
        self, inputs: Inputs, sources: InputSettings, mined: Sequence[str], space: SpaceSettings
    ) -> None:
        self.pairs = Table(inputs, sources.pairs, "pairs")
        self.mentions = StreamedTable(inputs, [*sources.mentions, *mined], "mentions")
        self.definitions = StreamedTable(inputs, sources.definitions, "glossary")
        self.excluded = BenchmarkTexts(inputs, sources.exclude)
        self.model = Model(inputs, space.start)
        # A MODEL to start from brings its own backbones.
        backbones = [] if space.start else [space.backbone, *space.language_models]
        self.backbone = Backbones(inputs, backbones)
        self.inputs, self.space = inputs, space

    def settings(self) -> dict[str, Any]:
        return self.space.model_dump(mode="json", exclude={"start"}) | self.inputs.settings()

    def build(self, work: Work) -> Outcome:
        from amended.fitting.space.plan import plan_training
        from amended.pipeline.runtime.fit import fit

        resolved = for_workers(self.space, self.model, self.backbone)
        tables = (self.pairs, self.mentions, self.definitions)
        pairs = (self.pairs.read(source).table for source in self.pairs.sources)
        pieces = (pairs, self.mentions.pieces(), self.definitions.pieces())
        excluded = {text for name in self.excluded.sources for text in self.excluded.read(name)}
        folder = uris.join(work.scratch, "rows")
        try:
            plan = plan_training(resolved, folder, *pieces, excluded)
            outcome = fit(work, plan.build_course, plan.phases, whole_models=self.tunes_backbones())
        except InputError:
            uris.delete(folder)  # They would pass for unfinished work, and block the next command.
            raise
        rows = RowCounts(
            read=sum(rows.read for each in tables for rows in each.by_role().values()),
            written=outcome.rows.written,
            dropped=work.account(*tables) + plan.dropped,
        )
        seen = plan.sees_reserved_words or bool(self.model and saw_reserved_words(self.model))
        return replace(outcome, rows=rows, details=outcome.details | {"saw_reserved_words": seen})

    def tunes_backbones(self) -> bool:
        """Whether they may be trained, and not just heads. Each worker then holds all of them."""
        if self.model:
            return self.model.reference.kind != "builtin"
        return self.space.readout != "substitutes"


class BenchmarkTexts(Input):
    """The sentences and definitions of benchmarks, given by name, to keep out of training."""

    def read(self, source: str) -> Any:
        located = self.locate(source)
        return self.inputs.once("texts", located, lambda: BENCHMARKS[source].texts(located[0]))


def for_workers(space: SpaceSettings, start: Model, backbones: Backbones) -> SpaceSettings:
    """The settings with every model named as a worker can open it."""
    return space.model_copy(
        update={
            "start": start.reference.name if start else None,
            "backbone": backbones.for_workers(space.backbone),
            "language_models": list(map(backbones.for_workers, space.language_models)),
        }
    )
