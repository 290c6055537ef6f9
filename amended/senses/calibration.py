"""From evidence to the probability of each sense, and of none.

Two weighted sums of the same figures answer two questions. `choosing` says which of the word's
senses is meant, if one is. `fitting` says whether any is.
"""

import numpy as np
from scipy.special import expit

from amended.encoders.layout import Calibration, Weights
from amended.senses.evidence import Evidence

COUNT_POWER = 0.7
"""To which a sense's share of the counts is raised, in training and in tagging alike."""
RAREST_SHARE = 0.002
"""Added to each sense's share of the counts, so that a count of 0 rules nothing out."""
LEAST_IF_EXHAUSTIVE = 3
"""In log odds. A glossary that has all of a word's ordinary senses seldom lacks the right one."""
IF_UNMISTAKABLE = 4.6
"""In log odds, which is 99%."""
SUREST = 25
"""In log odds. Certainty is kept for what a user or a document has said."""
OF_EXAMPLES = ("examples", "like_examples", "example_expression", "confirmed_here")


def weigh(weights: Weights, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The probability of each sense of each mention, and of none for each mention."""
    shares = evidence.shares(evidence.total(weights.choosing))
    odds = log_odds(weights, evidence).clip(-SUREST, SUREST)
    return shares * expit(odds).repeat(evidence.sizes), expit(-odds)


def log_odds(weights: Weights, evidence: Evidence) -> np.ndarray:
    """That each mention has one of its senses. A cleared tag can only lower them."""
    note_support(weights, evidence)
    doubts = evidence.total(weights.clearing)[evidence.firsts].clip(max=0)
    odds = evidence.log_sum(evidence.total(weights.fitting))
    odds[evidence["unmistakable"][evidence.firsts] > 0] = IF_UNMISTAKABLE
    is_exhaustive = evidence["exhaustive"][evidence.firsts] > 0
    return np.where(is_exhaustive, odds.clip(min=LEAST_IF_EXHAUSTIVE), odds) + doubts


def note_support(weights: Weights, evidence: Evidence) -> None:
    """Add the figure for what a sense's examples say of it, as they said it in choosing.

    Unlike examples favour the other senses, but do not make a definition fit any worse.
    """
    said = evidence.total({name: weights.choosing.get(name, 0) for name in OF_EXAMPLES})
    evidence["support"][:] = np.where(evidence["undefined"], said, said.clip(min=0))


def weights_of(scale: Calibration) -> Weights:
    """A model's fitted weights. One that has none goes by the scale of its cosines alone."""
    if scale.weights:
        return scale.weights
    cosine = 1 / scale.temperature
    example = scale.example_weight * cosine
    neutral, same = example * scale.example_similarity, example * (1 - scale.example_similarity)
    sense = {
        "definition": cosine,
        "clear_topic": scale.topic_weight * cosine,
        "undefined": scale.undefined_similarity * cosine,
        "counts": 1,
        "part_of_speech": 1,
    }
    return Weights(
        choosing=sense | {"examples": -neutral, "like_examples": example},
        fitting=sense | {"always": -scale.none_similarity * cosine, "support": 1, "many_senses": 1},
        clearing={"cleared": neutral, "like_cleared": -example, "cleared_expression": -same},
    )


def probabilities(scale: Calibration, similarities: np.ndarray) -> np.ndarray:
    """By the cosines alone, (mentions, senses) padded with -inf, to (mentions, senses + 1)."""
    none = np.full((len(similarities), 1), scale.none_similarity)
    logits = np.hstack([similarities, none]) / scale.temperature
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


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
