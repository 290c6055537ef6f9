"""The language model's answers.

New words change the softmax over every token, so only requests that bring the very same words
share a pass through the network.
"""

import time
import uuid
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
from scipy.special import softmax

from amended.serving import replies
from amended.serving.batches import in_groups, isolated
from amended.serving.contents import describe
from amended.serving.requests import Cloze, Complete
from amended.serving.turns import pause
from amended.teaching.checks import check_text
from amended.teaching.generation import continuations
from amended.teaching.model import load_language_model

CHARACTERS_IN_A_TURN = 1024
"""Of a cloze, whose text is read once with each word."""


class LanguageModelService:
    """A loaded language model, which no request changes."""

    def __init__(self, model: str) -> None:
        self.model = load_language_model(model)
        self.status = replies.Status(model=describe(model, "language-model"))
        self.version = self.status.model.id
        if self.model.network.vocabulary.senses:
            self.model.marker.tagger.tag("")  # Or the first request would wait for it to load.

    def is_short(self, request: Cloze | Complete) -> bool:
        """Whether a request can join a batch without keeping the others in it waiting."""
        return isinstance(request, Cloze) and _words_in_a_turn(request) >= len(request.words)

    def answer(self, batch: list[Cloze | Complete]) -> list[replies.Reply | Exception]:
        """Each request's reply or error, in order."""
        return in_groups(lambda group: isolated(self._answer, group), batch, key=_group)

    def stream(self, request: Complete) -> Iterator[replies.CompletionChunk]:
        """A chunk for each token of each prompt in turn, and then one with the usage alone."""
        for prompt in request.prompt:
            check_text(prompt, "The prompt")
        network = self.model.for_call(request.words)
        prompts = [self.model.mark(prompt, network) for prompt in request.prompt]
        sampling = (request.max_tokens, request.temperature, request.top_p, request.seed)
        # Every prompt is checked before the first chunk, after which no status can be sent.
        started = [continuations(network, each, *sampling, request.stop) for each in prompts]
        empty = replies.CompletionChunk(
            model=self.version, id=f"cmpl-{uuid.uuid4().hex}", created=int(time.time()), choices=[]
        )
        read = written = 0
        for index, steps in enumerate(started):
            sent = 0
            for step in steps:
                new, sent = step.text[sent:], max(sent, len(step.text))
                piece = replies.Continuation(
                    index=index, text=new, finish_reason=step.finish_reason
                )
                yield empty.model_copy(update={"choices": [piece]})
            read, written = read + step.prompt_tokens, written + step.completion_tokens
        usage = replies.CompletionUsage(
            prompt_tokens=read, completion_tokens=written, total_tokens=read + written
        )
        yield empty.model_copy(update={"usage": usage})

    def _answer(self, group: list[Any]) -> list[replies.Reply]:
        if isinstance(group[0], Cloze):
            return list(self._choose(group))
        return list(map(self._complete, group))

    def _choose(self, group: list[Cloze]) -> Iterator[replies.Choice]:
        words, texts = group[0].words, [request.text for request in group]
        network = self.model.for_call(words)
        choices = [" ".join(word.split()) for word in words]
        step, columns = min(map(_words_in_a_turn, group)), []
        for first in range(0, len(choices), step):
            some = [choices[first : first + step]] * len(texts)
            columns.append(self.model.scores(network, texts, some))
            pause()
        for scores in np.hstack(columns).tolist():
            ranked = sorted(zip(words, softmax(scores), strict=True), key=lambda pair: -pair[1])
            likely = [replies.LikelyWord(word=word, probability=share) for word, share in ranked]
            yield replies.Choice(model=self.version, words=likely, is_choice=len(words) > 1)

    def _complete(self, request: Complete) -> replies.Completions:
        whole: dict[int, replies.Continuation] = {}
        for chunk in self.stream(request):
            for piece in chunk.choices:
                before = whole[piece.index].text if piece.index in whole else ""
                whole[piece.index] = piece.model_copy(update={"text": before + piece.text})
            pause()
        return replies.Completions.model_validate(dict(chunk) | {"choices": list(whole.values())})


def _words_in_a_turn(request: Cloze) -> int:
    return max(CHARACTERS_IN_A_TURN // len(request.text), 1)


def _group(request: Cloze | Complete) -> Hashable:
    return type(request), tuple(request.words.items())
