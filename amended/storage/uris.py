"""Files behind a URI: a local path or `s3://bucket/key`. Nothing else tells the two apart."""

import errno
import functools
import glob
import hashlib
import os
import re
import stat
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pyarrow as pa
from fsspec.implementations.arrow import ArrowFSWrapper
from fsspec.utils import glob_translate
from pyarrow import fs

from amended.errors import InputError

S3_SCHEME = "s3://"


@dataclass(frozen=True)
class File:
    """A stored file; `modified` is in seconds since the epoch, by the storage's clock."""

    uri: str
    size: int
    modified: float


def is_remote(uri: str) -> bool:
    """Whether every machine sees the same thing at this URI."""
    return "://" in uri and not uri.startswith("file://")


def resolve(uri: str | os.PathLike[str]) -> str:
    """The URI in a form that means the same in any working directory.

    Its names are separated by `/` on Windows too, as in the paths that Arrow lists.
    """
    uri = os.fspath(uri)
    if uri.startswith(S3_SCHEME) and "@" in uri.removeprefix(S3_SCHEME).partition("/")[0]:
        raise InputError("An s3:// URI may not hold credentials. Use the AWS_* variables.")
    if is_remote(uri):
        return uri.rstrip("/")
    path = os.path.expanduser(re.sub(r"^file://(/(?=[A-Za-z]:/))?", "", uri))  # noqa: PTH111
    return os.path.abspath(path).replace(os.path.sep, "/")  # noqa: PTH100


def join(uri: str, *names: str) -> str:
    """The URI of something inside a folder."""
    return "/".join([uri.rstrip("/"), *names])


def relative(uri: str, folder: str) -> str:
    """The path of `uri` below `folder`."""
    return resolve(uri).removeprefix(resolve(folder)).lstrip("/")


def locate(uri: str) -> tuple[fs.FileSystem, str]:
    """The pyarrow file system that holds `uri`, for use at once, and the path in it."""
    uri = resolve(uri)
    if uri.startswith(S3_SCHEME):
        from amended.storage import s3

        path = uri.removeprefix(S3_SCHEME)
        return s3.filesystem(path), path
    if is_remote(uri):
        raise InputError(f"{uri}: expected a local path or an s3:// URI.")
    return fs.LocalFileSystem(), uri


def locate_for_library(uri: str) -> tuple[fs.FileSystem, str]:
    """As `locate`, for a library that keeps the file system for the length of a job."""
    filesystem, path = locate(uri)
    if is_remote(uri):
        from amended.storage import s3

        filesystem = s3.lasting_filesystem(path)
    return filesystem, path


def exists(uri: str) -> bool:
    """Whether a file or folder is there."""
    return _type(uri) != fs.FileType.NotFound


def is_folder(uri: str) -> bool:
    """Whether a folder is there."""
    return _type(uri) == fs.FileType.Directory


def list_files(uri: str) -> list[File]:
    """The file itself, or every file below a folder, sorted. Empty if nothing is there."""
    filesystem, path = locate(uri)
    infos = [filesystem.get_file_info(path)]
    if infos[0].type == fs.FileType.Directory and not is_remote(uri):
        return sorted(_files_below(path, ()), key=lambda file: file.uri)
    if infos[0].type == fs.FileType.Directory:
        infos = filesystem.get_file_info(
            fs.FileSelector(path, recursive=True, allow_not_found=True)
        )
    scheme = S3_SCHEME if is_remote(uri) else ""
    files = [File(scheme + i.path, i.size, i.mtime_ns / 1e9) for i in infos if i.is_file]
    return sorted(files, key=lambda file: file.uri)


def _files_below(folder: str, above: tuple[Path, ...]) -> Iterator[File]:
    """Arrow would follow a symbolic link in a circle, or out to a folder that holds this one."""
    real = Path(folder).resolve()
    if any(each.is_relative_to(real) for each in above):
        return
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            try:
                status = entry.stat()
            except OSError as error:
                if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):  # Gone, or broken.
                    continue
                raise
            if stat.S_ISDIR(status.st_mode):
                yield from _files_below(join(folder, entry.name), (*above, real))
            elif stat.S_ISREG(status.st_mode):
                yield File(join(folder, entry.name), status.st_size, status.st_mtime_ns / 1e9)


def list_names(folder: str) -> list[str]:
    """The names of the files and folders directly inside a folder."""
    filesystem, path = locate(folder)
    infos = filesystem.get_file_info(fs.FileSelector(path, allow_not_found=True))
    return sorted(info.base_name for info in infos)


