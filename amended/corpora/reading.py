"""A shard of a corpus, streamed as documents."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterator

from amended.corpora import extraction, markup, mediawiki, pieces, rows
from amended.corpora.shards import Shard
from amended.errors import InputError
from amended.storage import files, limits
from amended.text.documents import BLANK, Document, Origin

UNREADABLE = "unreadable file"

_MASKS = {"markdown": markup.mask_markdown, "rst": markup.mask_rst}
_EXTRACTORS: dict[str, Callable[[bytes], str]] = {
    "html": extraction.from_html,
    "utf-16": lambda content: content.decode("utf-16"),
    "pdf": extraction.from_pdf,
    "docx": extraction.from_docx,
}
_OPENING_TAG = re.compile(r'\s*<doc\b(?:[^\n]*?\btitle="([^\n]*)")?[^\n]*?>[ \r]*\n')


def read_documents(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    """The shard's documents. Pages and rows that are passed over are counted by reason."""
    readers = {
        "text": _text,
        "extracted": _extracted,
        "json-lines": rows.read_json_lines,
        "table": rows.read_table,
        "parquet": rows.read_parquet,
        "arrow": rows.read_arrow,
        "mediawiki": mediawiki.read_articles,
    }
    _check_length(shard)
    try:
        yield from readers.get(shard.format, _whole_file)(shard, counts)
    except InputError as error:
        _check_length(shard)
        if shard.is_alone:
            raise
        _count_unreadable(shard, str(error), counts)
    _check_length(shard)


def unreadable_files(counts: Counter[str]) -> list[str]:
    """Take the names of the files that were passed over out of the counts, and leave a total."""
    named = sorted(reason for reason in counts if reason.startswith(f"{UNREADABLE}: "))
    counts += Counter({UNREADABLE: sum(map(counts.pop, named))})
    return [reason.removeprefix(f"{UNREADABLE}: ") for reason in named]


def _count_unreadable(shard: Shard, message: str, counts: Counter[str]) -> None:
    """A file has one entry for each cause, which does not repeat its path."""
    cause = message.replace(f"{shard.uri} ", "it ").removeprefix(shard.uri).lstrip(",:")
    cause = " ".join(cause.split())[:200].rstrip(".") or "it is damaged"
    counts[f"{UNREADABLE}: {shard.name} ({cause})"] += 1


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
            raise ValueError(shard.fault or "it has none of the formats that a corpus can have")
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
        _count_unreadable(shard, str(error), counts)
    else:
        yield Document(text, shard.name, file=shard.name, masked=masked)


def _text(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    offset = shard.offset
    for line, text in pieces.text_pieces(shard):
        yield Document(text, shard.name, Origin.PROSE, shard.name, line, offset)
        offset += len(text)


def _extracted(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    for line, text in pieces.blocks(shard):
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
