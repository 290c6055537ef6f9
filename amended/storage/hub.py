"""Data sets on the Hugging Face hub, which `datasets` finds and streams, a file to a worker."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from amended.errors import AmendedError, InputError
from amended.storage import uris

SCHEME = "hf://"

_DATA_FILE = re.compile(r"\.(parquet|arrow|jsonl?|ndjson|txt|csv|tsv|xml)(\.(gz|bz2|xz))?$|\.gz$")
_ADDRESS = re.compile(
    r"(?:hf://datasets/)?(?P<repository>\w[\w.-]*/\w[\w.-]*)(?:@(?P<revision>[^/]+))?(?:/(?P<part>.*))?"
)
_ROWS_PER_BATCH = 256


def is_on_hub(source: str) -> bool:
    """Whether a source is an `hf://` URI, or `owner/name` with nothing like it on this machine."""
    if source.startswith(SCHEME):
        return True
    is_name = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source) and not _DATA_FILE.search(source)
    return bool(is_name) and not Path(source).parent.exists()


def list_files(source: str, language: str) -> list[uris.File]:
    """The data files of a data set, or of a subset, folder or glob in it, at a fixed commit."""
    address = _ADDRESS.fullmatch(source.rstrip("/"))
    if not address:
        raise InputError(f"{source}: expected hf://datasets/OWNER/NAME, then a subset or a path.")
    repository, revision, part = address.groups()
    with _explained(source) as datasets:
        from huggingface_hub import HfFileSystem

        subsets = datasets.get_dataset_config_names(repository, revision)
        choice: dict[str, Any] = {"name": part}
        if part and part not in subsets:
            is_folder = HfFileSystem().isdir(f"datasets/{repository}@{revision or 'main'}/{part}")
            choice = {"data_files": f"{part}/**" if is_folder else part}
        elif not part:
            # Wikipedia's subsets are called DATE.LANGUAGE, and the latest is wanted.
            spoken = [name for name in subsets if name.rpartition(".")[2] == language]
            name = max(spoken, default=None)
            choice["name"] = name or datasets.get_dataset_default_config_name(repository, revision)
            if not choice["name"]:
                raise InputError(
                    f"{repository} has the subsets {', '.join(subsets[:8])}. Choose one, as in "
                    f"{SCHEME}datasets/{repository}/{subsets[0]}."
                )
        builder = datasets.load_dataset_builder(repository, revision=revision, **choice)
        splits = builder.config.data_files
        found = splits.get("train") or {uri for each in splits.values() for uri in each}
        return [uris.File(uri, HfFileSystem().size(uri) or 0, 0) for uri in sorted(found)]


def read_batches(uri: str) -> Iterator[pa.Table]:
    """The rows of one of those files. Nothing is kept on disk."""
    address = _ADDRESS.fullmatch(uri)
    assert address
    repository, commit, path = address.groups()
    with _explained(uri) as datasets:
        options = {"revision": commit, "data_files": path, "split": "train", "streaming": True}
        rows = datasets.load_dataset(repository, **options)
        yield from rows.with_format("arrow").iter(_ROWS_PER_BATCH)


@contextmanager
def _explained(source: str) -> Iterator[Any]:
    import datasets  # Which takes a second.

    datasets.disable_progress_bars()
    # Either would contact a server other than the hub.
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = datasets.config.USE_PARQUET_EXPORT = False
    try:
        yield datasets
    except AmendedError:
        raise
    except datasets.exceptions.DatasetNotFoundError as error:
        raise InputError(
            f"{source}: no such file or folder, and no such data set on the Hugging Face hub. "
            "For a private or gated one, set HF_TOKEN."
        ) from error
    except FileNotFoundError as error:
        raise InputError(f"{source}: the data set has no data files there.") from error
    except (pa.ArrowInvalid, UnicodeError) as error:
        raise InputError(f"{source} is truncated or damaged ({error}).") from error
    except Exception as error:  # The hub's client passes on those of whichever HTTP library it has.
        cause = f"the Hugging Face hub did not answer ({next(iter(str(error).splitlines()), '')})"
        if source.startswith(SCHEME):
            raise AmendedError(f"{source}: {cause}.") from error
        raise InputError(f"{source}: no such file or folder, and {cause}.") from error
