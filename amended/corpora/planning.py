"""A corpus divided into shards, in a way that depends on its files alone."""

import codecs
import itertools
import json
import logging
import math
import os
import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from amended.corpora import mediawiki, pieces
from amended.corpora.folders import corpus_files, list_corpus
from amended.corpora.rows import check_first_row, check_text_column
from amended.corpora.shards import BOUNDARIES, Format, Shard
from amended.corpora.suffixes import DOCUMENT_SUFFIXES
from amended.errors import InputError
from amended.storage import files, hub, limits, uris

logger = logging.getLogger(__name__)

# Enough shards to keep a cluster busy, each large enough to be worth a task and quick to redo.
WANTED_SHARDS = 256
MIN_SHARD_BYTES = 2 * limits.MEBIBYTE
MAX_SHARD_BYTES = 64 * limits.MEBIBYTE

_HTML = re.compile(
    rb"(?:<[?!][^>]*>\s*)*"
    rb"<(?:!doctype html|html|head|meta|body|div|p|h\d|article|section|table)[\s>]",
    re.IGNORECASE,
)
_COMPRESSION_RATIO = 3
_END_OF_ARROW_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
_PLANNING_THREADS = 16
_FAULTS_SHOWN = 50
_BYTES_A_SECOND = {"rst": 0.3e6, "pdf": 0.9e6}

Spread = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]
"""Maps a function over a list, here or on workers. Its results fit JSON."""


