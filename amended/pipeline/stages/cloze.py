"""Score a taught language model on cloze questions, and compare several such scores."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from amended.errors import InputError
from amended.evaluation.scores import Scores
from amended.pipeline.inputs import Inputs
from amended.pipeline.runtime.stage import Outcome, Stage, Work
from amended.pipeline.runtime.tasks import call
from amended.pipeline.stages.evaluate import PREDICTIONS, record_scores
from amended.pipeline.stages.teach import pin_language_model
from amended.storage import uris
from amended.storage.manifest import RowCounts
from amended.storage.parquet import read_table
from amended.teaching.entries import COLUMNS
from amended.teaching.settings import ClozeSettings

DENSITY_PLOT, AGREEMENT_PLOT = "embeddings.png", "agreement.png"


def read_questions(inputs: Inputs, data: str) -> pa.Table:
    """The dictionary that the questions come from."""
    dictionary = inputs.load(data, "dictionary").table.select(COLUMNS)
    if dictionary["example"].null_count == len(dictionary):
        raise InputError(f"{data} has no examples, and each question is made from one.")
    return dictionary


def cloze_stage(inputs: Inputs, model: str, out: str | None, settings: ClozeSettings) -> Stage:
    """Ask which word fills each example's blank."""
    model, dictionary = pin_language_model(model), read_questions(inputs, settings.data)

    def build(work: Work) -> Outcome:
        scores, analysis, plot = call(work, "cloze", lambda: _score(model, dictionary, settings))
        if plot:
            uris.write_bytes(uris.join(work.staging, DENSITY_PLOT), plot)
        outcome = record_scores(work, scores)
        return replace(outcome, details=outcome.details | analysis)

    sources = {"data": inputs.locate(settings.data)}
    described = settings.model_dump(exclude={"data"}) | inputs.settings()
    return Stage("evaluate cloze", out, build, sources, described, model)


def comparison_stage(evaluations: Mapping[str, str], out: str) -> Stage:
    """How often the methods, given by the folders of their scores, choose the same word."""

    def build(work: Work) -> Outcome:
        from amended.evaluation import cloze_analysis

        comparable: dict[str, pa.Table] = {}
        for name, folder in evaluations.items():
            table = read_table(uris.join(folder, PREDICTIONS))
            if cloze_analysis.AGREEMENT_COLUMN not in table.column_names:
                continue
            plot = uris.read_bytes(uris.join(folder, DENSITY_PLOT))
            uris.write_bytes(uris.join(work.staging, f"{name}-{DENSITY_PLOT}"), plot)
            if cloze_analysis.same_questions(table, next(iter(comparable.values()), table)):
                comparable[name] = table
        if len(comparable) < 2:
            return Outcome()
        found = cloze_analysis.agreement(comparable)
        plot = cloze_analysis.agreement_plot(found)
        uris.write_bytes(uris.join(work.staging, AGREEMENT_PLOT), plot)
        details = {
            "methods": found.methods,
            "same_answer": found.same_answer.tolist(),
            "methods_right": found.right.tolist(),
        }
        return Outcome(RowCounts(read=found.questions, written=found.questions), details=details)

    sources = {name: [folder] for name, folder in evaluations.items()}
    return Stage("compare cloze", out, build, sources)


def _score(
    uri: str, dictionary: pa.Table, settings: ClozeSettings
) -> tuple[Scores, dict[str, Any], bytes | None]:
    from amended.evaluation import cloze, cloze_analysis
    from amended.teaching.model import load_language_model

    model = load_language_model(uri)
    quiz = cloze.make_quiz(model, dictionary, settings.questions)
    model.network.lower_precision()
    lexicon = cloze.lexicon_for(model, quiz.words)
    scores = cloze.evaluate(model, quiz, lexicon, settings.method)
    if scores.predictions is None or "tokens" not in scores.predictions.column_names:
        return scores, {}, None
    new, existing = (each.inputs.cpu().numpy() for each in (lexicon.vectors, model.network.tables))
    perplexity, spread = (
        cloze_analysis.perplexity(scores.predictions),
        cloze_analysis.spread(new, existing),
    )
    scores.notes.append(
        f"With the {model.layout.method} method, the examples' perplexity is {perplexity:.3g}, and "
        f"a dimension of the new input vectors deviates by {spread['new_deviation']:.3f}, against "
        f"{spread['existing_deviation']:.3f} for existing ones."
    )
    plot = cloze_analysis.density_plot(new, existing, model.layout.method)
    return scores, {"perplexity": perplexity, "spread": spread}, plot
