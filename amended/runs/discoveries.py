"""What `discover` and `compare` found, read back from their run."""

import json
from typing import Any

from pydantic import TypeAdapter, ValidationError

from amended.discovery.results import CHANGES, FORMAT_VERSION, WORDS, Changes, Word
from amended.errors import InputError
from amended.senses.summary import SUMMARY
from amended.storage import uris
from amended.storage.manifest import find_manifest


def read_words(run: str) -> list[Word] | None:
    """The senses that `discover` or `compare` found, by concept; None for any other run."""
    return _read(uris.join(uris.resolve(run), "senses"), "discover", SUMMARY, WORDS)


def read_changes(run: str) -> Changes | None:
    """What `compare` found; None for any other run."""
    folder = uris.join(uris.resolve(run), "changes")
    return _read(folder, "compare", CHANGES, TypeAdapter(Changes))


def _read(folder: str, stage: str, name: str, shape: TypeAdapter[Any]) -> Any:
    manifest = find_manifest(folder)
    if manifest is None or manifest.stage != stage:
        return None
    if manifest.details.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a later version. Upgrade amended.")
    uri = uris.join(folder, name)
    try:
        return shape.validate_python(json.loads(uris.read_bytes(uri)))
    except (ValueError, ValidationError, FileNotFoundError) as error:
        raise InputError(
            f"{uri} is damaged. Run the command that made it again, to rebuild it."
        ) from error
