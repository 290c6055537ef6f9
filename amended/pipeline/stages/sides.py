"""The mentions that `discover` and `compare` start from, where `mine` alone will not do."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from amended.corpora.folders import corpus_files
from amended.corpora.planning import Spread, group_shards, in_threads
from amended.corpora.reading import read_documents
from amended.corpora.shards import Shard
from amended.discovery import sides
from amended.discovery.settings import ComparisonSettings
from amended.discovery.sides import ENOUGH_DOCUMENTS, SIDE, Division
from amended.errors import InputError
from amended.mining.merging import ConceptRange, plan_ranges, write_candidates
from amended.mining.miner import Miner
from amended.mining.sampling import hashes, mix, sample
from amended.mining.settings import MiningSettings
from amended.pipeline.inputs import Corpus, Inputs, StreamedTable, Table
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.pipeline.runtime.work import Work
from amended.pipeline.stages.mine import NOT_FOUND, Mine
from amended.pipeline.stages.mine_again import Result
from amended.pipeline.unreadable import take_account
from amended.storage import hub, uris
from amended.storage.manifest import RowCounts, digest
from amended.storage.parquet import part_uri, write_table
from amended.tables.columns import column_named
from amended.tables.sheets import to_text
from amended.text.documents import Document
from amended.text.mentions import MENTIONS

NO_SIDE, NOT_LISTED = "no usable value to compare by", "not among the concepts"
CHARACTERS_AT_ONCE = 2**24
ROWS_INSPECTED = 1000
_FORMATS_WITH_ROWS = ("json-lines", "table", "parquet", "arrow", "hub")


class Corpora(Corpus):
    """Several corpora, of which each is cut into shards by itself."""

    def read(self, source: str) -> list[Shard]:
        return Corpus(self.inputs, source, self.language).shards()

    def shards(self, spread: Spread = in_threads) -> list[Shard]:
        return [shard for corpus in self._each() for shard in corpus.shards(spread)]

    def fingerprint(self) -> str:
        return digest([corpus.fingerprint() for corpus in self._each()])

    def passed_over(self) -> list[str]:
        return [line for corpus in self._each() for line in corpus.passed_over()]

    def _each(self) -> list[Corpus]:
        return [Corpus(self.inputs, source, self.language) for source in self.sources]


class MineSides(Mine):
    """A sample of each concept's mentions from every side, so that a large side drowns no other."""

    name = "mine sides"

    def __init__(
        self,
        inputs: Inputs,
        corpus: Sequence[str],
        concepts: str,
        mining: MiningSettings,
        glossary: str | None,
        comparison: ComparisonSettings,
    ) -> None:
        super().__init__(inputs, corpus, concepts, mining, glossary, as_tagged=True)
        self.comparison = comparison
        if not comparison.by:
            self.corpus = Corpora(inputs, corpus, mining.language)

    def settings(self) -> dict[str, Any]:
        return super().settings() | describe_sides(self.comparison, self.corpus.sources)

    def check(self, planned: Container[str] = ()) -> list[str]:
        locations = super().check(planned)
        if column := self.comparison.by:
            key = ("compare by", column, *filter(hub.is_on_hub, self.corpus.sources))
            self.inputs.once(key, self.corpus.uris, self._check_column, corpus_files)
        return locations

    def build(self, work: Work) -> Outcome:
        division, by_side = divide_corpus(work, self.corpus, self.comparison)
        sampler = functools.partial(SideSampler, self.miner_maker(), self.mining, division)
        mined = self.mine(work, sampler, by_side, digest([division.sides, division.side_of]))
        self._refuse_unread_side(work, by_side, mined)

        firsts: dict[str, dict[str, list[str]]] = {side: {} for side in division.sides}
        documents: dict[str, set[str]] = {side: set() for side in division.sides}
        for result in mined:
            for side, uri, concepts, sources in result["candidates"]:
                firsts[side][uri] = concepts
                documents[side].update(sources)
        ranges = [(side, each) for side in division.sides for each in plan_ranges(firsts[side])]
        parts = {str(n): (part_uri(work.staging, n), *each) for n, each in enumerate(ranges)}
        merged = work.map("sample", functools.partial(SideMerger, self.mining), parts, "core")
        outcome = self.account(work, mined, merged.values())
        outcome.details.update(_details(division, documents))
        return outcome

    def _refuse_unread_side(
        self, work: Work, by_side: Mapping[Any, list[Shard]], mined: list[Result]
    ) -> None:
        """Every word would seem to have changed."""
        read = {uri for result in mined for uri in result["read"]}
        for source, shards in zip(self.corpus.sources, by_side.values(), strict=False):
            if len(by_side) > 1 and read.isdisjoint(own := {shard.uri for shard in shards}):
                counts = (Counter[str](r["counts"]) for r in mined if r["shards"][0][0] in own)
                corpus = Corpus(self.inputs, source, self.mining.language)
                take_account(corpus, sum(counts, Counter()), [], work)

    def _check_column(self) -> None:
        column = self.comparison.by
        everything = _labelled_shards(self.corpus, column)
        if not (shards := [each for each in everything if each.format in _FORMATS_WITH_ROWS]):
            raise InputError(
                f"{everything[0].uri} has no columns, so it has no {column!r} to compare by. Give "
                "JSON Lines, Parquet, CSV or xlsx, or give each side as a corpus of its own."
            )
        first = list(itertools.islice(read_documents(shards[0], Counter()), ROWS_INSPECTED))
        # Other formats have a header, which their readers have checked by now.
        if shards[0].format == "json-lines" and not any(each.label for each in first):
            raise InputError(f"{shards[0].uri}: its first rows have no value for {column!r}.")


