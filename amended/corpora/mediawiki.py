"""MediaWiki XML dumps and exports."""

import re
from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from amended.corpora.shards import Shard
from amended.corpora.wikitext import Renderer
from amended.errors import InputError
from amended.storage import files, limits, uris
from amended.text.documents import Document, Origin

_FEED_BYTES = 2**17
_REDIRECT = re.compile(r"\s*#redirect\s*:?\s*\[\[", re.IGNORECASE)
_MEDIA_FILE_AND_CATEGORY = ("-2", "6", "14")


def check_head(head: bytes, uri: str) -> None:
    """Refuse a dump that could declare entities to expand."""
    if b"<!DOCTYPE" in head.partition(b"<mediawiki")[0]:
        raise InputError(
            f"{uri} has a DOCTYPE, which no MediaWiki dump has. It is refused, because the "
            "entities that it declares could expand without limit."
        )


def index_of(uri: str) -> str:
    """Where Wikimedia puts the index of a multistream dump, or of one part of it."""
    folder, _, name = uri.rpartition("/")
    return uris.join(folder, re.sub(r"(\d*)\.xml", r"-index\1.txt", name))


def is_index(uri: str) -> bool:
    """Whether a file is such an index, and so no part of the text."""
    return bool(re.search(r"multistream-index\d*\.txt", files.name(uri)))


def stream_offsets(dump: uris.File) -> list[int]:
    """Where the dump's bzip2 streams begin, by its index; empty if it has none."""
    index = index_of(dump.uri)
    candidates = [] if index == dump.uri else [index, index.removesuffix(".bz2")]
    if not (found := [uri for uri in candidates if uris.exists(uri)]):
        return []
    offsets: set[bytes] = set()
    with files.open_bytes(found[0]) as stream:
        while block := stream.read(files.BLOCK_BYTES) + stream.readline(limits.MAX_LINE_BYTES):
            offsets.update(re.findall(rb"\n(\d{1,15}):", b"\n" + block))
    starts = sorted(map(int, offsets))
    if starts and starts[-1] >= dump.size:
        raise InputError(f"{dump.uri} is truncated: its index {found[0]} points past its end.")
    return starts


def read_articles(shard: Shard, counts: Counter[str]) -> Iterator[Document]:
    """The latest revision of each article, as plain text."""
    head = files.head(shard.uri)
    check_head(head, shard.uri)
    namespaces = dict(
        re.findall(r'<namespace key="(-?\d+)"[^<>]*>([^<]+)<', head.decode("utf-8", "replace"))
    )
    renderer = Renderer([namespaces.get(key, "") for key in _MEDIA_FILE_AND_CATEGORY])
    for page, wikitext in _pages(shard):
        title = page.findtext("{*}title", "")
        # Old exports have no <ns>, only the namespace's name in the title.
        is_prefixed = ":" in title and title.partition(":")[0] in namespaces.values()
        if page.findtext("{*}ns", "1" if is_prefixed else "0").strip() != "0":
            counts["page in another namespace"] += 1
        elif page.find("{*}redirect") is not None or _REDIRECT.match(wikitext):
            counts["redirect page"] += 1
        elif (text := renderer.plain_text(wikitext)) is None:
            counts["page with too much unclosed markup"] += 1
        else:
            yield Document(text, title or shard.name, Origin.WIKITEXT, shard.name)


def _pages(shard: Shard) -> Iterator[tuple[Element, str]]:
    parser: XMLPullParser = XMLPullParser(["start", "end"])
    root, wikitext, unfinished = None, "", 0
    try:
        for block in _well_formed_blocks(shard):
            parser.feed(block)
            unfinished += len(block)
            for event, element in parser.read_events():  # type: ignore[misc]
                assert isinstance(element, Element)
                root = element if root is None else root
                tag = element.tag.rpartition("}")[2] if event == "end" else None
                if tag == "revision":
                    wikitext, unfinished = element.findtext("{*}text", ""), 0
                    element.clear()
                elif tag == "page":
                    yield element, wikitext
                    wikitext, unfinished = "", 0
                    root.clear()
            if unfinished > limits.MAX_DOCUMENT_BYTES:
                title = root is not None and root.findtext("{*}page/{*}title")
                place = f"{shard.uri}, {title[:80]!r}" if title else shard.uri
                raise limits.too_long(place, "page", limits.MAX_DOCUMENT_BYTES)
        parser.close()
    except ParseError as error:
        cause = str(error).partition(":")[0]
        place = shard.place(error.position[0])
        raise InputError(f"{place}: the dump is truncated or damaged ({cause}).") from error


def _well_formed_blocks(shard: Shard) -> Iterator[bytes]:
    """The shard's XML, with the root's tags that lie in other shards."""
    if shard.start:
        yield b"<mediawiki>"
    with files.open_bytes(shard.uri, shard.start, shard.end) as stream:
        while block := stream.read(_FEED_BYTES):
            yield block
    if shard.end is not None:
        yield b"</mediawiki>"
