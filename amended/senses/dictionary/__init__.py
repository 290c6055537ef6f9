"""The ordinary senses of English words, from the copy of WordNet's definitions that ships here."""

import functools
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from amended.senses.glossary import Sense
from amended.text.forms import lemmas

FILE = Path(__file__).with_name("wordnet.parquet")
LANGUAGE = "en"


def senses_of(word: str) -> tuple[Sense, ...]:
    """A word's senses in any case, commonest first. Their counts are SemCor's."""
    return _senses_of(word.lower())


@functools.lru_cache(maxsize=2**14)
def _senses_of(word: str) -> tuple[Sense, ...]:
    table, index = _dictionary()
    found = index.rows_of(word)
    rows = table.take([row for row, _ in found]).to_pylist() if found else []
    return tuple(
        Sense(word, f"{word}.{number}", row["definition"], row["pos"], count)
        for number, (row, (_, count)) in enumerate(zip(rows, found, strict=True), start=1)
    )


def has(phrase: str) -> bool:
    """Whether a word or phrase is there, as it stands or without the ending of its last word."""
    first, gap, last = phrase.lower().rpartition(" ")
    index = _dictionary()[1]
    return first + gap + last in index or first + gap + lemmas(LANGUAGE).get(last, last) in index


def pack(wordnet: pa.Table, file: Path = FILE) -> None:
    """Write the shipped file from `wordnet-database`, with a row for each definition."""
    senses = wordnet.group_by(["sense_id"], use_threads=False).aggregate(
        [(name, "first") for name in ("concept", "definition", "pos", "count")]
    )
    columns = {name: senses[f"{name}_first"] for name in ("definition", "pos")}
    columns["words"] = pc.utf8_lower(senses["concept_first"])
    columns["counts"] = pc.floor(pc.subtract(senses["count_first"], 0.001)).cast(pa.int16())
    table = pa.table(columns).group_by(["definition", "pos"], use_threads=False)
    table = table.aggregate([("words", "list"), ("counts", "list")])
    table = table.rename_columns(["definition", "pos", "words", "counts"])
    pq.write_table(table, file, compression="zstd", compression_level=19, use_dictionary=["pos"])


@functools.cache
def _dictionary() -> tuple[pa.Table, "_Index"]:
    table = pq.read_table(FILE, use_threads=False).combine_chunks()
    return table.select(["definition", "pos"]), _Index(table)


class _Index:
    """Each word's rows and counts, with no Python object for those that nobody asks about."""

    def __init__(self, table: pa.Table) -> None:
        words = pc.list_flatten(table["words"]).combine_chunks().dictionary_encode()
        counts, numbers = pc.list_flatten(table["counts"]).to_numpy(), words.indices.to_numpy()
        order = np.lexsort([-counts, numbers])
        self._pairs = np.column_stack([pc.list_parent_indices(table["words"]), counts])[order]
        self._firsts = np.append(0, np.bincount(numbers).cumsum())
        self._numbers = {word: number for number, word in enumerate(words.dictionary.to_pylist())}

    def __contains__(self, word: str) -> bool:
        return word in self._numbers

    def rows_of(self, word: str) -> list[list[int]]:
        if (number := self._numbers.get(word)) is None:
            return []
        return self._pairs[self._firsts[number] : self._firsts[number + 1]].tolist()
