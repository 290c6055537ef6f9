"""Sampling a continuation, with a random state that no other call shares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor
from transformers import TopPLogitsWarper

from amended.errors import InputError
from amended.teaching.lexicon import Lexicon
from amended.teaching.network import Network


@dataclass(frozen=True)
class Completion:
    """The text that follows a prompt, with OpenAI's account of it."""

    text: str
    prompt_tokens: int
    completion_tokens: int
    finish_reason: Literal["stop", "length"]


@dataclass(frozen=True)
class Sampling:
    """OpenAI's settings. A temperature of 0 always takes the likeliest token."""

    max_tokens: int = 32
    temperature: float = 1.0
    top_p: float = 1.0
    seed: int | None = None
    stop: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.max_tokens < 0:
            raise InputError(f"max_tokens must not be negative, but is {self.max_tokens}.")
        if not 0 <= self.temperature < math.inf:
            raise InputError(f"temperature must be 0 or more, but is {self.temperature}.")
        if not 0 <= self.top_p <= 1:
            raise InputError(f"top_p must be between 0 and 1, but is {self.top_p}.")
        if "" in self.stops:
            raise InputError("A stop sequence must not be empty.")

    @property
    def stops(self) -> list[str]:
        return [self.stop] if isinstance(self.stop, str) else list(self.stop)

    def choose(self, logits: Tensor, generator: torch.Generator) -> int:
        if self.temperature == 0:
            return int(logits.argmax())
        scaled = (logits.cpu().double() - float(logits.max())) / self.temperature
        if self.top_p < 1:
            scaled = TopPLogitsWarper(self.top_p)(None, scaled[None])[0]
        return int(torch.multinomial(scaled.softmax(dim=0), 1, generator=generator))


@torch.no_grad()
def complete(network: Network, lexicon: Lexicon, prompt: str, sampling: Sampling) -> Completion:
    """Sample until the end-of-text token, a stop sequence or `max_tokens`."""
    vocabulary = lexicon.vocabulary
    ids = vocabulary.encode(prompt)
    given, start = len(ids), len(vocabulary.decode(ids))
    if 1 + given + sampling.max_tokens > network.max_tokens:
        raise InputError(
            f"The prompt has {given} tokens and max_tokens is {sampling.max_tokens}, but the "
            f"model has room for {network.max_tokens - 1} in all."
        )
    generator = torch.Generator()
    generator.manual_seed(generator.seed() if sampling.seed is None else sampling.seed % 2**64)
    text, unread, cache = "", [vocabulary.start_id, *ids], None
    for count in range(1, sampling.max_tokens + 1):
        batch = torch.tensor([unread], device=network.device)
        states, cache = network.states(batch, lexicon.rows, cache=cache)
        token = sampling.choose(network.logits(states[0, -1], lexicon.rows), generator)
        if token == vocabulary.tokenizer.eos_token_id:
            return Completion(text, given, count, "stop")
        ids, unread = [*ids, token], [token]
        text = vocabulary.decode(ids)[start:]  # A token alone may be part of a character.
        if found := [text.index(stop) for stop in sampling.stops if stop in text]:
            return Completion(text[: min(found)], given, count, "stop")
    return Completion(text, given, sampling.max_tokens, "length")
