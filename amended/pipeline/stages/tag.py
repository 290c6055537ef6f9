"""Tagging a corpus: readers feed batches to a model's workers, whose rows then become parts.

A later run keeps the rows of the files that have not changed, and the vectors of all mentions.
"""

import functools
import itertools
import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import pyarrow.parquet as pq

from amended.corpora.planning import group_shards, place_shards, reading_seconds
from amended.corpora.shards import Format, Shard
from amended.encoders.builtin import default_model
from amended.pipeline import unreadable
from amended.pipeline.inputs import Corpus, Inputs, Model
from amended.pipeline.runtime.receipts import Step
from amended.pipeline.runtime.stage import SMALL_MODEL_SECONDS, Outcome, precision_of
from amended.pipeline.runtime.work import Work
from amended.pipeline.stages import tag_batches, tag_parts
from amended.pipeline.stages.tag_batches import BatchTagger, Matcher, Piece, Stored
from amended.pipeline.stages.tag_parts import PartWriter, Rows, Tagged
from amended.pipeline.tagger_inputs import TaggerStage
from amended.senses.rows import mentions_in
from amended.senses.settings import TagSettings
from amended.senses.single_file import SingleFile
from amended.storage import uris
from amended.storage.manifest import WORK, Manifest, RowCounts, digest
from amended.text.mentions import Mention

logger = logging.getLogger(__name__)

LABELS_SHOWN = 10
MIN_BATCH_MENTIONS, MAX_BATCH_MENTIONS = 32, 2048
SECONDS_TO_SCORE = 0.001
"""What a mention costs whose vector is kept."""
ROWS_JOINED_HERE = 200_000


class NamedCorpus(Corpus):
    """A corpus whose files' names matter, since they are in the output."""

    is_steady = True  # Vectors are found again by their shard.

    def fingerprint(self) -> str:
        self._seen.clear()
        return digest(list(self.contents().items()))


