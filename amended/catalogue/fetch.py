"""Build data sets of the catalogue under a `--data` root."""

import difflib
import logging
import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import pooch
import requests

from amended import catalogue
from amended.catalogue import derive
from amended.errors import AmendedError, InputError
from amended.storage import uris
from amended.storage.manifest import MANIFEST, Manifest, digest, fingerprint
from amended.storage.parquet import write_table

logger = logging.getLogger(__name__)

Show = Callable[[int, int], None]
ProgressBar = Callable[[str], AbstractContextManager[Show]]

ORIGINALS = "_originals"
_CHUNK_BYTES = 2**18
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Fetched:
    """Where a data set now lies, and whether it lay there before."""

    name: str
    locations: list[str]
    skipped: bool


def fetch(names: Sequence[str], root: str, progress_bar: ProgressBar) -> list[Fetched]:
    """Fetch what is missing of these data sets, and first those that they are derived from."""
    known = catalogue.data_sets()
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(known)}."
            raise InputError(f"No data set is called {name!r}. {hint}")
    root = uris.resolve(root)
    done: dict[str, Fetched] = {}

    def ensure(name: str) -> None:
        if name in done:
            return
        is_there = catalogue.find(name, root) is not None
        if not is_there:
            for needed in known[name].derived_from:
                ensure(needed)
            _build(name, root, progress_bar)
        done[name] = Fetched(name, catalogue.locate(name, root), skipped=is_there)

    for name in names:
        ensure(name)
    return list(done.values())


def _build(name: str, root: str, progress_bar: ProgressBar) -> None:
    entry = catalogue.data_sets()[name]
    folder = uris.join(root, name)
    logger.info(
        "%s: %s.\n  Licence: %s. Credit: %s.", name, entry.summary, entry.licence, entry.credit
    )
    prefix = f"{ORIGINALS}/" if entry.derived_from else ""
    wanted = {
        prefix + file: (f"{download.url}/{file}", sha256)
        for download in entry.downloads
        for pattern, sha256 in download.files.items()
        for file in catalogue.expand_braces(pattern)
    }
    stored = [*wanted, *([f"{name}.parquet"] if entry.derived_from else [])]
    _refuse_foreign_files(folder, stored)
    if unchecked := sum(sha256 is None for _, sha256 in wanted.values()):
        logger.info("  No checksum is known for %d of its %d files.", unchecked, len(wanted))

    checksums = {}
    for file, (url, sha256) in wanted.items():
        target = uris.join(folder, file)
        if not uris.exists(target):  # A file appears only once it is whole and checked.
            with progress_bar(f"{name}: {file}") as show:
                _download(url, sha256, target, show)
        checksums[url] = uris.checksum(uris.list_files(target)[0])
    if entry.derived_from:
        with progress_bar(f"{name}: deriving") as show:
            table = derive.derive(name, root, uris.join(folder, ORIGINALS), show)
        write_table(uris.join(folder, stored[-1]), table)
        checksums |= {n: fingerprint(catalogue.locate(n, root)) for n in entry.derived_from}
    # The build is named by its content, so that fetching again makes no finished stage stale.
    content = digest([name, checksums])
    manifest = Manifest(
        stage=catalogue.FETCH_STAGE,
        fingerprint=content,
        build=content,
        inputs=checksums,
        files=stored,
        details={"licence": entry.licence, "credit": entry.credit},
    )
    uris.write_bytes(uris.join(folder, MANIFEST), manifest.model_dump_json(indent=2).encode())


def _refuse_foreign_files(folder: str, ours: list[str]) -> None:
    """The whole folder will be read as the data set."""
    for file in uris.list_files(folder):
        name = uris.relative(file.uri, folder)
        if name not in ours and not name.rpartition("/")[2].startswith(("_", ".")):
            raise InputError(f"{file.uri} is in the way of a data set. Move it, or change --data.")


def _download(url: str, sha256: str | None, target: str, show: Show) -> None:
    if mirror := os.environ.get("AMENDED_MIRROR"):
        url = uris.join(mirror, url.partition("://")[2])

    def downloader(url: str, path: str, _pooch: object) -> None:
        with requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
            response.raise_for_status()
            total = int(response.headers.get("content-length", 0))
            with Path(path).open("wb") as file:
                for chunk in response.iter_content(_CHUNK_BYTES):
                    file.write(chunk)
                    show(response.raw.tell(), max(total, response.raw.tell()))

    pooch.get_logger().setLevel(logging.WARNING)
    folder, _, name = target.rpartition("/")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            path = Path(pooch.retrieve(url, sha256, name, scratch, downloader=downloader))
        except requests.RequestException as error:
            raise AmendedError(f"Could not download {url}: {error}") from error
        except ValueError as error:
            raise AmendedError(
                f"{url} does not have the SHA-256 {sha256}, so it was discarded. It was damaged "
                "on the way, or its publisher has changed it."
            ) from error
        with path.open("rb") as file:
            if file.read(64).lower().startswith((b"version https://git-lfs", b"<!doctype html")):
                raise AmendedError(f"{url} gave a web page or a Git LFS pointer, not the data.")
        # A copy is not atomic, and a half-copied file would pass for finished.
        path.rename(path.with_name(f".{name}"))
        uris.copy_folder(scratch, folder)
        uris.move(uris.join(folder, f".{name}"), target)
