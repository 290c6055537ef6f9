"""An output folder: built aside, resumed after a crash, and put in place only when whole."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from amended.errors import InputError
from amended.storage import uris
from amended.storage.claim import Claim
from amended.storage.manifest import MANIFEST, Manifest, find_manifest

# Parquet readers pass over names that start with an underscore.
WORK = "_amended"
LITTER = (".DS_Store", "Thumbs.db", ".partial")


class Output:
    """The folder that a stage fills, for one fingerprint of inputs and settings.

    Files are written to `staging`, and anything else worth keeping for a resume to `scratch`.
    Both belong to this fingerprint alone, so work for other settings is never mixed in.
    """

    def __init__(self, folder: str, wanted: Manifest, overwrite: bool = False) -> None:
        self.folder, self.wanted, self.overwrite = uris.resolve(folder), wanted, overwrite
        self._attempts = uris.join(self.folder, WORK, "attempts")
        self._attempt = uris.join(self._attempts, wanted.fingerprint)
        self.staging = uris.join(self._attempt, "staging")
        self.scratch = uris.join(self._attempt, "scratch")
        # Holds the new manifest while files are being moved into place.
        self._journal = uris.join(self.folder, WORK, "commit")

    def finished(self) -> Manifest | None:
        """The manifest, if this very output is there. Refuses a folder that we may not fill."""
        if uris.exists(self.folder) and not uris.is_folder(self.folder):
            raise InputError(f"{self.folder} is a file, and the output is a folder.")
        journal = find_manifest(self._journal)
        current = find_manifest(self.folder)
        if current and not journal and current.fingerprint == self.wanted.fingerprint:
            missing = sorted(set(current.files) - set(self._files()))
            if not missing:
                return current
            self._refuse(f"has lost {missing[0]}")

        ours = {MANIFEST, *(current.files if current else []), *(journal.files if journal else [])}
        foreign = [name for name in self._files() if name not in ours]
        if foreign:
            raise InputError(
                f"{self.folder} holds files that amended did not write, such as {foreign[0]}. "
                "Choose an empty or new folder."
            )
        last = journal or current
        if last and last.fingerprint != self.wanted.fingerprint:
            self._refuse(f"was made with {self._difference(last)}")
        if not last and self._other_attempts():
            self._refuse("holds unfinished work for other inputs or settings")
        return None

    @contextmanager
    def claimed(self) -> Iterator[Manifest | None]:
        """Be the only writer. Gives the manifest if the output turns out to be finished."""
        with Claim(uris.join(self.folder, WORK, "claims"), self.folder) as self._claim:
            self._finish_commit()
            manifest = self.finished()
            for attempt in self._other_attempts():
                uris.delete(attempt)
            yield manifest
        if not uris.list_files(uris.join(self.folder, WORK)):
            uris.delete(uris.join(self.folder, WORK))

    def commit(self, manifest: Manifest) -> Manifest:
        """Replace the folder's content by the staged files, and write the manifest last."""
        self._claim.confirm()
        staged = [uris.relative(file.uri, self.staging) for file in uris.list_files(self.staging)]
        files = [name for name in staged if not name.endswith(LITTER)]
        manifest = manifest.model_copy(update={"files": files})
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
        # On S3 a move is a copy and a delete, so the new manifest can be in both places.
        if old and old.build != manifest.build:
            for name in set(old.files) & set(self._files()):
                uris.delete(uris.join(self.folder, name))
            uris.delete(uris.join(self.folder, MANIFEST))
        staging = uris.join(self._attempts, manifest.fingerprint, "staging")
        waiting = {uris.relative(file.uri, staging) for file in uris.list_files(staging)}

        def move(name: str) -> None:
            uris.move(uris.join(staging, name), uris.join(self.folder, name))

        with ThreadPoolExecutor(max_workers=16) as pool:
            list(pool.map(move, waiting & set(manifest.files)))
        uris.move(uris.join(self._journal, MANIFEST), uris.join(self.folder, MANIFEST))
        uris.delete(self._attempts)

    def _files(self) -> list[str]:
        names = [uris.relative(file.uri, self.folder) for file in uris.list_files(self.folder)]
        return [n for n in names if not n.startswith(f"{WORK}/") and not n.endswith(LITTER)]

    def _other_attempts(self) -> set[str]:
        names = (uris.relative(f.uri, self._attempts) for f in uris.list_files(self._attempts))
        attempts = {uris.join(self._attempts, name.partition("/")[0]) for name in names}
        return attempts - {self._attempt}

    def _difference(self, last: Manifest) -> str:
        if last.stage != self.wanted.stage:
            return f"another command ({last.stage})"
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
