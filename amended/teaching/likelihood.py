"""Log-likelihoods of token sequences, with the work on a shared beginning done once."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from amended.encoders.batching import by_length
from amended.teaching.network import Network, Vectors

PADDING = -100
# A batch's logits, at 200 kB a token for GPT-2, are what limits it.
TOKENS_PER_BATCH = {"cpu": 768, "cuda": 16384}

Ids = Sequence[int]


def continuation_likelihoods(
    network: Network, new: Vectors, prefixes: Sequence[Ids], continuations: Sequence[Sequence[Ids]]
) -> Tensor:
    """Log p(continuation | prefix) as (prefixes, choices). Each prefix is run only once."""
    device, choices = network.device, len(continuations[0])
    before = pad(prefixes, device, side="left")
    targets = pad([ids for row in continuations for ids in row], device)
    present = before != PADDING
    with torch.no_grad():  # No training changes what a prefix holds.
        states, cache = network.states(before.clamp(min=0), new, present)
    # One distribution gives the first token of every choice.
    first = network.logits(states[:, -1], new).log_softmax(dim=-1)
    total = first.gather(1, targets[:, 0].view(-1, choices))
    if targets.shape[1] == 1:
        return total
    owner = torch.arange(len(prefixes), device=device).repeat_interleave(choices)
    cache.reorder_cache(owner)  # type: ignore[arg-type]
    # Padding comes last, where nothing that is scored can attend to it.
    present = functional.pad(present[owner], (0, targets.shape[1] - 1), value=True)
    states, _ = network.states(targets[:, :-1].clamp(min=0), new, present, cache)
    return total + _sum_over(network, new, states, targets[:, 1:]).view(-1, choices)


def sequence_likelihoods(
    network: Network, new: Vectors, sequences: Sequence[Ids], starts: Sequence[int] | None = None
) -> Tensor:
    """Each sequence's log-likelihood in one full pass, from its start (by default 1) on."""
    ids = pad(sequences, network.device)
    targets = ids[:, 1:]
    if starts is not None:
        positions = torch.arange(1, ids.shape[1], device=ids.device)
        targets = targets.masked_fill(positions < ids.new_tensor(starts)[:, None], PADDING)
    return _sum_over(network, new, network.states(ids[:, :-1].clamp(min=0), new)[0], targets)


@torch.no_grad()
def score_continuations(
    network: Network, new: Vectors, prefixes: Sequence[Ids], continuations: Sequence[Sequence[Ids]]
) -> Tensor:
    """`continuation_likelihoods` for any number of prefixes and choices, in bounded memory."""
    budget, choices = TOKENS_PER_BATCH[network.device.type], len(continuations[0])
    longest = [max(map(len, row)) for row in continuations]
    # Every choice also holds a copy of its prefix's cache, which costs less than a token does.
    costs = [n + len(prefix) // 8 for n, prefix in zip(longest, prefixes, strict=True)]
    sizes = [max(cost * choices, len(p)) for cost, p in zip(costs, prefixes, strict=True)]
    scores = torch.empty(len(prefixes), choices)
    for rows in by_length(sizes, budget):
        step = max(budget // costs[rows[0]], 1) if len(rows) == 1 else choices
        for first in range(0, choices, step):
            some = [continuations[row][first : first + step] for row in rows]
            part = continuation_likelihoods(network, new, [prefixes[row] for row in rows], some)
            scores[rows, first : first + step] = part.cpu()
    return scores


@torch.no_grad()
def score_sequences(
    network: Network, new: Vectors, sequences: Sequence[Ids], starts: Sequence[int] | None = None
) -> Tensor:
    """`sequence_likelihoods` for any number of sequences, in bounded memory."""
    scores = torch.empty(len(sequences))
    for rows in batches_of(sequences, network.device):
        some = None if starts is None else [starts[row] for row in rows]
        scores[rows] = sequence_likelihoods(network, new, [sequences[r] for r in rows], some).cpu()
    return scores


@torch.no_grad()
def last_states(network: Network, sequences: Sequence[Ids]) -> Tensor:
    """The state after the last token of each sequence of base ids."""
    result = network.tables.outputs.new_empty(len(sequences), network.tables.outputs.shape[1])
    for rows in batches_of(sequences, network.device):
        ids = pad([sequences[row] for row in rows], network.device)
        states, _ = network.states(ids.clamp(min=0), network.no_vectors())
        result[rows] = states[torch.arange(len(rows)), (ids != PADDING).sum(dim=1) - 1]
    return result


def batches_of(sequences: Sequence[Ids], device: torch.device) -> Iterator[np.ndarray]:
    """Row numbers in batches of similar length."""
    return by_length([len(ids) for ids in sequences], TOKENS_PER_BATCH[device.type])


def pad(sequences: Sequence[Ids], device: torch.device, side: str = "right") -> Tensor:
    """A (rows, longest) grid of ids."""
    rows = [torch.tensor(ids, dtype=torch.long) for ids in sequences]
    return pad_sequence(rows, True, PADDING, side).to(device)


def _sum_over(network: Network, new: Vectors, states: Tensor, targets: Tensor) -> Tensor:
    scored = targets != PADDING  # The output layer is a third of the work: skip the rest.
    logits = network.logits(states[scored], new)
    losses = functional.cross_entropy(logits, targets[scored], reduction="none")
    return -losses.new_zeros(targets.shape).masked_scatter(scored, losses).sum(dim=1)
