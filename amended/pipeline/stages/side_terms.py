"""The words that `compare` looks at when it is given none: the terms of all its sides."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from amended.discovery import sides
from amended.discovery.settings import ComparisonSettings
from amended.discovery.sides import SIDE
from amended.errors import InputError
from amended.pipeline.inputs import Corpus, Inputs
from amended.pipeline.passes import Part, Passing, pass_over
from amended.pipeline.runtime.stage import Outcome
from amended.pipeline.runtime.work import Work
from amended.pipeline.stages.sides import Corpora, describe_sides, divide_corpus
from amended.pipeline.stages.terms import packed, unpacked
from amended.storage import uris
from amended.storage.manifest import RowCounts
from amended.storage.parquet import part_uri, write_table
from amended.tables.aliases import join_aliases
from amended.terms import counting, language
from amended.terms.contrast import terms_to_compare
from amended.text.documents import Document


class SideTerms(Passing):
    """Each side's best terms, and those whose frequencies differ most."""

    name = "terms of sides"

    def __init__(
        self, inputs: Inputs, corpus: Sequence[str], top: int, comparison: ComparisonSettings
    ) -> None:
        language.check(inputs.language)
        self.corpus = (Corpus if comparison.by else Corpora)(inputs, corpus, inputs.language)
        self.inputs, self.top, self.comparison = inputs, top, comparison

    def settings(self) -> dict[str, Any]:
        compared = describe_sides(self.comparison, self.corpus.sources)
        return super().settings() | compared | {"top": self.top}

    def build(self, work: Work) -> Outcome:
        division, by_side = divide_corpus(work, self.corpus, self.comparison)
        code = self.inputs.language
        total = pass_over(work, "count", by_side, partial(_Tallier, code, division), _add).total
        table, pool = work.call("rank", partial(_choose, total, code, self.top), "core")
        if not len(table):
            sources = ", ".join(self.corpus.sources)
            raise InputError(f"{sources}: there is no word that could be a term.")
        write_table(part_uri(work.staging, 0), table)
        rows = RowCounts(read=len(table), written=len(table))
        return Outcome(rows, details={"chosen_from": pool})


class _Tallier:
    def __init__(self, code: str, division: sides.Division) -> None:
        self.code, self.side_of = code, division.side_of

    def __call__(self, part: Part) -> bytes:
        by_side: dict[str | None, list[Document]] = defaultdict(list)
        for document in part.documents:
            by_side[part.side or self.side_of.get(sides.value_of(document.label))].append(document)
        return _packed({s: counting.tally(own, self.code) for s, own in by_side.items() if s})


def _packed(tallies: dict[str, pa.Table]) -> bytes:
    tables = tallies.items() or [("", counting.TALLY.empty_table())]
    return packed(pa.concat_tables(t.append_column(SIDE, pa.repeat(s, len(t))) for s, t in tables))


def _unpacked(content: bytes) -> Iterator[tuple[str, pa.Table]]:
    table = unpacked(content)
    for side in sorted(table[SIDE].unique().to_pylist()):
        yield side, table.filter(pc.field(SIDE) == side).drop_columns(SIDE)


def _add(parts: Iterator[bytes]) -> bytes:
    totals: dict[str, pa.Table] = defaultdict(counting.TALLY.empty_table)
    for side, tally in itertools.chain.from_iterable(map(_unpacked, parts)):
        totals[side] = counting.added([totals[side], tally])
    return _packed(totals)


def _choose(uri: str, code: str, top: int) -> tuple[pa.Table, int]:
    terms, pool = terms_to_compare([t for _, t in _unpacked(uris.read_bytes(uri))], code, top)
    aliases = pa.array([join_aliases(term.aliases) or None for term in terms], pa.string())
    return pa.table({"concept": [term.concept for term in terms], "aliases": aliases}), pool
