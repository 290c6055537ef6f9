"""What a server hosts, found and checked before Ray starts."""

import time

from amended.concepts.run import VECTOR_TABLES, Run
from amended.encoders.layout import Layout as SpaceLayout
from amended.errors import InputError
from amended.models import ModelReference
from amended.serving.replies import Model
from amended.settings import Settings
from amended.storage import uris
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
    model = asked.model and ModelReference.pin(asked.model).uri
    language_model = asked.language_model and ModelReference.pin(asked.language_model).uri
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
    if model and (reference := ModelReference.pin(model)).kind != "builtin":
        SpaceLayout.read(reference.folder())
    if language_model:
        language_layout.Layout.read(ModelReference.pin(language_model).folder())
    if run and asked.model and model:
        _check_same_space(run, model)
    return Contents(run=run.uri if run else None, model=model, language_model=language_model)


def describe(model: str, role: str) -> Model:
    """A pinned MODEL as replies name it. A folder goes by its content, not by its path."""
    reference = ModelReference.pin(model)
    version = f"{role}@{reference.identity()[:12]}" if reference.kind == "stored" else model
    return Model(id=version, created=int(time.time()))


def _check_same_space(run: Run, model: str) -> None:
    identity = ModelReference.pin(model).identity()
    for table in VECTOR_TABLES:
        manifest = find_manifest(uris.join(run.uri, table))
        if manifest and manifest.inputs.get("model") not in (None, identity):
            raise InputError(
                f"The vectors in {run.uri} were made by another model than {model}. "
                "Leave out --model to serve the run's own."
            )
