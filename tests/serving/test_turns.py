"""Long requests take turns with short ones, and stop when they are abandoned."""

import asyncio
import itertools
import threading
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.serving.requests import Cloze, Complete, Embed
from amended.serving.shared_space import CHARACTERS_IN_A_TURN, shared
from amended.serving.turns import Turns, pause
from amended.teaching.network import Network
from tests.bag_of_words import BagOfWords

WORDS = {f"glorp{letter}": "to eat soup" for letter in "abcdefghijklmnopqrstuvwxyz"}


def test_only_one_piece_of_work_runs_at_a_time_and_a_failure_frees_the_turn():
    running = threading.Lock()

    def work(number):
        for _ in range(20):
            assert running.acquire(blocking=False)
            threading.Event().wait(0.0002)
            running.release()
            pause()
        return 1 / number

    async def main():
        turns = Turns()
        return await asyncio.gather(*(turns.run(work, n) for n in range(5)), return_exceptions=True)

    failure, *results = asyncio.run(main())
    assert isinstance(failure, ZeroDivisionError)
    assert results == [1, 1 / 2, 1 / 3, 1 / 4]


@pytest.mark.parametrize("route", ["completions", "cloze", "embeddings"])
def test_a_long_request_lets_a_short_one_pass_and_stops_when_abandoned(
    space_service, language_service, route
):
    service, long, short = {
        "completions": (
            language_service,
            Complete(prompt=["We"] * 8, max_tokens=250, temperature=0),
            Complete(prompt="We", max_tokens=1),
        ),
        "cloze": (
            language_service,
            Cloze(text="We ___" + " soup" * 110, words=WORDS),
            Complete(prompt="We", max_tokens=1),
        ),
        "embeddings": (
            space_service,
            Embed(input=[f"{n} {'dog ' * 200}" for n in range(256)]),
            Embed(input="dog"),
        ),
    }[route]
    assert not service.is_short(long)
    owner, name = (service.space, "encode_names") if route == "embeddings" else (Network, "states")
    real, passes, started = getattr(owner, name), itertools.count(), threading.Event()

    def slow_pass(*arguments, **options):
        next(passes)
        started.set()
        threading.Event().wait(0.02)
        return real(*arguments, **options)

    async def main():
        turns = Turns()
        task = asyncio.create_task(turns.run(service.answer, [long]))
        await asyncio.to_thread(started.wait, 30)
        (reply,) = await turns.run(service.answer, [short])
        assert not isinstance(reply, Exception) and not task.done()
        task.cancel()
        await asyncio.wait([task])
        await turns.run(int)  # The step that was under way has ended.
        before = next(passes)
        await asyncio.sleep(0.2)
        assert next(passes) == before + 1

    with mock.patch.object(owner, name, slow_pass):
        asyncio.run(main())


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(st.lists(st.sampled_from(["a dog", "cats " * 90, "owl " * 300, "x y"]), min_size=1))
)
def test_a_shared_space_gives_the_same_vectors_whatever_it_remembers(calls):
    plain = BagOfWords()
    space = shared(plain, remembered=3)
    for texts in calls:
        texts = [f"{text} n{row % 9}" for row, text in enumerate(texts)]
        expected = plain.encode_definitions(texts)
        with mock.patch.object(plain, "encode_definitions", wraps=plain.encode_definitions) as spy:
            np.testing.assert_array_equal(space.encode_definitions(texts), expected)
        for call in spy.call_args_list:
            assert sum(len(text[:512]) for text in call.args[0]) <= CHARACTERS_IN_A_TURN


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 1000), st.integers(0, 30), st.integers(1, 6))
def test_a_stream_never_sends_what_a_stop_sequence_takes_back(language_service, seed, at, length):
    text = language_service.model.generate("We", max_tokens=16, seed=seed)
    stop = text[at : at + length] or "never"
    request = Complete(prompt="We", seed=seed, stop=stop)
    sent = "".join(c.text for chunk in language_service.stream(request) for c in chunk.choices)
    assert sent == language_service.model.generate("We", max_tokens=16, seed=seed, stop=stop)