class TagCorpus(TaggerStage):
    """Every occurrence of a glossary's words, with its place and its sense."""

    name = "tag"
    updated_by = "corpus"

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
        self.kept: dict[str, list[Tagged]] = {}
        self.staying: list[Tagged] = []
        self.density: float | None = None

    def build_on(self, earlier: str) -> None:
        version, entries = tag_parts.read_index(earlier)
        files = [list(each) for _, each in itertools.groupby(entries, lambda entry: entry.name)]
        if version == 1:  # What it could not read may be readable now.
            files = [each for each in files if any(entry.counts.get("read") for entry in each)]
        by_name = {(each[0].name, each[0].content): each for each in files}
        known = {each[0].content: each for each in files}
        identities = self.corpus.identities()
        for name, (checksum, last) in identities.items():
            contents = [digest([checksum, last])]
            if version < 3:  # Its digests hold the format, or a hub's address alone.
                contents = [digest([checksum, form, last]) for form in get_args(Format)]
                contents.append(digest(checksum))
            for content in known.keys() & contents:
                self.kept[name] = by_name.get((name, content), known[content])
        self.staying = entries if version == tag_parts.INDEX_VERSION else []
        self.corpus.done = frozenset(self.kept)
        logger.info("tag: %d of the %d files are tagged already.", len(self.kept), len(identities))

    def is_small(self) -> bool:
        if self.corpus.is_large():
            return False
        return self._seconds(None, self._pieces(self.corpus.shards())) <= SMALL_MODEL_SECONDS

    def build(self, work: Work) -> Outcome:
        new = self._tag(work)
        everything = []
        for name, content in self.corpus.contents().items():
            kept = [Rows(self.out, entry, name, content) for entry in self.kept.get(name, ())]
            everything += kept or new.get(name, [])
        entries, staying = self._write_parts(work, everything)
        self._forget_vectors(entries)

        counts: Counter[str] = Counter()
        for entry in entries:
            counts.update(entry.counts)
        with_text = {entry.name for entry in entries if entry.counts.get("read")}
        account = unreadable.take_account(self.corpus, counts, with_text, work)
        read, unexplained = counts.pop("read", 0), counts.pop("unexplained", 0)
        written = sum(entry.rows for entry in entries)
        details: dict[str, Any] = {"files": len(self.kept) + len(new), "files_tagged": len(new)}
        details |= account.details | precision_of(entry.precision for entry in entries)
        if self.labels():
            parts = {entry.part for entry in entries if entry.rows}
            homes = (uris.join(self.out if p in staying else work.staging, p) for p in parts)
            details["labels"] = len(self.labels())
            details["labels_unmatched"] = self.count_unmatched(_labelled(homes))
        return Outcome(
            RowCounts(read=read, written=written, dropped=counts + self.keep_glossary(work)),
            details=details | {"unexplained": unexplained},
            kept=sorted(staying),
        )

    def summary(self, manifest: Manifest) -> str:
        return closing_line(manifest.rows.written, manifest.details)

    def _tag(self, work: Work) -> dict[str, list[Rows]]:
        """The `Rows` of each file that is not kept."""
        shards = place_shards(self.corpus.shards(), work.spread("count lines", self.corpus))
        pieces = dict(zip(shards, self._pieces(shards, work), strict=True))
        seconds = self._seconds(work, pieces.values())
        mentions = int((self.density or 0) * sum(shard.size for shard in shards))
        # Small enough that the workers end together, and large enough to be worth sending.
        size = min(max(math.isqrt(mentions), MIN_BATCH_MENTIONS), MAX_BATCH_MENTIONS)
        groups = {digest([size, *((s.name, s.start) for s in g)]): g for g in group_shards(shards)}
        folder = uris.join(work.scratch, "rows")
        step = Step(
            "tag",
            functools.partial(
                BatchTagger, self.tagger_maker(work), folder, self._vectors(self.out)
            ),
            {name: [pieces[shard] for shard in group] for name, group in groups.items()},
            make_reader=functools.partial(Matcher, self.glossary_maker(work), size),
            sizes={name: sum(shard.size for shard in group) for name, group in groups.items()},
            unit="bytes",
            seconds=seconds,
            batches=mentions // size,
        )
        contents = {shard.name: piece.content for shard, piece in pieces.items()}
        new = defaultdict(list)
        for result in itertools.chain(*work.stream(step).values()):
            entries = [Tagged(**entry) for entry in result["entries"]]
            entries += [Tagged(n, contents[n], counts=c) for n, c in result["counts"].items()]
            for entry in entries:
                new[entry.name].append(Rows(folder, entry, entry.name, entry.content))
        return new

    def _write_parts(self, work: Work, everything: list[Rows]) -> tuple[list[Tagged], set[str]]:
        """Write the index, and the parts that do not stay. Give its entries, and those that do."""
        parts, names = tag_parts.plan_parts(everything, self.out, self.staying)
        staying = set(names)
        waiting = {name: rows for name, rows in parts.items() if name not in staying}
        for name in set(uris.list_names(work.staging)) - waiting.keys():
            uris.delete(uris.join(work.staging, name))  # An attempt that was stopped planned it.
        tasks = {digest(repr(e)): (uris.join(work.staging, e[0]), e[1]) for e in waiting.items()}
        if sum(r.source.rows for rows in waiting.values() for r in rows) <= ROWS_JOINED_HERE:
            work = replace(work, in_process=True)
        work.map(
            "write", functools.partial(PartWriter, self.corrections_maker(work)), tasks, "core"
        )
        places = iter(
            (name, first)
            for name, rows in parts.items()
            for first in [*itertools.accumulate((r.source.rows for r in rows), initial=0)][:-1]
        )
        entries = [r.entry(*(next(places) if r.source.rows else ("", 0))) for r in everything]
        tag_parts.write_index(work.staging, entries)
        return entries, staying

    def _seconds(self, work: Work | None, pieces: Iterable[Piece]) -> float:
        """About how long one core would take, by the mentions in a sample of the corpus."""
        shards = self.corpus.shards()
        if self.density is None:
            count = functools.partial(tag_batches.count_mentions, self.glossary_maker(work))
            spread: Any = work.spread("estimate", self.corpus) if work else map
            (self.density,) = spread(count, [tag_batches.sample_of(shards)]) if shards else [0]
        encoding = self.model.seconds_per_text()
        costs = (
            each.shard.size * (SECONDS_TO_SCORE if each.stored else encoding) for each in pieces
        )
        return reading_seconds(shards) + (self.density or 0) * sum(costs)

    def _pieces(self, shards: Sequence[Shard], work: Work | None = None) -> list[Piece]:
        """Each shard with the vectors of the nearest output that has any for it."""
        begun = [
            Tagged(**entry)
            for _, receipts in (work.done_earlier("tag") if work else ())
            for results in receipts.results.values()
            for result in results.values()
            if isinstance(result, dict)  # An earlier version's has no vectors.
            for entry in result["entries"]
        ]
        stored: dict[tuple[str, int], list[Stored]] = {}
        for folder in self._related_outputs():
            if uris.exists(vectors := self._vectors(folder)):
                own = defaultdict(list)
                for e in tag_parts.read_index(folder)[1] + (begun if folder == self.out else []):
                    if e.vectors:
                        own[e.content, e.start].append((e.first, e.last, f"{vectors}/{e.vectors}"))
                stored = own | stored
        contents = self.corpus.contents()
        return [
            Piece(s, contents[s.name], stored.get((contents[s.name], s.start), ())) for s in shards
        ]

    def _related_outputs(self) -> list[str]:
        """This one, the one that was corrected, and those behind the other files of tags nearby."""
        related = [self.out]
        for uri in self.examples.uris:
            related.append(uri if uris.is_folder(uri) else SingleFile(uri, False).parts)
        if hidden := re.fullmatch(r"(.*/)\.[^/]+(\.amended)/(\w+)", self.out):
            home, ending, last = hidden.groups()
            related += [
                uris.join(home, n, last) for n in uris.list_names(home) if n.endswith(ending)
            ]
        return list(dict.fromkeys(related))

    def _vectors(self, folder: str) -> str:
        return uris.join(folder, WORK, "vectors", digest(self.model.reference.identity()))

    def _forget_vectors(self, entries: Sequence[Tagged]) -> None:
        """Those of another model, or of text that has gone."""
        parent, _, own = (folder := self._vectors(self.out)).rpartition("/")
        used = {tag_batches.GLOSSARY_VECTORS, *(entry.vectors for entry in entries)}
        for home, wanted in ((parent, {own}), (folder, used)):
            for name in set(uris.list_names(home)) - wanted:
                uris.delete(uris.join(home, name))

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


def _labelled(parts: Iterable[str]) -> Iterator[Mention]:
    for file in map(uris.open_file, parts):
        for batch in pq.ParquetFile(file).iter_batches(columns=[*Mention._fields, "checked"]):
            yield from mentions_in(batch.drop_null())


def _excerpt(text: str, start: int, end: int) -> str:
    return " ".join(f"{text[:start][-40:]}[{text[start:end]}]{text[end:][:40]}".split())
