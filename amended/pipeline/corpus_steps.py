"""A step that reads a whole corpus and needs no model, such as mining."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from amended.corpora.planning import reading_seconds
from amended.corpora.reading import read_documents
from amended.corpora.shards import Shard
from amended.pipeline.inputs import Corpus
from amended.pipeline.runtime.receipts import Step
from amended.text.documents import Document

CHARACTERS_PER_RUN = 2**24
"""A few seconds of work, which is all that is lost if a file that cannot be divided is left."""
SMALL_READING_SECONDS = 20


class Run(NamedTuple):
    """Consecutive documents of a group of shards."""

    note: Any
    """Whatever was given with the group."""
    number: int
    documents: list[Document]
    read: list[str]
    """The URIs of their files."""
    counts: Counter[str]
    """In a group's last run, the pages and rows of the whole group that were passed over."""


def is_quick_to_read(corpus: Corpus) -> bool:
    """Whether one core would be done before Ray had paid for its start."""
    return not corpus.is_large() and reading_seconds(corpus.shards()) <= SMALL_READING_SECONDS


def over_documents(
    name: str,
    make_worker: Callable[[], Callable[[Run], Any]],
    groups: Mapping[str, Sequence[Shard]],
    notes: Mapping[str, Any] | None = None,
) -> Step:
    """The step that gives a worker each `Run` of the named groups of shards."""
    return Step(
        name,
        make_worker,
        {task: (shards, notes and notes[task]) for task, shards in groups.items()},
        "core",
        make_reader=lambda: _runs,
        sizes={task: sum(shard.size for shard in shards) for task, shards in groups.items()},
        unit="bytes",
        seconds=sum(map(reading_seconds, groups.values())),
    )


def _runs(task: tuple[Sequence[Shard], Any]) -> Iterator[tuple[int, Run]]:
    shards, note = task
    counts: Counter[str] = Counter()
    run, size = Run(note, 0, [], [], Counter()), 0
    for shard in shards:
        for document in read_documents(shard, counts):
            if size >= CHARACTERS_PER_RUN:
                yield size, run
                run, size = Run(note, run.number + 1, [], [], Counter()), 0
            run.documents.append(document)
            run.read.extend([shard.uri] * (run.read[-1:] != [shard.uri]))
            size += len(document.text)
    yield size, run._replace(counts=counts)
