"""Whatever can be found wrong with a recipe's inputs and folder before any work starts."""

from amended.data.columns import Kind
from amended.errors import InputError
from amended.models import ModelReference
from amended.pipeline.inputs import Inputs
from amended.pipeline.recipe import Recipe
from amended.pipeline.recipe_files import HEADER
from amended.pipeline.runtime.stage import backbone_locations, model_locations, pin_model
from amended.pipeline.stages.cloze import read_questions
from amended.pipeline.stages.evaluate import read_benchmark
from amended.pipeline.stages.teach import check_teaching
from amended.pipeline.stages.train import backbones_of
from amended.storage import uris
from amended.storage.models import check_backbone
from amended.storage.outputs import LITTER

STAGE_FOLDERS = frozenset(
    [
        "mentions",
        "model",
        "embeddings",
        "properties",
        "concepts",
        "senses",
        "language-model",
        "evaluation",
        "variants",
    ]
)


def check_recipe(recipe: Recipe, inputs: Inputs, *, train_only: bool) -> list[str]:
    """Read every table that the stages will need, and return the URIs of all they will read."""
    sources = recipe.inputs
    inputs = inputs.with_columns(sources.columns, sources.language)
    tables: list[tuple[str | None, Kind]] = []
    locations: list[str] = []
    models = [recipe.model]
    if recipe.mine:
        tables.append((sources.concepts, "concepts"))
        locations += inputs.locate_stored(sources.corpus)
        inputs.shards(sources.corpus, recipe.mine.language)
    if recipe.train:
        tables += [(source, "pairs") for source in sources.pairs]
        tables += [(source, "mentions") for source in sources.mentions]
        tables += [(source, "glossary") for source in sources.definitions]
        for excluded in sources.exclude:
            read_benchmark(inputs, excluded, excluded)
        models.append(recipe.train.start)
        for backbone in backbones_of(recipe.train):
            check_backbone(backbone)
            locations += backbone_locations(backbone)
    if recipe.teach:
        locations += check_teaching(inputs, sources.dictionary, recipe.teach)
    if not train_only:
        if recipe.evaluate and recipe.evaluate.cloze:
            read_questions(inputs, recipe.evaluate.cloze.data)
            locations += inputs.locate(recipe.evaluate.cloze.data)
        if recipe.embed:
            tables += [(source, "pairs") for source in sources.pairs]
            # These may be too large to read here, but they have to exist.
            for uri in inputs.locate(*([] if recipe.mine else sources.mentions)):
                locations += [file.uri for file in uris.expand(uri)[:1]]
        if recipe.concepts:
            tables += [(sources.concepts, "concepts"), (recipe.concepts.glossary, "glossary")]
        if recipe.senses:
            tables.append((sources.glossary, "glossary"))
        for benchmark, data in (recipe.evaluate.of_spaces() if recipe.evaluate else {}).items():
            read_benchmark(inputs, benchmark, data)
            locations += inputs.locate(data)
    for source, kind in tables:
        if source:
            inputs.load(source, kind)
            locations += inputs.locate(source)
    for model in map(pin_model, filter(None, models)):
        ModelReference.pin(model).identity()
        locations += model_locations(model)
    return locations


def check_run_folder(folder: str) -> None:
    """Refuse a folder where the recipe or the report could replace somebody's own file."""
    if uris.exists(folder) and not uris.is_folder(folder):
        raise InputError(f"{folder} is a file, and a run is a folder.")
    recipe = uris.join(folder, "recipe.yaml")
    if uris.exists(recipe) and uris.read_bytes(recipe).startswith(HEADER.encode()):
        return
    for name in uris.list_names(folder):
        if name not in STAGE_FOLDERS and not name.endswith(LITTER):
            raise InputError(
                f"{folder} holds files that amended did not write, such as {name}. "
                "Choose an empty or new folder."
            )
