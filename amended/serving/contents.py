"""What a server hosts, found and checked before Ray starts."""

import logging
import time
from typing import Any

from amended import catalogue
from amended.encoders.builtin import default_model
from amended.encoders.layout import Layout as SpaceLayout
from amended.encoders.models import ModelReference
from amended.errors import InputError
from amended.reviewing.stored import StoredTags
from amended.runs.run import VECTOR_TABLES, Run
from amended.senses.glossary import DATA_ROOT, Glossary
from amended.senses.labels import read_labels
from amended.senses.settings import EXAMPLES_USED, GLOSSARY_USED, TagSettings
from amended.serving.replies import Model
from amended.storage import uris
from amended.storage.manifest import find_manifest
from amended.teaching import card
from amended.teaching.builtin import taught_folder

logger = logging.getLogger(__name__)


class Tagging(TagSettings):
    """What `/v1/tag` uses where a request brings no glossary. By default it is the run's."""

    glossary: str | None = None
    examples: str | None = None
    language: str = "en"


class Contents(Tagging):
    """The arguments of `amended serve`, and the `args` of a Serve config."""

    run: str | None = None
    """A run's folder, whose tables and models are served, or whatever `tag` wrote."""
    model: str | None = None
    """A concept space. By default it is the run's."""
    language_model: str | None = None
    """A taught language model. By default it is the run's."""


def resolve(asked: Contents) -> Contents:
    """Fill in the run's own models, and pin aliases so that every replica loads the same."""
    model = asked.model and ModelReference.pin(asked.model).name
    language_model = asked.language_model and ModelReference.pin(asked.language_model).name
    run = Run(asked.run) if asked.run else None
    if run:
        model = model or run.model or (_model_of(run.tags, asked.language) if run.tags else None)
        taught = uris.join(run.uri, "language-model")
        if not language_model and uris.exists(uris.join(taught, card.FILE)):
            language_model = taught
    if not model and not language_model:
        cause = f"{asked.run} holds no model/, language-model/ or vectors. " if run else ""
        raise InputError(
            f"{cause}Nothing to serve: give a run's folder, --model or --language-model."
        )
    if model and (reference := ModelReference.pin(model)).kind != "builtin":
        SpaceLayout.read(reference.stored.folder())
    if language_model:
        card.ModelCard.read(taught_folder(ModelReference.pin(language_model)))
    if run and asked.model and model:
        _check_same_space(run, model)
    tagging = _tagging(asked, run)
    folder = run.uri if run else None
    return Contents(run=folder, model=model, language_model=language_model, **tagging)


def describe(model: str, role: str) -> Model:
    """A pinned MODEL as replies name it. A folder goes by its content, not by its path."""
    reference = ModelReference.pin(model)
    version = model
    if reference.kind == "stored":
        version = f"{role}@{reference.identity()[:12]}{reference.suffix}"
    return Model(id=version, created=int(time.time()))


def _model_of(tags: StoredTags, language: str) -> str:
    """A file that is away from its hidden folder does not say which model made it."""
    return (
        tags.manifest.details["model"]
        if tags.manifest
        else ModelReference.pin(default_model(language)).name
    )


def _tagging(asked: Contents, run: Run | None) -> dict[str, Any]:
    """What was asked for, over what the run's tags were made with."""
    found: dict[str, Any] = {}
    tags = run and run.tags
    folders = [uris.join(run.uri, "senses")] if run else []
    if tags and tags.is_file:  # It has its own senses and labels, since it may have been edited.
        found = {k: v for k, v in tags.settings.items() if k in ("language", "threshold")}
        folders = []
        if asked.examples and not asked.glossary:
            read_labels(asked.examples, tags.glossary)
        logger.info("%s has %d tags and %d labels.", tags.uri, tags.table.count(), len(tags.labels))
    elif tags:
        folders.append(tags.folder)
    for folder in folders if not asked.glossary else ():
        if (manifest := find_manifest(folder)) and GLOSSARY_USED in manifest.files:
            found = {k: v for k, v in manifest.settings.items() if k in ("language", "threshold")}
            for role, file in [("glossary", GLOSSARY_USED), ("examples", EXAMPLES_USED)]:
                found |= {role: uris.join(folder, file)} if file in manifest.files else {}
    found |= asked.model_dump(
        include=set(Tagging.model_fields), exclude_unset=True, exclude_none=True
    )
    for role in {"glossary", "examples"} & found.keys():
        found[role] = uris.resolve(catalogue.locate(found[role], DATA_ROOT)[0])
    if "glossary" in found:
        language, is_new = found.get("language", "en"), bool(asked.glossary)
        read_labels(found.get("examples", []), Glossary(found["glossary"], language, is_new))
    elif "examples" in found and not (tags and tags.is_file):
        raise InputError("Examples need the glossary that their senses are in. Give --glossary.")
    return found


def _check_same_space(run: Run, model: str) -> None:
    identity = ModelReference.pin(model).identity()
    for table in VECTOR_TABLES:
        manifest = find_manifest(uris.join(run.uri, table))
        if manifest and manifest.inputs.get("model") not in (None, identity):
            raise InputError(
                f"The vectors in {run.uri} were made by another model than {model}. "
                "Leave out --model to serve the run's own."
            )
