"""Score a concept space on a benchmark, or a tagger on labelled mentions."""

import math
from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import Any

from amended.corpora.shards import Shard
from amended.encoders.builtin import default_model
from amended.encoders.models import ModelReference
from amended.errors import InputError
from amended.evaluation import change, coda21, sense_choice, tags, wic_tsv, word_in_context, wsd
from amended.evaluation.scores import Scores
from amended.pipeline.inputs import Corpus, Inputs, Model, Parsed, Table
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.pipeline.runtime.work import Work, load_space
from amended.pipeline.tagger_inputs import LabelledTable, TaggerStage
from amended.senses.labels import read_labels
from amended.senses.places import place_in_corpus
from amended.senses.settings import TagSettings
from amended.senses.tagger import Tagger
from amended.storage import uris
from amended.storage.manifest import RowCounts, find_manifest
from amended.storage.parquet import write_table

PREDICTIONS, KEY_FILE = "predictions.parquet", "predictions.key.txt"
# Each has `read`, which needs no model, and `evaluate(space, questions)`.
BENCHMARKS: dict[str, Any] = {
    "coda21": coda21,
    "wic-tsv": wic_tsv,
    "sense-choice": sense_choice,
    "change": change,
    "word-in-context": word_in_context,
}


class Evaluate(Stage):
    """Score a MODEL on one of `BENCHMARKS`."""

    small_size = math.inf  # It is one worker's job at any size.

    def __init__(self, inputs: Inputs, benchmark: str, data: str, model: str) -> None:
        self.name, self.benchmark = f"evaluate {benchmark}", BENCHMARKS[benchmark]
        self.model = Model(inputs, model)
        read = self.benchmark.read
        if self.benchmark is sense_choice:
            read = partial(_read_examples, Table(inputs, data, "mentions"))
        self.data = Parsed(inputs, data, read)

    def build(self, work: Work) -> Outcome:
        if self.benchmark is sense_choice and saw_reserved_words(self.model):
            raise InputError(f"{self.model.sources[0]} {sense_choice.NOT_HELD_OUT}")
        score = partial(_score, self.benchmark.evaluate, self.model.reference, self.data.content())
        return record_scores(work, work.call(self.name, score))


class AllWords(Parsed):
    """`NAME.data.xml`, and the answers beside it."""

    def __init__(self, inputs: Inputs, source: str) -> None:
        super().__init__(inputs, source, wsd.read)

    def locate(self, source: str) -> list[str]:
        located = super().locate(source)
        answers = located[0].removesuffix(wsd.DATA) + wsd.KEYS
        return [*located, answers] if uris.exists(answers) else located


class EvaluateTagger(TaggerStage):
    """Score a tagger on the user's own labels (`tags`), or on all-words data (`wsd`)."""

    small_size = math.inf

    def __init__(
        self,
        inputs: Inputs,
        benchmark: str,
        data: str,
        glossary: str,
        examples: str | None,
        model: str | None,
        tagging: TagSettings,
        corpus: Sequence[str] = (),
    ) -> None:
        self.name = f"evaluate {benchmark}"
        labelled = LabelledTable(inputs, data, "places" if corpus else "examples")
        self.data = AllWords(inputs, data) if benchmark == "wsd" else labelled
        self.corpus = Corpus(inputs, corpus, inputs.language)
        self.model = Model(inputs, model or default_model(inputs.language))
        super().__init__(inputs, glossary, examples, tagging)

    def check(self, planned: Container[str] = ()) -> list[str]:
        locations = super().check(planned)
        if isinstance(self.data, Parsed):
            wsd.choices(self.senses, self.data.content())
        elif not self.corpus:
            read_labels(self.data.combined(), self.senses, self.data.sources[0])
        return locations

    def build(self, work: Work) -> Outcome:
        tagger = self.tagger_maker(work)
        if isinstance(self.data, Parsed):
            scores = work.call(self.name, partial(_score_words, tagger, self.data.content()))
            keys = wsd.key_file(scores.predictions)
            uris.write_bytes(uris.join(work.staging, KEY_FILE), keys.encode())
            return record_scores(work, scores)
        labelled = (self.data.combined(), self.data.sources[0])
        shards = self.corpus.shards() if self.corpus else []
        scores = work.call(self.name, partial(_score_labels, tagger, *labelled, shards))
        outcome = record_scores(work, scores)
        outcome.details.update(thresholds=scores.thresholds, confusions=scores.confusions)
        return outcome


def saw_reserved_words(model: Model) -> bool:
    """Whether a model's own record shows training on the words that sense choice asks about."""
    if model.reference.kind == "builtin":
        return False
    manifest = find_manifest((model.reference.locations or [str(model.reference.folder())])[0])
    details = manifest.details if manifest else {}
    # The first models do not say, and these phases of theirs took every word.
    phases = {point["phase"] for point in details.get("curve", [])}
    seen = not phases.isdisjoint({"names", "mentions", "definitions", "joint"})
    return details.get("saw_reserved_words", seen)


def record_scores(work: Work, scores: Scores) -> Outcome:
    """Save a benchmark's predictions, and shape its scores for the manifest."""
    count = 0
    if scores.predictions is not None:
        write_table(uris.join(work.staging, PREDICTIONS), scores.predictions)
        count = scores.predictions.num_rows
    details = {"intervals": scores.intervals, "baselines": scores.baselines, "notes": scores.notes}
    return Outcome(RowCounts(read=count, written=count), scores.metrics, details)


def _read_examples(examples: Table, _uri: str) -> Any:
    return sense_choice.read(examples.combined(), examples.sources[0])


def _score(evaluate: Callable[..., Scores], model: ModelReference, questions: Any) -> Scores:
    return evaluate(load_space(model), questions)


def _score_words(make_tagger: Callable[[], Tagger], instances: list[wsd.Instance]) -> Scores:
    return wsd.evaluate(make_tagger(), instances)


def _score_labels(
    make_tagger: Callable[[], Tagger], labelled: Any, name: str, shards: list[Shard]
) -> Scores:
    tagger = make_tagger()
    if not shards:
        return tags.evaluate(tagger, read_labels(labelled, tagger.glossary))
    placed = place_in_corpus(labelled.to_pylist(), shards, tagger.glossary, name)
    return tags.evaluate_in_documents(tagger, placed)