def divide_corpus(
    work: Work, corpus: Corpus, comparison: ComparisonSettings
) -> tuple[Division, dict[str | None, list[Shard]]]:
    """The sides and the shards of each, which are under None if rows have their own sides."""
    if not (column := comparison.by):
        names = sides.name_sides(corpus.sources)
        return _by_source(names), dict(zip(names, map(corpus.read, corpus.sources), strict=True))
    labelled = _labelled_shards(corpus, column)
    tasks = {str(number): group for number, group in enumerate(group_shards(labelled))}
    rows: Counter[str] = Counter()
    for found in work.map("survey", Surveyor, tasks, "core").values():
        _add_values(rows, found, column)
    return sides.divide(rows, column, comparison.periods), {None: labelled}


def _labelled_shards(corpus: Corpus, column: str | None) -> list[Shard]:
    return [replace(each, label_column=column) for each in corpus.shards()]


class Surveyor:
    """Counts the rows of some shards by their value."""

    def __call__(self, shards: list[Shard]) -> Counter[str]:
        rows: Counter[str] = Counter()
        for shard in shards:
            for document in read_documents(shard, Counter()):
                _add_values(rows, {sides.value_of(document.label): 1}, str(shard.label_column))
        return rows


class SideSampler:
    """Writes the candidates that some documents offer, a file for each side."""

    def __init__(
        self, make_miner: Callable[[], Miner], mining: MiningSettings, division: Division
    ) -> None:
        miner = make_miner()
        self.miners = {side: miner.for_another_corpus() for side in division.sides}
        self.division, self.per_concept = division, mining.per_concept

    def __call__(
        self, folder: str, own_side: str | None, documents: Iterator[Document], counts: Counter[str]
    ) -> list[Any]:
        candidates: dict[str, pa.Table] = {}
        sources: dict[str, set[str]] = defaultdict(set)
        for side, some in self._by_side(map(titled, documents), own_side, counts):
            found = [self.miners[side].mine_documents(some, counts)]
            found += [candidates[side]] if side in candidates else []
            candidates[side] = sample(pa.concat_tables(found), self.per_concept)
            _note_documents(sources[side], (each.source for each in some))
        written = []
        for side, table in candidates.items():
            uri = uris.join(folder, f"{self.division.sides.index(side)}.arrow")
            written.append((side, uri, write_candidates(uri, table), sorted(sources[side])))
        return written

    def _by_side(
        self, documents: Iterable[Document], own_side: str | None, counts: Counter[str]
    ) -> Iterator[tuple[str, list[Document]]]:
        waiting: dict[str, list[Document]] = defaultdict(list)
        size = 0
        for document in documents:
            side = own_side or self.division.side_of.get(sides.value_of(document.label))
            if side is None:
                counts[NO_SIDE] += 1
                continue
            waiting[side].append(document)
            if (size := size + len(document.text)) >= CHARACTERS_AT_ONCE:
                yield from waiting.items()
                waiting, size = defaultdict(list), 0
        yield from waiting.items()


class SideMerger:
    """Writes one side's final sample of a range of concepts."""

    def __init__(self, mining: MiningSettings) -> None:
        self.per_concept = mining.per_concept

    def __call__(self, task: tuple[str, str, ConceptRange]) -> dict[str, Any]:
        uri, side, concepts = task
        mentions = sample(concepts.read(), self.per_concept).select(MENTIONS.names)
        # A sentence that two sides share is two mentions.
        numbers = mix(hashes(mentions["id"].to_pylist()), hashes([side])).tolist()
        mentions = mentions.set_column(0, "id", pa.array(map("{:016x}".format, numbers), "string"))
        write_table(uri, mentions.append_column(SIDE, pa.repeat(side, len(mentions))))
        return {"rows": len(mentions), "found": mentions["concept"].unique().to_pylist()}


