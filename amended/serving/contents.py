"""What a server hosts, found and checked before Ray starts."""

import time

from amended.concepts.provenance import identity
from amended.concepts.run import VECTOR_TABLES, Run
from amended.encoders import builtin
from amended.encoders.layout import Layout as SpaceLayout
from amended.errors import InputError
from amended.pipeline.stage import pin_model
from amended.serving.replies import Model
from amended.settings import Settings
from amended.storage import models, uris
from amended.storage.manifest import find_manifest
from amended.teaching import layout as language_layout


class Contents(Settings):
    """The arguments of `amended serve`, and the `args` of a Serve config."""

    run: str | None = None
    """A run's folder. Its tables and models are served."""
    model: str | None = None
    """A concept space. By default it is the run's."""
    language_model: str | None = None
    """A taught language model. By default it is the run's."""


def resolve(asked: Contents) -> Contents:
    """Fill in the run's own models, and pin aliases so that every replica loads the same."""
    model = asked.model and pin_model(asked.model)
    language_model = asked.language_model and pin_model(asked.language_model)
    run = Run(asked.run) if asked.run else None
    if run:
        model = model or run.model
        taught = uris.join(run.uri, "language-model")
        if not language_model and uris.exists(uris.join(taught, language_layout.FILE)):
            language_model = taught
    if not model and not language_model:
        cause = f"{asked.run} holds no model/, language-model/ or vectors. " if run else ""
        raise InputError(
            f"{cause}Nothing to serve: give a run's folder, --model or --language-model."
        )
    if model and not model.startswith(builtin.SCHEME):
        SpaceLayout.read(models.model_folder(model))
    if language_model:
        language_layout.Layout.read(models.model_folder(language_model))
    if run and asked.model and model:
        _check_same_space(run, model)
    return Contents(run=run.uri if run else None, model=model, language_model=language_model)


def describe(model: str, role: str) -> Model:
    """A pinned MODEL as replies name it. A folder goes by its content, not by its path."""
    is_named = model.startswith((builtin.SCHEME, models.REGISTRY_SCHEME))
    version = model if is_named else f"{role}@{identity(model)[:12]}"
    return Model(id=version, created=int(time.time()))


def _check_same_space(run: Run, model: str) -> None:
    for table in VECTOR_TABLES:
        manifest = find_manifest(uris.join(run.uri, table))
        if manifest and manifest.inputs.get("model") not in (None, identity(model)):
            raise InputError(
                f"The vectors in {run.uri} were made by another model than {model}. "
                "Leave out --model to serve the run's own."
            )
