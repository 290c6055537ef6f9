"""Data sets on the Hugging Face hub, as files that workers stream."""

import re
from fnmatch import fnmatchcase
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
_TIMEOUT_SECONDS = 30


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
    repository = address["repository"]
    info = _describe(source, repository, address["revision"])
    patterns = _patterns(info.card_data, address["part"], repository, language)
    found = [
        uris.File(f"{SCHEME}datasets/{repository}@{info.sha}/{file.rfilename}", file.size, 0)
        for file in info.siblings
        if _DATA_FILE.search(file.rfilename)
        and not re.search(r"(^|/)([._]|dataset_(infos?|dict)\.json|state\.json)", file.rfilename)
        and any(fnmatchcase(file.rfilename, pattern) for pattern in patterns)
    ]
    if not found:
        raise InputError(f"{source}: the data set has no data files at {', '.join(patterns)}.")
    return sorted(found, key=lambda file: file.uri)


def open_file(uri: str) -> pa.NativeFile:
    """A file that is read by ranges, so that nothing is downloaded twice or kept on disk."""
    from huggingface_hub import HfFileSystem

    return pa.PythonFile(HfFileSystem().open(uri, "rb"), mode="r")


def _describe(source: str, repository: str, revision: str | None) -> Any:
    from huggingface_hub import HfApi, errors

    try:
        return HfApi().dataset_info(
            repository, revision=revision, files_metadata=True, timeout=_TIMEOUT_SECONDS
        )
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise InputError(
            f"{source}: no such file or folder, and no such data set on the Hugging Face hub. "
            "For a private or gated one, set HF_TOKEN."
        ) from error
    except Exception as error:  # The hub's client passes on those of whichever HTTP library it has.
        cause = f"the Hugging Face hub did not answer ({str(error).splitlines()[0]})"
        if source.startswith(SCHEME):
            raise AmendedError(f"{source}: {cause}.") from error
        raise InputError(f"{source}: no such file or folder, and {cause}.") from error


def _patterns(card: Any, part: str | None, repository: str, language: str) -> list[str]:
    """The paths of a subset's training split, as the data set's card lists them."""
    subsets = {subset["config_name"]: subset for subset in (card and card.get("configs")) or []}
    if part and part not in subsets:
        return [part, f"{part}/*"]
    if not subsets:
        return ["*"]
    name = part or _default_subset(subsets, language)
    if name is None:
        raise InputError(
            f"{repository} has the subsets {', '.join(list(subsets)[:8])}. Choose one, as in "
            f"{SCHEME}datasets/{repository}/{next(iter(subsets))}."
        )
    entries = _as_list(subsets[name].get("data_files", "*"))
    training = [e for e in entries if isinstance(e, dict) and e.get("split") == "train"]
    paths = [e["path"] if isinstance(e, dict) else e for e in training or entries]
    folder = subsets[name].get("data_dir")
    return [uris.join(folder, p) if folder else p for path in paths for p in _as_list(path)]


def _default_subset(subsets: dict[str, Any], language: str) -> str | None:
    marked = [name for name, subset in subsets.items() if subset.get("default")]
    # Wikipedia's subsets are called DATE.LANGUAGE, and the latest is wanted.
    spoken = sorted((n for n in subsets if n.rpartition(".")[2] == language), reverse=True)
    plain = [name for name in subsets if name == "default" or len(subsets) == 1]
    return next(iter(spoken + marked + plain), None)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
