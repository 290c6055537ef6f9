"""The language model's answers.

New words change the softmax over every token, so only requests that bring the very same words
share a pass through the network.
"""

import time
import uuid
from collections.abc import Hashable, Iterator
from typing import Any

from scipy.special import softmax

from amended.serving import replies
from amended.serving.batches import in_groups, isolated
from amended.serving.contents import describe
from amended.serving.requests import Cloze, Complete
from amended.teaching.model import load_language_model

SAMPLING_FIELDS = {"max_tokens", "temperature", "top_p", "seed", "stop"}


class LanguageModelService:
    """A loaded language model, which no request changes."""

    def __init__(self, model: str) -> None:
        self.model = load_language_model(model)
        self.status = replies.Status(model=describe(model, "language-model"))
        self.version = self.status.model.id

    def answer(self, batch: list[Cloze | Complete]) -> list[replies.Reply | Exception]:
        """Each request's reply or error, in order."""
        return in_groups(lambda group: isolated(self._answer, group), batch, key=_group)

    def _answer(self, group: list[Any]) -> list[replies.Reply]:
        return list(self._choose(group) if isinstance(group[0], Cloze) else self._complete(group))

    def _choose(self, group: list[Cloze]) -> Iterator[replies.Choice]:
        words, texts = group[0].words, [request.text for request in group]
        network = self.model.for_call(words)
        choices = [" ".join(word.split()) for word in words]
        for scores in self.model.scores(network, texts, [choices] * len(texts)).tolist():
            ranked = sorted(zip(words, softmax(scores), strict=True), key=lambda pair: -pair[1])
            likely = [replies.LikelyWord(word=word, probability=share) for word, share in ranked]
            yield replies.Choice(model=self.version, words=likely)

    def _complete(self, group: list[Complete]) -> Iterator[replies.Completions]:
        for request in group:
            sampling = request.model_dump(include=SAMPLING_FIELDS)
            own = [self.model.complete(each, request.words, **sampling) for each in request.prompt]
            read = sum(each.prompt_tokens for each in own)
            written = sum(each.completion_tokens for each in own)
            yield replies.Completions(
                model=self.version,
                id=f"cmpl-{uuid.uuid4().hex}",
                created=int(time.time()),
                choices=[
                    replies.Continuation(index=n, text=each.text, finish_reason=each.finish_reason)
                    for n, each in enumerate(own)
                ],
                usage=replies.CompletionUsage(
                    prompt_tokens=read, completion_tokens=written, total_tokens=read + written
                ),
            )


def _group(request: Cloze | Complete) -> Hashable:
    return type(request), tuple(request.words.items())
