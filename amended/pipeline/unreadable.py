"""The one account of the files and pages of a corpus that could not be read."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from amended.corpora.reading import UNREADABLE, unreadable_files
from amended.errors import InputError
from amended.pipeline.inputs import Corpus
from amended.pipeline.runtime.work import Work
from amended.storage import uris
from amended.storage.manifest import Manifest

logger = logging.getLogger(__name__)

FILE = "_unreadable.txt"
LINES_SHOWN = 50


class Account(NamedTuple):
    """What became of a corpus's files."""

    lines: list[str]
    """`NAME (CAUSE)` for each file, or part of a file, that was not read."""
    details: dict[str, int]
    """How many files were read, read in part, and unreadable."""


def take_account(
    corpus: Corpus, counts: Counter[str], read: Collection[str], work: Work | None = None
) -> Account:
    """Take the names out of the readers' counts, and list them in `work`'s output.

    `read` has the names of the files that gave any text. If none did, that is an error.
    """
    counts.update(f"{UNREADABLE}: {line}" for line in corpus.passed_over())
    lines = [" ".join(line.splitlines()) for line in unreadable_files(counts)]
    if lines and not read:
        if work:
            work.discard()
        raise InputError(f"{', '.join(corpus.sources)}: no file can be read.{_listed(lines, '')}")
    if lines and work:
        uris.write_bytes(uris.join(work.staging, FILE), "\n".join([*lines, ""]).encode())
    known = corpus.named()
    names = {name_in(line, known) or line for line in lines}
    in_part = len(names & set(read))
    details = {"files_read": len(read), "files_read_in_part": in_part}
    return Account(lines, details | {"files_unreadable": len(names) - in_part})


def name_in(line: str, names: Collection[str]) -> str | None:
    """Which of the files a line is about. A name can hold a bracket too."""
    starts = (line[: match.start()] for match in re.finditer(r" \(", line))
    return max((start for start in starts if start in names), key=len, default=None)


def stored_lines(folder: str, manifest: Manifest) -> list[str]:
    """What a finished output lists."""
    is_listed = FILE in manifest.files
    return uris.read_bytes(uris.join(folder, FILE)).decode().splitlines() if is_listed else []


def report(lines: Sequence[str], folder: str | None = None) -> None:
    """Show them all, or the first ones if an output's folder has them all."""
    if lines:
        logger.warning("Not read:%s", _listed(lines, folder and uris.join(folder, FILE)))


def summary(results: str, details: Mapping[str, Any]) -> str:
    """A closing line, such as "133 tags in 12 files; 2 files unreadable"."""
    files = details.get("files_read", details.get("files"))  # Version 1 has less.
    parts = [f"{results} in {counted(files, 'file')}" if files else results]
    for key, words in [("files_unreadable", "unreadable"), ("files_read_in_part", "read in part")]:
        parts += [f"{counted(details[key], 'file')} {words}"] if details.get(key) else []
    return "; ".join(parts)


def counted(count: int, noun: str) -> str:
    """A number with its noun."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _listed(lines: Sequence[str], file: str | None) -> str:
    shown = list(lines if file is None else lines[:LINES_SHOWN])
    if rest := len(lines) - len(shown):
        shown.append(f"and {rest:,} more" + (f", all listed in {file}" if file else ""))
    return "".join(f"\n  {line}" for line in shown)
