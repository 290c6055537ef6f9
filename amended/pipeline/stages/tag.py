"""Tagging a corpus: each task streams some files into one part, and an index says where.

With that index, a later run copies the rows of the files that have not changed.
"""

import functools
import itertools
import json
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from amended.corpora.planning import group_shards, place_shards
from amended.corpora.shards import Shard
from amended.encoders.builtin import default_model
from amended.errors import InputError
from amended.pipeline import unreadable
from amended.pipeline.inputs import Corpus, Inputs, Model
from amended.pipeline.runtime.stage import MEGABYTE, Outcome, precision_of
from amended.pipeline.runtime.work import Work
from amended.pipeline.stages.tag_parts import Copy, PartWriter, Tagged, with_copies
from amended.pipeline.tagger_inputs import TaggerStage
from amended.senses.rows import TAGS, mentions_in
from amended.senses.settings import TagSettings
from amended.storage import uris
from amended.storage.manifest import Manifest, RowCounts, digest
from amended.storage.parquet import StoredTable
from amended.text.mentions import Mention

logger = logging.getLogger(__name__)

INDEX, INDEX_VERSION = "_files.json", 2
LABELS_SHOWN = 10
COPY_COST = 1 / 64
"""The share of a file's size that counts as work when its rows are only copied."""


class NamedCorpus(Corpus):
    """A corpus whose files' names matter, since they are in the output."""

    effort = 16  # A model takes minutes over a shard that is mined in a second.

    def by_file(self) -> dict[str, list[Shard]]:
        by_name = itertools.groupby(self.shards(), lambda shard: shard.name)
        return {name: list(shards) for name, shards in by_name}

    def by_name(self) -> dict[str, str]:
        """The `contents` under the files' names."""
        contents = self.contents()
        return {shard.name: contents[shard.uri] for shard in self.shards()}

    def fingerprint(self) -> str:
        return digest(list(self.by_name().items()))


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
        self.model = Model(inputs, model or default_model(inputs.language))
        self.kept: dict[str, list[Copy]] = {}

    def build_on(self, earlier: str) -> None:
        index = json.loads(uris.read_bytes(uris.join(earlier, INDEX)))
        if index["format_version"] > INDEX_VERSION:
            raise InputError(f"{earlier} was written by a later version. Upgrade amended.")
        entries = (Tagged(**entry) for entry in index["files"])
        files = [list(each) for _, each in itertools.groupby(entries, lambda entry: entry.name)]
        if index["format_version"] == 1:  # What it could not read may be readable now.
            files = [each for each in files if any(entry.counts.get("read") for entry in each)]
        known = {each[0].content: each for each in files}
        contents = self.corpus.by_name()
        self.kept = {
            name: [Copy(name, earlier, entry) for entry in known[content]]
            for name, content in contents.items()
            if content in known
        }
        logger.info("tag: %d of the %d files are tagged already.", len(self.kept), len(contents))

    def is_small(self) -> bool:
        sizes = (s.size * (COPY_COST if s.name in self.kept else 1) for s in self.corpus.shards())
        return sum(sizes) <= self.small_size

    def build(self, work: Work) -> Outcome:
        contents = self.corpus.by_name()
        pieces = self._pieces(work, contents)
        tasks = {}
        for part, group in enumerate(group_shards(pieces, self.corpus.effort)):
            # Named by its plan, which an earlier output that was lost since would change.
            plan = digest([TAGS.names, *((type(e).__name__, e.name, e.size) for e in group)])
            tasks[f"{part}-{plan}"] = part, group, {e.name: contents[e.name] for e in group}
        makers = (self.tagger_maker(work), self.corrections_maker(work))
        writer = functools.partial(PartWriter, *makers, work.staging)
        entries = [entry for part in work.map("tag", writer, tasks).values() for entry in part]
        index = {"format_version": INDEX_VERSION, "files": entries}
        uris.write_bytes(uris.join(work.staging, INDEX), json.dumps(index).encode())

        counts: Counter[str] = Counter()
        for entry in entries:
            counts.update(entry["counts"])
        with_text = {entry["name"] for entry in entries if entry["counts"].get("read")}
        account = unreadable.take_account(self.corpus, counts, with_text, work)
        read, unexplained = counts.pop("read", 0), counts.pop("unexplained", 0)
        written = sum(entry["rows"] for entry in entries)
        details: dict[str, Any] = {"files": len(contents), **account.details}
        details["files_tagged"] = len({each.name for each in pieces if isinstance(each, Shard)})
        details |= precision_of(entry["precision"] for entry in entries)
        if self.labels():
            details["labels"] = len(self.labels())
            details["labels_unmatched"] = self.count_unmatched(_labelled(work.staging))
        return Outcome(
            RowCounts(read=read, written=written, dropped=counts + self.keep_glossary(work)),
            details=details | {"unexplained": unexplained},
        )

    def summary(self, manifest: Manifest) -> str:
        return closing_line(manifest.rows.written, manifest.details)

    def _pieces(self, work: Work, contents: dict[str, str]) -> list[Any]:
        """In the corpus's order, a copy for whatever is tagged already, and otherwise shards."""
        files = self.corpus.by_file()
        begun: dict[str, list[Copy]] = defaultdict(list)
        for attempt, parts in work.done_earlier("tag"):
            for entry in (Tagged(**entry) for part in parts for entry in part):
                is_same = contents.get(entry.name) == entry.content and entry.name not in self.kept
                if is_same and files[entry.name][0].uri not in attempt.rewritten:
                    begun[entry.name].append(Copy(entry.name, attempt.staging, entry))
        if begun:
            logger.info("tag: going on from earlier work on %d of the files.", len(begun))
        return [
            piece
            for name, shards in files.items()
            for piece in self.kept.get(name) or with_copies(place_shards(shards), begun[name])
        ]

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


def closing_line(tags: int, details: Mapping[str, Any]) -> str:
    """Such as "133 tags in 12 files; 2 files unreadable"."""
    line = unreadable.summary(unreadable.counted(tags, "tag"), details)
    unmatched = details.get("labels_unmatched")
    return f"{line}; {unreadable.counted(unmatched, 'label')} not matched" if unmatched else line


def _labelled(folder: str) -> Iterator[Mention]:
    for batch in StoredTable(folder).batches([*Mention._fields, "checked"]):
        yield from mentions_in(batch.drop_null())


def _excerpt(text: str, start: int, end: int) -> str:
    return " ".join(f"{text[:start][-40:]}[{text[start:end]}]{text[end:][:40]}".split())
