"""Sampling a continuation, with a random state that no other call shares."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import torch
from transformers import TopPLogitsWarper

from amended.errors import InputError
from amended.teaching.network import Network


@dataclass(frozen=True)
class Completion:
    """The text that follows a prompt, with OpenAI's account of it."""

    text: str
    prompt_tokens: int
    completion_tokens: int
    finish_reason: Literal["stop", "length"] | None
    """None while more is to come."""


def complete(
    network: Network,
    prompt: str,
    max_tokens: int,
    temperature: float,
    top_p: float,
    seed: int | None,
    stops: list[str],
) -> Completion:
    """Sample until the end-of-text token, a stop sequence or `max_tokens`."""
    steps = continuations(network, prompt, max_tokens, temperature, top_p, seed, stops)
    return deque(steps, maxlen=1).pop()


def continuations(
    network: Network,
    prompt: str,
    max_tokens: int,
    temperature: float,
    top_p: float,
    seed: int | None,
    stops: list[str],
) -> Iterator[Completion]:
    """The completion so far, after each token. Each text begins with the one before it.

    The arguments are checked at once, and a token is computed only when it is asked for.
    """
    if max_tokens < 0:
        raise InputError(f"max_tokens must not be negative, but is {max_tokens}.")
    if not 0 <= temperature < math.inf:
        raise InputError(f"temperature must be 0 or more, but is {temperature}.")
    if not 0 <= top_p <= 1:
        raise InputError(f"top_p must be between 0 and 1, but is {top_p}.")
    if "" in stops:
        raise InputError("A stop sequence must not be empty.")
    ids = network.vocabulary.encode(prompt)
    if 1 + len(ids) + max_tokens > network.max_tokens:
        raise InputError(
            f"The prompt has {len(ids)} tokens and max_tokens is {max_tokens}, but the "
            f"model has room for {network.max_tokens - 1} in all."
        )
    return _spelt_out(
        network, ids, _sample(network, ids, temperature, top_p, seed), max_tokens, stops
    )


@torch.no_grad()
def _sample(
    network: Network, ids: list[int], temperature: float, top_p: float, seed: int | None
) -> Iterator[int]:
    """The tokens that follow, without end."""
    generator = torch.Generator()
    generator.manual_seed(generator.seed() if seed is None else seed % 2**64)
    unread, cache = [network.vocabulary.start_id, *ids], None
    while True:
        states, cache = network.states(torch.tensor([unread], device=network.device), cache=cache)
        logits = network.logits(states[0, -1]).cpu().double()
        token = int(logits.argmax())
        if temperature:
            scaled = (logits - logits.max()) / temperature
            if top_p < 1:
                scaled = TopPLogitsWarper(top_p)(None, scaled[None])[0]
            token = int(torch.multinomial(scaled.softmax(dim=0), 1, generator=generator))
        yield token
        unread = [token]


def _spelt_out(
    network: Network, ids: list[int], tokens: Iterator[int], max_tokens: int, stops: list[str]
) -> Iterator[Completion]:
    vocabulary = network.vocabulary
    text, given, start = "", len(ids), len(vocabulary.decode(ids))
    for count in range(1, max_tokens + 1):
        if (token := next(tokens)) == vocabulary.tokenizer.eos_token_id:
            yield Completion(text, given, count, "stop")
            return
        ids = [*ids, token]
        text = vocabulary.decode(ids)[start:]  # A token alone may be part of a character.
        if found := [text.index(stop) for stop in stops if stop in text]:
            yield Completion(text[: min(found)], given, count, "stop")
            return
        yield Completion(_settled(text, stops), given, count, None)
    yield Completion(text, given, max_tokens, "length")


def _settled(text: str, stops: list[str]) -> str:
    """The text less an ending that may yet become a whole character, or a stop sequence."""
    text = text.rstrip("\N{REPLACEMENT CHARACTER}")
    first = max(len(text) - max(map(len, stops), default=0), 0)
    undecided = (at for at in range(first, len(text)) for s in stops if s.startswith(text[at:]))
    return text[: next(undecided, len(text))]
