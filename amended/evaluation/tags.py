"""How well a tagger does on a user's own labelled mentions."""

from collections import Counter
from collections.abc import Iterable, Sequence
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
    from amended.senses.glossary import Sense
    from amended.senses.labels import Label
    from amended.senses.places import Placed
    from amended.senses.scoring import Verdict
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
    """Score the tagger on labels from `read_labels`, each in its sentence alone."""
    fair = _fair(tagger, labels)
    mentions, concepts = [label.mention for label in fair], [label.concept for label in fair]
    vectors = tagger.space.encode_mentions(mentions)
    verdicts = tagger.weigh(mentions, concepts, vectors)
    scores = _scores(tagger, fair, verdicts, [], len(labels), sentence_encoder)
    scores.metrics.update(_missing_sense(tagger, fair, verdicts, vectors))
    scores.notes.append(
        "Each was read alone. With --corpus, it is read in its document, as by `tag`."
    )
    return scores


def evaluate_in_documents(
    tagger: "Tagger", placed: "Placed", sentence_encoder: Source = SENTENCE_ENCODER
) -> TagScores:
    """The same for labels that were found in their documents, which are tagged whole."""
    labels = [*placed.labels.values(), *placed.unfound]
    fair, verdicts = set(_fair(tagger, labels)), tagger.weigh_found(placed.found)
    met = {row: label for row, label in placed.labels.items() if label in fair}
    unfound = [label for label in placed.unfound if label in fair]
    if not met:
        raise InputError(
            "No label marks an occurrence of its word. Check the places and the corpus."
        )
    own = [verdicts[row] for row in met]
    return _scores(tagger, list(met.values()), own, unfound, len(labels), sentence_encoder)


def _fair(tagger: "Tagger", labels: list["Label"]) -> list["Label"]:
    """Those that the tagger was not given as examples."""
    if fair := [label for label in labels if not tagger.knows(label.concept, label.mention)]:
        return fair
    raise InputError("Every labelled mention is also an example, so none is left to test on.")


def _missing_sense(
    tagger: "Tagger", labels: list["Label"], verdicts: list["Verdict"], vectors: np.ndarray
) -> dict[str, float]:
    """Ask again without the true sense, and allow 5% of the right tags to raise a false alarm."""
    pairs = list(zip(labels, verdicts, strict=True))
    right = [verdict for label, verdict in pairs if verdict.ranked()[0][0] is label.sense]
    rows = [row for row, (label, each) in enumerate(pairs) if label.sense and len(each.senses) > 1]
    if not (rows and right):
        return {}
    rest = [tuple(s for s in verdicts[row].senses if s is not labels[row].sense) for row in rows]
    lacking = tagger.weigh_among([labels[row].mention for row in rows], rest, vectors[rows])
    cut = np.quantile([each.probabilities.max() for each in right], FALSE_ALARMS)
    doubt = np.quantile([each.none for each in right], 1 - FALSE_ALARMS)
    return {
        "missing_sense_noticed": _percent([each.none > doubt for each in lacking]),
        "missing_sense_withheld": _percent([each.probabilities.max() < cut for each in lacking]),
    }


def _rates(truth: np.ndarray, answers: Sequence[str | None]) -> dict[str, float]:
    """Where most matches are right, the accuracy hides how few of the others are rejected."""
    is_right, has_sense = truth == np.array(answers, object), truth.astype(bool)
    rates = {"accuracy": _percent(is_right)}
    if not has_sense.all():
        rates |= {"right_uses_kept": _percent(is_right[has_sense])} if has_sense.any() else {}
        rates["other_uses_rejected"] = _percent(is_right[~has_sense])
    return rates


def _scores(
    tagger: "Tagger",
    met: list["Label"],
    verdicts: list["Verdict"],
    unfound: list["Label"],
    given: int,
    sentence_encoder: Source,
) -> TagScores:
    """The labels that are `unfound` get no sense, from the tagger and the baselines alike."""
    fair, nothing = met + unfound, [None] * len(unfound)
    mentions, choices = [label.mention for label in fair], [each.senses for each in verdicts]
    truth = np.array([label.sense and label.sense.sense_id for label in fair], object)
    tags = list(map(tagger.decide, mentions, verdicts))
    best = [verdict.ranked()[0] for verdict in verdicts]

    def ids(senses: Iterable["Sense"]) -> list[str | None]:
        """Two words that look alike may both have a sense 1."""
        return [
            s.sense_id if s.concept == label.concept else f"{s.concept}: {s.sense_id}"
            for s, label in zip(senses, met, strict=True)
        ]

    chosen = ids(sense for sense, _ in best)
    withheld = [tag.sense_id and each for tag, each in zip(tags, chosen, strict=True)]
    answers = np.array([*withheld, *nothing], object)
    confidence = np.array([probability for _, probability in best])
    is_best = truth[: len(met)] == np.array(chosen, object)
    metrics = _rates(truth, answers.tolist()) | {
        "accuracy_always_choosing": _percent(truth == [*chosen, *nothing]),
        "coverage": _percent([answer is not None for answer in answers]),
        "calibration_error": calibration_error(confidence, is_best),
    }
    # Giving every match a sense is what a search does. Among several, it has only their order.
    guesses = {"every match": [each[0] for each in choices]}
    if any(len(each) > 1 for each in choices):
        guesses["sentence encoder"] = by_sentence(mentions[: len(met)], choices, sentence_encoder)
    baselines = {name: _rates(truth, [*ids(senses), *nothing]) for name, senses in guesses.items()}
    notes = [f"{len(fair):,} mentions of {len({label.concept for label in fair}):,} words."]
    if unfound:
        notes.append(f"{len(unfound):,} of them are not found as their word, and so get no sense.")
    if len(fair) < given:
        notes.append(f"{given - len(fair):,} more are also examples, and are not scored.")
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
        | {"probability": [*(tag.probability for tag in tags), *nothing]}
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
    is_right, has_sense = answers == truth, truth.astype(bool)
    shares = {"accuracy": is_right, "right_uses_kept": is_right[has_sense]}
    shares["other_uses_rejected"] = is_right[~has_sense]
    intervals = {name: bootstrap(each) for name, each in shares.items() if name in metrics}
    return TagScores(metrics, intervals, baselines, notes, predictions, thresholds, confusions)


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """The mean gap, in points, between a probability and how often it is right, over ten bins."""
    bins = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    return 100 * float(np.abs(np.bincount(bins, confidence - is_right)).sum() / len(bins))


def _percent(outcomes: Any) -> float:
    return 100 * float(np.mean(outcomes))
