"""The folder that `link` writes: a copy of the sources, in which some files are new."""

import glob
import itertools
import os
import posixpath
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from amended.errors import InputError
from amended.storage import uris

# The copy gets published, and hidden files hold secrets. These are the ones that a site needs.
_NOT_COPIED = re.compile(
    r"node_modules|__pycache__|\.(?!(?:pages|nav|meta|authors|nojekyll|htaccess|well-known"
    r"|vitepress|vuepress|gitbook)(?:\.ya?ml)?$).*"
)


class Copy:
    """`files` has the URI of each file of the sources, by its path below the folder they share."""

    def __init__(self, sources: Sequence[str], out: str, overwrite: bool) -> None:
        self.out, self._overwrite = uris.resolve(out), overwrite
        sources = [uris.resolve(source) for source in sources]
        bases = [*map(_base, sources)]
        levels = zip(*(base.split("/") for base in bases), strict=False)
        root = "/".join(n[0] for n in itertools.takewhile(lambda n: len(set(n)) == 1, levels))
        self.files: dict[str, str] = {}
        for source, base in zip(sources, bases, strict=True):
            for file in uris.list_files(source) if uris.is_folder(source) else uris.expand(source):
                below = file.uri.removeprefix(base).split("/") if file.uri != source else []
                if not any(map(_NOT_COPIED.fullmatch, below)):
                    self.files[file.uri.removeprefix(root).lstrip("/").replace(":/", "")] = file.uri
        self._folders = [_real(source) for source in sources if uris.is_folder(source)]
        self._originals = {*map(_real, self.files.values())}
        real = _real(self.out)
        if any(_is_within(each, real) for each in (*self._folders, *self._originals)):
            raise self._overlap()
        self._check_place(self.out)
        if uris.exists(self.out) and not uris.is_folder(self.out):
            raise InputError(f"{self.out} is a file, and the output is a folder.")

    def check(self, new: Mapping[str, bytes | None], protected: Sequence[str] = ()) -> None:
        """Refuse to replace a source, or unless asked any other file. None is not yet known."""
        self._originals.update(map(_real, protected))
        for name in dict.fromkeys([*new, *self.files]):
            self._check_place(target := uris.join(self.out, name))
            if uris.is_folder(target):
                raise InputError(f"{target} is a folder, where a file should go.")
            if self._overwrite or not uris.exists(target) or new.get(name, b"") is None:
                continue
            if uris.read_bytes(target) != (new.get(name) or uris.read_bytes(self.files[name])):
                raise InputError(
                    f"{target} exists, and would change. Add --overwrite to replace it, or choose "
                    "another --out."
                )

    def write(self, new: Mapping[str, bytes]) -> None:
        """Nothing is written unless all of it may be, and nothing is ever deleted."""
        self.check(new)
        for name in dict.fromkeys([*new, *self.files]):
            source, target = self.files.get(name), uris.join(self.out, name)
            if source is None or name in new:
                uris.write_bytes(target, new[name])
            else:
                with uris.open_file(source) as content, uris.writing(target) as file:
                    shutil.copyfileobj(content, file)
            if source and not uris.is_remote(source) and not uris.is_remote(target):
                shutil.copymode(source, target)

    def _check_place(self, target: str) -> None:
        """By its real path, since a link in the output may lead back to the sources."""
        real = _real(target)
        if real in self._originals or any(_is_within(real, each) for each in self._folders):
            raise self._overlap()

    def _overlap(self) -> InputError:
        return InputError(
            f"The output {self.out} overlaps the input, which is never changed. "
            "Choose another --out."
        )


def _base(source: str) -> str:
    if glob.has_magic(source) and not uris.exists(source):
        return re.split(r"/[^/]*[*?[]", source)[0]
    return source if uris.is_folder(source) else posixpath.dirname(source)


def _real(uri: str) -> str:
    return uri if uris.is_remote(uri) else Path(os.path.realpath(uri)).as_posix()


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")
