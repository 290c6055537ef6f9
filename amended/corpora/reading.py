"""A shard of a corpus, streamed as documents."""

import html
import re
import threading
from collections import Counter
from collections.abc import Iterator

import cachetools
import xxhash

from amended.corpora import markdown, mediawiki, pdf, pieces, rows, rst, subtitles, web_pages, word
from amended.corpora.masks import Prose
from amended.corpora.shards import Shard
from amended.errors import InputError
from amended.storage import files, limits, uris
from amended.text.documents import BLANK, Document, Origin

UNREADABLE = "unreadable file"
CHARACTERS_KEPT = 2**25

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
        "hub": rows.read_hub,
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
    if shard.format == "hub":  # Its commit cannot change.
        return
    with uris.open_file(shard.uri) as stored:
        if stored.size() < shard.stored_bytes:
            raise InputError(
                f"{shard.uri} had {shard.stored_bytes:,} bytes when the job began, and now has "
                f"{stored.size():,}. Run the command again when the file is whole."
            )


def _whole_file(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    """A file that is one document. One that cannot be read is counted under its own name."""
    is_packed = shard.format in ("pdf", "docx", "notebook")
    limit = limits.MAX_PACKED_BYTES if is_packed else limits.MAX_DOCUMENT_BYTES
    content = b"" if shard.format == "unknown" else files.head(shard.uri, limit + 1)
    try:
        if shard.format == "unknown":
            raise ValueError(shard.fault or "it has none of the formats that a corpus can have")
        if len(content) > limit:
            raise ValueError(f"it is longer than the limit of {limit >> 20} MiB")
        text, prose, unread = _parse(content, shard)
    except (MemoryError, ImportError):
        raise
    except Exception as error:  # Each parser has its own errors for a damaged file.
        _count_unreadable(shard, str(error), counts)
    else:
        if unread:
            _count_unreadable(shard, unread, counts)
        masked, code = prose or (None, ())
        yield Document(text, shard.name, file=shard.name, masked=masked, code=code)


# `terms`, `discover` and `compare` read a corpus twice, and parsing is most of reading.
@cachetools.cached(
    cachetools.LRUCache(CHARACTERS_KEPT, getsizeof=lambda parsed: len(parsed[0]) + 1000),
    key=lambda content, shard: (xxhash.xxh3_128_digest(content), shard.uri, shard.format),
    lock=threading.Lock(),
)
def _parse(content: bytes, shard: Shard) -> tuple[str, Prose | None, str]:
    """A file's text; its prose, if it has markup; and which part of it could not be read."""
    if shard.format == "pdf":
        text, unread = pdf.read_pdf(content)
        return files.mended(text), None, unread
    if shard.format == "docx":
        return word.read_docx(content)
    if shard.format == "notebook":
        return *markdown.read_notebook(content), ""
    if shard.format == "utf-16":
        return content.decode("utf-16"), None, ""
    is_html = shard.format == "html"
    text = web_pages.decode_html(content) if is_html else files.as_utf8(content, shard.uri).decode()
    read = {
        "html": web_pages.read_html,
        "markdown": markdown.read_mdx
        if files.suffix(shard.uri) == ".mdx"
        else markdown.read_markdown,
        "rst": rst.read_rst,
        "subtitles": subtitles.read_subtitles,
    }[shard.format]
    if not text.startswith("\ufeff"):
        return text, read(text), ""
    masked, code = read(text[1:])
    return text, Prose(BLANK + masked, tuple((start + 1, end + 1) for start, end in code)), ""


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
