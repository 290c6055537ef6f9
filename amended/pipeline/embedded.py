"""Embedded mentions as the input of a later stage."""

from dataclasses import dataclass

from amended.errors import InputError
from amended.models import ModelReference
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
    return Embedded(uri, ModelReference.behind(uri, manifest).uri)
