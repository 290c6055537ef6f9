"""The reading and the tagging of `amended tag`, for a Ray Data pipeline of the user's own."""

import functools
import itertools
import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import ray.data
import xxhash

from amended.corpora.planning import group_shards, in_threads, place_shards
from amended.corpora.reading import read_documents, unreadable_files
from amended.corpora.shards import Shard
from amended.errors import InputError
from amended.pipeline import unreadable
from amended.pipeline.inputs import Corpus, Inputs
from amended.pipeline.runtime.pool import Source
from amended.senses.rows import TAGS, tag_rows
from amended.senses.tagger import Tagger
from amended.text.documents import Document, Origin
from amended.text.occurrences import batches

DOCUMENTS = pa.schema(dict.fromkeys(["file", "document", "text", "layout"], pa.string()))
CHARACTERS_PER_BLOCK = 2**20
_LAYOUT = ("origin", "line", "offset", "is_row", "masked", "code")


def read_corpus(
    corpus: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    column: str | None = None,
    language: str = "en",
) -> ray.data.Dataset:
    """A row for each document of a corpus, with its `file`, its title as `document`, and `text`.

    A further column, `layout`, tells `TagBatches` where the text lies in its file and which of it
    is markup. Files that cannot be read are named in the log.

    Args:
        corpus: Whatever `amended tag` reads: files, folders, globs or data sets on the hub.
        column: The column that holds the text, where the corpus comes as rows.
        language: Chooses among the subsets of a data set on the hub.
    """
    sources = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    inputs = Inputs(columns={"text": column} if column else {})
    files = Corpus(inputs, [os.fspath(each) for each in sources], language)
    spread = _on_ray if files.is_large() else in_threads
    shards = place_shards(files.shards(spread), spread)
    unreadable.report(files.passed_over())
    return Source(_read, group_shards(shards)).dataset()


def _on_ray(function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    task: Any = ray.remote(lambda some: in_threads(function, some))
    results = ray.get([task.remote(items[n : n + 64]) for n in range(0, len(items), 64)])
    return list(itertools.chain(*results))


def _read(shards: Sequence[Shard]) -> Iterator[pa.Table]:
    counts: Counter[str] = Counter()
    documents = (each for shard in shards for each in read_documents(shard, counts))
    for some in batches(documents, CHARACTERS_PER_BLOCK):
        layouts = [[_checksum(d.text), *(getattr(d, name) for name in _LAYOUT)] for d in some]
        columns = [[getattr(d, name) for d in some] for name in ("file", "source", "text")]
        written = map(functools.partial(json.dumps, ensure_ascii=False), layouts)
        yield pa.table([*columns, list(written)], schema=DOCUMENTS)
    yield DOCUMENTS.empty_table()
    unreadable.report(unreadable_files(counts))


class TagBatches:
    """For `Dataset.map_batches`: turns rows that have a `text` into the rows of `amended tag`.

    It takes the arguments of `amended.Tagger`, and uses `file`, `document` and `layout` if the
    rows have them. A text that was changed after `read_corpus` is read as plain text.
    """

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        self.tagger = Tagger(*arguments, **keywords)

    def __call__(self, batch: Any) -> pa.Table:
        table = pa.table(batch if isinstance(batch, pa.Table) else _lists(batch))
        if "text" not in table.column_names:
            raise InputError("TagBatches needs a column that is called text.")
        known = table.select([name for name in DOCUMENTS.names if name in table.column_names])
        found = self.tagger.find_batches(map(_document, known.to_pylist()))
        rows = [row for each in found for row in tag_rows(self.tagger, each)]
        return pa.Table.from_pylist(rows, TAGS)


def _lists(batch: Mapping[str, Any]) -> dict[str, pa.Array]:
    """From NumPy's columns or pandas's."""
    present = (name for name in DOCUMENTS.names if name in batch)
    return {name: pa.array(batch[name], from_pandas=True) for name in present}


def _document(row: Mapping[str, Any]) -> Document:
    text, file = row["text"] or "", str(row.get("file") or "")
    checksum, *layout = json.loads(row.get("layout") or "[null]")
    place = dict(zip(_LAYOUT, layout, strict=True)) if checksum == _checksum(text) else {}
    if place:
        place |= {"origin": Origin(place["origin"]), "code": tuple(map(tuple, place["code"]))}
    return Document(text, str(row.get("document") or file), file=file, **place)


def _checksum(text: str) -> int:
    return xxhash.xxh32_intdigest(text.encode())
