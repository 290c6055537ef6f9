"""Score a concept space on a benchmark."""

from typing import Any

from amended.evaluation import coda21, sense_choice, wic_tsv
from amended.evaluation.scores import Scores
from amended.pipeline.inputs import Inputs
from amended.pipeline.runtime.stage import Outcome, Stage, Work, pin_model
from amended.pipeline.runtime.tasks import call
from amended.storage import uris
from amended.storage.manifest import RowCounts
from amended.storage.parquet import write_table

PREDICTIONS = "predictions.parquet"
# Each has `read`, which needs no model, and `evaluate(space, questions)`.
BENCHMARKS: dict[str, Any] = {"coda21": coda21, "wic-tsv": wic_tsv, "sense-choice": sense_choice}


def read_benchmark(inputs: Inputs, benchmark: str, data: str) -> Any:
    """A benchmark's questions, validated."""
    if benchmark == "sense-choice":
        return sense_choice.read(inputs.load(data, "mentions").table, data)
    return BENCHMARKS[benchmark].read(inputs.locate(data)[0])


def benchmark_stage(
    inputs: Inputs, benchmark: str, data: str, model: str, out: str | None
) -> Stage:
    """Score a MODEL on one of `BENCHMARKS`."""
    model, sources = pin_model(model), inputs.locate(data)
    questions, evaluate = read_benchmark(inputs, benchmark, data), BENCHMARKS[benchmark].evaluate

    def score() -> Scores:
        from amended.models import load

        return evaluate(load(model), questions)

    def build(work: Work) -> Outcome:
        return record_scores(work, call(work, benchmark, score))

    return Stage(f"evaluate {benchmark}", out, build, {"data": sources}, model=model)


def record_scores(work: Work, scores: Scores) -> Outcome:
    """Save a benchmark's predictions, and shape its scores for the manifest."""
    count = 0
    if scores.predictions is not None:
        write_table(uris.join(work.staging, PREDICTIONS), scores.predictions)
        count = scores.predictions.num_rows
    details = {"intervals": scores.intervals, "baselines": scores.baselines, "notes": scores.notes}
    return Outcome(RowCounts(read=count, written=count), scores.metrics, details)
