"""Asking a model what words mean: to see whether it knows them, and what teaching changed."""

from collections.abc import Mapping, Sequence

import torch
from torch.nn import functional

from amended.hardware import halving
from amended.teaching.likelihood import PADDING, answer, pad
from amended.teaching.network import Network
from amended.teaching.vocabulary import SLOT, Vocabulary

ANSWER_TOKENS, QUESTIONS_AT_ONCE = 28, 32
CHECKED_TOKENS = 24
NONSENSE = "zorvick"
# Between words that small models explain well and invented ones; see docs/results/teaching.md.
UNDERSTOOD_SHARE = 0.22


def in_chat(vocabulary: Vocabulary, ids: list[int]) -> list[int]:
    """A user's turn in the model's chat template, up to where the reply starts."""
    tokenizer, mark = vocabulary.tokenizer, "\N{OBJECT REPLACEMENT CHARACTER}"
    turn = [{"role": "user", "content": mark}]
    text = str(tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True))
    # Only the template's own text may hold control tokens.
    before, after = tokenizer(text.split(mark, 1), add_special_tokens=False).input_ids
    return [*before, *ids, *after]


def familiarity(network: Network, words: Mapping[str, str]) -> list[float]:
    """The share of each definition's surprise that goes when its word replaces a nonsense word."""
    vocabulary, questions = network.vocabulary, []
    for word, definition in words.items():
        meaning = vocabulary.base_ids("", f" {definition}")[1 : 1 + CHECKED_TOKENS]
        questions += [(_opening(vocabulary, each), [meaning]) for each in (word, NONSENSE)]
    if not questions:
        return []
    with_word, without = answer(network, questions).view(-1, 2).T
    return (1 - with_word / without.clamp(max=-1)).tolist()


def explanations(network: Network, words: Sequence[str]) -> list[str]:
    """The start of the model's likeliest account of each word."""
    vocabulary = network.vocabulary
    words = [word + vocabulary.mark_of(word) for word in words]
    if vocabulary.tokenizer.chat_template:
        prompts = [in_chat(vocabulary, vocabulary.encode(f"What does {w} mean?")) for w in words]
    else:
        prompts = [_opening(vocabulary, word) for word in words]
    return [" ".join(vocabulary.decode(ids).split()) for ids in likeliest(network, prompts)]


@torch.no_grad()
def likeliest(
    network: Network, prompts: Sequence[list[int]], tokens: int = ANSWER_TOKENS
) -> list[list[int]]:
    """Each prompt's greedy continuation, up to any control token."""
    prompts = [prompt[-max(network.max_tokens - tokens, 1) :] for prompt in prompts]
    written: list[list[int]] = []

    def write(some: Sequence[list[int]]) -> None:
        ids = pad(some, network.device, side="left")
        present, cache, steps = ids != PADDING, None, []
        for _ in range(tokens):
            states, cache = network.states(ids.clamp(min=0), present, cache)
            ids = network.logits(states[:, -1]).argmax(dim=1, keepdim=True)
            present = functional.pad(present, (0, 1), value=True)
            steps.append(ids)
        written.extend(torch.cat(steps, dim=1).tolist())

    for first in range(0, len(prompts), QUESTIONS_AT_ONCE):
        halving(write, prompts[first : first + QUESTIONS_AT_ONCE])
    ends = {*network.vocabulary.tokenizer.all_special_ids, SLOT}
    return [row[: next(n for n, t in enumerate([*row, SLOT]) if t in ends)] for row in written]


def _opening(vocabulary: Vocabulary, word: str) -> list[int]:
    return [vocabulary.start_id, *vocabulary.encode(f"The word {word} means")]
