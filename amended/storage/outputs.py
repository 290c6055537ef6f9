"""An output folder: built aside, resumed after a crash, and put in place only when whole."""

import json
import logging
import re
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from fsspec.utils import glob_translate

from amended.errors import AmendedError, InputError
from amended.storage import uris
from amended.storage.claim import Claim
from amended.storage.manifest import MANIFEST, WORK, Manifest, find_damage, find_manifest

logger = logging.getLogger(__name__)

STAGE, WANTED, TIMES, BUILT_ON = "stage.txt", "wanted.json", "inputs.json", "built-on.json"
LITTER = (".DS_Store", "Thumbs.db", ".partial")


class Attempt(NamedTuple):
    """The folders of work that was stopped, after which an input changed."""

    staging: str
    scratch: str
    rewritten: set[str]
    """The URIs of the files that have changed or gone since it began."""


class Output:
    """The folder that a stage fills, for one fingerprint of inputs and settings.

    Files are written to `staging`, and anything else worth keeping for a resume to `scratch`.
    Both belong to this fingerprint alone, so work for other settings is never mixed in.
    An output that differs only in the inputs `updated_by` is replaced without `overwrite`.
    Unfinished work that differs only in the input `resumed_by` stays until the output is whole.
    """

    def __init__(
        self,
        folder: str,
        wanted: Manifest,
        overwrite: bool = False,
        updated_by: Collection[str] = (),
        resumed_by: str | None = None,
    ) -> None:
        self.folder, self.wanted, self.overwrite = uris.resolve(folder), wanted, overwrite
        self._updated_by, self._resumed_by = updated_by, resumed_by
        self.is_update = False
        """Whether `finished` found such an output, and it is whole."""
        self._attempts = uris.join(self.folder, WORK, "attempts")
        self._attempt = uris.join(self._attempts, wanted.fingerprint)
        self.staging = uris.join(self._attempt, "staging")
        self.scratch = uris.join(self._attempt, "scratch")
        # Holds the new manifest while files are being moved into place.
        self._journal = uris.join(self.folder, WORK, "commit")
        self._damage: str | None = None

    def refuse_overlap(self, inputs: Iterable[str]) -> None:
        """Refuse a folder that holds an input, or that an input's folder or glob would read."""
        names = f"{self.folder}/part-000000.parquet".split("/")
        paths = ["/".join(names[:depth]) for depth in range(1, len(names) + 1)]
        for uri in map(uris.resolve, inputs):
            pattern = re.escape(uri) if uris.exists(uri) else glob_translate(uri)
            if uri.startswith(f"{self.folder}/") or any(re.fullmatch(pattern, p) for p in paths):
                raise InputError(
                    f"The output {self.folder} overlaps the input {uri}. Choose another --out."
                )

    def finished(self) -> Manifest | None:
        """The manifest, if this very output is there. Refuses a folder that we may not fill."""
        if uris.exists(self.folder) and not uris.is_folder(self.folder):
            raise InputError(f"{self.folder} is a file, and the output is a folder.")
        journal = find_manifest(self._journal)
        current = find_manifest(self.folder)
        if current and not journal and current.fingerprint == self.wanted.fingerprint:
            self._damage = find_damage(self.folder, current)
            if not self._damage:
                return current

        last = journal or current
        marks = [uris.join(attempt, STAGE) for attempt in self._other_attempts()]
        stages = [uris.read_bytes(mark).decode() for mark in marks if uris.exists(mark)]
        for stage in {last.stage if last else None, *stages} - {None, self.wanted.stage}:
            raise InputError(
                f"{self.folder} is the output of another command ({stage}), which is never "
                "replaced. Choose another --out, or delete the folder."
            )
        ours = {MANIFEST, *(current.files if current else []), *(journal.files if journal else [])}
        foreign = [name for name in self._files() if name not in ours]
        if foreign:
            raise InputError(
                f"{self.folder} holds files that amended did not write, such as {foreign[0]}. "
                "Choose an empty or new folder."
            )
        is_outdated = last is not None and self._is_outdated(last, self._updated_by)
        self.is_update = bool(is_outdated and current and not find_damage(self.folder, current))
        if last and last.fingerprint != self.wanted.fingerprint and not is_outdated:
            self._refuse(f"was made with {self._difference(last)}")
        if not last and not all(map(self._is_usable, self._other_attempts())):
            self._refuse("holds unfinished work for other inputs or settings")
        return None

    @contextmanager
    def claimed(self) -> Iterator[Manifest | None]:
        """Be the only writer. Gives the manifest if the output turns out to be finished."""
        try:
            with Claim(uris.join(self.folder, WORK, "claims"), self.folder) as self._claim:
                self._finish_commit()
                manifest = self.finished()
                for attempt in self._other_attempts():
                    if manifest or not self._is_usable(attempt):
                        uris.delete(attempt)
                if manifest is None:
                    if self._damage:
                        logger.warning("%s is damaged: %s. Rebuilding.", self.folder, self._damage)
                    uris.write_bytes(uris.join(self._attempt, STAGE), self.wanted.stage.encode())
                    if self._resumed_by:
                        wanted = self.wanted.model_dump_json().encode()
                        uris.write_bytes(uris.join(self._attempt, WANTED), wanted)
                try:
                    yield manifest
                except InputError:
                    # With no finished piece or checkpoint, it would only block the next command.
                    files = uris.list_files(self._attempt)
                    names = [uris.relative(file.uri, self._attempt) for file in files]
                    if not any("/" in name.removeprefix("scratch/") for name in names):
                        self.discard()
                    raise
        except InputError:
            self._remove_empty_work()
            raise
        self._remove_empty_work()

    def resume_only_with(self, files: Iterable[uris.File]) -> None:
        """Start afresh if an input was rewritten since this attempt began, even if it is restored.

        A job that was killed could not say which of the versions it had read.
        """
        record, times = uris.join(self._attempt, TIMES), {f.uri: f.modified for f in files}
        before = json.loads(uris.read_bytes(record)) if uris.exists(record) else {}
        for uri in [uri for uri, time in times.items() if before.get(uri, time) != time][:1]:
            logger.warning("%s was rewritten since the last attempt. Starting afresh.", uri)
            uris.delete(self.staging)
            uris.delete(self.scratch)
        uris.write_bytes(record, json.dumps(times).encode())

    def earlier_attempts(self, files: Iterable[uris.File], fixed: Collection[str]) -> list[Attempt]:
        """The unfinished work for other versions of `resumed_by`, given the inputs as they are.

        None of it counts if one of the `fixed` files, those of the other inputs, was rewritten.
        """
        if not self._resumed_by:
            return []
        # A resumed attempt must plan its tasks as it did at first.
        record, times = uris.join(self._attempt, BUILT_ON), {f.uri: f.modified for f in files}
        if not uris.exists(record):
            names = sorted(each.rpartition("/")[2] for each in self._other_attempts())
            uris.write_bytes(record, json.dumps(names).encode())
        attempts = []
        for name in json.loads(uris.read_bytes(record)):
            if uris.exists(stored := uris.join(self._attempts, name, TIMES)):
                before = json.loads(uris.read_bytes(stored))
                rewritten = {uri for uri, time in before.items() if times.get(uri) != time}
                if rewritten.isdisjoint(fixed):
                    folder = uris.join(self._attempts, name)
                    attempts.append(Attempt(f"{folder}/staging", f"{folder}/scratch", rewritten))
        return attempts

    def discard(self) -> None:
        """Drop the unfinished work, so that nothing resumes from it."""
        uris.delete(self._attempt)

    def commit(self, manifest: Manifest) -> Manifest:
        """Replace the folder's content by the staged files, and write the manifest last.

        The files that `manifest` lists already are the folder's own, which stay as they are.
        """
        self._claim.confirm()
        staged = [uris.relative(file.uri, self.staging) for file in uris.list_files(self.staging)]
        staying = {uris.join(self.folder, name) for name in manifest.files}
        beside = [file for file in uris.list_files(self.folder) if file.uri in staying]
        files = sorted({*manifest.files, *(name for name in staged if not name.endswith(LITTER))})
        manifest = manifest.model_copy(update={"files": files})
        if damage := find_damage(self.staging, manifest, beside):
            self.discard()
            raise AmendedError(
                f"The new output for {self.folder} is not whole: {damage}. "
                "Run the same command again."
            )
        content = manifest.model_dump_json(indent=2).encode()
        uris.write_bytes(uris.join(self._journal, MANIFEST), content)
        self._finish_commit()
        return manifest

    def _finish_commit(self) -> None:
        """Every step can be repeated, so the next run completes a commit that was cut short."""
        manifest = find_manifest(self._journal)
        if manifest is None:
            return
        old = find_manifest(self.folder)
        staging = uris.join(self._attempts, manifest.fingerprint, "staging")
        waiting = {uris.relative(file.uri, staging) for file in uris.list_files(staging)}
        # On S3 a move is a copy and a delete, so the new manifest can be in both places.
        if old and old.build != manifest.build:
            staying = set(manifest.files) - waiting
            for name in set(old.files) & set(self._files()) - staying:
                uris.delete(uris.join(self.folder, name))
            uris.delete(uris.join(self.folder, MANIFEST))

        def move(name: str) -> None:
            uris.move(uris.join(staging, name), uris.join(self.folder, name))

        with ThreadPoolExecutor(max_workers=16) as pool:
            list(pool.map(move, waiting & set(manifest.files)))
        uris.move(uris.join(self._journal, MANIFEST), uris.join(self.folder, MANIFEST))
        uris.delete(self._attempts)

    def _remove_empty_work(self) -> None:
        if not uris.list_files(uris.join(self.folder, WORK)):
            uris.delete(uris.join(self.folder, WORK))

    def _files(self) -> list[str]:
        names = [uris.relative(file.uri, self.folder) for file in uris.list_files(self.folder)]
        return [n for n in names if not n.startswith(f"{WORK}/") and not n.endswith(LITTER)]

    def _other_attempts(self) -> set[str]:
        names = (uris.relative(f.uri, self._attempts) for f in uris.list_files(self._attempts))
        attempts = {uris.join(self._attempts, name.partition("/")[0]) for name in names}
        return attempts - {self._attempt}

    def _is_usable(self, attempt: str) -> bool:
        if not self._resumed_by or not uris.exists(record := uris.join(attempt, WANTED)):
            return False
        made = Manifest.model_validate_json(uris.read_bytes(record))
        return self._is_outdated(made, [self._resumed_by])

    def _is_outdated(self, last: Manifest, roles: Collection[str]) -> bool:
        wanted = self.wanted
        if last.fingerprint == wanted.fingerprint:
            return False
        inputs = last.inputs | {role: wanted.inputs.get(role) for role in roles}
        return (inputs, last.settings) == (wanted.inputs, wanted.settings)

    def _difference(self, last: Manifest) -> str:
        changes = [
            f"{key} was {last.settings.get(key)!r}, now {value!r}"
            for key, value in self.wanted.settings.items()
            if last.settings.get(key) != value
        ]
        changes += [
            f"the {role} changed"
            for role in sorted(last.inputs.keys() | self.wanted.inputs.keys())
            if last.inputs.get(role) != self.wanted.inputs.get(role)
        ]
        return f"other inputs or settings ({'; '.join(changes[:4])})"

    def _refuse(self, reason: str) -> None:
        if not self.overwrite:
            raise InputError(
                f"{self.folder} {reason}. Add --overwrite to replace it, or choose another --out."
            )


def check_file_target(uri: str, overwrite: bool) -> None:
    """Refuse to write one file over a folder, a stage's output or, unless asked, another file."""
    if uris.is_folder(uri):
        raise InputError(f"{uri} is a folder. Give --out the name of a file.")
    if not uris.exists(uri):
        return
    folder, _, name = uri.rpartition("/")
    manifest = find_manifest(folder or "/")
    if manifest and name in (MANIFEST, *manifest.files):
        raise InputError(f"{uri} is part of the output of {manifest.stage}. Choose another --out.")
    if not overwrite:
        raise InputError(f"{uri} exists. Add --overwrite to replace it.")
