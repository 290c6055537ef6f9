"""Log-likelihoods of token sequences, with the work on a shared beginning done once."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from amended.encoders.batching import by_length
from amended.errors import InputError
from amended.hardware import halving
from amended.teaching.network import Network

PADDING = -100
# A batch's logits, at 200 kB a token for GPT-2, are what limits it.
TOKENS_PER_BATCH = {"cpu": 768, "cuda": 16384}

Ids = Sequence[int]
Question = tuple[list[int], list[list[int]]]
"""A prefix that is given, and the continuations to choose from. All have equally many."""


def continuation_likelihoods(network: Network, questions: Sequence[Question]) -> Tensor:
    """Log p(continuation | prefix) as (questions, choices). Each prefix is run only once."""
    device, choices = network.device, len(questions[0][1])
    before = pad([prefix for prefix, _ in questions], device, side="left")
    targets = pad([ids for _, continuations in questions for ids in continuations], device)
    present = before != PADDING
    with torch.no_grad():  # No training changes what a prefix holds.
        states, cache = network.states(before.clamp(min=0), present)
    # One distribution gives the first token of every choice.
    first = network.logits(states[:, -1]).log_softmax(dim=-1)
    total = first.gather(1, targets[:, 0].view(-1, choices))
    if targets.shape[1] == 1:
        return total
    owner = torch.arange(len(questions), device=device).repeat_interleave(choices)
    cache.reorder_cache(owner)  # type: ignore[arg-type]
    # Padding comes last, where nothing that is scored can attend to it.
    present = functional.pad(present[owner], (0, targets.shape[1] - 1), value=True)
    states, _ = network.states(targets[:, :-1].clamp(min=0), present, cache)
    return total + _sum_over(network, states, targets[:, 1:]).view(-1, choices)


def sequence_likelihoods(network: Network, sequences: Sequence[Ids], starts: Ids) -> Tensor:
    """Each sequence's log-likelihood from its start on, in one pass that training can follow."""
    ids = pad(sequences, network.device)
    positions = torch.arange(1, ids.shape[1], device=ids.device)
    targets = ids[:, 1:].masked_fill(positions < ids.new_tensor(starts)[:, None], PADDING)
    return _sum_over(network, network.states(ids[:, :-1].clamp(min=0))[0], targets)


@torch.no_grad()
def answer(network: Network, questions: Sequence[Question]) -> Tensor:
    """`continuation_likelihoods` for any number of questions and choices, in bounded memory."""
    budget, choices = TOKENS_PER_BATCH[network.device.type], len(questions[0][1])
    given, longest = np.array([(len(ids), max(map(len, rest))) for ids, rest in questions]).T
    if (tokens := max(given + longest)) > network.max_tokens:
        raise InputError(f"This takes {tokens} tokens, and the model reads {network.max_tokens}.")
    # Every choice also holds a copy of its prefix's cache, which costs less than a token does.
    costs = longest + given // 8
    scores = torch.empty(len(questions), choices)

    def score(rows: np.ndarray, columns: range) -> None:
        part = slice(columns.start, columns.stop)
        some = [(questions[row][0], questions[row][1][part]) for row in rows]
        scores[rows, part] = continuation_likelihoods(network, some).cpu()

    def score_rows(rows: np.ndarray) -> None:
        if len(rows) > 1:
            score(rows, range(choices))
            return
        step = max(budget // costs[rows[0]], 1)
        for first in range(0, choices, step):
            halving(partial(score, rows), range(choices)[first : first + step])

    for rows in by_length(np.maximum(costs * choices, given).tolist(), budget):
        halving(score_rows, rows)
    return scores


@torch.no_grad()
def last_states(network: Network, sequences: Sequence[Ids]) -> Tensor:
    """The state after the last token of each sequence of base ids."""
    result = network.tables.outputs.new_empty(len(sequences), network.tables.outputs.shape[1])

    def read(rows: np.ndarray) -> None:
        ids = pad([sequences[row] for row in rows], network.device)
        states, _ = network.states(ids.clamp(min=0))
        result[rows] = states[torch.arange(len(rows)), (ids != PADDING).sum(dim=1) - 1]

    for rows in by_length([*map(len, sequences)], TOKENS_PER_BATCH[network.device.type]):
        halving(read, rows)
    return result


def pad(sequences: Sequence[Ids], device: torch.device, side: str = "right") -> Tensor:
    """A (rows, longest) grid of ids."""
    rows = [torch.tensor(ids, dtype=torch.long) for ids in sequences]
    return pad_sequence(rows, True, PADDING, side).to(device)


def _sum_over(network: Network, states: Tensor, targets: Tensor) -> Tensor:
    scored = targets != PADDING  # The output layer is a third of the work: skip the rest.
    logits = network.logits(states[scored])
    losses = functional.cross_entropy(logits, targets[scored], reduction="none")
    return -losses.new_zeros(targets.shape).masked_scatter(scored, losses).sum(dim=1)
