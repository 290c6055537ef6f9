"""From a mention's similarity to each definition, to the probability of each sense or of none."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel

NONE_SHARE = 0.2
"""The share of mentions assumed, while fitting, to use a sense that the glossary lacks."""


PARTS_OF_SPEECH = ("noun", "verb", "adjective", "adverb", "other")
FAINT_TOPIC, FEW_SENSES = 0.1, 3
COUNT_POWER = 0.7
"""To which a sense's share of the counts is raised, in training and in tagging alike."""
RAREST_SHARE = 0.002
"""Added to each sense's share of the counts, so that a count of 0 rules nothing out."""


class Evidence(NamedTuple):
    """What speaks for each sense of a word, for some of its mentions."""

    to_definitions: np.ndarray  # (mentions, senses) cosines
    topic: np.ndarray  # (mentions, senses) from `shared_topic`
    to_examples: np.ndarray  # (mentions, senses) mean cosines
    is_defined: np.ndarray  # (senses,)
    examples: np.ndarray  # (senses,) how many each has, with a short one as a fraction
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

    topic_weight: float = 0
    """What a shared topic counts for beside the cosine."""

    def weigh(self, evidence: Evidence) -> np.ndarray:
        """The probabilities that all the evidence gives, (mentions, senses + 1); none is last."""
        defined = evidence.to_definitions + self.topic_weight * evidence.topic
        # The more senses a glossary lists for a word, the less likely it is to lack one.
        listed = np.isfinite(evidence.prior).sum(axis=-1, keepdims=True)
        thoroughness = 3 * np.log(np.maximum(listed / (FEW_SENSES + 1), 1))
        odds = evidence.prior + np.log(evidence.agreement + 1e-9) + thoroughness
        before = np.where(evidence.is_defined, defined, self.undefined_similarity)
        before = before + self.temperature * odds

        trust = evidence.examples / (evidence.examples + np.where(evidence.is_defined, 2, 1))
        # Measured from a neutral cosine, or one example would draw every mention to its sense.
        lead = evidence.to_examples - self.example_similarity
        # Unlike examples favour the other senses, but do not make a definition fit any worse.
        gain = self.example_weight * trust * np.where(evidence.is_defined, lead.clip(min=0), lead)
        fitting, none = np.hsplit(self.probabilities(before + gain), [-1])

        # What is neutral depends on the word, and the examples of several senses show it.
        known = (evidence.examples > 0) & np.isfinite(evidence.prior)
        count = known.sum(axis=-1, keepdims=True)
        usual = (lead * known).sum(axis=-1, keepdims=True) / (count + 0.5) * (count > 1)
        senses = self.probabilities(before + self.example_weight * trust * (lead - usual))[:, :-1]
        total = senses.sum(axis=1, keepdims=True).clip(min=1e-300)
        return np.hstack([senses / total * fitting.sum(axis=1, keepdims=True), none])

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


def shared_topic(cosines: np.ndarray) -> np.ndarray:
    """How clearly mentions share a topic with each definition, from (mentions, senses) cosines.

    A topic tells a violin's bow from a ship's. But a faint one is noise, and the more finely a
    glossary divides a word, the less its senses differ in topic.
    """
    return (cosines - FAINT_TOPIC).clip(min=0) * min(1, FEW_SENSES / cosines.shape[1])


def log_prior(counts: np.ndarray) -> np.ndarray:
    """0 for the commonest sense. One whose count is NaN is taken to be an average one."""
    if not np.nansum(counts):
        return np.zeros(len(counts))
    counts = np.nan_to_num(counts, nan=np.nanmean(counts))
    shares = counts / counts.sum() + RAREST_SHARE
    return COUNT_POWER * np.log(shares / shares.max())


def without(similarities: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The similarities that a glossary lacking each mention's true sense would give."""
    return np.where(np.arange(similarities.shape[1]) == answers[:, None], -np.inf, similarities)