def expand(pattern: str) -> list[File]:
    """The data files that a file, folder or glob names; an error if there are none.

    Below a folder, names that start with `_` or `.` are bookkeeping, as in pyarrow and Spark.
    """
    roots = [resolve(pattern)]
    if "**" in pattern and not is_remote(pattern) and not exists(pattern):
        is_match = re.compile(glob_translate(roots[0])).match
        below = list_files(re.split(r"/[^/]*[*?[]", roots[0])[0] or "/")
        paths = {
            path.as_posix() for file in below for path in (Path(file.uri), *Path(file.uri).parents)
        }
        roots = [p for p in sorted(paths) if is_match(p) and not is_hidden(p.rpartition("/")[2])]
    elif glob.has_magic(pattern) and not exists(pattern):
        filesystem, path = locate(pattern)
        scheme = S3_SCHEME if is_remote(pattern) else ""
        matches = ArrowFSWrapper(filesystem).glob(path)
        roots = [scheme + match for match in matches if not is_hidden(match.rpartition("/")[2])]
    found = {
        file.uri: file
        for root in roots
        for file in list_files(root)
        if not is_hidden(relative(file.uri, root))
    }
    if not found:
        cause = "the folder holds no data files" if exists(pattern) else "no such file or folder"
        raise InputError(f"{pattern}: {cause}.")
    return sorted(found.values(), key=lambda file: file.uri)


def open_file(uri: str) -> pa.NativeFile:
    """Open a file for seekable binary reading, exactly as it is stored."""
    filesystem, path = locate(uri)
    try:
        if is_remote(uri):
            from amended.storage import s3

            return s3.open_file(path)
        return filesystem.open_input_file(path)
    except FileNotFoundError:
        raise InputError(f"{uri}: no such file.") from None


def read_bytes(uri: str) -> bytes:
    """The whole content of a file."""
    with open_file(uri) as file:
        return bytes(file.read())


def write_bytes(uri: str, content: bytes | pa.Buffer) -> None:
    """Write a file so that readers see all of it or none of it."""
    if is_remote(uri):  # S3 objects appear whole by themselves.
        filesystem, path = locate(uri)
        with filesystem.open_output_stream(path, compression=None) as file:
            file.write(content)
    else:
        with writing(uri) as file:
            file.write(content)


@contextmanager
def writing(uri: str) -> Iterator[IO[bytes]]:
    """A file that appears when the block ends. After an error, nothing is left of it."""
    filesystem, path = locate(uri)
    folder = Path(tempfile.gettempdir()) if is_remote(uri) else Path(path).parent
    partial = folder / f".{uuid.uuid4().hex}.partial"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
        if is_remote(uri):
            fs.copy_files(str(partial), path, destination_filesystem=filesystem)
        else:
            partial.replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) and not error.filename:
            error.filename = str(folder) if is_remote(uri) else path
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def move(source: str, target: str) -> None:
    """Move a file within one file system, replacing the target."""
    filesystem, path = locate(target)
    if is_remote(target):
        from amended.storage import s3

        s3.copy(locate(source)[1], path)
        filesystem.delete_file(locate(source)[1])
    else:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        filesystem.move(locate(source)[1], path)


def copy_folder(source: str, target: str) -> None:
    """Copy a folder's files, less its bookkeeping folders, to any other storage."""
    for file in list_files(source):
        name = relative(file.uri, source)
        if is_hidden(name.rpartition("/")[0]):
            continue
        source_filesystem, source_path = locate(file.uri)
        filesystem, path = locate(join(target, name))
        if not is_remote(target):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        fs.copy_files(
            source_path,
            path,
            source_filesystem=source_filesystem,
            destination_filesystem=filesystem,
        )


def delete(uri: str) -> None:
    """Delete a file or a whole folder, if it is there."""
    filesystem, path = locate(uri)
    kind = _type(uri)
    if kind == fs.FileType.Directory:
        filesystem.delete_dir(path)
    elif kind == fs.FileType.File:
        filesystem.delete_file(path)


def checksum(file: File) -> str:
    """A value that changes with the file's content: its SHA-256, or on S3 its ETag."""
    return checksums([file])[0]


def checksums(files: Sequence[File]) -> list[str]:
    """The `checksum` of each. On S3 that takes listings only."""
    local = [file for file in files if not is_remote(file.uri)]
    with ThreadPoolExecutor(max_workers=8) as threads:
        found = {f.uri: each for f, each in zip(local, threads.map(_sha256, local), strict=True)}
    if paths := [file.uri.removeprefix(S3_SCHEME) for file in files if is_remote(file.uri)]:
        from amended.storage import s3

        found |= {S3_SCHEME + path: etag for path, etag in s3.etags(paths).items()}
    if gone := [file.uri for file in files if file.uri not in found]:
        raise InputError(f"{gone[0]}: no such file.")
    return [found[file.uri] for file in files]


@functools.lru_cache(maxsize=2**20)
def _sha256(file: File) -> str:
    with Path(file.uri).open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _type(uri: str) -> fs.FileType:
    filesystem, path = locate(uri)
    return filesystem.get_file_info(path).type


def is_hidden(path: str) -> bool:
    """Whether a relative path is bookkeeping."""
    return any(name.startswith(("_", ".")) for name in path.split("/"))
