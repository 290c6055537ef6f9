"""Run a recipe: its stages in order, then its variants, then the report."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from amended.concepts.settings import ConceptSettings
from amended.discovery.publishing import publish
from amended.errors import InputError
from amended.pipeline.inputs import Inputs
from amended.pipeline.recipe import Recipe
from amended.pipeline.recipe_files import HEADER, to_yaml, variants_of
from amended.pipeline.runtime.session import Finished, Session
from amended.pipeline.runtime.stage import Stage
from amended.pipeline.runtime.work import load_space
from amended.pipeline.stages.cloze import EvaluateCloze
from amended.pipeline.stages.cloze_comparison import CompareCloze
from amended.pipeline.stages.compare import Compare
from amended.pipeline.stages.concepts import Concepts
from amended.pipeline.stages.discover import Discover, SenseVectors
from amended.pipeline.stages.embed import Embed
from amended.pipeline.stages.evaluate import Evaluate
from amended.pipeline.stages.mine import Mine
from amended.pipeline.stages.properties import Properties
from amended.pipeline.stages.senses import Senses
from amended.pipeline.stages.side_terms import SideTerms
from amended.pipeline.stages.sides import GivenMentions, MineSides
from amended.pipeline.stages.survey import SurveyCorpus
from amended.pipeline.stages.tag import TagCorpus
from amended.pipeline.stages.teach import Teach
from amended.pipeline.stages.terms import FindTerms
from amended.pipeline.stages.train import Train
from amended.pipeline.stages.train_tagger import TrainTagger
from amended.pipeline.stages.weigh import FitWeights
from amended.runs import report
from amended.senses.settings import TagSettings
from amended.storage import uris
from amended.storage.manifest import Manifest, digest, is_output
from amended.storage.outputs import LITTER
from amended.terms.settings import TERMS_TO_DISCOVER, TermSettings

RECIPE, REPORT = "recipe.yaml", "report.html"
CLOZE = "evaluation/cloze"


def visit_stages(
    recipe: Recipe, inputs: Inputs, train_only: bool, visit: Callable[[str, Stage], str]
) -> None:
    """The recipe's plan. `visit` takes a name and a stage, and gives the folder's URI."""
    sources, mined, model = recipe.inputs, [], recipe.model or ""
    inputs = inputs.with_columns(sources.columns, sources.language)
    terms = visit("terms", _terms_stage(recipe, recipe.terms, inputs)) if recipe.terms else None
    words = recipe.words or terms
    if recipe.mine and words:
        mining = (inputs, sources.corpus, words, recipe.mine, sources.glossary)
        miner = (
            MineSides(*mining, recipe.compare)
            if recipe.compare
            else Mine(*mining, as_tagged=bool(recipe.discover))
        )
        mined = [visit("mentions", miner)]
    if recipe.train and recipe.train.tagging:
        model = visit("model", TrainTagger(inputs, sources, recipe.train))
    elif recipe.train and recipe.train.weighing:
        model = visit("model", FitWeights(inputs, recipe.train))
    elif recipe.train:
        model = visit("model", Train(inputs, sources, mined, recipe.train))
    if recipe.teach:
        taught = visit("language-model", Teach(inputs, sources.dictionary, recipe.teach))
    if train_only:
        return
    if recipe.discover and not mined:
        given = GivenMentions(inputs, sources.mentions, sources.concepts, recipe.compare)
        mined = [visit("mentions", given)]
    if recipe.embed:
        # The user's columns are for the user's tables.
        reader = inputs.with_columns({}) if recipe.discover else inputs
        embeddings = visit("embeddings", Embed(reader, mined or sources.mentions, model))
        if sources.pairs and recipe.embed.properties:
            visit("properties", Properties(inputs, sources.pairs, model, recipe.embed.properties))
    if each := recipe.concepts:
        strategy = ConceptSettings(**each.model_dump(exclude={"glossary"}))
        examples = sources.examples if each.glossary and each.glossary == sources.glossary else None
        vocabulary = (sources.concepts, each.glossary, examples)
        tagging = (recipe.senses or recipe.tag) if each.glossary else None
        visit("concepts", Concepts(inputs, embeddings, strategy, *vocabulary, tagging))
    if recipe.discover:
        tables, tagging = (sources.glossary, sources.examples), recipe.senses or TagSettings()
        sides, survey = mined[0] if recipe.compare else None, None
        if recipe.mine and words:
            read = (sources.corpus, words, sources.glossary, mined[0], recipe.compare)
            survey = visit("survey", SurveyCorpus(inputs, *read))
        found = visit(
            "senses", Discover(inputs, embeddings, *tables, tagging, recipe.discover, sides, survey)
        )
        if not recipe.concepts:
            visit("concepts", SenseVectors(inputs, embeddings, found))
        if sides:
            chosen = None if recipe.words else terms
            visit("changes", Compare(inputs, sides, found, survey, chosen))
    elif recipe.senses and sources.glossary:
        senses = Senses(inputs, embeddings, sources.glossary, sources.examples, recipe.senses)
        visit("senses", senses)
    if recipe.tag and sources.glossary:
        tables = (sources.glossary, sources.examples)
        visit("tags", TagCorpus(inputs, sources.corpus, *tables, model, recipe.tag))
    if cloze := recipe.evaluate and recipe.evaluate.cloze:
        visit(CLOZE, EvaluateCloze(inputs, taught, cloze))
    for name, data in (recipe.evaluate.of_spaces() if recipe.evaluate else {}).items():
        visit(f"evaluation/{name}", Evaluate(inputs, name, data, model))


def _terms_stage(recipe: Recipe, terms: TermSettings, inputs: Inputs) -> Stage:
    sources = recipe.inputs
    if recipe.discover and not recipe.words:
        top = terms.top or TERMS_TO_DISCOVER
        if recipe.compare:
            return SideTerms(inputs, sources.corpus, top, recipe.compare)
        terms = TermSettings(top=top)
    return FindTerms(inputs, sources.corpus, sources.glossary, recipe.model, terms)


@dataclass
class Results:
    """A run's finished stages, by their folder's name in the run."""

    folder: str
    stages: dict[str, Finished] = field(default_factory=dict)
    variants: dict[str, "Results"] = field(default_factory=dict)
    samples: list[dict[str, Any]] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """The draft glossary and the tables of changes and terms, by their names in the folder."""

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
    """Build what is missing from the run folder. Refuses bad input before any work starts."""
    folder, variants, inputs = uris.resolve(folder), variants_of(recipe), Inputs(data)
    _check_folder(folder)
    locations = [folder]
    planned: set[str] = set()

    def check(name: str, stage: Stage) -> str:
        locations.extend(stage.check(planned))
        planned.add(uri := uris.join(folder, name))
        return uri

    for each in [recipe, *variants.values()]:
        planned.clear()
        visit_stages(each, inputs, train_only, check)
    session.check(locations)

    shared: dict[str, Finished] = {}
    main = _Runner(session, recipe, folder, shared)
    results = main.run(inputs, train_only)
    for name, variant in variants.items():
        runner = _Runner(session, variant, uris.join(folder, "variants", name), shared)
        results.variants[name] = runner.run(inputs, train_only)
        runner.finish([RECIPE])
    main.compare_cloze_answers()
    results.samples = report.samples(folder, load=load_space)
    uris.write_bytes(uris.join(folder, REPORT), report.render(folder, results.samples).encode())
    main.finish([RECIPE, REPORT])
    return results


class _Runner:
    def __init__(
        self, session: Session, recipe: Recipe, folder: str, shared: dict[str, Finished]
    ) -> None:
        self.session, self.recipe, self.shared = session, recipe, shared
        self.results = Results(folder)
        described = recipe.model_dump(mode="json", exclude={"resources", "variants"})
        self.tracked = session.tracker.recipe_run(recipe.name, folder, described)

    def run(self, inputs: Inputs, train_only: bool) -> Results:
        resolved = uris.join(self.results.folder, RECIPE)
        # Until new results are in place, the old recipe is the one that describes the folder.
        if not uris.exists(resolved):
            uris.write_bytes(resolved, to_yaml(self.recipe).encode())
        visit_stages(self.recipe, inputs, train_only, self._run_stage)
        uris.write_bytes(resolved, to_yaml(self.recipe).encode())
        outputs = {name: each.out for name, each in self.results.stages.items()}
        senses = outputs.get("senses") if self.recipe.discover else None
        if senses or "terms" in outputs:
            tables = (outputs.get("changes"), outputs.get("terms"))
            self.results.files = publish(self.results.folder, senses, *tables)
        return self.results

    def compare_cloze_answers(self) -> None:
        own = self.recipe.teach.method if self.recipe.teach else self.recipe.name
        runs = {own if own not in self.results.variants else self.recipe.name: self.results}
        runs |= self.results.variants
        scored = {name: str(r.stages[CLOZE].out) for name, r in runs.items() if CLOZE in r.stages}
        if len(scored) > 1:
            self._run_stage(f"{CLOZE}-comparison", CompareCloze(scored))

    def finish(self, files: list[str]) -> None:
        builds = digest([each.manifest.build for each in self.results.stages.values()])
        whole = Manifest(stage="run", fingerprint="", build=builds, metrics=self.results.scores())
        self.tracked.finish(whole, files=files)

    def _run_stage(self, name: str, stage: Stage) -> str:
        """Run a stage, unless the recipe or another variant has just made the same thing."""
        fingerprint, out = stage.wanted().fingerprint, uris.join(self.results.folder, name)
        # Every row of the report's comparison reads its scores from its own folder.
        finished = None if name.startswith("evaluation/") else self.shared.get(fingerprint)
        finished = finished or self.session.run(stage, out, self.tracked)
        self.shared[fingerprint] = self.results.stages[name] = finished
        return str(finished.out)


def _check_folder(folder: str) -> None:
    """Refuse a folder where the recipe or the report could replace somebody's own file."""
    if uris.exists(folder) and not uris.is_folder(folder):
        raise InputError(f"{folder} is a file, and a run is a folder.")
    recipe = uris.join(folder, RECIPE)
    if uris.exists(recipe) and uris.read_bytes(recipe).startswith(HEADER.encode()):
        return
    for name in uris.list_names(folder):
        is_ours = name in ("evaluation", "variants") or name.endswith(LITTER)
        if not is_ours and not is_output(uris.join(folder, name)):
            raise InputError(
                f"{folder} holds files that amended did not write, such as {name}. "
                "Choose an empty or new folder."
            )
