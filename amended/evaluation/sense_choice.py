"""Choose the sense of a dictionary example among its word's definitions, or notice that none fits.

Only a reserved tenth of all words is asked about, and only of models that never trained on them.
"""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from amended.errors import InputError
from amended.evaluation.intervals import bootstrap
from amended.evaluation.scores import Scores
from amended.fitting.space import rows, sense_examples
from amended.senses import calibration

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

CONFIDENCE_BINS = 10
NOT_HELD_OUT = (
    "has seen the words that sense choice holds out, so it cannot be scored on them. "
    "Train it with `reserve_words: true` in the recipe's train section."
)


def read(table: pa.Table, source: str) -> sense_examples.SenseExamples:
    """The reserved words' examples, from mentions that have a `definition` column."""
    reserved = [
        r
        for r in rows.clean(table, "mention", (), Counter())
        if sense_examples.is_reserved(r.concept)
    ]
    examples = [row for group in sense_examples.ambiguous(reserved) for row in group]
    if not examples:
        raise InputError(
            f"{source}: none of the held-out words, a tenth of all, has examples of two senses. "
            "This benchmark needs a large glossary with concept, definition and example columns."
        )
    return sense_examples.SenseExamples.of(examples)


def evaluate(space: "ConceptSpace", examples: sense_examples.SenseExamples) -> Scores:
    """How often the true sense is nearest, and how often none is likeliest without it and with."""
    similarities, answers = examples.similarities(space)
    none = similarities.shape[1]
    chosen = similarities.argmax(axis=1)
    probabilities = calibration.probabilities(space.calibration, similarities)
    lacking = calibration.probabilities(
        space.calibration, calibration.without(similarities, answers)
    )
    outcomes = {
        "accuracy": chosen == answers,
        "none_when_missing": lacking.argmax(axis=1) == none,
        "none_when_present": probabilities.argmax(axis=1) == none,
    }
    metrics = {metric: 100 * float(each.mean()) for metric, each in outcomes.items()}
    metrics["calibration_error"] = 100 * calibration_error(probabilities, answers)
    words = np.unique(examples.words, return_inverse=True)[1]
    intervals = {
        metric: bootstrap(np.bincount(words, each), np.bincount(words))
        for metric, each in outcomes.items()
    }
    choices = examples.choices()
    predictions = {
        "concept": examples.words,
        "text": [mention.text for mention in examples.mentions],
        "definition": examples.definitions,
        "chosen": [each[column] for each, column in zip(choices, chosen, strict=True)],
        "none_probability": probabilities[:, none],
    }
    chance = {"accuracy": 100 * float(np.mean([1 / len(each) for each in choices]))}
    note = f"{len(answers)} examples of {words.max() + 1} reserved words with two or more senses."
    return Scores(metrics, intervals, {"chance": chance}, [note], pa.table(predictions))


def calibration_error(probabilities: np.ndarray, answers: np.ndarray) -> float:
    """The mean gap between the likeliest choice's probability and how often it is right."""
    confidence = probabilities.max(axis=1)
    gaps = confidence - (probabilities.argmax(axis=1) == answers)
    bins = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, gaps)).sum() / len(answers))
