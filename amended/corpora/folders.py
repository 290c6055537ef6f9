"""The files of a corpus: each once, and without what tools leave among a person's documents."""

import glob
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from fsspec.implementations.arrow import ArrowFSWrapper
from fsspec.utils import glob_translate

from amended.errors import InputError
from amended.storage import uris
from amended.storage.manifest import MANIFEST, WORK, check_outputs, data_files, is_output

_LOCK = re.compile(r"~\$.*|\.~lock\..*#|~WR[A-Z]\w+\.tmp")
# Of amended, Spark and its kin, Python, and archives made on a Mac. None holds any prose.
_BOOKKEEPING = re.compile(
    rf"\..*|{WORK}|{MANIFEST}|_SUCCESS|_(?:common_|spark_)?metadata|_delta_log|_temporary"
    r"|_(?:started|committed)_\w+|__pycache__|__MACOSX"
)
_FOREIGN_FOLDERS = {
    **dict.fromkeys(("node_modules", "bower_components", "site-packages"), "installed packages"),
    **dict.fromkeys(("_build", "_site", "_book", "_sources"), "generated copies of documents"),
}


class Listing(NamedTuple):
    """What a file, folder or glob holds."""

    files: list[uris.File]
    passed_over: dict[str, str]
    """The URI of each file or folder that the user should hear was not read, and the cause."""


def corpus_files(source: str) -> list[uris.File]:
    """The files that are to be read."""
    return list_corpus(source).files


def list_corpus(source: str) -> Listing:
    """Whatever the source itself spells out is read, even if it would be passed over below it."""
    if uris.is_folder(source) and is_output(source):
        return Listing(data_files(source), {})
    source = uris.resolve(source)
    is_glob = glob.has_magic(source) and not uris.exists(source)
    base = re.split(r"/[^/]*[*?[]", source)[0] if is_glob else source
    spelt = set(source.removeprefix(base).split("/"))
    passed: dict[str, str] = {}
    found = _find(source, base, spelt, passed)
    outputs = {f.uri.removesuffix(MANIFEST) for f in found if f.uri.endswith(f"/{MANIFEST}")}
    files = []
    for file in sorted(found, key=lambda file: file.uri):
        folder, _, name = file.uri.rpartition("/")
        names = [each for each in file.uri.removeprefix(base).split("/") if each not in spelt]
        foreign = next((each for each in names[:-1] if each in _FOREIGN_FOLDERS), None)
        if any(map(_is_bookkeeping, names)):
            continue
        if foreign:
            above, _, inside = file.uri.removeprefix(base).partition(f"/{foreign}/")
            cause = f"it holds {_FOREIGN_FOLDERS[foreign]}, such as {foreign}/{inside}"
            passed.setdefault(f"{base}{above}/{foreign}/", cause)
        elif cause := _fault(file.uri, name):
            passed[file.uri] = cause
        elif not (name.startswith("_") and f"{folder}/" in outputs):
            files.append(file)
    if not files and not passed:
        is_there = uris.exists(source)
        cause = "the folder holds no data files" if is_there else "no such file or folder"
        raise InputError(f"{source}: {cause}.")
    check_outputs(files)
    return Listing(files, passed)


def _is_bookkeeping(name: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(name)) and not _LOCK.fullmatch(name)


def _fault(uri: str, name: str) -> str:
    if _LOCK.fullmatch(name):
        return "it is the lock file of an open document"
    if re.search("[\ud800-\udfff]", uri):
        return "its name is not UTF-8"
    return "" if uris.is_remote(uri) or os.access(uri, os.R_OK) else "permission denied"


def _find(source: str, base: str, spelt: set[str], passed: dict[str, str]) -> set[uris.File]:
    """Every file that a source names or holds. `base` is the part before any wildcard."""
    if uris.is_remote(source):
        filesystem, path = uris.locate(source)
        matches = [path] if source == base else ArrowFSWrapper(filesystem).glob(path)
        found = (file for each in matches for file in uris.list_files(uris.S3_SCHEME + each))
        # By URI, since a listing can give a finer time than the object itself does.
        return set({file.uri: file for file in found}.values())
    if "**" in source.removeprefix(base):  # A library's search would follow links in a circle.
        is_match = re.compile(glob_translate(source)).match

        def is_wanted(uri: str) -> bool:
            return any(is_match(str(each)) for each in (uri, *Path(uri).parents))

        return set(_walk([base], spelt, passed, is_wanted))
    roots = [source]
    if source != base:
        home = Path(os.path.realpath(base))
        matches = sorted(glob.glob(source, include_hidden=True))  # noqa: PTH207
        roots = [each for each in matches if not home.is_relative_to(os.path.realpath(each))]
    return set(_walk(roots, spelt, passed, lambda _: True))


def _walk(
    roots: list[str], spelt: set[str], passed: dict[str, str], is_wanted: Callable[[str], bool]
) -> Iterator[uris.File]:
    """Each file once, however many links lead to it, and by its own name where it has one here."""
    seen: set[Path] = set()
    paths = sorted(map(Path, filter(os.path.lexists, roots)), key=Path.is_symlink)
    waiting = deque((path, Path(os.path.realpath(path))) for path in paths)
    while waiting:
        path, real = waiting.popleft()
        if real in seen:
            continue
        try:
            if real.is_dir():
                seen.add(real)
                for child in sorted(path.iterdir(), reverse=True):
                    if _is_bookkeeping(child.name) and child.name not in (MANIFEST, *spelt):
                        continue
                    if not child.is_symlink():
                        waiting.appendleft((child, real / child.name))
                    elif (target := Path(os.path.realpath(child))) not in real.parents:
                        waiting.append((child, target))
            elif is_wanted(str(path)):
                status = real.stat()
                seen.add(real)
                if real.is_file():  # Not a pipe or a device, which may never end.
                    yield uris.File(str(path), status.st_size, status.st_mtime_ns / 1e9)
        except OSError as error:
            is_broken = path.is_symlink() and not isinstance(error, PermissionError)
            passed[str(path)] = "it is a broken link" if is_broken else str(error.strerror).lower()
