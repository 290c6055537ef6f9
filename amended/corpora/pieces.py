"""Where a long file is cut, into shards and into the pieces that are read at once."""

import math
from collections.abc import Iterator

from amended.corpora.shards import BOUNDARIES, Shard
from amended.errors import InputError
from amended.storage import files, limits, uris

PIECE_BYTES = 2**18
"""Plain text is cut once in each stretch of this length but the first, whatever the shards are.

A tag depends on the rest of its piece, so the pieces must depend on their file alone.
"""

_BOUNDARY_WINDOWS = (2**16, 2 * limits.MEBIBYTE)


def shard_cuts(whole: Shard, size: int) -> list[int]:
    """The first boundary after each even division; none where there is none near."""
    step = math.ceil(whole.size / max(1, round(whole.size / size)))
    windows: tuple[int, ...] = _BOUNDARY_WINDOWS
    if whole.format == "text":  # Its shards are made of whole pieces.
        step, windows = max(1, round(step / PIECE_BYTES)) * PIECE_BYTES, (PIECE_BYTES,)
    cuts = set()
    with uris.open_file(whole.uri) as stored:
        for offset in range(step, whole.size, step):
            found = (_first_boundary(stored.read_at(length, offset), whole) for length in windows)
            if end := next(filter(None, found), 0):
                cuts.add(offset + end)
    return sorted(cuts - {whole.size})


def measure(shard: Shard) -> tuple[int, int]:
    """How many lines and code points a shard of plain text or JSON Lines holds."""
    lines, characters = 0, 0
    for piece in _pieces(shard):
        lines += files.count_lines(piece)
        characters += len(files.as_utf8(piece, shard.uri, warn=False).decode())
    return lines, characters


def text_pieces(shard: Shard) -> Iterator[tuple[int, str]]:
    """The pieces of plain text, each with its first line's number."""
    line, warn = shard.line, True
    for piece in _pieces(shard):
        if len(piece) > limits.MAX_LINE_BYTES:
            for number, each in enumerate(piece.splitlines(), line):
                if len(each) > limits.MAX_LINE_BYTES:
                    raise limits.too_long(shard.place(number), "line", limits.MAX_LINE_BYTES)
        content = files.as_utf8(piece, shard.uri, warn)
        yield line, content.decode()
        line, warn = line + files.count_lines(piece), warn and content is piece


def _pieces(shard: Shard) -> Iterator[bytes]:
    with files.open_bytes(shard.uri, shard.start, shard.end) as stream:
        # A shard begins at a cut, which may be the very end of its stretch.
        rest = stream.read(-shard.start % PIECE_BYTES if shard.start else PIECE_BYTES)
        while stretch := stream.read(PIECE_BYTES):
            if end := _first_boundary(stretch, shard):
                yield rest + stretch[:end]
                rest = stretch[end:]
            elif len(rest := rest + stretch) > limits.MAX_LINE_BYTES + 2 * PIECE_BYTES:
                yield rest  # It holds a line that will be refused.
                rest = b""
        if rest:
            yield rest


def _first_boundary(content: bytes, shard: Shard) -> int:
    matches = (pattern.search(content) for pattern in BOUNDARIES[shard.format])
    return next((match.end() for match in matches if match), 0)


def blocks(shard: Shard) -> Iterator[tuple[int, str]]:
    """Runs of whole rows or articles, each with its first line's number."""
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
                yield line, rest[:cut].decode("utf-8-sig")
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
