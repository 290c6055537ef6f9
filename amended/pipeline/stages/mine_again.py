"""What mining need not do again after a file of the corpus was mended.

A miner drops the mentions that can no longer be in the sample, given those that it has seen. So
earlier work holds only if no text that it saw has gone.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from amended.corpora.reading import UNREADABLE
from amended.corpora.shards import Shard
from amended.errors import InputError
from amended.mining.merging import write_candidates
from amended.mining.sampling import CANDIDATES, hashes, mix
from amended.pipeline.inputs import Corpus
from amended.pipeline.runtime.work import Work
from amended.pipeline.unreadable import name_in
from amended.storage import uris
from amended.storage.manifest import data_files, digest
from amended.storage.parquet import read_table

INDEX, INDEX_VERSION = "_sound_files.json", 1

Result = dict[str, Any]
"""Of a task: its `shards`, their `counts`, the URIs `read`, and the `candidates` that it stored."""


def describe(shards: Sequence[Shard], purpose: Any) -> list[list[str]]:
    """The shards as a result names them. `purpose` is whatever else decided their candidates."""
    return [[s.uri, digest([s.name, s.start, s.end, purpose])] for s in shards]


def joined(runs: Sequence[Result]) -> Result:
    """A task's result, from those of its runs of documents."""
    return runs[0] | {
        "counts": sum((Counter[str](run["counts"]) for run in runs), Counter()),
        "read": list({uri: None for run in runs for uri in run["read"]}),
        "candidates": [each for run in runs for each in run["candidates"]],
    }


def unfinished_work(
    work: Work, shards: Sequence[Shard], purpose: Any
) -> tuple[list[Result], list[Shard]]:
    """The results of earlier attempts that still hold, and the shards that those do not cover."""
    waiting = {tuple(describe([shard], purpose)[0]): shard for shard in shards}
    held = []
    for attempt, receipts in work.done_earlier("mine"):
        runs = (result for task in receipts.results for result in receipts.of(task))
        if all(attempt.rewritten.isdisjoint(result["read"]) for result in runs):
            for result in (joined(receipts.of(t)) for t in receipts.results if receipts.is_done(t)):
                own = [tuple(each) for each in result["shards"]]
                if all(each in waiting and each[0] not in attempt.rewritten for each in own):
                    held.append(result)
                    for each in own:
                        del waiting[each]
    return held, list(waiting.values())


def save_index(
    folder: str, corpus: Corpus, read: Collection[str], lines: Sequence[str], counts: Mapping
) -> None:
    """Note which files were read whole, for an output that lists others as unreadable."""
    names = corpus.named()
    faulty = {name_in(line, names) for line in lines}
    files = {s.uri: s.name in faulty for s in corpus.shards() if s.uri in read}
    identities = _identities(corpus)
    index = {
        "format_version": INDEX_VERSION,
        "files": [identities[uri] for uri, is_faulty in files.items() if not is_faulty],
        "has_other_text": any(files.values()),
        "counts": {reason: count for reason, count in counts.items() if reason != UNREADABLE},
    }
    uris.write_bytes(uris.join(folder, INDEX), json.dumps(index).encode())


def was_mended(folder: str, corpus: Corpus) -> bool:
    """Whether an output lacked some files, and all those that it read whole are as they were."""
    index = _index(folder)
    return index is not None and {*index["files"]} <= {*_identities(corpus).values()}


def finished_work(
    work: Work, folder: str, corpus: Corpus, seed: int
) -> tuple[list[Result], list[Shard]]:
    """An output that `was_mended` as one more result, and the shards that it does not cover."""
    index = _index(folder)
    if index is None or index["has_other_text"]:
        return [], corpus.shards()
    sound = set(index["files"])
    read = {uri for uri, identity in _identities(corpus).items() if identity in sound}
    candidates = list(_as_candidates(work, folder, seed))
    result = {"counts": index["counts"], "read": read, "candidates": candidates}
    return [result], [shard for shard in corpus.shards() if shard.uri not in read]


def _as_candidates(work: Work, folder: str, seed: int) -> Iterator[tuple[str, list[str]]]:
    for number, file in enumerate(data_files(folder)):
        mentions = read_table(file.uri)
        ids = np.array([int(each, 16) for each in mentions["id"].to_pylist()], np.uint64)
        keys = pa.array(mix(ids, hashes([str(seed)])))
        uri = uris.join(work.scratch, "candidates", f"earlier-{number}.arrow")
        yield uri, write_candidates(uri, pa.table([*mentions.columns, keys], schema=CANDIDATES))


def _identities(corpus: Corpus) -> dict[str, str]:
    contents = corpus.contents()
    return {file.uri: digest([name, contents[name]]) for name, file in corpus.named().items()}


def _index(folder: str) -> dict[str, Any] | None:
    if not uris.exists(uri := uris.join(folder, INDEX)):
        return None
    index = json.loads(uris.read_bytes(uri))
    if index["format_version"] > INDEX_VERSION:
        raise InputError(f"{folder} was written by a later version. Upgrade amended.")
    return index
