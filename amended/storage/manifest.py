"""`_manifest.json`: written last, it says that an output folder is finished and what made it."""

import hashlib
import json
import uuid
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from amended.errors import InputError
from amended.storage import uris

MANIFEST = "_manifest.json"
FORMAT_VERSION = 1


class RowCounts(BaseModel):
    """How many rows came in and went out, and why the rest did not."""

    read: int = 0
    written: int = 0
    dropped: dict[str, int] = {}


class Manifest(BaseModel):
    """The record of one finished output."""

    format_version: int = FORMAT_VERSION
    stage: str
    fingerprint: str
    """A digest of `stage`, `inputs` and `settings`."""
    build: str = Field(default_factory=lambda: uuid.uuid4().hex)
    """Tells two builds of one fingerprint apart: training twice gives two models."""
    inputs: dict[str, str] = {}
    settings: dict[str, Any] = {}
    files: list[str] = []
    rows: RowCounts = RowCounts()
    metrics: dict[str, float] = {}
    details: dict[str, Any] = {}


def find_manifest(folder: str) -> Manifest | None:
    """The folder's manifest, or None if the folder is absent or unfinished."""
    uri = uris.join(folder, MANIFEST)
    if not uris.exists(uri):
        return None
    try:
        manifest = Manifest.model_validate_json(uris.read_bytes(uri))
    except ValidationError as error:
        raise InputError(f"{uri} is not a manifest that this amended can read.") from error
    if manifest.format_version > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {manifest.format_version}, and this amended reads up to "
            f"{FORMAT_VERSION}. Upgrade amended."
        )
    return manifest


def read_manifest(folder: str) -> Manifest:
    """The manifest of a folder that has to be finished."""
    manifest = find_manifest(folder)
    if manifest is not None:
        return manifest
    if not uris.exists(folder):
        raise InputError(f"{folder}: no such folder.")
    raise InputError(
        f"{folder} has no {MANIFEST}, so it is unfinished or was not written by amended. "
        "Run the command that makes it again."
    )


def digest(value: Any) -> str:
    """A short stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def fingerprint(sources: Iterable[str]) -> str:
    """A digest of what these files, folders or globs hold, wherever they lie."""
    parts = []
    for source in sources:
        manifest = find_manifest(source) if uris.is_folder(source) else None
        if manifest:
            parts.append(manifest.build)
        else:
            parts += [uris.checksum(file) for file in uris.expand(source)]
    return digest(parts)
