"""One pass over a corpus, in which each group of shards leaves a file, and the files add up."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from amended.corpora.planning import group_shards, place_shards
from amended.corpora.reading import read_documents
from amended.corpora.shards import Shard
from amended.pipeline.inputs import Corpus, Inputs
from amended.pipeline.runtime.stage import MEGABYTE, Stage
from amended.pipeline.runtime.work import Work
from amended.storage import uris
from amended.storage.manifest import digest
from amended.text.documents import Document

ADDED_AT_ONCE = 16


class Passing(Stage):
    """A stage that reads a whole corpus, and names its files in what it writes."""

    small_size = 32 * MEGABYTE
    inputs: Inputs
    corpus: Corpus

    def settings(self) -> dict[str, Any]:
        # The address of a file on the hub holds its commit, and so stands for its content.
        names = [each.name if self.corpus.uris else each.uri for each in self.corpus.shards()]
        return self.inputs.settings() | {"files": digest(names)}


class Part(NamedTuple):
    """What one task reads."""

    number: int
    side: str | None
    """None if there are no sides, or if each row has its own."""
    documents: Iterator[Document]
    divided: set[str]
    """The names of the files that other tasks may have more of."""


class Passed(NamedTuple):
    """What a pass came to."""

    total: str
    """The file with the sum of all the parts."""
    counts: Counter[str]
    """What the readers passed over."""
    read: set[str]
    """The names of the files that gave any text."""


def pass_over(
    work: Work,
    step: str,
    by_side: Mapping[str | None, Sequence[Shard]],
    make_worker: Callable[[], Callable[[Part], bytes]],
    add: Callable[[Iterator[bytes]], bytes],
) -> Passed:
    """Workers add up the files too, a few at a time, so the driver holds none of them."""
    groups = [(side, group) for side, shards in by_side.items() for group in group_shards(shards)]
    folder = uris.join(work.scratch, step)
    tasks = {str(n): (uris.join(folder, f"0-{n}"), n, *each) for n, each in enumerate(groups)}
    results = work.map(step, partial(_Reader, make_worker), tasks, "core").values()
    files = [task[0] for task in tasks.values()]
    for level in itertools.count(1):
        if len(files) == 1:
            break
        firsts = range(0, len(files), ADDED_AT_ONCE)
        sums = {uris.join(folder, f"{level}-{n}"): files[n : n + ADDED_AT_ONCE] for n in firsts}
        additions = {str(n): each for n, each in enumerate(sums.items())}
        work.map(f"{step} sum {level}", partial(_Adder, add), additions, "core")
        files = list(sums)
    counts = sum((Counter[str](each["counts"]) for each in results), Counter[str]())
    return Passed(files[0], counts, {name for each in results for name in each["read"]})


def placed(work: Work, step: str, corpus: Corpus, shards: Sequence[Shard]) -> list[Shard]:
    """The shards with their lines. A worker counts through each file that was divided."""
    files = {
        str(n): [*own] for n, (_, own) in enumerate(itertools.groupby(shards, lambda s: s.uri))
    }
    divided = {name: own for name, own in files.items() if own[1:]}
    for name, places in (work.map(step, _Placer, divided, "core") if divided else {}).items():
        pairs = zip(files[name], places, strict=True)
        files[name] = [replace(shard, line=line, offset=offset) for shard, (line, offset) in pairs]
    return [*itertools.chain(*files.values())]


class _Reader:
    def __init__(self, make_worker: Callable[[], Callable[[Part], bytes]]) -> None:
        self.worker = make_worker()

    def __call__(self, task: tuple[str, int, str | None, list[Shard]]) -> dict[str, Any]:
        uri, number, side, shards = task
        counts: Counter[str] = Counter()
        read: set[str] = set()

        def documents() -> Iterator[Document]:
            for shard in shards:
                for document in read_documents(shard, counts):
                    read.add(shard.name)
                    yield document

        divided = {shard.name for shard in shards if shard.start or shard.end is not None}
        uris.write_bytes(uri, self.worker(Part(number, side, documents(), divided)))
        return {"counts": +counts, "read": sorted(read)}


class _Adder:
    def __init__(self, add: Callable[[Iterator[bytes]], bytes]) -> None:
        self.add = add

    def __call__(self, task: tuple[str, list[str]]) -> None:
        uris.write_bytes(task[0], self.add(map(uris.read_bytes, task[1])))


class _Placer:
    def __call__(self, shards: list[Shard]) -> list[tuple[int, int]]:
        return [(shard.line, shard.offset) for shard in place_shards(shards)]
