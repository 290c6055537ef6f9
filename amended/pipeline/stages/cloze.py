"""Score a taught language model on cloze questions."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from amended.errors import InputError
from amended.evaluation.scores import Scores
from amended.fitting.stored import StoredRows, store_rows
from amended.pipeline.inputs import Inputs, StreamedTable
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.pipeline.runtime.work import Work
from amended.pipeline.stages.evaluate import record_scores
from amended.pipeline.stages.teach import TaughtModel
from amended.storage import uris
from amended.tables.reading import Rows
from amended.teaching.entries import COLUMNS
from amended.teaching.settings import ClozeSettings

DENSITY_PLOT = "embeddings.png"


class EvaluateCloze(Stage):
    """Ask which word fills each example's blank."""

    name = "evaluate cloze"
    small_size = math.inf  # It is one worker's job at any size.

    def __init__(self, inputs: Inputs, model: str, cloze: ClozeSettings) -> None:
        self.model = TaughtModel(inputs, model)
        self.data = Questions(inputs, cloze.data, "dictionary")
        self.inputs, self.cloze = inputs, cloze

    def settings(self) -> dict[str, Any]:
        return self.cloze.model_dump(exclude={"data"}) | self.inputs.settings()

    def build(self, work: Work) -> Outcome:
        pieces = (piece.select(COLUMNS) for piece in self.data.pieces())
        dictionary = store_rows(uris.join(work.scratch, "dictionary"), pieces)
        score = partial(_score, self.model.reference.name, dictionary, self.cloze)
        scores, analysis, plot = work.call("cloze", score)
        if plot:
            uris.write_bytes(uris.join(work.staging, DENSITY_PLOT), plot)
        outcome = record_scores(work, scores)
        return replace(outcome, details=outcome.details | analysis)


class Questions(StreamedTable):
    """The dictionary that the questions come from."""

    def read(self, source: str) -> Rows:
        rows = super().read(source)
        if all(piece["example"].null_count == len(piece) for piece in self.pieces()):
            raise InputError(f"{source} has no examples, and each question is made from one.")
        return rows


def _score(
    uri: str, dictionary: StoredRows, settings: ClozeSettings
) -> tuple[Scores, dict[str, Any], bytes | None]:
    from amended.evaluation import cloze, cloze_analysis
    from amended.teaching.model import load_language_model

    model = load_language_model(uri)
    quiz = cloze.make_quiz(model, dictionary, settings.questions)
    model.network.lower_precision()
    network = cloze.network_for(model, quiz.words)
    scores = cloze.evaluate(model, quiz, network, settings.method)
    if scores.predictions is None or "tokens" not in scores.predictions.column_names:
        return scores, {}, None
    new = network.vectors_of(list(quiz.words)).inputs.cpu().numpy()
    existing = network.tables.inputs.cpu().numpy()
    perplexity = cloze_analysis.perplexity(scores.predictions)
    spread = cloze_analysis.spread(new, existing)
    scores.notes.append(
        f"With the {model.card.method} method, the examples' perplexity is {perplexity:.3g}, and "
        f"a dimension of the new input vectors deviates by {spread['new_deviation']:.3f}, against "
        f"{spread['existing_deviation']:.3f} for existing ones."
    )
    plot = cloze_analysis.density_plot(new, existing, model.card.method)
    return scores, {"perplexity": perplexity, "spread": spread}, plot
