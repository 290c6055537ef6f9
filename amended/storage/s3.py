"""S3, with the endpoint, region and credentials that the standard AWS sources give."""

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import boto3
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from pyarrow import fs

from amended.errors import AmendedError, InputError

# pyarrow doubles a pause of 25 ms after each attempt, so 12 ride out about 100 seconds.
DEFAULT_ATTEMPTS = 12
COPY_PART_BYTES = 256 * 2**20

_filesystems: dict[str, fs.S3FileSystem] = {}


def filesystem(path: str) -> fs.S3FileSystem:
    """The file system of `bucket/key`, once the bucket is known to accept our credentials.

    It finds credentials by itself, so sending it to a worker sends no secret.
    """
    bucket, _, key = path.partition("/")
    if bucket not in _filesystems:
        _filesystems[bucket] = _connect(bucket, key)
    return _filesystems[bucket]


def copy(source: str, target: str) -> None:
    """Copy `bucket/key` in parts, since AWS refuses to copy more than 5 GB in one request."""
    (bucket, _, key), (target_bucket, _, target_key) = source.partition("/"), target.partition("/")
    parts = TransferConfig(multipart_threshold=COPY_PART_BYTES, multipart_chunksize=COPY_PART_BYTES)
    with _explained(bucket):
        _client().copy({"Bucket": bucket, "Key": key}, target_bucket, target_key, Config=parts)


def _connect(bucket: str, key: str) -> fs.S3FileSystem:
    with _explained(bucket):
        # Unlike HeadBucket, a listing says which of the key and the secret is wrong. A role may be
        # limited to a prefix, so it lists only what we were given.
        reply = _client().list_objects_v2(Bucket=bucket, Prefix=key and f"{key}/", MaxKeys=1)
    endpoint = _client().meta.endpoint_url
    headers = reply["ResponseMetadata"]["HTTPHeaders"]
    return fs.S3FileSystem(
        region=headers.get("x-amz-bucket-region") or _client().meta.region_name,
        endpoint_override=None if endpoint.endswith(".amazonaws.com") else endpoint,
        retry_strategy=fs.AwsDefaultS3RetryStrategy(max_attempts=_attempts()),
        request_timeout=60,
    )


def etag(path: str) -> str:
    """The ETag of `bucket/key`."""
    bucket, _, key = path.partition("/")
    with _explained(bucket):
        return _client().head_object(Bucket=bucket, Key=key)["ETag"]


def _attempts() -> int:
    return int(os.environ.get("AWS_MAX_ATTEMPTS", DEFAULT_ATTEMPTS))


@functools.cache
def _client() -> Any:
    retries = {"mode": "standard", "total_max_attempts": _attempts()}
    return boto3.Session().client("s3", config=Config(retries=retries, connect_timeout=10))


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
