"""Run a recipe: its stages in order, then its variants, then the report."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from amended.concepts.settings import ConceptSettings
from amended.evaluation import report
from amended.pipeline.checks import check_recipe, check_run_folder
from amended.pipeline.inputs import Inputs
from amended.pipeline.recipe import Recipe
from amended.pipeline.recipe_files import to_yaml, variants_of
from amended.pipeline.runtime.session import Finished, Session
from amended.pipeline.runtime.stage import Stage
from amended.pipeline.stages.cloze import cloze_stage, comparison_stage
from amended.pipeline.stages.concepts import concepts_stage
from amended.pipeline.stages.embed import embed_stage, properties_stage
from amended.pipeline.stages.evaluate import benchmark_stage
from amended.pipeline.stages.mine import mine_stage
from amended.pipeline.stages.senses import senses_stage
from amended.pipeline.stages.teach import teach_stage
from amended.pipeline.stages.train import train_stage
from amended.storage import uris
from amended.storage.manifest import Manifest, digest

RECIPE, REPORT = "recipe.yaml", "report.html"
CLOZE = "evaluation/cloze"


@dataclass
class Results:
    """A run's finished stages, by their folder's name in the run."""

    folder: str
    stages: dict[str, Finished] = field(default_factory=dict)
    variants: dict[str, "Results"] = field(default_factory=dict)

    def scores(self) -> dict[str, float]:
        """Every benchmark's metrics, as `coda21/accuracy_nouns`."""
        return {
            f"{name.removeprefix('evaluation/')}/{metric}": value
            for name, finished in self.stages.items()
            if name.startswith("evaluation/")
            for metric, value in finished.manifest.metrics.items()
        }


def run_recipe(
    session: Session, recipe: Recipe, data: str | None, folder: str, *, train_only: bool = False
) -> Results:
    """Build what is missing from the run folder. Refuses bad input before Ray starts."""
    folder, variants = uris.resolve(folder), variants_of(recipe)
    inputs = Inputs(data)
    check_run_folder(folder)
    for each in [recipe, *variants.values()]:
        session.check([folder, *check_recipe(each, inputs, train_only=train_only)])

    shared: dict[str, Finished] = {}
    main = _Runner(session, recipe, inputs, folder, shared)
    results = main.run(train_only)
    for name, variant in variants.items():
        runner = _Runner(session, variant, inputs, uris.join(folder, "variants", name), shared)
        results.variants[name] = runner.run(train_only)
        runner.finish([RECIPE])
    main.compare_cloze_answers()
    uris.write_bytes(uris.join(folder, REPORT), report.render(folder).encode())
    main.finish([RECIPE, REPORT])
    return results


class _Runner:
    def __init__(
        self,
        session: Session,
        recipe: Recipe,
        inputs: Inputs,
        folder: str,
        shared: dict[str, Finished],
    ) -> None:
        self.session, self.recipe, self.shared = session, recipe, shared
        self.inputs = inputs.with_columns(recipe.inputs.columns, recipe.inputs.language)
        self.results = Results(folder)
        described = recipe.model_dump(mode="json", exclude={"resources", "variants"})
        self.tracked = session.tracker.recipe_run(recipe.name, folder, described)

    def run(self, train_only: bool) -> Results:
        resolved = uris.join(self.results.folder, RECIPE)
        # Until new results are in place, the old recipe is the one that describes the folder.
        if not uris.exists(resolved):
            uris.write_bytes(resolved, to_yaml(self.recipe).encode())
        self._run_stages(train_only)
        uris.write_bytes(resolved, to_yaml(self.recipe).encode())
        return self.results

    def compare_cloze_answers(self) -> None:
        own = self.recipe.teach.method if self.recipe.teach else self.recipe.name
        runs = {own if own not in self.results.variants else self.recipe.name: self.results}
        runs |= self.results.variants
        scored = {name: str(r.stages[CLOZE].out) for name, r in runs.items() if CLOZE in r.stages}
        if len(scored) > 1:
            self._stage(f"{CLOZE}-comparison", partial(comparison_stage, scored))

    def finish(self, files: list[str]) -> None:
        builds = digest([each.manifest.build for each in self.results.stages.values()])
        whole = Manifest(stage="run", fingerprint="", build=builds, metrics=self.results.scores())
        self.tracked.finish(whole, files=files)

    def _run_stages(self, train_only: bool) -> None:
        recipe, inputs, sources = self.recipe, self.inputs, self.recipe.inputs
        mined, model = [], recipe.model or ""
        if recipe.mine and sources.concepts:
            mine = partial(mine_stage, inputs, sources.corpus, sources.concepts)
            mined = [self._stage("mentions", partial(mine, settings=recipe.mine))]
        if recipe.train:
            train = partial(train_stage, inputs, sources, mined, settings=recipe.train)
            model = self._stage("model", train)
        if recipe.teach:
            teach = partial(teach_stage, inputs, sources.dictionary, settings=recipe.teach)
            taught = self._stage("language-model", teach)
        if train_only:
            return
        if recipe.embed:
            embed = partial(embed_stage, inputs, mined or sources.mentions, model)
            embeddings = self._stage("embeddings", embed)
            if sources.pairs and recipe.embed.properties:
                properties = partial(properties_stage, inputs, sources.pairs, model)
                self._stage("properties", partial(properties, limit=recipe.embed.properties))
        if section := recipe.concepts:
            settings = ConceptSettings(**section.model_dump(exclude={"glossary"}))
            self._stage(
                "concepts",
                lambda out: concepts_stage(
                    inputs, embeddings, out, settings, sources.concepts, section.glossary
                ),
            )
        if recipe.senses and sources.glossary:
            self._stage("senses", partial(senses_stage, inputs, embeddings, sources.glossary))
        if cloze := recipe.evaluate and recipe.evaluate.cloze:
            self._stage(CLOZE, partial(cloze_stage, inputs, taught, settings=cloze))
        for name, data in (recipe.evaluate.of_spaces() if recipe.evaluate else {}).items():
            self._stage(f"evaluation/{name}", partial(benchmark_stage, inputs, name, data, model))

    def _stage(self, name: str, make_stage: Callable[[str], Stage]) -> str:
        """Run a stage, unless the recipe or another variant has just made the same thing."""
        stage = make_stage(uris.join(self.results.folder, name))
        fingerprint = stage.wanted().fingerprint
        # Every row of the report's comparison reads its scores from its own folder.
        finished = None if name.startswith("evaluation/") else self.shared.get(fingerprint)
        finished = finished or self.session.run(stage, self.tracked)
        self.shared[fingerprint] = self.results.stages[name] = finished
        return str(finished.out)
