"""How well a tagger does on a user's own labelled mentions."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from amended.encoders.layout import Source
from amended.errors import InputError
from amended.evaluation.intervals import bootstrap
from amended.evaluation.scores import Scores
from amended.evaluation.tagging_baselines import SENTENCE_ENCODER, by_sentence

if TYPE_CHECKING:
    from amended.senses.labels import Label
    from amended.senses.tagger import Tagger

THRESHOLDS = (0.0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
FALSE_ALARMS = 0.05
CONFIDENCE_BINS = 10


@dataclass(frozen=True)
class TagScores(Scores):
    """Scores, with the two tables that say what to do next."""

    thresholds: list[dict[str, Any]] = field(default_factory=list)
    """For each `threshold`, the `coverage`, and the `accuracy` of the tags that reach it."""
    confusions: list[dict[str, Any]] = field(default_factory=list)
    """`concept`, `sense_id`, `tagged_as` and `count`, the commonest first; None is no sense."""


def evaluate(
    tagger: "Tagger", labels: list["Label"], sentence_encoder: Source = SENTENCE_ENCODER
) -> TagScores:
    """Score the tagger on labels from `read_labels`, leaving out those it was given as examples."""
    fair = [label for label in labels if not tagger.knows(label.concept, label.mention)]
    if not fair:
        raise InputError("Every labelled mention is also an example, so none is left to test on.")
    mentions = [label.mention for label in fair]
    choices = [tuple(tagger.glossary.senses_of(label.concept)) for label in fair]
    truth = np.array([label.sense and label.sense.sense_id for label in fair], object)
    vectors = tagger.space.encode_mentions(mentions)
    verdicts = tagger.weigh_among(mentions, choices, vectors)
    tags = list(map(tagger.decide, mentions, verdicts))
    answers = np.array([tag.sense_id for tag in tags], object)
    best = [verdict.ranked()[0] for verdict in verdicts]
    confidence = np.array([probability for _, probability in best])
    is_best = truth == [sense.sense_id for sense, _ in best]
    metrics = {
        "accuracy": _percent(answers == truth),
        "accuracy_always_choosing": _percent(is_best),
        "coverage": _percent([answer is not None for answer in answers]),
        "calibration_error": calibration_error(confidence, is_best),
    }
    # Ask again without the true sense, and allow 5% of the right tags to raise a false alarm:
    # by the probability that no sense fits, and by a threshold on that of the best sense.
    rows = [row for row, label in enumerate(fair) if label.sense and len(choices[row]) > 1]
    if rows and is_best.any():
        rest = [tuple(s for s in choices[row] if s is not fair[row].sense) for row in rows]
        lacking = tagger.weigh_among([mentions[row] for row in rows], rest, vectors[rows])
        cut = np.quantile(confidence[is_best], FALSE_ALARMS)
        doubt = np.quantile(
            [v.none for v, ok in zip(verdicts, is_best, strict=True) if ok], 1 - FALSE_ALARMS
        )
        metrics["missing_sense_noticed"] = _percent([each.none > doubt for each in lacking])
        metrics["missing_sense_withheld"] = _percent(
            [each.probabilities.max() < cut for each in lacking]
        )
    plain = by_sentence(mentions, choices, sentence_encoder)
    baselines = {
        "first sense": {"accuracy": _percent(truth == [each[0].sense_id for each in choices])},
        "sentence encoder": {"accuracy": _percent(truth == [each.sense_id for each in plain])},
    }
    notes = [f"{len(fair):,} mentions of {len({label.concept for label in fair}):,} words."]
    if len(fair) < len(labels):
        notes.append(f"{len(labels) - len(fair):,} more are also examples, and are not scored.")
    if untouched := sum(label.is_untouched for label in fair):
        notes.append(
            f"{untouched:,} rows are as `tag` wrote them. Unless they were checked, the tagger is "
            "marking its own work there."
        )
    columns = {"concept": [label.concept for label in fair]}
    columns |= {
        name: [getattr(each, name) for each in mentions] for name in ("text", "start", "end")
    }
    predictions = pa.table(
        columns
        | {"sense_id": pa.array(truth, pa.string()), "tagged_as": pa.array(answers, pa.string())}
        | {"probability": [tag.probability for tag in tags]}
    )
    mistakes = Counter(
        (label.concept, wanted, given)
        for label, wanted, given in zip(fair, truth, answers, strict=True)
        if wanted != given
    )
    confusions = [
        {"concept": concept, "sense_id": wanted, "tagged_as": given, "count": count}
        for (concept, wanted, given), count in mistakes.most_common()
    ]
    thresholds = [
        {"threshold": each, "coverage": _percent(kept), "accuracy": _percent(is_best[kept])}
        for each in THRESHOLDS
        if (kept := confidence >= each).any()
    ]
    intervals = {"accuracy": bootstrap(answers == truth)}
    return TagScores(metrics, intervals, baselines, notes, predictions, thresholds, confusions)


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """The mean gap, in points, between a probability and how often it is right, over ten bins."""
    bins = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    return 100 * float(np.abs(np.bincount(bins, confidence - is_right)).sum() / len(bins))


def _percent(outcomes: Any) -> float:
    return 100 * float(np.mean(outcomes))
