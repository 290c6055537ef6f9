"""One pass over a corpus, in which each part leaves a file, and the files add up."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from amended.corpora.planning import group_shards
from amended.corpora.shards import Shard
from amended.pipeline import corpus_steps
from amended.pipeline.inputs import Corpus, Inputs
from amended.pipeline.runtime.stage import Stage
from amended.pipeline.runtime.work import Work
from amended.storage import hub, uris
from amended.storage.manifest import digest
from amended.text.documents import Document

ADDED_AT_ONCE = 16
_RUNS_OF_A_GROUP = 2**16


class Passing(Stage):
    """A stage that reads a whole corpus, and names its files in what it writes."""

    inputs: Inputs
    corpus: Corpus

    def settings(self) -> dict[str, Any]:
        # The address of a file on the hub holds its commit, and so stands for its content.
        names = [f.uri if hub.is_on_hub(f.uri) else name for name, f in self.corpus.named().items()]
        return self.inputs.settings() | {"files": digest(names)}

    def is_small(self) -> bool:
        return corpus_steps.is_quick_to_read(self.corpus)


class Part(NamedTuple):
    """Consecutive documents."""

    number: int
    """It grows through the corpus."""
    side: str | None
    """None if there are no sides, or if each row has its own."""
    documents: list[Document]
    divided: set[str]
    """The names of the files that other parts may have more of."""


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
    pairs = [(side, group) for side, shards in by_side.items() for group in group_shards(shards)]
    groups = {str(number): group for number, (_, group) in enumerate(pairs)}
    notes = {str(number): (number, side) for number, (side, _) in enumerate(pairs)}
    folder = uris.join(work.scratch, step)
    reading = corpus_steps.over_documents(
        step, partial(_Reader, make_worker, folder), groups, notes
    )
    results = [*itertools.chain(*work.stream(reading).values())]
    files = [each["file"] for each in results]
    for level in itertools.count(1):
        if len(files) == 1:
            break
        firsts = range(0, len(files), ADDED_AT_ONCE)
        sums = {uris.join(folder, f"{level}-{n}"): files[n : n + ADDED_AT_ONCE] for n in firsts}
        additions = {str(n): each for n, each in enumerate(sums.items())}
        work.map(f"{step} sum {level}", partial(_Adder, add), additions, "core")
        files = list(sums)
    counts = sum((Counter[str](each["counts"]) for each in results), Counter[str]())
    names = {shard.uri: shard.name for shards in by_side.values() for shard in shards}
    return Passed(files[0], counts, {names[uri] for each in results for uri in each["read"]})


class _Reader:
    def __init__(self, make_worker: Callable[[], Callable[[Part], bytes]], folder: str) -> None:
        self.worker, self.folder = make_worker(), folder

    def __call__(self, run: corpus_steps.Run) -> dict[str, Any]:
        group, side = run.note
        number, documents = group * _RUNS_OF_A_GROUP + run.number, run.documents
        divided = {each.file for each in documents[:1] + documents[-1:]}
        uri = uris.join(self.folder, f"0-{number}")
        uris.write_bytes(uri, self.worker(Part(number, side, documents, divided)))
        return {"file": uri, "counts": +run.counts, "read": run.read}


class _Adder:
    def __init__(self, add: Callable[[Iterator[bytes]], bytes]) -> None:
        self.add = add

    def __call__(self, task: tuple[str, list[str]]) -> None:
        uris.write_bytes(task[0], self.add(map(uris.read_bytes, task[1])))
