"""Terms: count every phrase, rank them, find the best in the corpus, and define those."""

import functools
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from amended.corpora.planning import place_shards
from amended.encoders.models import ModelReference
from amended.errors import InputError
from amended.evaluation import terms as evaluation
from amended.evaluation.scores import Scores
from amended.pipeline import unreadable
from amended.pipeline.inputs import Corpus, Inputs, Model, Table
from amended.pipeline.passes import Part, Passing, pass_over
from amended.pipeline.runtime.stage import Outcome
from amended.pipeline.runtime.work import Work, load_space
from amended.pipeline.stages.evaluate import record_scores
from amended.senses import dictionary
from amended.senses.vectors import SenseVectors
from amended.storage import uris
from amended.storage.manifest import Manifest, RowCounts
from amended.storage.parquet import part_uri, write_table
from amended.tables.glossaries import aliases_in
from amended.terms import counting, drafting, language, ranking
from amended.terms.ranking import Term
from amended.terms.settings import DEFAULT_MODEL, TermSettings
from amended.terms.survey import Survey
from amended.text.occurrences import Finder

Vocabulary = Mapping[str, Sequence[str]]


class FindTerms(Passing):
    """A glossary of the corpus's terms, best first, less those that a given one has."""

    name = "terms"

    def __init__(
        self,
        inputs: Inputs,
        corpus: Sequence[str],
        glossary: str | None,
        model: str | None,
        terms: TermSettings,
    ) -> None:
        self.corpus = Corpus(inputs, corpus, inputs.language)
        self.glossary = Table(inputs, glossary, "concepts")
        # All that the model does is to compare uses with the dictionary.
        is_needed = inputs.language == dictionary.LANGUAGE
        self.model = Model(inputs, (model or DEFAULT_MODEL) if is_needed else None)
        self.inputs, self.terms = inputs, terms

    def settings(self) -> dict[str, Any]:
        return super().settings() | self.terms.model_dump()

    def check(self, planned: Container[str] = ()) -> list[str]:
        language.check(self.inputs.language)
        return super().check(planned)

    def summary(self, manifest: Manifest) -> str:
        terms = unreadable.counted(manifest.rows.written, "term")
        return unreadable.summary(terms, manifest.details)

    def build(self, work: Work) -> Outcome:
        table, _, details = self.draft(work)
        write_table(part_uri(work.staging, 0), table)
        sources = table["source"].drop_null().to_pylist()
        offered = sources.count(drafting.DICTIONARY)
        details |= {"quoted": len(sources) - offered, "from_dictionary": offered}
        rows = RowCounts(read=len(table), written=len(table), dropped=work.account(self.glossary))
        return Outcome(rows, details=details)

    def draft(self, work: Work) -> tuple[pa.Table, str, dict[str, int]]:
        """The glossary, the file of the tally, and what became of the corpus's files."""
        code, top, shards = self.inputs.language, self.terms.top, self.corpus.shards()
        counted = pass_over(work, "count", {None: shards}, partial(Tallier, code), add_tallies)
        account = unreadable.take_account(self.corpus, counted.counts, counted.read, work)
        known = aliases_in(self.glossary.combined()) if self.glossary else {}
        terms = work.call("rank", partial(_shortlist, counted.total, code, top, known), "core")
        if not terms and not known:
            raise InputError(
                f"{', '.join(self.corpus.sources)}: there is no word that could be a term."
            )
        if not terms:
            return drafting.TERMS.empty_table(), counted.total, account.details
        # The glossary's "working tree" holds no use of a new term "tree".
        vocabulary = known | {term.concept: term.aliases for term in terms}
        surveyor = partial(Surveyor, vocabulary, code)
        placed = place_shards(shards, work.spread("lines", self.corpus))
        surveyed = pass_over(work, "find", {None: placed}, surveyor, add_surveys)
        model = self.model.reference if self.model else None
        define = partial(_draft, terms, surveyed.total, model, code, top)
        table = work.call("define", define, "model" if model else "core")
        return table, counted.total, account.details


class EvaluateTerms(FindTerms):
    """Score the terms of a corpus against a list."""

    name = "evaluate terms"

    def __init__(
        self,
        inputs: Inputs,
        gold: str,
        corpus: Sequence[str],
        model: str | None,
        terms: TermSettings,
    ) -> None:
        super().__init__(inputs, corpus, None, model, terms)
        self.data = Table(inputs, gold, "concepts")

    def build(self, work: Work) -> Outcome:
        table, tally, details = self.draft(work)
        gold = evaluation.names_in(self.data.combined())
        score = partial(_score, table, gold, tally, self.inputs.language)
        outcome = record_scores(work, work.call("score", score, "core"))
        outcome.details.update(details)
        return outcome


class Tallier:
    """Counts the phrases of a part."""

    def __init__(self, code: str) -> None:
        self.code = code

    def __call__(self, part: Part) -> bytes:
        return packed(counting.tally(part.documents, self.code))


class Surveyor:
    """Finds the listed words in a part."""

    def __init__(self, vocabulary: Vocabulary, code: str) -> None:
        self.finder, self.code = Finder(vocabulary, code), code

    def __call__(self, part: Part) -> bytes:
        survey = Survey()
        for document, found in self.finder.find_all(part.documents):
            survey.read(document, found, self.code, part.divided)
        return survey.model_dump_json().encode()


def packed(table: pa.Table) -> bytes:
    """A table as the content of a file."""
    pq.write_table(table, sink := pa.BufferOutputStream(), compression="zstd")
    return sink.getvalue().to_pybytes()


def unpacked(content: bytes) -> pa.Table:
    """The reverse of `packed`."""
    return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)


def add_tallies(parts: Iterator[bytes]) -> bytes:
    """One at a time, so that memory does not grow with their number."""
    return packed(functools.reduce(lambda *both: counting.added(both), map(unpacked, parts)))


def add_surveys(parts: Iterator[bytes]) -> bytes:
    """The same for surveys."""
    total = Survey()
    for part in parts:
        total.add(Survey.model_validate_json(part))
    return total.model_dump_json().encode()


def _shortlist(tally: str, code: str, top: int | None, known: Vocabulary) -> list[Term]:
    table = unpacked(uris.read_bytes(tally))
    return drafting.shortlist(ranking.rank(table, code, top or 0, known), top)


def _draft(
    terms: list[Term], survey: str, model: ModelReference | None, code: str, top: int | None
) -> pa.Table:
    load = functools.cache(partial(_sense_vectors, model)) if model else None
    return drafting.draft(terms, Survey.model_validate_json(uris.read_bytes(survey)), load, top)


def _sense_vectors(model: ModelReference) -> SenseVectors:
    return SenseVectors(load_space(model), model.identity())


def _score(draft: pa.Table, gold: evaluation.Names, tally: str, code: str) -> Scores:
    return evaluation.evaluate(draft, gold, unpacked(uris.read_bytes(tally)), code)
