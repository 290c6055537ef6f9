"""Folders that are expensive to make, made once per machine."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock


def cache_root() -> Path:
    """`AMENDED_CACHE`, or `~/.cache/amended`. Anything in it can be deleted."""
    return Path(os.environ.get("AMENDED_CACHE", "~/.cache/amended")).expanduser()


def cached_folder(key: str, fill: Callable[[Path], object]) -> Path:
    """The folder for `key`. The first process to ask runs `fill` on it; the others wait."""
    folder = cache_root() / key
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            partial = Path(f"{folder}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
    return folder
