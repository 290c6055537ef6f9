"""Train a concept space that sees the word, on mentions whose sense is known."""

from dataclasses import replace
from typing import Any

from amended.fitting.space.settings import SpaceSettings
from amended.pipeline.inputs import Backbones, Inputs, Model, Table
from amended.pipeline.recipe import InputSettings
from amended.pipeline.runtime.stage import MEGABYTE, Outcome, Stage
from amended.pipeline.runtime.work import Work
from amended.pipeline.stages.train import BenchmarkTexts, for_workers
from amended.senses.glossary import Glossary
from amended.senses.reviewed import without_guesses
from amended.storage.manifest import RowCounts
from amended.tables.cleaning import SHEET


class TrainTagger(Stage):
    """The `train` stage of a recipe that has a `train.tagging` section."""

    name = "train"
    registers = ""
    small_size = 32 * MEGABYTE  # WordNet and SemCor, whose heads one process trains in minutes.

    def __init__(self, inputs: Inputs, sources: InputSettings, space: SpaceSettings) -> None:
        assert space.tagging
        self.glossary = Table(inputs, space.tagging.glossary, "senses")
        self.examples = Table(inputs, space.tagging.examples, "examples")
        self.excluded = BenchmarkTexts(inputs, sources.exclude)
        self.model = Model(inputs, space.start)
        backbones = [] if space.start else [space.backbone, *space.language_models]
        self.backbone = Backbones(inputs, backbones)
        self.inputs, self.space = inputs, space

    def settings(self) -> dict[str, Any]:
        files: dict[str, Any] = {"start": True, "tagging": {"glossary", "examples"}}
        return self.space.model_dump(mode="json", exclude=files) | self.inputs.settings()

    def build(self, work: Work) -> Outcome:
        from amended.fitting.tagger.plan import plan_tagging
        from amended.pipeline.runtime.fit import fit

        resolved = for_workers(self.space, self.model, self.backbone)
        glossary, examples = self.glossary.combined(), self.examples.combined()
        if SHEET in examples.column_names:  # They may be tags, of which most are guesses.
            senses = Glossary(glossary, self.inputs.language, strict=False)
            examples = without_guesses(examples, senses, self.examples.sources[0])
        excluded = {text for name in self.excluded.sources for text in self.excluded.read(name)}
        plan = plan_tagging(resolved, glossary, examples, excluded, self.inputs.language)
        outcome = fit(work, plan.build_course, [plan.phase])
        dropped = work.account(self.glossary, self.examples) + plan.dropped
        written = outcome.rows.written
        return replace(
            outcome,
            rows=RowCounts(read=written + dropped.total(), written=written, dropped=dropped),
        )
