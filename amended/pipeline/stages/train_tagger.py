"""Train a concept space that sees the word, on mentions whose sense is known."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from amended.corpora.reading import read_documents
from amended.fitting.space.settings import SpaceSettings, TrainingSet
from amended.pipeline.inputs import Backbones, Corpus, Inputs, Model, Table
from amended.pipeline.recipe import InputSettings
from amended.pipeline.runtime.stage import MEGABYTE, Outcome, Stage
from amended.pipeline.runtime.work import Work
from amended.pipeline.stages.train import BenchmarkTexts, for_workers
from amended.senses.glossary import Glossary
from amended.senses.reviewed import without_guesses
from amended.storage.manifest import RowCounts
from amended.tables.cleaning import SHEET

if TYPE_CHECKING:
    from amended.fitting.tagger.plan import Material


class TrainTagger(Stage):
    """The `train` stage of a recipe that has a `train.tagging` section."""

    name = "train"
    registers = ""
    small_size = MEGABYTE

    def __init__(self, inputs: Inputs, sources: InputSettings, space: SpaceSettings) -> None:
        assert space.tagging
        self.sets = space.tagging.sets

        def named(key: str) -> list[str]:
            return list(filter(None, dict.fromkeys(getattr(each, key) for each in self.sets)))

        self.glossary = Table(inputs, named("glossary"), "senses")
        self.examples = Table(inputs, named("examples"), "examples")
        self.corpus = Corpus(inputs, named("corpus"), inputs.language)
        self.excluded = BenchmarkTexts(inputs, sources.exclude)
        self.model = Model(inputs, space.start)
        backbones = [space.backbone] * (not space.start) + space.language_models
        self.backbone = Backbones(inputs, backbones)
        self.inputs, self.space = inputs, space

    def settings(self) -> dict[str, Any]:
        files = dict.fromkeys(["glossary", "examples", "corpus"], True)
        named: dict[str, Any] = {
            "start": True,
            "tagging": files | {"more_sets": {"__all__": files}},
        }
        return self.space.model_dump(mode="json", exclude=named) | self.inputs.settings()

    def build(self, work: Work) -> Outcome:
        from amended.fitting.tagger.plan import plan_tagging
        from amended.pipeline.runtime.fit import fit

        resolved = for_workers(self.space, self.model, self.backbone)
        excluded = {text for name in self.excluded.sources for text in self.excluded.read(name)}
        plan = plan_tagging(resolved, self.materials(), excluded)
        outcome = fit(work, plan.build_course, [plan.phase])
        dropped = work.account(self.glossary, self.examples) + plan.dropped
        rows = RowCounts(
            read=plan.mentions + dropped.total(), written=plan.mentions, dropped=dropped
        )
        return replace(outcome, rows=rows)

    def materials(self) -> list["Material"]:
        """Each set's glossary and mentions."""
        glossaries = {
            source: Glossary(self.glossary.read(source).table, self.inputs.language)
            for source in self.glossary.sources
        }

        def material(described: TrainingSet) -> "Material":
            glossary = glossaries[described.glossary]
            if not described.examples:
                shards = Corpus(self.inputs, described.corpus, self.inputs.language).shards()
                return glossary, (each for s in shards for each in read_documents(s, Counter()))
            examples = self.examples.read(described.examples).table
            if SHEET in examples.column_names:  # They may be tags, of which most are guesses.
                examples = without_guesses(examples, glossary, described.examples)
            return glossary, examples

        return list(map(material, self.sets))
