"""Sampling a continuation, with a random state that no other call shares."""

import math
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
    finish_reason: Literal["stop", "length"]


@torch.no_grad()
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
    if max_tokens < 0:
        raise InputError(f"max_tokens must not be negative, but is {max_tokens}.")
    if not 0 <= temperature < math.inf:
        raise InputError(f"temperature must be 0 or more, but is {temperature}.")
    if not 0 <= top_p <= 1:
        raise InputError(f"top_p must be between 0 and 1, but is {top_p}.")
    if "" in stops:
        raise InputError("A stop sequence must not be empty.")
    vocabulary = network.vocabulary
    ids = vocabulary.encode(prompt)
    given, start = len(ids), len(vocabulary.decode(ids))
    if 1 + given + max_tokens > network.max_tokens:
        raise InputError(
            f"The prompt has {given} tokens and max_tokens is {max_tokens}, but the "
            f"model has room for {network.max_tokens - 1} in all."
        )
    generator = torch.Generator()
    generator.manual_seed(generator.seed() if seed is None else seed % 2**64)
    text, unread, cache = "", [vocabulary.start_id, *ids], None
    for count in range(1, max_tokens + 1):
        states, cache = network.states(torch.tensor([unread], device=network.device), cache=cache)
        logits = network.logits(states[0, -1]).cpu().double()
        token = int(logits.argmax())
        if temperature:
            scaled = (logits - logits.max()) / temperature
            if top_p < 1:
                scaled = TopPLogitsWarper(top_p)(None, scaled[None])[0]
            token = int(torch.multinomial(scaled.softmax(dim=0), 1, generator=generator))
        if token == vocabulary.tokenizer.eos_token_id:
            return Completion(text, given, count, "stop")
        ids, unread = [*ids, token], [token]
        text = vocabulary.decode(ids)[start:]  # A token alone may be part of a character.
        if found := [text.index(stop) for stop in stops if stop in text]:
            return Completion(text[: min(found)], given, count, "stop")
    return Completion(text, given, max_tokens, "length")
