"""`_manifest.json`: written last, it says that an output folder is finished and what made it."""

import functools
import hashlib
import json
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, Field, ValidationError

from amended.errors import InputError
from amended.storage import uris

MANIFEST = "_manifest.json"
FORMAT_VERSION = 1
# Where a stage works until it is finished. Parquet readers pass over names with an underscore.
WORK = "_amended"

Lister = Callable[[str], list[uris.File]]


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


def fingerprint(sources: Iterable[str], list_files: Lister | None = None) -> str:
    """A digest of what these files, folders or globs hold, wherever they lie."""
    parts: list[str] = []
    for source in sources:
        files = (list_files or data_files)(source)
        manifest = find_manifest(source) if uris.is_folder(source) else None
        parts += [manifest.build] if manifest else uris.checksums(files)
    return digest(parts)


def data_files(pattern: str) -> list[uris.File]:
    """The files that a file, folder or glob names. In an output, those that its manifest lists.

    An output that is unfinished or damaged is refused, since its rows would pass for all of them.
    """
    if not uris.is_folder(pattern) or not is_output(pattern):
        files = uris.expand(pattern)
        check_outputs(files)
        return files
    manifest = read_manifest(pattern)
    names = {name for name in manifest.files if not uris.is_hidden(name)}
    if damage := find_damage(pattern, manifest.model_copy(update={"files": sorted(names)})):
        raise InputError(
            f"{pattern} is damaged: {damage}. Run the command that made it again, to rebuild it."
        )
    return [file for file in uris.list_files(pattern) if uris.relative(file.uri, pattern) in names]


def check_outputs(files: Iterable[uris.File]) -> None:
    """Refuse the parts of an output that is not whole. A glob or a parent folder can reach them."""
    folders = {file.uri.rpartition("/part-")[0] for file in files if "/part-" in file.uri}
    for folder in filter(is_output, sorted(folders)):
        data_files(folder)


def is_output(folder: str) -> bool:
    """Whether a stage has written here, to the end or not."""
    return any(uris.exists(uris.join(folder, name)) for name in (MANIFEST, WORK))


def find_damage(folder: str, manifest: Manifest, beside: Iterable[uris.File] = ()) -> str | None:
    """How the folder, with any files `beside` it, falls short of its manifest, if it does."""
    found = {file.uri.rpartition("/")[2]: file for file in beside}
    found |= {uris.relative(file.uri, folder): file for file in uris.list_files(folder)}
    if missing := sorted(set(manifest.files) - found.keys()):
        return f"it has lost {missing[0]}"
    with ThreadPoolExecutor(max_workers=16) as pool:
        rows = dict(
            zip(manifest.files, pool.map(_rows, map(found.get, manifest.files)), strict=True)
        )
    if broken := [name for name, count in rows.items() if count is None]:
        return f"{broken[0]} is cut short or unreadable"
    parts = [count or 0 for name, count in rows.items() if name.startswith("part-")]
    if parts and sum(parts) != manifest.rows.written:
        return f"its parts hold {sum(parts):,} rows, and should hold {manifest.rows.written:,}"
    return None


@functools.lru_cache(maxsize=65_536)
def _rows(file: uris.File) -> int | None:
    """A table's rows, 0 for any other file, or None if its format shows that it is not whole."""
    try:
        if file.uri.endswith(".parquet"):
            return pq.read_metadata(uris.open_file(file.uri)).num_rows
        if file.uri.endswith(".json"):
            json.loads(uris.read_bytes(file.uri))
        if file.uri.endswith(".safetensors"):
            with uris.open_file(file.uri) as stored:
                length = min(int.from_bytes(stored.read(8), "little"), file.size)
                tensors = json.loads(stored.read(length))
            ends = [each["data_offsets"][1] for each in tensors.values() if "data_offsets" in each]
            return 0 if file.size == 8 + length + max(ends, default=0) else None
    except (pa.ArrowInvalid, ValueError):
        return None
    return 0
