"""Score a concept space on a benchmark."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from amended.evaluation import coda21, sense_choice, wic_tsv
from amended.evaluation.scores import Scores
from amended.models import ModelReference
from amended.pipeline.inputs import Inputs, Model, Parsed, Table
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.pipeline.runtime.work import Work, load_space
from amended.storage import uris
from amended.storage.manifest import RowCounts
from amended.storage.parquet import write_table

PREDICTIONS = "predictions.parquet"
# Each has `read`, which needs no model, and `evaluate(space, questions)`.
BENCHMARKS: dict[str, Any] = {"coda21": coda21, "wic-tsv": wic_tsv, "sense-choice": sense_choice}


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
        score = partial(_score, self.benchmark.evaluate, self.model.reference, self.data.content())
        return record_scores(work, work.call(self.name, score))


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