def in_threads(function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    """The `Spread` of one process."""
    with ThreadPoolExecutor(_PLANNING_THREADS) as pool:
        return list(pool.map(function, items))


def plan_shards(
    sources: Sequence[str], column: str | None = None, language: str = "en"
) -> list[Shard]:
    """Divide files, folders, globs and hub data sets, and check what their beginnings show.

    `column` holds the text where a corpus comes as rows. `language` chooses a hub subset.
    """
    return divide_files(sources, name_files(sources, language), column)


def name_files(sources: Sequence[str], language: str = "en") -> dict[str, uris.File]:
    """Each of a corpus's files once, by its name. This takes listings only."""
    found: dict[str, uris.File] = {}
    for file in (file for source in sources for file in _corpus_files(source, language)):
        is_repeatable = len(sources) > 1 and not uris.is_remote(file.uri)  # Through a link.
        found.setdefault(os.path.realpath(file.uri) if is_repeatable else file.uri, file)
    names = _short_names([file.uri for file in found.values()])
    return dict(zip(names, found.values(), strict=True))


def divide_files(
    sources: Sequence[str],
    named: Mapping[str, uris.File],
    column: str | None = None,
    spread: Spread = in_threads,
    *,
    without: Container[str] = (),
    is_steady: bool = False,
) -> list[Shard]:
    """The shards of the files that `name_files` gave, `without` some of them.

    Steady shards depend on their own file alone. Others grow with the corpus.
    """
    share = 0 if is_steady else sum(map(text_bytes, named.values())) // WANTED_SHARDS
    size = min(max(share, MIN_SHARD_BYTES), MAX_SHARD_BYTES)
    wanted = [(name, file) for name, file in named.items() if name not in without]
    plans = spread(partial(_try_plan, column, size), wanted)
    shards = [Shard(**each | {"is_alone": len(named) == 1}) for plan in plans for each in plan]
    if len(wanted) == len(named) and all(shard.format == "unknown" for shard in shards):
        raise _nothing_to_read(sources, shards)
    return shards


def _nothing_to_read(sources: Sequence[str], shards: list[Shard]) -> InputError:
    faults = [
        shard.fault
        or f"{shard.uri} is not UTF-8 text, nor a MediaWiki dump, nor any other format that a "
        "corpus can have. Extract its text first."
        for shard in shards
    ]
    for source in itertools.filterfalse(hub.is_on_hub, sources):
        faults += [f"{uri}: {cause}." for uri, cause in list_corpus(source).passed_over.items()]
    if len(faults) == len(shards) == 1:
        return InputError(faults[0])
    listed = "".join(f"\n  {fault}" for fault in faults[:_FAULTS_SHOWN])
    cause = f"no file can be read.{listed}" if faults else "the corpus is empty."
    return InputError(f"{', '.join(sources)}: {cause}")


def place_shards(shards: Sequence[Shard], spread: Spread = in_threads) -> list[Shard]:
    """The shards with their `line` and `offset`. This reads the text files that were divided."""
    later = [n for n, s in enumerate(shards) if s.start and s.format in ("text", "json-lines")]
    lengths = spread(pieces.measure, [shards[number - 1] for number in later])
    placed = list(shards)
    for number, (lines, characters) in zip(later, lengths, strict=True):
        line, offset = placed[number - 1].line + lines, placed[number - 1].offset + characters
        placed[number] = replace(placed[number], line=line, offset=offset)
    return placed


def reading_seconds(shards: Iterable[Shard]) -> float:
    """About how long one core takes to read the shards and find terms in them."""
    return sum(shard.size / _BYTES_A_SECOND.get(shard.format, 2.5e6) for shard in shards)


def group_shards(shards: Sequence[Shard]) -> list[list[Shard]]:
    """The shards as tasks, in which small files go together."""
    groups: list[list[Shard]] = []
    size = math.inf
    for shard in shards:
        if size + shard.size > MIN_SHARD_BYTES:
            groups.append([])
            size = 0
        groups[-1].append(shard)
        size += shard.size
    return groups


def _corpus_files(source: str, language: str) -> list[uris.File]:
    if hub.is_on_hub(source):
        return hub.list_files(source, language)
    found = [file for file in corpus_files(source) if not mediawiki.is_index(file.uri)]
    # `save_to_disk` lists its data in state.json, beside notes and caches that are not data.
    known = {file.uri for file in found}
    for state in [uri for uri in known if files.name(uri) == "state.json"]:
        folder = state.rpartition("/")[0]
        if uris.join(folder, "dataset_info.json") in known:
            parts = _saved_parts(state, folder, known)
            found = [f for f in found if f.uri in parts or not f.uri.startswith(f"{folder}/")]
    return [file for file in found if files.name(file.uri) != "dataset_dict.json"]


def _saved_parts(state: str, folder: str, known: set[str]) -> set[str]:
    try:
        listed = json.loads(uris.read_bytes(state))["_data_files"]
        parts = {uris.join(folder, part["filename"]) for part in listed}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{state} does not list the files of a saved data set.") from error
    if missing := sorted(parts - known):
        raise InputError(f"{missing[0]} is missing from the saved data set. Copy it again.")
    return parts


def _short_names(paths: list[str]) -> list[str]:
    """Each path below the folder that all share, so that sources do not change on a move."""
    folders = [path.split("/")[:-1] for path in paths]
    shared = itertools.takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))
    depth = len(list(shared))
    return ["/".join(path.split("/")[depth:]) for path in paths]


def text_bytes(file: uris.File) -> int:
    """About how much text a file holds, by its name and size."""
    return file.size * (_COMPRESSION_RATIO if files.is_compressed(file.uri) else 1)


def _try_plan(column: str | None, size: int, named: tuple[str, uris.File]) -> list[dict[str, Any]]:
    name, file = named
    try:
        return list(map(asdict, _plan(file, name, column, size)))
    except InputError as error:
        return [asdict(Shard(file.uri, "unknown", name, 0, file.size, fault=str(error)))]


