"""Tagging a corpus: each task streams some files into one part, and an index says where.

With that index, a later run copies the rows of the files that have not changed.
"""

import functools
import itertools
import json
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from amended.corpora.planning import group_shards, place_shards
from amended.corpora.reading import unreadable_files
from amended.corpora.shards import Shard
from amended.errors import InputError
from amended.pipeline.inputs import Corpus, Inputs, Model
from amended.pipeline.runtime.stage import MEGABYTE, Outcome, precision_of
from amended.pipeline.runtime.work import Work
from amended.pipeline.tagger_inputs import TaggerStage
from amended.senses.corrections import Corrections
from amended.senses.rows import TAGS, mentions_in, tag_shards, upgraded
from amended.senses.settings import TagSettings
from amended.senses.tagger import DEFAULT_MODEL, Tagger
from amended.storage import hub, uris
from amended.storage.manifest import RowCounts, digest
from amended.storage.parquet import BATCH_ROWS, StoredTable, part_uri
from amended.text.mentions import Mention

logger = logging.getLogger(__name__)

INDEX, INDEX_VERSION = "_files.json", 2
LABELS_SHOWN = 10
COPY_COST = 1 / 64
"""The share of a file's size that counts as work when its rows are only copied."""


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


class NamedCorpus(Corpus):
    """A corpus whose files' names matter, since they are in the output."""

    effort = 16  # A model takes minutes over a shard that is mined in a second.

    def by_file(self) -> dict[str, list[Shard]]:
        by_name = itertools.groupby(self.shards(), lambda shard: shard.name)
        return {name: list(shards) for name, shards in by_name}

    def contents(self) -> dict[str, str]:
        """A digest of each file, and of how it is read."""

        def content(shards: list[Shard]) -> str:
            uri, form = shards[0].uri, shards[0].format
            if hub.is_on_hub(uri):  # Its address holds a commit, and so stands for its content.
                return digest(uri)
            # How a file is read can depend on its name, but not on its folder.
            return digest([*map(uris.checksum, uris.list_files(uri)), form, uri.rpartition("/")[2]])

        files = self.by_file()
        with ThreadPoolExecutor(max_workers=16) as threads:
            return dict(zip(files, threads.map(content, files.values()), strict=True))

    def fingerprint(self) -> str:
        return digest(list(self.contents().items()))


