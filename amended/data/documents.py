"""A shard of a corpus, read as documents."""

import html
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from amended.data import files, limits
from amended.errors import InputError
from amended.storage import uris

Format = Literal["text", "extracted", "json-lines", "parquet", "arrow", "mediawiki"]

HOLE = "\ufffc"
"""Stands where something that a sentence needs was removed, such as a template."""

TEXT_COLUMNS = ("text", "content", "body", "article", "document", "sentence")
SOURCE_COLUMNS = ("title", "source", "url", "id")

# Where a file of each format can be cut, best place first.
BOUNDARIES = {
    "text": (re.compile(rb"[.!?\n][\"')]?\r?\n"), re.compile(rb"[\n\r]")),
    "extracted": (re.compile(rb"</doc>\r?\n"),),
    "json-lines": (re.compile(rb"\n"),),
}
MAX_MALFORMED_SHARE = 0.05
ALWAYS_TOLERATED_ROWS = 10

_ARTICLE = re.compile(r"<doc\b([^\n]*)>[ \r]*\n(.*?)</doc>\s*", re.DOTALL)
_SENTENCE_END = re.compile(r"[.!?:][\"'”’)\]]*$")
_WRAPPED_WIDTHS = range(55, 121)
_MAX_LINES_PER_SENTENCE = 12


class Document(NamedTuple):
    """Text in which a line break ends a sentence."""

    source: str
    text: str
    origin: Literal["text", "extracted", "wikitext"] = "text"
    """What the text went through, which says what damage to look for in its sentences."""


@dataclass(frozen=True)
class Shard:
    """A part of one file that a worker can read by itself."""

    uri: str
    format: Format
    name: str
    """The source of documents that have no title."""
    size: int
    """Stored bytes, for progress."""
    start: int = 0
    end: int | None = None
    """Stored bytes for text and dumps; rows for Parquet and Arrow. None is the end of the file."""
    column: str | None = None
    """The column that holds the text, if the user chose one."""


def read_documents(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    """The shard's documents, streamed. Those that are passed over are counted by reason."""
    if shard.format == "mediawiki":
        from amended.data.mediawiki import read_articles

        return read_articles(shard, counts)
    readers = {"text": _text, "extracted": _extracted, "json-lines": _json_lines}
    return readers.get(shard.format, _columnar)(shard, counts)


def text_column(names: list[str], chosen: str | None, place: str) -> str:
    """The name under which a row holds its text."""
    for wanted in [chosen] if chosen else TEXT_COLUMNS:
        for name in names:
            if name.strip().lower() == wanted.lower():
                return name
    raise InputError(
        f"{place}: no {chosen or 'text'!r} column among {', '.join(map(repr, names[:12]))}. "
        "Name the right one with --column text=NAME."
    )


def open_columnar(uri: str) -> Any:
    """A Parquet or Arrow file, on the hub or in storage."""
    if uri.startswith("hf://"):
        from amended.data import hub

        return hub.open_file(uri)
    return uris.open_file(uri)


def _place(shard: Shard, line: int) -> str:
    return f"{shard.uri}, line {line}" + (f" after byte {shard.start}" if shard.start else "")


def _blocks(shard: Shard) -> Iterator[tuple[int, str]]:
    """The text in pieces that end at the format's boundaries, each with its first line's number."""
    line, rest = 1, b""
    with files.open_bytes(shard.uri, shard.start, shard.end) as stream:
        while True:
            block = stream.read(files.BLOCK_BYTES)
            rest += block
            cut = _last_boundary(rest, len(block), shard.format) if block else len(rest)
            if not cut and len(rest) > limits.MAX_DOCUMENT_BYTES:
                limit = limits.describe(limits.MAX_DOCUMENT_BYTES)
                what = "article" if shard.format == "extracted" else "line"
                raise InputError(
                    f"{_place(shard, line)}: the {what} is longer than the limit of {limit}."
                )
            try:
                yield line, rest[:cut].decode("utf-8-sig")
            except UnicodeDecodeError as error:
                place = _place(shard, line + rest.count(b"\n", 0, error.start))
                raise InputError(f"{place}: not UTF-8. Save the file as UTF-8.") from error
            if not block:
                return
            line, rest = line + rest.count(b"\n", 0, cut), rest[cut:]


def _last_boundary(content: bytes, new: int, format: str) -> int:
    for pattern in BOUNDARIES[format]:
        for window in (2**14, new + 16):
            if matches := list(pattern.finditer(content, max(0, len(content) - window))):
                return matches[-1].end()
    return 0


def _text(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    for _, text in _blocks(shard):
        yield Document(shard.name, _unwrap(text))


def _unwrap(text: str) -> str:
    """Join the lines of hard-wrapped sentences, and leave titles and lists on their own lines."""
    lines = [line.strip() for line in text.splitlines()]
    done: list[str] = []
    run: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        run.append(line)
        if _SENTENCE_END.search(line[-6:]):
            done.append(" ".join(run))
        elif not line or not (following[:1].islower() or len(line) in _WRAPPED_WIDTHS):
            done += run
        elif len(run) < _MAX_LINES_PER_SENTENCE or ". " in line:
            continue
        else:  # No sentence is this long: the file has one to a line, without full stops.
            done += run
        run = []
    return "\n".join(done + run)


def _extracted(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    for line, text in _blocks(shard):
        at = len(text) - len(text.lstrip())
        while at < len(text):
            if not (article := _ARTICLE.match(text, at)):
                place = _place(shard, line + text.count("\n", 0, at))
                raise InputError(f"{place}: not a whole <doc> block. Is the file truncated?")
            title = re.search(r'title="(.*)"', article[1])
            yield _article(html.unescape(title[1]) if title else shard.name, article[2])
            at = article.end()


def _article(title: str, text: str) -> Document:
    """A WikiExtractor article, which repeats its title and may have escaped its text."""
    first, _, rest = (text := html.unescape(text)).partition("\n")
    return Document(title, rest if first.strip() == title else text, "extracted")


def _json_lines(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    total, malformed = 0, []
    for first, text in _blocks(shard):
        for number, line in enumerate(text.split("\n"), first):
            if not line.strip():
                continue
            total += 1
            try:
                row = json.loads(line)
                column = text_column(list(row.keys()), shard.column, "")
            except (ValueError, AttributeError, RecursionError):
                malformed.append(number)
                counts["malformed row"] += 1
                continue
            yield from _row(row, column, shard, counts)
    if len(malformed) > max(ALWAYS_TOLERATED_ROWS, MAX_MALFORMED_SHARE * total):
        raise InputError(f"{_place(shard, malformed[0])}: not a JSON object with a text.")


def _row(
    row: dict[str, Any], column: str, shard: Shard, counts: Counter[str]
) -> Iterator[Document]:
    text = row[column]
    if not isinstance(text, str) or not text:
        counts["row without text"] += 1
        return
    known = {name.lower(): value for name, value in row.items() if value not in (None, "")}
    source = next((str(known[name]) for name in SOURCE_COLUMNS if name in known), shard.name)
    if "wikipedia.org/" in str(known.get("url")):
        yield _article(source, text)
    else:
        yield Document(source, _unwrap(text))


def _columnar(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    raise NotImplementedError