def _plan(file: uris.File, name: str, column: str | None, size: int) -> list[Shard]:
    if hub.is_on_hub(file.uri):
        return [Shard(file.uri, "hub", name, text_bytes(file), file.size, column=column)]
    head = files.head(file.uri)
    if not head and files.suffix(file.uri) not in (".parquet", ".arrow", ".pdf", ".docx"):
        return []
    form, length = _format(file.uri, head, column), text_bytes(file)
    if form in ("markdown", "rst") and length > limits.MAX_DOCUMENT_BYTES:
        form = "text"  # Too long to parse at once.
    whole = Shard(file.uri, form, name, length, file.size, column=column)
    if whole.format == "parquet":
        return _divide_parquet(whole, size)
    if whole.format == "arrow":
        _check_arrow(whole)
        cuts = list(range(size, file.size, size))
    elif whole.format == "mediawiki" and file.uri.endswith(".bz2"):
        cuts = _stream_cuts(file, size // _COMPRESSION_RATIO)
    elif whole.format not in BOUNDARIES or files.is_compressed(file.uri):
        cuts = []
    else:
        cuts = pieces.shard_cuts(whole, size)
    if not cuts and whole.size > 4 * MAX_SHARD_BYTES:
        logger.warning(
            "%s cannot be divided, so one worker will read all of it. Decompress it or, for "
            "Wikipedia, put the multistream dump and its index side by side.",
            file.uri,
        )
    return _divide(whole, cuts)


def _divide(whole: Shard, cuts: Sequence[int]) -> list[Shard]:
    size = whole.size // (len(cuts) + 1)
    ranges = zip([0, *cuts], [*cuts, None], strict=True)
    return [replace(whole, start=start, end=end, size=size) for start, end in ranges]


def _format(uri: str, head: bytes, column: str | None) -> Format:
    """The format by content where that tells, as WikiExtractor's files have no endings."""
    suffix, is_stored = files.suffix(uri), not files.is_compressed(uri)
    if suffix == ".parquet" or head.startswith(b"PAR1\x15"):
        return "parquet" if is_stored else "table"
    if suffix == ".arrow" and is_stored:
        return "arrow"
    if suffix in (".csv", ".tsv", ".xlsx"):
        return "table"
    if suffix in DOCUMENT_SUFFIXES or head.startswith(b"%PDF-"):
        return DOCUMENT_SUFFIXES.get(suffix, "pdf")
    if b"\0" in head:
        is_wide = suffix == ".txt" and head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return "utf-16" if is_wide else "unknown"
    head = head.removeprefix(codecs.BOM_UTF8).lstrip()
    if re.match(rb"<doc[ >]", head):
        return "extracted"
    if suffix == ".xml" or head.startswith(b"<"):
        if b"<mediawiki" in head:
            mediawiki.check_head(head, uri)
            return "mediawiki"
        if _HTML.match(head):
            return "html"
        if suffix == ".xml" or re.match(rb"<(\?xml|!doctype)", head, re.IGNORECASE):
            return "unknown"
    if re.match(rb'\[\s*\{\s*"|\{\s*\n\s*"', head):  # One JSON document.
        return "table"
    if suffix in (".jsonl", ".ndjson") or re.match(rb'\{ *"', head):
        check_first_row(head, uri, column)
        return "json-lines"
    return "table" if suffix == ".json" else "text"


def _divide_parquet(whole: Shard, size: int) -> list[Shard]:
    """By rows, since one row group can be the whole file."""
    with uris.open_file(whole.uri) as stored, files.naming_damage(whole.uri):
        file = pq.ParquetFile(stored)
    check_text_column(file.schema_arrow, whole)
    total = sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups))
    rows = file.metadata.num_rows
    step = max(1, math.ceil(rows / max(1, round(total / size))))
    return _divide(replace(whole, size=total), range(step, rows, step))


def _check_arrow(whole: Shard) -> None:
    with uris.open_file(whole.uri) as stored, files.naming_damage(whole.uri):
        check_text_column(pa.ipc.open_stream(stored).schema, whole)
        # A stream that is cut between two batches would read without complaint.
        if stored.read_at(8, stored.size() - 8) != _END_OF_ARROW_STREAM:
            raise EOFError("the stream does not end")


def _stream_cuts(dump: uris.File, size: int) -> list[int]:
    cuts = [0]
    for offset in mediawiki.stream_offsets(dump)[1:]:
        if offset - cuts[-1] >= size:
            cuts.append(offset)
    with uris.open_file(dump.uri) as stored:
        if any(stored.read_at(3, cut) != b"BZh" for cut in cuts):
            raise InputError(f"{mediawiki.index_of(dump.uri)} is the index of another dump.")
    return cuts[1:]
