"""Fit the weights of a tagger's evidence, on labelled mentions that its heads never saw."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from amended.encoders.layout import Calibration
from amended.senses.calibration import Evidence, weigh
from amended.senses.scoring import Choices, Scorer

NONE_SHARE = 0.05
"""The share of mentions assumed, while fitting, to use a sense that the glossary lacks."""
MAX_EXAMPLES = 5
_BOUNDS = {
    "temperature": (0.005, 1),
    "none_similarity": (-1, 1),
    "example_weight": (0, 5),
    "example_similarity": (-1, 1),
    "undefined_similarity": (-1, 1),
    "topic_weight": (0, 5),
}


class Trial(NamedTuple):
    """The evidence on one mention, as a value for each sense, and which senses are right."""

    evidence: Evidence
    is_right: np.ndarray
    is_taught: bool = False


def trials(
    scorer: Scorer, vectors: np.ndarray, choices: Sequence[Choices], answers: Sequence[Collection]
) -> list[Trial]:
    """Each mention under its glossary as it is, and as a user might have it after corrections.

    In the second, some senses have the word's other mentions as their examples, and a few of
    those senses have no definition.
    """
    generator, found = np.random.default_rng(0), []
    for senses, rows, evidence in scorer.evidence(vectors, choices):
        uses = defaultdict(list)
        for row in rows:
            for column in (at for at, s in enumerate(senses) if s.sense_id in answers[row]):
                uses[column].append(row)
        for at, row in enumerate(rows):
            is_right = np.array([sense.sense_id in answers[row] for sense in senses])
            own = Evidence(*(each[at] if each.ndim == 2 else each for each in evidence))
            found.append(Trial(own, is_right))
            taught = Evidence(*(each.copy() for each in own))
            for column, used in uses.items():
                others = generator.permutation([each for each in used if each != row])
                if len(others := others[: generator.integers(MAX_EXAMPLES + 1)]):
                    taught.to_examples[column] = vectors[others].mean(axis=0) @ vectors[row]
                    taught.examples[column] = len(others)
                    taught.is_defined[column] &= generator.random() > 0.2
            # Where the true sense has no other use, having examples would speak against a sense.
            if all(len(uses[column]) > 1 for column in np.flatnonzero(is_right).tolist()):
                found.append(Trial(taught, is_right, is_taught=True))
    return found


def fit_calibration(found: Sequence[Trial], start: Calibration) -> Calibration:
    """Maximise the likelihood of the right senses, and of none once they are taken away."""
    from scipy.optimize import minimize  # Slow to import.

    lengths = np.array([len(trial.is_right) for trial in found])
    is_there = np.arange(lengths.max()) < lengths[:, None]

    def padded(rows: Sequence[np.ndarray]) -> np.ndarray:
        # In float32, the small steps that estimate the gradient would be lost.
        grid = np.zeros(is_there.shape, bool if rows[0].dtype == bool else float)
        grid[is_there] = np.concatenate(rows)
        return grid

    evidence = Evidence(*map(padded, zip(*(trial.evidence for trial in found), strict=True)))
    is_right = padded([trial.is_right for trial in found])
    whole = evidence._replace(prior=np.where(is_there, evidence.prior, -np.inf))
    lacking = whole._replace(prior=np.where(is_right, -np.inf, whole.prior))

    first = np.array([getattr(start, name) for name in _BOUNDS])

    def at(point: np.ndarray) -> Calibration:
        return start.model_copy(update=dict(zip(_BOUNDS, map(float, point), strict=True)))

    def loss(point: np.ndarray) -> float:
        known = (weigh(at(point), whole)[:, :-1] * is_right).sum(axis=1)
        unknown = weigh(at(point), lacking)[:, -1]
        likelihoods = np.log(np.stack([known, unknown]) + 1e-12).mean(axis=1)
        # A few mentions, all of them easy, would otherwise make the tagger certain of everything.
        drift = np.append(np.log(point[0] / first[0]), point[1:] - first[1:])
        return -likelihoods @ [1 - NONE_SHARE, NONE_SHARE] + 2 * drift @ drift / len(found)

    return at(minimize(loss, first, bounds=list(_BOUNDS.values())).x)