class GivenMentions(Stage):
    """The user's own mentions, all of those of the listed concepts, and each one's side."""

    name = "read mentions"
    small_size = float("inf")  # It only copies, a piece at a time.

    def __init__(
        self,
        inputs: Inputs,
        mentions: Sequence[str],
        concepts: str | None,
        comparison: ComparisonSettings | None,
    ) -> None:
        self.mentions = StreamedTable(inputs, mentions, "mentions")
        self.concepts = Table(inputs, concepts, "concepts")
        self.inputs, self.comparison = inputs, comparison

    def settings(self) -> dict[str, Any]:
        compared = describe_sides(self.comparison, self.mentions.sources) if self.comparison else {}
        return self.inputs.settings() | compared

    def build(self, work: Work) -> Outcome:
        division = self._divide()
        dropped = work.account(self.mentions, self.concepts)
        documents: dict[str, set[str]] = defaultdict(set)
        schema, written, found = self._schema(), 0, set[str]()
        for number, (piece, values) in enumerate(self._pieces()):
            piece = pa.table([_column(piece, field) for field in schema], schema=schema)
            if division:
                piece = _with_sides(piece, [division.side_of.get(value) for value in values])
                dropped[NO_SIDE] += len(values) - len(piece)
                for row in piece.group_by([SIDE, "source"]).aggregate([]).drop_null().to_pylist():
                    _note_documents(documents[row[SIDE]], [row["source"]])
            if self.concepts:
                listed = pc.utf8_lower(self.concepts.combined()["concept"])
                is_listed = pc.is_in(pc.utf8_lower(piece["concept"]), listed.combine_chunks())
                dropped[NOT_LISTED] += len(piece) - len(piece := piece.filter(is_listed))
            write_table(part_uri(work.staging, number), piece)
            written += len(piece)
            found.update(word.lower() for word in piece["concept"].unique().to_pylist())
        words = self.concepts.combined()["concept"].unique().to_pylist() if self.concepts else []
        missing = [f"{word}\n" for word in words if word.lower() not in found]
        uris.write_bytes(uris.join(work.staging, NOT_FOUND), "".join(missing).encode())
        rows = RowCounts(read=written + dropped.total(), written=written, dropped=+dropped)
        details = _details(division, documents) if division else {}
        return Outcome(rows, details=details | {"concepts_not_found": len(missing)})

    def _pieces(self) -> Iterator[tuple[pa.Table, list[str]]]:
        """The rows, and for each the value that decides its side."""
        sources, column = self.mentions.sources, self.comparison and self.comparison.by
        for source, name in zip(sources, sides.name_sides(sources), strict=True):
            for piece in StreamedTable(self.inputs, source, "mentions").pieces():
                if column:
                    cells = piece[column_named(column, piece.column_names, source)].to_pylist()
                    yield piece, [sides.value_of(to_text(cell)) for cell in cells]
                else:
                    yield piece, [name] * len(piece)

    def _schema(self) -> pa.Schema:
        """The columns on which every table agrees."""
        first, *others = {piece.schema: None for piece, _ in self._pieces()}
        shared = [each for each in first if all(each in other for other in others)]
        extra = [each for each in shared if each.name not in (*MENTIONS.names, "embedding")]
        return pa.schema([*MENTIONS, *extra])

    def _divide(self) -> Division | None:
        if not self.comparison:
            return None
        if not (column := self.comparison.by):
            return _by_source(sides.name_sides(self.mentions.sources))
        rows: Counter[str] = Counter()
        for _, values in self._pieces():
            _add_values(rows, Counter(values), column)
        return sides.divide(rows, column, self.comparison.periods)


def describe_sides(comparison: ComparisonSettings, sources: Sequence[str]) -> dict[str, Any]:
    """What a stage's fingerprint must hold of the sides."""
    return comparison.model_dump() if comparison.by else {"sides": sides.name_sides(sources)}


def _by_source(names: list[str]) -> Division:
    return Division(names, {name: name for name in names}, is_ordered=False)


def _add_values(rows: Counter[str], found: Mapping[str, int], column: str) -> None:
    rows.update(found)
    if len(rows) > sides.MOST_VALUES:
        raise sides.too_many_values(column, rows)


def titled(document: Document) -> Document:
    """A row with no title is still a document of its own."""
    if document.is_row and document.source == document.file:
        return document._replace(source=f"{document.file}#{digest(document.text)[:12]}")
    return document


def _note_documents(known: set[str], sources: Iterable[str]) -> None:
    """Remember no more of a side's documents than show that it has enough."""
    for source in sources:
        if len(known) >= ENOUGH_DOCUMENTS:
            return
        known.add(source)


def _details(division: Division, documents: Mapping[str, set[str]]) -> dict[str, Any]:
    few = [side for side in division.sides if len(documents.get(side, ())) < ENOUGH_DOCUMENTS]
    return {"sides": division.sides, "is_ordered": division.is_ordered, "few_documents": few}


def _column(piece: pa.Table, field: pa.Field) -> pa.ChunkedArray:
    return piece[field.name].cast(field.type)


def _with_sides(piece: pa.Table, own: list[str | None]) -> pa.Table:
    if SIDE in piece.column_names:
        piece = piece.rename_columns({SIDE: f"input_{SIDE}"})
    return piece.append_column(SIDE, pa.array(own, pa.string())).filter(pc.field(SIDE).is_valid())
