"""Vectors that are expensive to compute, kept on this machine for every later process."""

import contextlib
import logging
import sqlite3
from collections.abc import Callable, Hashable, Sequence

import numpy as np
import xxhash

from amended.progress import progress_bar
from amended.storage.cache import cache_root

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
ROWS_AT_ONCE = 2048


def cached_vectors(
    maker: str | None,
    items: Sequence[Hashable],
    compute: Callable[[list], np.ndarray],
    dtype: type,
    label: str | None = None,
) -> np.ndarray:
    """`compute(items)` as flat rows, for at least one item. Each is computed once for each `maker`.

    Results are saved as they come, so a process that is killed loses little. With no
    `maker`, nothing is kept. With a `label`, long work shows its progress.
    """
    if maker is None:
        return compute(list(items)).astype(dtype).reshape(len(items), -1)
    keys = [xxhash.xxh3_128_digest(ascii(item).encode()) for item in items]
    found: dict[bytes, np.ndarray] = {}
    with contextlib.closing(_open(maker)) as database:
        missing = {}
        for key, item in zip(keys, items, strict=True):
            if row := database.execute(
                "SELECT vector FROM vectors WHERE key = ?", [key]
            ).fetchone():
                found[key] = np.frombuffer(row[0], dtype)
            else:
                missing[key] = item
        wanted = list(missing)
        with progress_bar(label) if label and wanted else contextlib.nullcontext() as show:
            for first in range(0, len(wanted), ROWS_AT_ONCE):
                if show:
                    show(first, len(wanted))
                some = wanted[first : first + ROWS_AT_ONCE]
                vectors: np.ndarray = compute([missing[key] for key in some]).astype(dtype)
                new = dict(zip(some, vectors.reshape(len(some), -1), strict=True))
                found |= new
                with database:
                    rows = ((key, vector.tobytes()) for key, vector in new.items())
                    database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
    return np.stack([found[key] for key in keys])


def _open(maker: str) -> sqlite3.Connection:
    name = xxhash.xxh3_128_hexdigest(f"{FORMAT_VERSION} {maker}".encode())
    path = cache_root() / "vectors" / f"{name}.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return _connect(str(path))
    except (OSError, sqlite3.DatabaseError) as error:
        logger.warning("Going on without the cache %s: %s.", path, error)
        return _connect(":memory:")


def _connect(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=120)
    database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    return database
