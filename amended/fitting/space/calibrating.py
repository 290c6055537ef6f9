"""Fit the scale of a trained space's cosines, on examples whose sense is known."""

import numpy as np

from amended.encoders.layout import Calibration
from amended.senses.calibration import probabilities, without

NONE_SHARE = 0.2
"""The share of mentions assumed, while fitting, to use a sense that the glossary lacks."""


def fit_to_definitions(similarities: np.ndarray, answers: np.ndarray) -> Calibration:
    """Maximise the likelihood of the true senses, and of none once they are taken away."""
    from scipy.optimize import minimize  # Slow to import, and settings reach this module.

    rows, remaining = np.arange(len(answers)), without(similarities, answers)

    def loss(point: np.ndarray) -> float:
        candidate = Calibration(temperature=np.exp(point[0]), none_similarity=point[1])
        known = np.log(probabilities(candidate, similarities)[rows, answers]).mean()
        unknown = np.log(probabilities(candidate, remaining)[:, -1]).mean()
        return -((1 - NONE_SHARE) * known + NONE_SHARE * unknown)

    start = [np.log(0.1), similarities[rows, answers].mean()]
    best = minimize(loss, start, bounds=[(np.log(0.005), 0), (-1, 1)]).x
    return Calibration(temperature=np.exp(best[0]), none_similarity=best[1])
