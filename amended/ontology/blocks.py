"""The benchmark's F1, which is taken over a block of nodes by templates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amended.ontology.templates import Labels

THRESHOLDS = np.arange(1, 1000) / 1000


class Score(NamedTuple):
    """Shares between 0 and 1; each is 0 where it is undefined."""

    precision: float
    recall: float
    f1: float


class Block:
    """The nodes and templates that occur in some held-out labels; its other cells are negatives.

    Cells are compared as sets of rules, so a rule reached from its body and its head counts once.
    """

    def __init__(self, labels: Labels, held_out: np.ndarray) -> None:
        self.nodes, self.templates = np.unique(held_out[:, 0]), np.unique(held_out[:, 1])
        known = labels.matrix()
        self.open = ~known[np.ix_(self.nodes, self.templates)]
        """The cells that are not training labels."""
        gold = np.unique(labels.rules(*held_out[~known[tuple(held_out.T)]].T))
        rules, self._rule_of_cell = np.unique(
            labels.rules(self.nodes[:, None], self.templates)[self.open], return_inverse=True
        )
        self._correct = np.isin(rules, gold)
        self.gold_count = len(gold)

    def score(self, predicted: np.ndarray) -> Score:
        """Judge a true or false prediction for each cell."""
        rules = np.unique(self._rule_of_cell[predicted[self.open]])
        correct = int(self._correct[rules].sum())
        return Score(
            precision=correct / max(len(rules), 1),
            recall=correct / max(self.gold_count, 1),
            f1=2 * correct / max(len(rules) + self.gold_count, 1),
        )

    def f1_curve(self, scores: np.ndarray) -> np.ndarray:
        """F1 at each of `THRESHOLDS`, when the cells that score strictly above it count."""
        best = np.zeros(len(self._correct))
        np.maximum.at(best, self._rule_of_cell, scores[self.open])
        predicted, correct = (
            len(rules) - np.searchsorted(np.sort(rules), THRESHOLDS, side="right")
            for rules in (best, best[self._correct])
        )
        return 2 * correct / np.maximum(predicted + self._correct.sum(), 1)


def best_threshold(curves: Sequence[np.ndarray]) -> float:
    """The threshold with the best mean F1; one half if there is nothing to go by."""
    return float(THRESHOLDS[np.mean(curves, axis=0).argmax()]) if curves else 0.5
