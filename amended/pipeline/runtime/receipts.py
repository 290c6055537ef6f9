"""A step's tasks, the batches that they are read as, and the receipt that each batch leaves.

A worker writes its files under fixed names. Doing a batch twice leaves no duplicate row, and the
receipts are all that resuming needs.
"""

import itertools
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from amended.corpora.planning import in_threads
from amended.pipeline.runtime.resources import Need
from amended.storage import uris

Worker = Callable[[Any], Any]
Reader = Callable[[Any], Iterable[tuple[int, Any]]]


@dataclass(frozen=True)
class Step:
    """Named tasks, and what is done with them. Readers and workers are made once per process."""

    name: str
    make_worker: Callable[[], Worker]
    """It is given one batch at a time. Its result is kept, and must be small and fit JSON."""
    tasks: Mapping[str, Any]
    need: Need = "model"
    make_reader: Callable[[], Reader] | None = None
    """It cuts a task into one batch or more, the same each time, and gives each with its size.

    It never runs on a model's worker. Without it, a task is its own batch.
    """
    sizes: Mapping[str, int] | None = None
    unit: str = "parts"
    seconds: float = 0
    """About how long one core would take, which decides how far a cluster grows."""
    batches: int = 0
    """About how many there are, where one task can feed several of a model's workers."""
    load: Callable[[list[str]], Any] | None = None
    """On Ray, gives the named tasks as a data set, where they would outgrow the driver."""


class Mark(NamedTuple):
    """Which batch of which task."""

    task: str
    number: int = 0
    size: int = 0
    is_last: int = 1


class Reading:
    """Gives a task's batches with their marks, less those whose numbers are done."""

    def __init__(self, make_reader: Callable[[], Reader] | None) -> None:
        self.make_reader = make_reader
        self.reader: Reader | None = None

    def __call__(self, task: tuple[str, Any, set[int]]) -> Iterator[tuple[Mark, Any]]:
        name, content, done = task
        self.reader = self.reader or (self.make_reader and self.make_reader())
        batches = self.reader(content) if self.reader else [(0, content)]
        ahead: Any = itertools.pairwise(itertools.chain(batches, [None]))
        for number, ((size, batch), following) in enumerate(ahead):
            if number not in done:
                yield Mark(name, number, size * bool(following), int(not following)), batch


class Receipted:
    """The end of every step: a worker that leaves a receipt for each batch."""

    def __init__(self, make_worker: Callable[[], Worker], folder: str) -> None:
        self.make_worker, self.folder = make_worker, folder
        self.worker: Worker | None = None

    def __call__(self, batch: tuple[Mark, Any]) -> tuple[Mark, Any]:
        mark, content = batch
        # Made here, because Ray reports an error in a constructor as the actor's death.
        self.worker = self.worker or self.make_worker()
        receipt = json.dumps(self.worker(content))
        name = mark.task if mark == Mark(mark.task) else "~".join(map(str, mark))
        uris.write_bytes(uris.join(self.folder, f"{name}.json"), receipt.encode())
        return mark, json.loads(receipt)


class Receipts:
    """The results that a step has so far."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.results: dict[str, dict[int, Any]] = defaultdict(dict)
        self._lengths: dict[str, int] = {}
        self._sizes: dict[str, int] = defaultdict(int)
        files = [file.uri for file in uris.list_files(folder) if file.uri.endswith(".json")]
        for uri, content in zip(files, in_threads(uris.read_bytes, files), strict=True):
            task, *numbers = uris.relative(uri, folder).removesuffix(".json").split("~")
            self.add(Mark(task, *map(int, numbers)), json.loads(content))

    def add(self, mark: Mark, result: Any) -> None:
        self._sizes[mark.task] += mark.size * (mark.number not in self.results[mark.task])
        self.results[mark.task][mark.number] = result
        if mark.is_last:
            self._lengths[mark.task] = mark.number + 1

    def is_done(self, task: str) -> bool:
        return len(self.results[task]) == self._lengths.get(task)

    def numbers(self, task: str) -> set[int]:
        return set(self.results[task])

    def share(self, task: str, size: int) -> int:
        """How much is done of a task of this size."""
        return size if self.is_done(task) else min(self._sizes[task], size)

    def of(self, task: str) -> list[Any]:
        return [result for _, result in sorted(self.results[task].items())]
