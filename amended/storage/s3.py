"""S3, with the endpoint, region and credentials that boto3 finds in the standard AWS sources."""

import functools
import io
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import boto3
import pyarrow as pa
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.credentials import Credentials, RefreshableCredentials
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from fsspec.implementations.arrow import ArrowFSWrapper
from pyarrow import fs

from amended.errors import AmendedError, InputError

# pyarrow doubles a pause of 25 ms after each attempt, so 12 ride out about 100 seconds.
DEFAULT_ATTEMPTS = 12
COPY_PART_BYTES = 256 * 2**20


class _Client(NamedTuple):
    api: Any
    credentials: Credentials | None
    """Temporary ones renew themselves when they are read in their last fifteen minutes."""


class _FileSystem(fs.S3FileSystem):
    """Arrow's file system with boto3's credentials. Arrow's own search knows fewer sources."""

    def __init__(self, path: str, place: dict[str, str | None], keys: Any) -> None:
        super().__init__(
            access_key=keys.access_key,
            secret_key=keys.secret_key,
            session_token=keys.token,
            retry_strategy=fs.AwsDefaultS3RetryStrategy(max_attempts=_attempts()),
            request_timeout=60,
            **place,
        )
        self.path, self.place, self.keys = path, place, keys

    def __reduce__(self) -> tuple:
        return filesystem, (self.path,)


_filesystems: dict[str, _FileSystem] = {}


def filesystem(path: str) -> fs.S3FileSystem:
    """The file system of `bucket/key`, once the bucket is known to accept our credentials.

    Ask for it at each use, since it is replaced when they are renewed. A pickle of it holds no
    secret: whoever opens that finds credentials of their own.
    """
    bucket, _, key = path.partition("/")
    known = _filesystems.get(bucket)
    with _explained(bucket):
        place = known.place if known else _find(bucket, key)
        if (credentials := _client().credentials) is None:
            raise NoCredentialsError
        keys = credentials.get_frozen_credentials()
    if known is None or known.keys != keys:
        known = _filesystems[bucket] = _FileSystem(path, place, keys)
    return known


def lasting_filesystem(path: str) -> fs.FileSystem:
    """A file system that can be kept, because it asks for the current one at each operation."""
    return fs.PyFileSystem(_WithoutFolders(_Current(path)))


class _Current(ArrowFSWrapper):
    cachable = False

    def __init__(self, path: str) -> None:
        self.path = path
        super().__init__(filesystem(path))

    fs = property(lambda self: filesystem(self.path), lambda self, _: None)


class _WithoutFolders(fs.FSSpecHandler):
    def create_dir(self, path: str, recursive: bool) -> None:
        """S3 needs none, and Arrow would first ask for the bucket, which a limited role may not."""


def open_file(path: str) -> pa.NativeFile:
    """Open `bucket/key` for reading, which may take longer than temporary credentials last."""
    if isinstance(_client().credentials, RefreshableCredentials):
        return pa.PythonFile(_ReopenedFile(path), mode="r")
    return filesystem(path).open_input_file(path)


class _ReopenedFile(io.RawIOBase):
    def __init__(self, path: str) -> None:
        self._path, self._filesystem = path, filesystem(path)
        self._file = self._filesystem.open_input_file(path)

    def read(self, size: int | None = -1) -> bytes:
        if (current := filesystem(self._path)) is not self._filesystem:
            file = current.open_input_file(self._path)
            file.seek(self._file.tell())
            self._filesystem, self._file = current, file
        return self._file.read(None if size == -1 else size)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def copy(source: str, target: str) -> None:
    """Copy `bucket/key` in parts, since AWS refuses to copy more than 5 GB in one request."""
    (bucket, _, key), (target_bucket, _, target_key) = source.partition("/"), target.partition("/")
    parts = TransferConfig(multipart_threshold=COPY_PART_BYTES, multipart_chunksize=COPY_PART_BYTES)
    with _explained(bucket):
        _client().api.copy({"Bucket": bucket, "Key": key}, target_bucket, target_key, Config=parts)


def _find(bucket: str, key: str) -> dict[str, str | None]:
    """The bucket's region and endpoint."""
    api = _client().api
    # Unlike HeadBucket, a listing says which of the key and the secret is wrong. A role may be
    # limited to a prefix, so it lists only what we were given.
    reply = api.list_objects_v2(Bucket=bucket, Prefix=key and f"{key}/", MaxKeys=1)
    endpoint, headers = api.meta.endpoint_url, reply["ResponseMetadata"]["HTTPHeaders"]
    return {
        "region": headers.get("x-amz-bucket-region") or api.meta.region_name,
        "endpoint_override": None if endpoint.endswith(".amazonaws.com") else endpoint,
    }


def etags(paths: Iterable[str]) -> dict[str, str]:
    """The ETag of each `bucket/key` that is there, from one listing for each folder."""
    folders = defaultdict(list)
    for path in paths:
        folders[path.rpartition("/")[0]].append(path)
    found: dict[str, str] = {}
    for siblings in folders.values():
        bucket, _, prefix = os.path.commonprefix(siblings).partition("/")  # noqa: RUF071
        with _explained(bucket):
            pages = _client().api.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=bucket, Prefix=prefix, Delimiter="/"):
                found |= {f"{bucket}/{e['Key']}": e["ETag"] for e in page.get("Contents", [])}
    return found


def _attempts() -> int:
    return int(os.environ.get("AWS_MAX_ATTEMPTS", DEFAULT_ATTEMPTS))


@functools.cache
def _client() -> _Client:
    retries = {"mode": "standard", "total_max_attempts": _attempts()}
    session = boto3.Session()
    api = session.client("s3", config=Config(retries=retries, connect_timeout=10))
    return _Client(api, session.get_credentials())


@contextmanager
def _explained(bucket: str) -> Iterator[None]:
    try:
        yield
    except NoCredentialsError:
        raise InputError(
            f"s3://{bucket}: no AWS credentials were found. Set AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give this machine a role."
        ) from None
    except ClientError as error:
        code = error.response["Error"]["Code"]
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        if code == "NoSuchBucket":
            raise InputError(f"s3://{bucket}: there is no such bucket.") from None
        if status == 403 or "Token" in code:
            raise InputError(f"s3://{bucket}: the AWS credentials were refused ({code}).") from None
        raise (InputError if status < 500 else AmendedError)(f"s3://{bucket}: {error}") from None
    except BotoCoreError as error:
        raise AmendedError(f"s3://{bucket} cannot be reached: {error}") from None
