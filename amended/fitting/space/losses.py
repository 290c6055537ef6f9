"""The paper's two losses (section 3.2), on a matrix of scores.

Row i is a query and `answers[i]` the column that belongs to it. `related` marks every pair that is
known to be true. Apart from the answer these are left out, since they are not negatives.
"""

import torch
from torch import Tensor
from torch.nn import functional


def info_nce(logits: Tensor, answers: Tensor, related: Tensor) -> Tensor:
    """The mean negative log-probability of the answer, in a softmax over its row.

    The paper's formula lacks the logarithm; the authors' code has it.
    """
    ignored = related & ~_is_answer(logits, answers)
    return functional.cross_entropy(logits.masked_fill(ignored, -torch.inf), answers)


def binary_cross_entropy(logits: Tensor, answers: Tensor, related: Tensor) -> Tensor:
    """The paper's sum over positives and negatives, per row.

    Dividing by rows, and not by pairs, keeps the mean over workers equal to one worker's loss.
    """
    is_answer = _is_answer(logits, answers)
    losses = functional.softplus(torch.where(is_answer, -logits, logits))
    return losses.masked_fill(related & ~is_answer, 0).sum() / len(logits)


def _is_answer(logits: Tensor, answers: Tensor) -> Tensor:
    return torch.arange(logits.shape[1], device=logits.device) == answers[:, None]
