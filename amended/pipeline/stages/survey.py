"""What a sample of mentions cannot show: a corpus's definitions, and every use on each side."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from pydantic import BaseModel

from amended.corpora.planning import place_shards
from amended.discovery import census, sides
from amended.discovery.frequency import measure_frequencies
from amended.discovery.results import Frequency
from amended.discovery.settings import ComparisonSettings
from amended.discovery.sides import SIDE
from amended.pipeline.inputs import Corpus, Input, Inputs, Table
from amended.pipeline.passes import Part, Passing, pass_over
from amended.pipeline.runtime.stage import Outcome
from amended.pipeline.runtime.work import Work
from amended.pipeline.stages.sides import Corpora, divide_corpus, titled
from amended.pipeline.stages.terms import Vocabulary
from amended.pipeline.tagger_inputs import GlossaryTable
from amended.storage import uris
from amended.storage.manifest import RowCounts, read_manifest
from amended.storage.parquet import StoredTable
from amended.tables.glossaries import aliases_in, with_known_aliases
from amended.terms.survey import Quoted, Survey
from amended.text.mentions import Mention
from amended.text.occurrences import Finder

FILE = "_survey.json"


class Surveyed(BaseModel):
    """The stage's output."""

    quotes: dict[str, list[Quoted]] = {}
    frequencies: dict[str, Frequency] = {}
    positions: dict[str, float] = {}
    """On the sides with few documents, how far through its side each sampled mention lies."""

    @classmethod
    def read(cls, stage: Input) -> "Surveyed":
        """Ready-made mentions have no corpus, and so none."""
        if not stage:
            return cls()
        return cls.model_validate_json(uris.read_bytes(uris.join(stage.uris[0], FILE)))


class _Counts(BaseModel):
    survey: Survey
    sides: dict[str, census.Side]


class SurveyCorpus(Passing):
    """Reads the corpus again, once its mentions are sampled."""

    name = "survey"

    def __init__(
        self,
        inputs: Inputs,
        corpus: Sequence[str],
        concepts: str,
        glossary: str | None,
        mentions: str,
        comparison: ComparisonSettings | None,
    ) -> None:
        kind = Corpora if comparison and not comparison.by else Corpus
        self.corpus = kind(inputs, corpus, inputs.language)
        self.concepts = Table(inputs, concepts, "concepts")
        self.glossary = GlossaryTable(inputs, glossary)
        self.mentions = Input(inputs, mentions)
        self.inputs, self.comparison = inputs, comparison

    def build(self, work: Work) -> Outcome:
        listed = aliases_in(self.concepts.combined())
        known = aliases_in(self.glossary.combined()) if self.glossary else {}
        division, plan = None, None
        by_side: dict[str | None, Any] = {None: self.corpus.shards()}
        if self.comparison:
            division, by_side = divide_corpus(work, self.corpus, self.comparison)
            plan = self._plan(min(sum(each.size for each in own) for own in by_side.values()))
        by_side = {
            side: place_shards(shards, work.spread(f"lines {number}", self.corpus))
            for number, (side, shards) in enumerate(by_side.items())
        }
        vocabulary = with_known_aliases(listed, known)
        worker = partial(_Surveyor, vocabulary, self.inputs.language, division, plan)
        total = pass_over(work, "find", by_side, worker, _add).total
        write = partial(_write, total, work.staging, list(listed), division, plan)
        count = work.call("test", write, "core")
        return Outcome(RowCounts(read=count), details={"uses": count})

    def _plan(self, smallest: int) -> census.Plan:
        folder = self.mentions.uris[0]
        cut = read_manifest(folder).details["few_documents"]
        pieces = StoredTable(folder).pieces() if cut else []
        rows = (row for each in pieces for row in each.read([SIDE, *Mention._fields]).to_pylist())
        keys = {census.place_key(s, Mention(**row)) for row in rows if (s := row.pop(SIDE)) in cut}
        block = max(smallest // census.BLOCKS_OF_A_SIDE, census.SHORTEST_BLOCK)
        return census.Plan(cut, block, keys)


class _Surveyor:
    def __init__(
        self,
        vocabulary: Vocabulary,
        language: str,
        division: sides.Division | None,
        plan: census.Plan | None,
    ) -> None:
        self.finder, self.language = Finder(vocabulary, language), language
        self.side_of, self.plan = division.side_of if division else {}, plan

    def __call__(self, part: Part) -> bytes:
        survey, counting = Survey(), self.plan and census.Counting(self.plan, part.number)
        for document, found in self.finder.find_all(part.documents):
            side = part.side or self.side_of.get(sides.value_of(document.label))
            # Two versions of a manual have the same names for their files.
            named = (
                document._replace(file=f"{part.side}/{document.file}") if part.side else document
            )
            survey.read(named, found, self.language)
            if counting and side is not None:
                counting.read(side, titled(document), found)
        counts = _Counts(survey=survey, sides=counting.sides() if counting else {})
        return counts.model_dump_json().encode()


def _add(parts: Iterator[bytes]) -> bytes:
    total = _Counts(survey=Survey(), sides={})
    for part in map(_Counts.model_validate_json, parts):
        total.survey.add(part.survey)
        total.sides = census.added([total.sides, part.sides])
    return total.model_dump_json().encode()


def _write(
    uri: str,
    folder: str,
    words: list[str],
    division: sides.Division | None,
    plan: census.Plan | None,
) -> int:
    counts = _Counts.model_validate_json(uris.read_bytes(uri))
    found = {word: counts.survey.words[word] for word in words if word in counts.survey.words}
    surveyed = Surveyed(quotes={word: each.quotes for word, each in found.items() if each.quotes})
    if division and plan:
        ordered = {name: counts.sides.get(name, census.Side()) for name in division.sides}
        surveyed.frequencies = measure_frequencies(words, ordered, plan.cut)
        for side in (ordered[name] for name in plan.cut):
            positions = side.positions()
            surveyed.positions |= {key: positions[block] for key, block in side.blocks.items()}
    uris.write_bytes(uris.join(folder, FILE), surveyed.model_dump_json().encode())
    return sum(each.count for each in found.values())
