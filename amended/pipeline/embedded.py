"""Embedded mentions as the input of a later stage."""

from dataclasses import dataclass

from amended.errors import InputError
from amended.pipeline.stage import model_identity, model_locations
from amended.storage import uris
from amended.storage.manifest import read_manifest


@dataclass(frozen=True)
class Embedded:
    """The output of `amended embed`, and the very model that made it."""

    uri: str
    model: str


def open_embedded(uri: str) -> Embedded:
    """Refuse a folder that holds something else, or whose model has changed or gone."""
    uri = uris.resolve(uri)
    manifest = read_manifest(uri)
    if manifest.stage != "embed" or manifest.settings["kind"] != "mention":
        raise InputError(f"{uri} does not hold embedded mentions. Make them with `amended embed`.")
    recorded = manifest.details["model"]
    # A run that was moved has taken its model along.
    for model in (recorded, uris.join(uri.rpartition("/")[0], "model")):
        present = all(map(uris.exists, model_locations(model)))
        if present and model_identity(model) == manifest.inputs["model"]:
            return Embedded(uri, model)
    raise InputError(
        f"{uri} was embedded by a model that is no longer at {recorded}. "
        "Put that model back, or run `amended embed --overwrite` with the new one."
    )
