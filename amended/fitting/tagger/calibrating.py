"""Fit the weights of a tagger's evidence, on labelled mentions that its heads never saw."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from amended.encoders.layout import Weights
from amended.senses.calibration import note_support
from amended.senses.evidence import Evidence

Signs = Mapping[str, int]
"""The figures to fit. One with 1 can only speak for a sense, and one with -1 only against it."""


def _signs(rising: str, falling: str = "", free: str = "") -> Signs:
    named = {1: rising, -1: falling, 0: free}
    return {name: sign for sign, names in named.items() for name in names.split()}


CHOOSING = _signs(
    "definition topic clear_topic counts part_of_speech shown_part_of_speech like_examples "
    "example_expression confirmed_here like_title like_nearby like_document other_uses "
    "lead_of_examples",
    "examples definition_beside_examples",
    "undefined",
)
FITTING = _signs(
    "definition topic support counts part_of_speech shown_part_of_speech neighbour_in_definition "
    "senses many_senses lead like_meant_sense sense_in_field in_field density like_title "
    "like_nearby like_document other_uses",
    "modified hyphenated compound compound_head capital name like_usual_sense field_to_be_in "
    "repeated_expression rivals",
    "always undefined ordinary ordinary_definition rivalled unchecked unchecked_definition field "
    "in_document lead_in_field",
)
CLEARING = _signs("cleared", "like_cleared cleared_expression cleared_here")
RESTRAINT = 3
"""How many mentions it takes to move a weight from where it started, by its figure's spread."""


class Trials(NamedTuple):
    """The evidence on some mentions, and what is true of them."""

    evidence: Evidence
    is_right: np.ndarray
    """For each sense of each mention."""
    worth: np.ndarray
    """What each mention counts for."""

    @property
    def has_sense(self) -> np.ndarray:
        return np.logical_or.reduceat(self.is_right, self.evidence.firsts)

    def take(self, is_kept: np.ndarray) -> "Trials":
        cells = is_kept.repeat(self.evidence.sizes)
        return Trials(self.evidence.take(is_kept), self.is_right[cells], self.worth[is_kept])

    @classmethod
    def joined(cls, parts: Sequence["Trials"]) -> "Trials":
        evidence, is_right, worth = zip(*parts, strict=True)
        return cls(Evidence.joined(evidence), np.concatenate(is_right), np.concatenate(worth))


def fit_weights(trials: Trials, start: Weights) -> Weights:
    """Maximise the likelihood of the answers, one question after another.

    A figure that no trial has keeps the weight that it starts with.
    """
    trials = trials.take(trials.evidence["unmistakable"][trials.evidence.firsts] == 0)
    is_cleared = trials.evidence["cleared"][trials.evidence.firsts] > 0
    plain, cleared = trials.take(~is_cleared), trials.take(is_cleared)
    asked = plain.take(plain.has_sense & (plain.evidence.sizes > 1))
    weights = start.model_copy(update={"choosing": _fit(asked, CHOOSING, start.choosing, _choice)})
    for each in (plain, cleared):
        note_support(weights, each.evidence)
    fitting = _fit(plain, FITTING, start.fitting, _fitness)
    odds = cleared.evidence.log_sum(cleared.evidence.total(fitting))

    def doubt(some: Trials, scores: np.ndarray) -> tuple[float, np.ndarray]:
        doubts, slopes = scores[some.evidence.firsts], np.zeros(len(scores))
        loss, errors = _logistic(some, odds + doubts.clip(max=0))
        slopes[some.evidence.firsts] = errors * (doubts <= 0)
        return loss, slopes

    clearing = _fit(cleared, CLEARING, start.clearing, doubt)
    return weights.model_copy(update={"fitting": fitting, "clearing": clearing})


def _choice(trials: Trials, scores: np.ndarray) -> tuple[float, np.ndarray]:
    evidence, right = trials.evidence, np.where(trials.is_right, scores, -np.inf)
    losses = evidence.log_sum(scores) - evidence.log_sum(right)
    slopes = evidence.shares(scores) - evidence.shares(right)
    return trials.worth @ losses, trials.worth.repeat(evidence.sizes) * slopes


def _fitness(trials: Trials, scores: np.ndarray) -> tuple[float, np.ndarray]:
    loss, errors = _logistic(trials, trials.evidence.log_sum(scores))
    return loss, errors.repeat(trials.evidence.sizes) * trials.evidence.shares(scores)


def _logistic(trials: Trials, odds: np.ndarray) -> tuple[float, np.ndarray]:
    has_sense = trials.has_sense
    losses = np.logaddexp(0, np.where(has_sense, -odds, odds))
    return trials.worth @ losses, trials.worth * (expit(odds) - has_sense)


def _fit(
    trials: Trials,
    signs: Signs,
    start: Mapping[str, float],
    loss_of: Callable[[Trials, np.ndarray], tuple[float, np.ndarray]],
) -> dict[str, float]:
    """`loss_of` takes each sense's weighted sum, and gives the loss and its slope in those sums."""
    from scipy.optimize import minimize  # Slow to import.

    if not (names := [name for name in signs if trials.evidence[name].any()]):
        return dict(start)
    figures = np.column_stack([trials.evidence[name] for name in names])
    is_constant = np.ptp(figures, axis=0) == 0
    spreads = np.where(is_constant, 1, figures.std(axis=0))
    figures /= spreads
    first = spreads * [start.get(name, 0) for name in names]
    rest = trials.evidence.total({name: each for name, each in start.items() if name not in names})
    restraint = np.where(is_constant, RESTRAINT / 100, RESTRAINT)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        loss, slopes = loss_of(trials, figures @ point + rest)
        pull = restraint * (point - first)
        return loss + pull @ (point - first) / 2, slopes @ figures + pull

    bounds = [{1: (0, None), -1: (None, 0), 0: (None, None)}[signs[name]] for name in names]
    best = minimize(objective, first, jac=True, bounds=bounds, options={"maxcor": 50}).x / spreads
    fitted = dict(start) | {name: round(float(w), 3) for name, w in zip(names, best, strict=True)}
    return {name: weight for name, weight in fitted.items() if weight}
