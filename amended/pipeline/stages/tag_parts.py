"""The parts of a tagged corpus: new rows from shards, and rows copied from earlier work."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from amended.corpora.reading import UNREADABLE
from amended.corpora.shards import Shard
from amended.senses.corrections import Corrections
from amended.senses.rows import TAGS, tag_shards, upgraded
from amended.senses.tagger import Tagger
from amended.storage import uris
from amended.storage.parquet import BATCH_ROWS, StoredTable, part_uri


@dataclass(frozen=True)
class Tagged:
    """An entry of the index: consecutive rows of one part, which come from one file."""

    name: str
    content: str
    size: int
    part: int
    first_row: int
    rows: int
    counts: dict[str, int]
    precision: str | None = None
    start: int = 0
    end: int | None = None
    """What it covers of the file, counted as for a shard."""


@dataclass(frozen=True)
class Copy:
    """Rows of an earlier output or attempt, for a file that may have another name by now."""

    name: str
    folder: str
    source: Tagged

    @property
    def size(self) -> int:
        return self.source.size

    def counts(self) -> dict[str, int]:
        """The source's, under the file's present name."""
        old, new = (f"{UNREADABLE}: {name} (" for name in (self.source.name, self.name))
        return {reason.replace(old, new): count for reason, count in self.source.counts.items()}


def with_copies(shards: Sequence[Shard], copies: Sequence[Copy]) -> list[Shard | Copy]:
    """A file's shards, less the runs of them that one of the copies stands for."""
    ends = {shard.end: number for number, shard in enumerate(shards)}
    fitting = {each.source.start: each for each in copies if each.source.end in ends}
    pieces: list[Shard | Copy] = []
    done = 0
    while done < len(shards):
        copy = fitting.get(shards[done].start)
        pieces.append(copy or shards[done])
        done = 1 + (ends[copy.source.end] if copy else done)
    return pieces


class PartWriter:
    """Writes one part, a batch at a time, and gives its entries of the index."""

    def __init__(
        self,
        make_tagger: Callable[[], Tagger],
        make_corrections: Callable[[], Corrections],
        folder: str,
    ) -> None:
        self.folder = folder
        self.tagger = functools.cache(make_tagger)  # Copying needs no model.
        self.groups = functools.lru_cache(1)(lambda uri: StoredTable(uri).pieces())
        corrections = functools.cache(make_corrections)
        self.read = functools.lru_cache(1)(lambda group: upgraded(group.read(), corrections))

    def __call__(self, task: tuple[int, list[Shard | Copy], dict[str, str]]) -> list[dict]:
        part, pieces, contents = task
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        lengths: Counter[str] = Counter()
        rows = self._rows(pieces, counts)
        with uris.writing(part_uri(self.folder, part)) as file, pq.ParquetWriter(file, TAGS) as out:
            while batch := list(itertools.islice(rows, BATCH_ROWS)):
                lengths.update(row["file"] for row in batch)
                out.write_table(pa.Table.from_pylist(batch, TAGS))
        entries, first = [], 0
        for name, (head, *rest) in itertools.groupby(pieces, lambda piece: piece.name):
            size = sum(piece.size for piece in (head, *rest))
            maker = head.source if isinstance(head, Copy) else self.tagger().space
            spans = [each.source if isinstance(each, Copy) else each for each in (head, *rest)]
            where = (size, part, first, lengths[name])
            entry = Tagged(
                name, contents[name], *where, {}, maker.precision, spans[0].start, spans[-1].end
            )
            entries.append(asdict(entry) | {"counts": counts[name]})
            first += lengths[name]
        return entries

    def _rows(self, pieces: list[Any], counts: dict[str, Counter[str]]) -> Iterator[dict[str, Any]]:
        for kind, run in itertools.groupby(pieces, type):
            if kind is Shard:
                for row in tag_shards(self.tagger(), list(run), counts):
                    counts[row["file"]]["unexplained"] += row["sense_id"] is None
                    yield row
            else:
                for copy in run:
                    counts[copy.name].update(copy.counts())
                    yield from self._copied(copy.folder, copy.source, copy.name)

    def _copied(self, folder: str, source: Tagged, name: str) -> Iterator[dict[str, Any]]:
        for group in self.groups(part_uri(folder, source.part)):
            first = source.first_row - group.first_row
            if -source.rows < first < group.rows:
                for row in self.read(group)[max(first, 0) : first + source.rows].to_pylist():
                    # A document with no title goes by its file's name.
                    document = name if row["document"] == source.name else row["document"]
                    yield row | {"file": name, "document": document}