class TagCorpus(TaggerStage):
    """Every occurrence of a glossary's words, with its place and its sense."""

    name = "tag"
    updated_by = "corpus"
    small_size = 16 * MEGABYTE

    def __init__(
        self,
        inputs: Inputs,
        corpus: Sequence[str],
        glossary: str,
        examples: str | None,
        model: str | None,
        tagging: TagSettings,
    ) -> None:
        super().__init__(inputs, glossary, examples, tagging)
        self.corpus = NamedCorpus(inputs, corpus, inputs.language)
        self.model = Model(inputs, model or DEFAULT_MODEL)
        self.earlier = ""
        self.kept: dict[str, list[Tagged]] = {}

    def build_on(self, earlier: str) -> None:
        index = json.loads(uris.read_bytes(uris.join(earlier, INDEX)))
        if index["format_version"] > INDEX_VERSION:
            raise InputError(f"{earlier} was written by a later version. Upgrade amended.")
        entries = (Tagged(**entry) for entry in index["files"])
        files = [list(each) for _, each in itertools.groupby(entries, lambda entry: entry.name)]
        known = {each[0].content: each for each in files}
        contents = self.corpus.contents()
        self.earlier = earlier
        self.kept = {name: known[each] for name, each in contents.items() if each in known}
        logger.info("tag: %d of the %d files are tagged already.", len(self.kept), len(contents))

    def is_small(self) -> bool:
        sizes = (s.size * (COPY_COST if s.name in self.kept else 1) for s in self.corpus.shards())
        return sum(sizes) <= self.small_size

    def build(self, work: Work) -> Outcome:
        contents = self.corpus.contents()
        pieces: list[Any] = []
        for name, shards in self.corpus.by_file().items():
            copies = [Copy(name, each.size, each) for each in self.kept.get(name, [])]
            pieces += copies or place_shards(shards)
        tasks = {}
        for part, group in enumerate(group_shards(pieces, self.corpus.effort)):
            # Named by its plan, which an earlier output that was lost since would change.
            plan = digest([TAGS.names, *((type(e).__name__, e.name, e.size) for e in group)])
            tasks[f"{part}-{plan}"] = part, group, {e.name: contents[e.name] for e in group}
        makers = (self.tagger_maker(work), self.corrections_maker(work))
        writer = functools.partial(PartWriter, *makers, self.earlier, work.staging)
        entries = [entry for part in work.map("tag", writer, tasks).values() for entry in part]
        index = {"format_version": INDEX_VERSION, "files": entries}
        uris.write_bytes(uris.join(work.staging, INDEX), json.dumps(index).encode())

        counts: Counter[str] = Counter()
        for entry in entries:
            counts.update(entry["counts"])
        warn_of_unreadable(counts)
        read, unexplained = counts.pop("read", 0), counts.pop("unexplained", 0)
        written = sum(entry["rows"] for entry in entries)
        details: dict[str, Any] = {"files": len(contents)}
        details["files_tagged"] = len(contents) - len(self.kept)
        details |= precision_of(entry["precision"] for entry in entries)
        if self.labels():
            details["labels"] = len(self.labels())
            details["labels_unmatched"] = self.count_unmatched(_labelled(work.staging))
        return Outcome(
            RowCounts(read=read, written=written, dropped=counts + self.keep_glossary(work)),
            details=details | {"unexplained": unexplained},
        )

    def count_unmatched(self, labelled: Iterable[Mention]) -> int:
        """Report the labels that no occurrence got, given the occurrences that got one."""
        missing = self.corrections_maker()().missing_from(labelled)
        if missing:
            logger.warning(
                "Labels that match nothing in the corpus, and only serve as examples: %d.%s",
                len(missing),
                "".join(f"\n  {_excerpt(*label.mention)}" for label in missing[:LABELS_SHOWN]),
            )
        return len(missing)


def _labelled(folder: str) -> Iterator[Mention]:
    for batch in StoredTable(folder).batches([*Mention._fields, "checked"]):
        yield from mentions_in(batch.drop_null())


def _excerpt(text: str, start: int, end: int) -> str:
    return " ".join(f"{text[:start][-40:]}[{text[start:end]}]{text[end:][:40]}".split())


def warn_of_unreadable(counts: Counter[str]) -> None:
    """Name the first few files that were passed over, and leave their total in the counts."""
    if names := unreadable_files(counts):
        logger.warning("Files that cannot be read: %d. %s.", len(names), "; ".join(names[:5]))


@dataclass(frozen=True)
class Copy:
    """Rows of the earlier output, for a file that may have another name by now."""

    name: str
    size: int
    source: Tagged


class PartWriter:
    """Writes one part, a batch at a time, and gives its entries of the index."""

    def __init__(
        self,
        make_tagger: Callable[[], Tagger],
        make_corrections: Callable[[], Corrections],
        earlier: str,
        folder: str,
    ) -> None:
        self.earlier, self.folder = earlier, folder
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
            entry = Tagged(
                name, contents[name], size, part, first, lengths[name], {}, maker.precision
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
                    counts[copy.name].update(copy.source.counts)
                    yield from self._copied(copy.source, copy.name)

    def _copied(self, source: Tagged, name: str) -> Iterator[dict[str, Any]]:
        for group in self.groups(part_uri(self.earlier, source.part)):
            first = source.first_row - group.first_row
            if -source.rows < first < group.rows:
                for row in self.read(group)[max(first, 0) : first + source.rows].to_pylist():
                    # A document with no title goes by its file's name.
                    document = name if row["document"] == source.name else row["document"]
                    yield row | {"file": name, "document": document}
