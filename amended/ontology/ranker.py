"""A model of missing links that an ontology teaches itself, by hiding links and finding them.

Two logistic regressions read the same features. The first ranks a child's possible parents. The
second also sees how a parent fared against its rivals, and judges whether the link is missing.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from amended.ontology.features import Features, Lexicon, log_ranks
from amended.ontology.hierarchy import Hierarchy

PENALTY = 10.0
NEGATIVES = 50
"""Roughly how many wrong parents are sampled for each child."""
CELLS_PER_BATCH = 500_000

# Weights are shrunk towards these, so an ontology with few links or none still gets sound ranks.
PLACEMENT_PRIOR = {
    "similarity": 4.0,
    "nearest sibling": 4.0,
    "parent's name ends child": 3.0,
    "parent in definition": 2.0,
    "child's name in parent": -2.0,
    "parent: no child": -2.0,
}
JUDGEMENT_PRIOR = {"share": 1.0, "child: no parent": 1.0, "bias": -2.0}

_Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Trial:
    """A hierarchy with some links hidden, and the links that are considered in their place."""

    visible: Hierarchy
    hidden: Hierarchy
    children: np.ndarray
    weights: np.ndarray
    """How many candidates each (child, parent) stands for, or 0. It broadcasts over parents."""


@dataclass(frozen=True)
class Ranker:
    """The weights of both regressions, by feature."""

    placement: Mapping[str, float]
    judgement: Mapping[str, float]

    def probabilities(self, features: Features, children: np.ndarray) -> np.ndarray:
        """(children, concepts): how likely each link is to be missing. Rows are independent."""
        found = np.zeros((len(children), features.lexicon.size), dtype=np.float32)
        for batch, columns, possible in _batches(features, children):
            columns |= _rivalry(self.placement, columns, possible)
            found[batch] = special.expit(_logits(self.judgement, columns)) * possible
        return found


def fit_ranker(lexicon: Lexicon, trials: Sequence[Trial], generator: np.random.Generator) -> Ranker:
    """Fit both regressions to tell the trials' hidden links from their other candidates."""
    features = [Features(lexicon, trial.visible) for trial in trials]

    examples = _Examples()
    for trial, known in zip(trials, features, strict=True):
        children = np.intersect1d(trial.children, trial.hidden.links[:, 0])
        for batch, columns, possible in _batches(known, children):
            hidden = trial.hidden.parents[children[batch]].toarray() > 0
            sampled = generator.random(hidden.shape) < NEGATIVES / lexicon.size
            examples.add(columns, hidden, weights=possible & (hidden | sampled))
    placement = examples.fit(PLACEMENT_PRIOR)

    examples = _Examples()
    for trial, known in zip(trials, features, strict=True):
        for batch, columns, possible in _batches(known, trial.children):
            columns |= _rivalry(placement, columns, possible)
            hidden = trial.hidden.parents[trial.children[batch]].toarray() > 0
            # All close rivals are kept; the far ones are sampled, and weighted to make up for it.
            chance = np.where(hidden, 1, np.minimum(1, NEGATIVES / 4 / np.exp(columns["rank"])))
            sampled = possible & (generator.random(hidden.shape) < chance)
            examples.add(columns, hidden, weights=trial.weights[batch] * sampled / chance)
    return Ranker(placement, examples.fit(JUDGEMENT_PRIOR))


def _batches(
    features: Features, children: np.ndarray
) -> Iterator[tuple[slice, _Columns, np.ndarray]]:
    size = max(1, CELLS_PER_BATCH // features.lexicon.size)
    for start in range(0, len(children), size):
        batch = slice(start, start + size)
        columns = features(children[batch]) | {"bias": np.ones(1)}
        yield batch, columns, features.possible(children[batch])


def _rivalry(placement: Mapping[str, float], columns: _Columns, possible: np.ndarray) -> _Columns:
    logits = np.where(possible, _logits(placement, columns), -1e4)
    return {
        "share": np.maximum(special.log_softmax(logits, axis=1), -30),
        "rank": log_ranks(logits),
    }


def _logits(weights: Mapping[str, float], columns: _Columns) -> np.ndarray:
    total = np.zeros_like(columns["similarity"])
    for name, weight in weights.items():
        total += np.float32(weight) * columns[name]
    return total


class _Examples:
    def __init__(self) -> None:
        self.names: list[str] = []
        self.parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def add(self, columns: _Columns, labels: np.ndarray, weights: np.ndarray) -> None:
        cells = weights.nonzero()
        inputs = [np.broadcast_to(column, labels.shape)[cells] for column in columns.values()]
        self.names = list(columns)
        self.parts.append((np.stack(inputs, 1, dtype=np.float32), labels[cells], weights[cells]))

    def fit(self, prior: Mapping[str, float]) -> dict[str, float]:
        """Logistic regression with a Gaussian prior on the standardised weights."""
        if not any(labels.any() for _, labels, _ in self.parts):
            return dict(prior)
        inputs, labels, weights = map(np.concatenate, zip(*self.parts, strict=True))
        bias = self.names.index("bias")
        means, scales = inputs.mean(axis=0, dtype=float), inputs.std(axis=0, dtype=float) + 0.05
        means[bias], scales[bias] = 0, 0.1  # The bias is left almost free.
        inputs = (inputs - means) / scales
        centre = np.array([prior.get(name, 0) for name in self.names]) * scales

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            logits, shift = inputs @ values, values - centre
            misfit = weights @ (np.logaddexp(0, logits) - labels * logits)
            slope = (weights * (special.expit(logits) - labels)) @ inputs
            return misfit + PENALTY * shift @ shift / 2, slope + PENALTY * shift

        def curvature(values: np.ndarray) -> np.ndarray:
            chances = special.expit(inputs @ values)
            scaled = inputs * np.sqrt(weights * chances * (1 - chances))[:, None]
            return scaled.T @ scaled + PENALTY * np.eye(len(values))

        start = np.zeros(len(centre))
        start[bias] = special.logit(min(np.average(labels, weights=weights), 0.5)) * scales[bias]
        best = optimize.minimize(
            loss, start, jac=True, hess=curvature, method="trust-exact", options={"gtol": 1e-2}
        )
        fitted = best.x / scales
        fitted[bias] -= fitted @ means
        return dict(zip(self.names, fitted.tolist(), strict=True))
