"""From a mention's similarity to each definition, to the probability of each sense or of none."""

from typing import Self

import numpy as np
from pydantic import BaseModel

NONE_SHARE = 0.2
"""The share of mentions assumed, while fitting, to use a sense that the glossary lacks."""


class Calibration(BaseModel, frozen=True):
    """A softmax over the senses and one more choice, none, whose similarity is a constant."""

    temperature: float = 0.1
    none_similarity: float = 0.1

    def probabilities(self, similarities: np.ndarray) -> np.ndarray:
        """(mentions, senses) cosines, padded with -inf, to (mentions, senses + 1); none is last."""
        none = np.full((len(similarities), 1), self.none_similarity)
        logits = np.hstack([similarities, none]) / self.temperature
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    @classmethod
    def fit(cls, similarities: np.ndarray, answers: np.ndarray) -> Self:
        """Maximise the likelihood of the true senses, and of none once they are taken away."""
        from scipy.optimize import minimize  # Slow to import, and settings reach this module.

        rows, remaining = np.arange(len(answers)), without(similarities, answers)

        def loss(point: np.ndarray) -> float:
            candidate = cls(temperature=np.exp(point[0]), none_similarity=point[1])
            known = np.log(candidate.probabilities(similarities)[rows, answers]).mean()
            unknown = np.log(candidate.probabilities(remaining)[:, -1]).mean()
            return -((1 - NONE_SHARE) * known + NONE_SHARE * unknown)

        start = [np.log(0.1), similarities[rows, answers].mean()]
        best = minimize(loss, start, bounds=[(np.log(0.005), 0), (-1, 1)]).x
        return cls(temperature=np.exp(best[0]), none_similarity=best[1])


def without(similarities: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The similarities that a glossary lacking each mention's true sense would give."""
    return np.where(np.arange(similarities.shape[1]) == answers[:, None], -np.inf, similarities)
