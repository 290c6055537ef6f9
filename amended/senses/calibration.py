"""From a mention's similarity to each definition, to the probability of each sense or of none."""

from typing import NamedTuple

import numpy as np

from amended.encoders.layout import Calibration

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


def weigh(calibration: Calibration, evidence: Evidence) -> np.ndarray:
    """The probabilities that all the evidence gives, (mentions, senses + 1); none is last."""
    defined = evidence.to_definitions + calibration.topic_weight * evidence.topic
    # The more senses a glossary lists for a word, the less likely it is to lack one.
    listed = np.isfinite(evidence.prior).sum(axis=-1, keepdims=True)
    thoroughness = 3 * np.log(np.maximum(listed / (FEW_SENSES + 1), 1))
    odds = evidence.prior + np.log(evidence.agreement + 1e-9) + thoroughness
    before = np.where(evidence.is_defined, defined, calibration.undefined_similarity)
    before = before + calibration.temperature * odds

    trust = evidence.examples / (evidence.examples + np.where(evidence.is_defined, 2, 1))
    # Measured from a neutral cosine, or one example would draw every mention to its sense.
    lead = evidence.to_examples - calibration.example_similarity
    # Unlike examples favour the other senses, but do not make a definition fit any worse.
    gain = (
        calibration.example_weight * trust * np.where(evidence.is_defined, lead.clip(min=0), lead)
    )
    fitting, none = np.hsplit(probabilities(calibration, before + gain), [-1])

    # What is neutral depends on the word, and the examples of several senses show it.
    known = (evidence.examples > 0) & np.isfinite(evidence.prior)
    count = known.sum(axis=-1, keepdims=True)
    usual = (lead * known).sum(axis=-1, keepdims=True) / (count + 0.5) * (count > 1)
    senses = probabilities(
        calibration, before + calibration.example_weight * trust * (lead - usual)
    )[:, :-1]
    total = senses.sum(axis=1, keepdims=True).clip(min=1e-300)
    return np.hstack([senses / total * fitting.sum(axis=1, keepdims=True), none])


def probabilities(calibration: Calibration, similarities: np.ndarray) -> np.ndarray:
    """(mentions, senses) cosines, padded with -inf, to (mentions, senses + 1); none is last."""
    none = np.full((len(similarities), 1), calibration.none_similarity)
    logits = np.hstack([similarities, none]) / calibration.temperature
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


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
