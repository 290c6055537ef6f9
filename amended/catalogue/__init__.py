"""The public data sets that recipes call by name, and where they lie under a `--data` root."""

import difflib
import functools
import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import yaml
from pydantic import Field

from amended.errors import InputError
from amended.settings import Settings
from amended.storage import uris
from amended.storage.manifest import find_manifest

if TYPE_CHECKING:
    from amended.tables.columns import Kind
    from amended.tables.reading import Rows

FETCH_STAGE = "fetch"
EXAMPLE = Path(__file__).parents[1] / "recipes" / "example"
EXAMPLES = {
    "example-handbook": "handbook",
    "example-terms": "terms.csv",
    "example-notices": "notices.jsonl",
    "example-corpus": "corpus.txt",
    "example-later": "later.txt",
    "example-corrections": "corrections.tsv",
    "example-concepts": "concepts.txt",
    "example-pairs": "pairs.tsv",
    "example-glossary": "glossary.tsv",
    "example-dictionary": "dictionary.tsv",
    "example-ontology": "ontology.ttl",
}


class Download(Settings):
    """Files in one folder of a publisher's site."""

    url: str
    files: dict[str, str | None]
    """Each file's name and SHA-256."""


class DataSet(Settings):
    """One entry of `data_sets.yaml`. `amended fetch NAME` builds it in `ROOT/NAME`."""

    summary: str
    licence: str
    credit: str
    downloads: list[Download] = Field(default_factory=list)
    derived_from: list[str] = Field(default_factory=list)
    """The data sets that it is made from, together with its own downloads."""
    prepared: list[str] = Field(default_factory=list)
    """Where a root that was put together without `fetch` can hold it."""
    columns: dict[str, str] = Field(default_factory=dict)
    """For files that have no header and an unusual order."""


@functools.cache
def data_sets() -> dict[str, DataSet]:
    """The catalogue, by name."""
    entries = yaml.safe_load(Path(__file__).with_name("data_sets.yaml").read_bytes())
    return {name: DataSet(**entry) for name, entry in entries.items()}


def expand_braces(pattern: str) -> list[str]:
    """The names that `dex_{train,val}.tsv` stands for."""
    parts = [part.split(",") for part in re.split(r"[{}]", pattern)]
    return ["".join(choice) for choice in itertools.product(*parts)]


def find(name: str, root: str) -> list[str] | None:
    """Where a data set lies under a root, if all of it does."""
    root = uris.resolve(root)
    manifest = find_manifest(uris.join(root, name))
    if manifest and manifest.stage == FETCH_STAGE:
        if all(uris.exists(uris.join(root, name, file)) for file in manifest.files):
            return [uris.join(root, name)]
        return None
    paths = [uris.join(root, p) for each in data_sets()[name].prepared for p in expand_braces(each)]
    return paths if paths and all(map(uris.exists, paths)) else None


def locate(source: str, root: str | None) -> list[str]:
    """The URIs that a catalogue name or a URI stands for. `./wordnet` is always the path."""
    if source in EXAMPLES:
        return [str(EXAMPLE / EXAMPLES[source])]
    if source not in data_sets():
        close = difflib.get_close_matches(source, [*data_sets(), *EXAMPLES], n=1, cutoff=0.8)
        if close and re.fullmatch(r"[\w-]+", source) and not uris.exists(source):
            raise InputError(f"{source}: no such file or data set. Did you mean {close[0]}?")
        return [source]
    if found := root and find(source, root):
        return found
    if uris.exists(source):
        return [uris.resolve(source)]
    raise InputError(
        f"The data set {source} is not in {root or 'a --data folder'}. Download it with: "
        f"amended fetch {source}" + (f" --data {root}" if root else "")
    )


def load(
    source: str,
    kind: "Kind",
    root: str | None,
    columns: Mapping[str, str] | None = None,
    language: str = "en",
) -> "Rows":
    """Read a catalogue name, or a URI in any supported format, as a table of this kind."""
    from amended.tables.reading import read_table

    # The user's columns are for the user's tables. What `fetch` derives has a header.
    if source in data_sets() and root and (found := find(source, root)):
        is_prepared = found != [uris.join(uris.resolve(root), source)]
        columns = data_sets()[source].columns if is_prepared else None
    elif source in EXAMPLES:
        columns = None
    is_known = source in EXAMPLES or source in data_sets()
    return read_table(locate(source, root), kind, columns, language, is_known)
