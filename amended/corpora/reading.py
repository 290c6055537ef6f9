"""A shard of a corpus, streamed as documents."""

import html
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from amended.corpora import extraction, markup, mediawiki
from amended.corpora.shards import BOUNDARIES, Shard
from amended.errors import InputError
from amended.storage import files, limits
from amended.tables.columns import Roles, column_named, normalise
from amended.tables.formats import read_sheets
from amended.tables.sheets import to_text
from amended.text.documents import BLANK, Document, Origin

logger = logging.getLogger(__name__)

UNREADABLE = "unreadable file"

_MASKS = {"markdown": markup.mask_markdown, "rst": markup.mask_rst}
_EXTRACTORS: dict[str, Callable[[bytes], str]] = {
    "html": extraction.from_html,
    "utf-16": lambda content: content.decode("utf-16"),
    "pdf": extraction.from_pdf,
    "docx": extraction.from_docx,
}
_ROWS_PER_BATCH = 256
_OPENING_TAG = re.compile(r'\s*<doc\b(?:[^\n]*?\btitle="([^\n]*)")?[^\n]*?>[ \r]*\n')


def read_documents(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    """The shard's documents. Pages and rows that are passed over are counted by reason."""
    readers = {
        "text": _text,
        "extracted": _extracted,
        "json-lines": _json_lines,
        "table": _table,
        "parquet": _parquet,
        "arrow": _arrow,
        "mediawiki": mediawiki.read_articles,
    }
    _check_length(shard)
    yield from readers.get(shard.format, _whole_file)(shard, counts)
    _check_length(shard)


def unreadable_files(counts: Counter[str]) -> list[str]:
    """Take the names of the files that were passed over out of the counts, and leave a total."""
    named = sorted(reason for reason in counts if reason.startswith(f"{UNREADABLE}: "))
    counts += Counter({UNREADABLE: sum(map(counts.pop, named))})
    return [reason.removeprefix(f"{UNREADABLE}: ") for reason in named]


def _check_length(shard: Shard) -> None:
    with files.open_stored(shard.uri) as stored:
        if stored.size() < shard.stored_bytes:
            raise InputError(
                f"{shard.uri} had {shard.stored_bytes:,} bytes when the job began, and now has "
                f"{stored.size():,}. Run the command again when the file is whole."
            )


def _whole_file(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    """A file that is one document. One that cannot be read is counted under its own name."""
    is_packed = shard.format in ("pdf", "docx")
    limit = limits.MAX_PACKED_BYTES if is_packed else limits.MAX_DOCUMENT_BYTES
    content = b"" if shard.format == "unknown" else files.head(shard.uri, limit + 1)
    try:
        if shard.format == "unknown":
            raise ValueError("it has none of the formats that a corpus can have")
        if len(content) > limit:
            raise ValueError(f"it is longer than the limit of {limit >> 20} MiB")
        if shard.format in _MASKS:
            text = files.as_utf8(content, shard.uri).decode()
            masked = _MASKS[shard.format](text.removeprefix("\ufeff")).rjust(len(text), BLANK)
        else:
            text, masked = files.mended(_EXTRACTORS[shard.format](content)), None
        if shard.format == "pdf" and not text.strip():
            raise ValueError("it has no text layer; if it is a scan, run OCR on it")
    except (MemoryError, ImportError):
        raise
    except Exception as error:  # Each parser has its own errors for a damaged file.
        cause = " ".join(str(error).split())[:200].rstrip(".") or "it is damaged"
        counts[f"{UNREADABLE}: {shard.name} ({cause})"] += 1
    else:
        yield Document(text, shard.name, file=shard.name, masked=masked)


def corpus_roles(column: str | None) -> Roles:
    """The columns of a corpus that comes as rows."""
    return Roles("corpus", {"text": column} if column else {})


def _blocks(shard: Shard) -> Iterator[tuple[int, str]]:
    """The text in pieces that end at the format's boundaries, each with its first line's number."""
    is_article = shard.format == "extracted"
    limit = limits.MAX_DOCUMENT_BYTES if is_article else limits.MAX_LINE_BYTES
    line, rest, is_last = shard.line, b"", False
    with files.open_bytes(shard.uri, shard.start, shard.end) as stream:
        while not is_last:
            if len(rest) > limit:
                raise limits.too_long(shard.place(line), "article" if is_article else "line", limit)
            wanted = min(files.BLOCK_BYTES, limit + 1 - len(rest))
            block = stream.read(wanted)
            rest, is_last = rest + block, len(block) < wanted
            cut = len(rest) if is_last else _last_boundary(rest, len(block), shard)
            try:
                yield line, rest[:cut].decode("utf-8" if shard.format == "text" else "utf-8-sig")
            except UnicodeDecodeError as error:
                place = shard.place(line + rest.count(b"\n", 0, error.start))
                raise InputError(f"{place}: not UTF-8. Save the file as UTF-8.") from error
            line, rest = line + files.count_lines(rest[:cut]), rest[cut:]


def _last_boundary(content: bytes, new: int, shard: Shard) -> int:
    for pattern in BOUNDARIES[shard.format]:
        for window in (2**12, new + len("</doc>\r")):
            if matches := list(pattern.finditer(content, max(0, len(content) - window))):
                return matches[-1].end()
    return 0


def _text(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    offset = shard.offset
    for line, text in _blocks(shard):
        yield Document(text, shard.name, Origin.PROSE, shard.name, line, offset)
        offset += len(text)


def _extracted(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    for line, text in _blocks(shard):
        *articles, rest = text.split("</doc>")
        for article in articles:
            tag = _OPENING_TAG.match(article)
            if not tag or "\n<doc id=" in article[tag.end() - 1 :]:
                raise InputError(f"{shard.place(line)}: not a whole <doc> block.")
            yield _article(html.unescape(tag[1] or shard.name), article[tag.end() :], shard)
            line += article.count("\n")
        if rest.strip():
            raise InputError(f"{shard.place(line)}: the file is truncated inside an article.")


def _article(title: str, text: str, shard: Shard) -> Document:
    """A WikiExtractor article, which repeats its title and may have escaped its text."""
    text = html.unescape(text)
    first, _, rest = text.partition("\n")
    return Document(rest if first.strip() == title else text, title, Origin.EXTRACTED, shard.name)


def _json_lines(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    total, malformed, first_malformed = 0, 0, ""
    for first, text in _blocks(shard):
        for number, line in enumerate(text.split("\n"), first):
            if not line.strip():
                continue
            total += 1
            try:
                yield from _row(files.json_line(line), number, shard, counts)
            except (ValueError, TypeError, KeyError, RecursionError):
                malformed += 1
                first_malformed = first_malformed or shard.place(number)
    if malformed:
        counts["malformed row"] += malformed
        message = f"{first_malformed}: not a JSON object with a text ({malformed} of {total} rows)."
        if limits.too_many(malformed, total):
            raise InputError(message)
        logger.warning(message)


@lru_cache(maxsize=64)
def _role_names(names: tuple[str, ...], column: str | None) -> dict[str, str]:
    return {role: names[at] for role, at in corpus_roles(column).by_name(names, "").items()}


def _row(
    row: dict[str, Any], number: int, shard: Shard, counts: Counter[str]
) -> Iterator[Document]:
    names = _role_names(tuple(map(str, row)), shard.column)
    text = row[names["text"]]
    if not isinstance(text, str) or not text.strip():
        counts["row without text"] += 1
        return
    source = to_text(row.get(names.get("source", ""))) or shard.name
    text, source = files.mended(text), files.mended(source)
    is_wiki = "wikipedia.org/" in str(row.get("url")) or "?curid=" in str(row.get("url"))
    origin = Origin.EXTRACTED if is_wiki else Origin.PROSE
    cells = (cell for name, cell in row.items() if _is_named(str(name), shard.label_column))
    label = files.mended(to_text(next(cells, None))) if shard.label_column else ""
    yield Document(text, source, origin, shard.name, number, is_row=True, label=label)


@lru_cache(maxsize=1024)
def _is_named(name: str, wanted: str | None) -> bool:
    return normalise(name) == normalise(wanted or "")


def _rows(
    batch: pa.RecordBatch, first: int, shard: Shard, counts: Counter[str]
) -> Iterator[Document]:
    column = _role_names(tuple(batch.column_names), shard.column)["text"]
    for number, row in enumerate(batch.select(_needed(batch.schema, shard)).to_pylist(), first + 1):
        if isinstance(text := row[column], str) and len(text.encode()) > limits.MAX_DOCUMENT_BYTES:
            raise limits.too_long(f"{shard.uri}, row {number}", "text", limits.MAX_DOCUMENT_BYTES)
        yield from _row(row, number, shard, counts)


def _needed(schema: pa.Schema, shard: Shard) -> list[str]:
    wanted = {"url", *_role_names(tuple(schema.names), shard.column).values()}
    if shard.label_column:
        wanted.add(column_named(shard.label_column, schema.names, shard.uri))
    return [name for name in schema.names if name in wanted]


def _table(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    for sheet in read_sheets(shard.uri, corpus_roles(shard.column)):
        if limits.too_many(len(sheet.rejected), len(sheet.rejected) + len(sheet.table)):
            raise InputError(
                f"{sheet.file}, row {sheet.rejected[0].row}: {sheet.rejected[0].reason}."
            )
        counts["malformed row"] += len(sheet.rejected)
        roles = {role: sheet.table.column(at) for role, at in sheet.positions.items()}
        if wanted := shard.label_column:
            roles[wanted] = sheet.table[column_named(wanted, sheet.table.column_names, sheet.file)]
        for number, row in zip(sheet.numbers.tolist(), pa.table(roles).to_pylist(), strict=True):
            yield from _row(row, number, replace(shard, column=None), counts)


def _parquet(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    with files.open_stored(shard.uri) as stored, files.naming_damage(shard.uri):
        file = pq.ParquetFile(stored, buffer_size=8 * files.BLOCK_BYTES, pre_buffer=False)
        columns = _needed(file.schema_arrow, shard)
        end = file.metadata.num_rows if shard.end is None else shard.end
        group_end = 0
        for group in range(file.num_row_groups):
            row, group_end = group_end, group_end + file.metadata.row_group(group).num_rows
            if group_end <= shard.start or row >= end:
                continue
            for batch in file.iter_batches(_ROWS_PER_BATCH, [group], columns, use_threads=False):
                skipped = max(0, shard.start - row)
                yield from _rows(batch[skipped : end - row], row + skipped, shard, counts)
                if (row := row + len(batch)) >= end:
                    break


def _arrow(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    """The batches that begin in the shard. A stream has no index, but is quick to pass over."""
    with files.open_stored(shard.uri) as stored, files.naming_damage(shard.uri):
        row, begins = 0, 0
        for batch in pa.ipc.open_stream(stored):
            if begins >= shard.start:
                yield from _rows(batch, row, shard, counts)
            row, begins = row + len(batch), stored.tell()
            if shard.end is not None and begins >= shard.end:
                return
