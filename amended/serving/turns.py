"""Sharing one model, so that a long request neither holds up others nor outlives its client.

Each piece of work has a thread, but only the one whose turn it is runs. Long work calls `pause`
between its steps, which sends it to the back of the line.
"""

import asyncio
import itertools
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")

MAX_THREADS = 256
_running = threading.local()


class AbandonedError(Exception):
    """Nobody waits for this work any more."""


def pause() -> None:
    """Let waiting work have a turn, and stop here if this work was abandoned.

    Hold no lock across this call, nor make it inside a `cached_property`, which has one.
    """
    if next_turn := getattr(_running, "next_turn", None):
        next_turn()


class Turns:
    """Runs functions one at a time, first come first served, away from the event loop."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(MAX_THREADS, "turn")
        self._tickets, self._called = itertools.count(), 0
        self._changed = threading.Condition()

    async def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """The function's result. If this call is cancelled, it stops at its next `pause`."""
        abandoned = threading.Event()

        def take_turn() -> None:
            with self._changed:
                ticket = next(self._tickets)
                self._changed.wait_for(lambda: self._called == ticket)
            if abandoned.is_set():
                raise AbandonedError

        def next_turn() -> None:
            self._give_way()
            take_turn()

        def work() -> Result:
            _running.next_turn = next_turn
            try:
                take_turn()
                return function(*arguments)
            finally:
                self._give_way()

        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        finally:
            abandoned.set()

    async def iterate(self, items: Iterator[Result]) -> AsyncIterator[Result]:
        """The items, each made in a turn of its own and only once it is asked for."""
        while (item := await self.run(next, items, None)) is not None:
            yield item

    def _give_way(self) -> None:
        with self._changed:
            self._called += 1
            self._changed.notify_all()
