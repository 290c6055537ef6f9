"""The bytes of a file that may be compressed, and the errors that reading it can give."""

import bz2
import gzip
import io
import json
import logging
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import Any, BinaryIO

import pyarrow as pa

from amended.errors import InputError
from amended.storage import limits, uris

logger = logging.getLogger(__name__)

BLOCK_BYTES = limits.MEBIBYTE

_DECOMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_DAMAGE = (
    EOFError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    pa.ArrowInvalid,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


def name(uri: str) -> str:
    """The last part of a path."""
    return PurePosixPath(uri).name


def is_compressed(uri: str) -> bool:
    """Whether the file can only be read from its beginning."""
    return PurePosixPath(uri).suffix.lower() in _DECOMPRESSORS


def suffix(uri: str) -> str:
    """The ending that names the format: `.tsv` for `pairs.TSV.gz`."""
    path = PurePosixPath(uri.lower())
    return (path.with_suffix("") if is_compressed(uri) else path).suffix


@contextmanager
def naming_damage(uri: str) -> Iterator[None]:
    """Turn a decompressor's or parser's complaint into an error that names the file."""
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        # bz2 and Parquet raise a bare OSError for bad data, as storage does for an outage.
        signs = ("invalid data stream", "corrupt", "deserialize")
        if not isinstance(error, _DAMAGE) and not any(s in str(error).lower() for s in signs):
            raise
        raise InputError(
            f"{uri} is truncated or damaged ({error}). Download or copy it again."
        ) from error


@contextmanager
def open_bytes(uri: str, start: int = 0, end: int | None = None) -> Iterator[BinaryIO]:
    """The decompressed content of a file, or of its stored bytes from `start` to `end`."""
    with uris.open_file(uri) as file, naming_damage(uri):
        if is_compressed(uri) and not file.size():
            raise EOFError("it has no bytes")
        stored = file.get_stream(start, (file.size() if end is None else end) - start)
        # On S3 every read is a request, so read in large blocks.
        stream = io.BufferedReader(stored, BLOCK_BYTES)
        decompress = _DECOMPRESSORS.get(PurePosixPath(uri).suffix.lower())
        yield decompress(stream) if decompress else stream


def head(uri: str, size: int = 2**16) -> bytes:
    """The first bytes of the content, from which its format is told."""
    with open_bytes(uri) as stream:
        return stream.read(size)


def lines(stream: BinaryIO, uri: str) -> Iterator[bytes]:
    """Each line with its ending, never holding more than the limit of one."""
    number = 0
    while line := stream.readline(limits.MAX_LINE_BYTES + 1):
        number += 1
        if len(line) > limits.MAX_LINE_BYTES:
            raise limits.too_long(f"{uri}, line {number}", "line", limits.MAX_LINE_BYTES)
        yield line


def as_utf8(content: bytes, uri: str, warn: bool = True) -> bytes:
    """By a byte-order mark, or else as UTF-8 or Windows-1252. Statistics misread short files."""
    with suppress(pa.ArrowInvalid):
        pa.array([content], pa.large_binary()).cast(pa.large_string())
        return content
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    if warn and not str(decoded.original_encoding).startswith("utf"):
        logger.warning("%s is not UTF-8, and is read as %s.", uri, decoded.original_encoding)
    return (decoded.unicode_markup or "").encode()


def count_lines(content: bytes) -> int:
    """How many lines end here, in any of the three ways."""
    returns = content.count(b"\r") - content.count(b"\r\n") if b"\r" in content else 0
    return content.count(b"\n") + returns


def mended(text: str) -> str:
    """Text without the halves of surrogate pairs that JSON allows and UTF-8 does not."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def json_line(line: str) -> Any:
    """One row of JSON Lines, which may have kept its comma from an array."""
    return json.loads(line.rstrip(", \r\n"), strict=False)
