"""Which model made a table of vectors. Only that model's vectors can be compared with them."""

from amended.encoders import builtin
from amended.errors import InputError
from amended.storage import models, uris
from amended.storage.manifest import Manifest


def identity(model: str) -> str:
    """What tells a pinned MODEL from any other; a manifest has it as the input `model`."""
    return model if model.startswith(builtin.SCHEME) else models.model_fingerprint(model)


def model_that_made(folder: str, manifest: Manifest) -> str:
    """The MODEL behind an output folder, unless it has changed or gone."""
    recorded = manifest.details["model"]
    if recorded.startswith(builtin.SCHEME):
        return recorded
    # A run that was moved or downloaded has taken its model along.
    for model in (uris.join(folder.rpartition("/")[0], "model"), recorded):
        there = model.startswith(models.REGISTRY_SCHEME) or uris.exists(f"{model}/amended.json")
        if there and identity(model) == manifest.inputs["model"]:
            return model
    raise InputError(
        f"{folder} was made by a model that is no longer at {recorded}: it was moved, or replaced "
        "by another. Put it back, or run `amended embed --overwrite` with the new one."
    )
