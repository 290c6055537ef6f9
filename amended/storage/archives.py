"""The files of a benchmark, whether it was unpacked or not. Nothing is unpacked to disk."""

import functools
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator

from amended.errors import InputError
from amended.storage import uris

MAX_BYTES = 2**30


def read_matching(uri: str, pattern: re.Pattern[str]) -> list[tuple[re.Match[str], bytes]]:
    """The files in a folder, a tar or a zip archive whose whole path there matches."""
    found, total = [], 0
    try:
        for name, size, read in _members(uri):
            if match := pattern.fullmatch(name):
                if (total := total + size) > MAX_BYTES:
                    raise InputError(f"{uri}: its files take more than {MAX_BYTES >> 20} MB.")
                found.append((match, read()))
    except (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError):
        raise InputError(f"{uri} is neither a folder nor a whole tar or zip archive.") from None
    return found


def _members(uri: str) -> Iterator[tuple[str, int, Callable[[], bytes]]]:
    if uris.is_folder(uri):
        for file in uris.list_files(uri):
            read = functools.partial(uris.read_bytes, file.uri)
            yield uris.relative(file.uri, uri), file.size, read
        return
    content = io.BytesIO(uris.read_bytes(uri))
    if zipfile.is_zipfile(content):
        with zipfile.ZipFile(content) as zipped:
            for info in zipped.infolist():
                yield info.filename, info.file_size, functools.partial(zipped.read, info)
        return
    content.seek(0)
    with tarfile.open(fileobj=content) as archive:
        for member in archive:
            if member.isfile() and (stream := archive.extractfile(member)):
                yield member.name, member.size, stream.read
