"""From a mention's similarity to each definition, to the probability of each sense or of none."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel

NONE_SHARE = 0.2
"""The share of mentions assumed, while fitting, to use a sense that the glossary lacks."""


PARTS_OF_SPEECH = ("noun", "verb", "adjective", "adverb", "other")
RAREST_SHARE = 0.002
"""Added to each sense's share of the counts, so that a count of 0 rules nothing out."""


class Evidence(NamedTuple):
    """What speaks for each sense of a word, for some of its mentions."""

    to_definitions: np.ndarray  # (mentions, senses) cosines
    to_examples: np.ndarray  # (mentions, senses) mean cosines
    is_defined: np.ndarray  # (senses,)
    examples: np.ndarray  # (senses,) how many each has
    prior: np.ndarray  # (senses,) from `log_prior`
    agreement: np.ndarray  # (mentions, senses) the probability of the sense's part of speech


class Calibration(BaseModel, frozen=True):
    """A softmax over the senses and one more choice, none, whose similarity is a constant."""

    temperature: float = 0.1
    none_similarity: float = 0.1
    example_weight: float = 1.5
    """What many examples count for beside a definition; k of them have k / (k + 2) of this."""
    example_similarity: float = 0.25
    """The cosine to an example that speaks neither for its sense nor against it."""
    undefined_similarity: float = 0.25
    """Stands in for the cosine to a definition that is missing."""
    count_weight: float = 0.7
    """The power to which a sense's share of the counts is raised."""

    def weigh(self, evidence: Evidence) -> np.ndarray:
        """The probabilities that all the evidence gives, (mentions, senses + 1); none is last."""
        # Measured from a neutral cosine, or one example would draw every mention to its sense.
        lead = evidence.to_examples - self.example_similarity
        trust = evidence.examples / (evidence.examples + np.where(evidence.is_defined, 2, 0.5))
        odds = self.count_weight * evidence.prior + np.log(evidence.agreement + 1e-9)
        defined = np.where(evidence.is_defined, evidence.to_definitions, self.undefined_similarity)
        before, change = defined + self.temperature * odds, self.example_weight * trust * lead
        # Unlike examples favour the other senses, but do not make a definition fit any worse.
        gain = np.where(evidence.is_defined, change.clip(min=0), change)
        fitting, none = np.hsplit(self.probabilities(before + gain), [-1])
        senses = self.probabilities(before + change)[:, :-1]
        senses *= fitting.sum(axis=1, keepdims=True) / senses.sum(axis=1, keepdims=True).clip(
            min=1e-300
        )
        return np.hstack([senses, none])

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


def log_prior(counts: np.ndarray) -> np.ndarray:
    """0 for the commonest sense. One whose count is NaN is taken to be an average one."""
    if not np.nansum(counts):
        return np.zeros(len(counts))
    counts = np.nan_to_num(counts, nan=np.nanmean(counts))
    shares = counts / counts.sum() + RAREST_SHARE
    return np.log(shares / shares.max())


def without(similarities: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The similarities that a glossary lacking each mention's true sense would give."""
    return np.where(np.arange(similarities.shape[1]) == answers[:, None], -np.inf, similarities)
