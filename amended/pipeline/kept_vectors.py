"""Vectors that are stored as they are computed, so that no text is encoded twice.

Encoding is nearly all of a job's time. With these, a worker that is killed loses seconds however
long its batch, and a corpus that is tagged again with other examples needs no encoding.
"""

import contextlib
import io
import time
import uuid
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import xxhash

from amended.errors import InputError
from amended.storage import uris
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

SECONDS_BETWEEN_SAVES = 4
CHARACTERS_PER_THREAD, CHARACTERS_PER_GPU = 5000, 2_000_000
"""Encoded at once: enough to fill the matrix products, and a few seconds for the slowest model."""


class KeptVectors:
    """Vectors by what they encode. They are saved in `folder`, and looked for in `others` too."""

    def __init__(self, folder: str, others: Iterable[str] = ()) -> None:
        self.folder, self._others = folder, list(others)
        self._known: dict[int, np.ndarray] = {}
        self._used: set[int] = set()
        self._unsaved: list[int] = []
        self._files: set[str] = set()
        self._saved = time.monotonic()

    def get(self, kind: str, items: Sequence[Any], encode: Callable[[list], np.ndarray]) -> Any:
        """`encode(items)`. An item is a text, or a tuple that begins with one."""
        plain = (each if isinstance(each, str) else tuple(each) for each in items)
        keys = [xxhash.xxh3_64_intdigest(ascii((kind, each)).encode()) for each in plain]
        if not self._known.keys() >= set(keys):
            self._load()
        missing = {
            key: each for key, each in zip(keys, items, strict=True) if key not in self._known
        }
        for some in _slices(missing):
            self._known.update(zip(some, encode([missing[key] for key in some]), strict=True))
            self._unsaved += some
            if time.monotonic() - self._saved > SECONDS_BETWEEN_SAVES:
                self.save()
        self._used.update(keys)
        return np.stack([self._known[key] for key in keys]) if keys else encode([])

    def save(self) -> None:
        """Store those that are new."""
        if self._unsaved:
            self._write(self._unsaved)
        self._unsaved, self._saved = [], time.monotonic()

    def finish(self) -> None:
        """Leave one file in the folder, with all that it had or was asked for."""
        pieces = self._own_files()
        if self._used and (self._unsaved or len(pieces) != 1 or self._others):
            self._write(list(self._used))
            for uri in pieces:
                uris.delete(uri)

    def discard(self) -> None:
        """For work whose own output holds the vectors by now."""
        if self._own_files():
            uris.delete(self.folder)

    def _own_files(self) -> list[str]:
        return [uri for uri in self._files if uri.startswith(f"{self.folder}/")]

    def _load(self) -> None:
        folders = (self.folder, *self._others)
        found = {f.uri for each in folders for f in uris.list_files(each) if f.uri.endswith(".npz")}
        for uri in sorted(found - self._files):
            self._files.add(uri)
            # A file that is lost or damaged costs only the time to encode its texts again.
            with contextlib.suppress(InputError, zipfile.BadZipFile, ValueError, EOFError):
                stored = np.load(io.BytesIO(uris.read_bytes(uri)))
                self._known.update(zip(stored["keys"].tolist(), stored["vectors"], strict=True))
                if uri in self._own_files():  # Another batch may count on finding them here.
                    self._used.update(stored["keys"].tolist())

    def _write(self, keys: list[int]) -> None:
        content, uri = io.BytesIO(), uris.join(self.folder, f"{uuid.uuid4().hex}.npz")
        vectors = np.stack([self._known[key] for key in keys])
        np.savez(content, keys=np.array(keys, np.uint64), vectors=vectors)
        uris.write_bytes(uri, content.getvalue())
        self._files.add(uri)


def _slices(items: dict[int, Any]) -> Iterator[list[int]]:
    """Texts of like length go together. No clock decides the cuts, since rounding follows them."""
    if not items:
        return
    import torch

    from amended.hardware import default_device

    on_gpu = default_device().type == "cuda"
    room = CHARACTERS_PER_GPU if on_gpu else CHARACTERS_PER_THREAD * torch.get_num_threads()
    texts = {key: each if isinstance(each, str) else each[0] for key, each in items.items()}
    some, size = [], 0
    for key in sorted(texts, key=lambda key: (len(texts[key]), texts[key])):
        some.append(key)
        if (size := size + len(texts[key])) >= room:
            yield some
            some, size = [], 0
    if some:
        yield some


class KeepingSpace:
    """A concept space for a tagger, which keeps what it encodes.

    A batch's own texts go into `batch`. The glossary's go into `shared`, for every worker.
    """

    def __init__(self, space: "ConceptSpace", shared: KeptVectors) -> None:
        self._space, self.shared = space, shared
        self.batch = shared
        self.mentions: set[Mention] = set()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._space, name)

    def encode_mentions(self, mentions: Iterable[Mention]) -> np.ndarray:
        mentions = list(mentions)
        kept = self.batch if self.mentions.issuperset(mentions) else self.shared
        return kept.get("mention", mentions, self._space.encode_mentions)

    def glance(self, mentions: Sequence[Mention]) -> np.ndarray:
        return self.batch.get("glance", mentions, self._space.glance)

    def guess(self, mentions: Sequence[Mention]) -> np.ndarray:
        return self.batch.get("guess", mentions, self._space.guess)

    def encode_definitions(self, *columns: Sequence[Any]) -> np.ndarray:
        def encode(entries: list[tuple]) -> np.ndarray:
            return self._space.encode_definitions(*zip(*entries, strict=True))

        return self.shared.get("definition", list(zip(*columns, strict=True)), encode)
