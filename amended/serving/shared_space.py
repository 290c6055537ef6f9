"""A concept space that encodes a little at a time, with a pause for other requests in between."""

import itertools
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from amended.serving.turns import pause
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

CHARACTERS_IN_A_TURN = 2048
CHARACTERS_READ = 512
"""About as much of a text as an encoder reads; the rest costs nothing."""


def shared(space: "ConceptSpace", remembered: int = 0) -> "ConceptSpace":
    """The same space for code that knows nothing of turns. It keeps the latest vectors.

    With those, scoring a word's mentions again after a correction needs no pass of the model.
    """
    return cast("ConceptSpace", _SharedSpace(space, remembered))


def cost(text: str | Mention) -> int:
    """The characters that an encoder reads of a text."""
    return min(len(text if isinstance(text, str) else text.text), CHARACTERS_READ)


class _SharedSpace:
    def __init__(self, space: "ConceptSpace", remembered: int) -> None:
        self._space, self._remembered = space, remembered
        self._latest: OrderedDict[tuple, np.ndarray] = OrderedDict()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._space, name)

    def encode_names(self, names: Iterable[str]) -> np.ndarray:
        return self._encode("name", self._space.encode_names, zip(names))

    def encode_properties(self, properties: Iterable[str]) -> np.ndarray:
        return self._encode("property", self._space.encode_properties, zip(properties))

    def encode_mentions(self, mentions: Iterable[Mention]) -> np.ndarray:
        return self._encode("mention", self._space.encode_mentions, zip(mentions))

    def glance(self, mentions: Iterable[Mention]) -> np.ndarray:
        return self._encode("glance", self._space.glance, zip(mentions))

    def guess(self, mentions: Iterable[Mention]) -> np.ndarray:
        return self._encode("guess", self._space.guess, zip(mentions))

    def encode_definitions(
        self,
        definitions: Iterable[str],
        headwords: Sequence[str | None] | None = None,
        related: Sequence[Sequence[str]] | None = None,
    ) -> np.ndarray:
        words = headwords or itertools.repeat(None)
        others = map(tuple, related or itertools.repeat(()))
        rows = zip(definitions, words, others, strict=False)
        return self._encode("definition", self._space.encode_definitions, rows)

    def _encode(
        self, kind: str, encode: Callable[..., np.ndarray], rows: Iterable[tuple]
    ) -> np.ndarray:
        """A row is one text's share of the arguments of `encode`, the text first."""
        rows = list(rows)
        found = {row: self._latest[kind, row] for row in rows if (kind, row) in self._latest}
        for number, some in enumerate(_turns([r for r in dict.fromkeys(rows) if r not in found])):
            if number:
                pause()
            vectors = encode(*map(list, zip(*some, strict=True)))
            found.update(zip(some, map(np.copy, vectors), strict=True))
        for row, vector in found.items():
            self._latest[kind, row] = vector
            self._latest.move_to_end((kind, row))
        while len(self._latest) > self._remembered:
            self._latest.popitem(last=False)
        return np.array([found[row] for row in rows], np.float32).reshape(-1, self.dimension)


def _turns(rows: list[tuple]) -> Iterator[list[tuple]]:
    """Texts of like length go together, since they need the least padding."""
    some: list[tuple] = []
    size = 0
    for row in sorted(rows, key=lambda row: cost(row[0])):
        if (size := size + cost(row[0])) > CHARACTERS_IN_A_TURN:
            yield some
            some, size = [], cost(row[0])
        some.append(row)
    if some:
        yield some
