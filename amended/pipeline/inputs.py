"""What stages read. A stage declares each input once, as an attribute named after its role."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from amended import catalogue
from amended.corpora.folders import corpus_files, list_corpus
from amended.corpora.planning import Spread, divide_files, in_threads, name_files, text_bytes
from amended.corpora.shards import Shard
from amended.encoders.builtin import warn_unless_covered
from amended.encoders.models import ModelReference
from amended.errors import InputError
from amended.pretrained import check_backbone
from amended.storage import hub, uris
from amended.storage.files import mended
from amended.storage.manifest import Lister, data_files, digest, fingerprint, read_manifest
from amended.storage.uris import File
from amended.tables.columns import Kind
from amended.tables.pieces import ParquetPieces
from amended.tables.reading import Rows

LARGE_CORPUS_BYTES = 64 * 2**20
OPENING_BYTES = 2**16
"""Opening a file on S3 takes about as long as reading this much."""
SECONDS_PER_TEXT, SECONDS_PER_BYTE_OF_WEIGHTS = 1 / 15, 1e-10


@dataclass(frozen=True)
class Inputs:
    """How one command reads sources, which are URIs or catalogue names under the `--data` root."""

    root: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    language: str = "en"
    _read: dict[object, tuple[list[uris.File], Any]] = field(default_factory=dict)

    def with_columns(self, columns: Mapping[str, str], language: str | None = None) -> "Inputs":
        """The same root, and what was read so far if the columns are the same too."""
        return replace(self, columns=columns, language=language or self.language)

    def locate(self, *sources: str) -> list[str]:
        """The URIs behind the sources."""
        return [uris.resolve(uri) for each in sources for uri in catalogue.locate(each, self.root)]

    def once(
        self,
        key: object,
        locations: Sequence[str],
        read: Callable[[], Any],
        list_files: Lister = data_files,
    ) -> Any:
        """What `read` gives, however many stages ask. Files that have changed are read again."""
        key = (key, self.language, *locations, *sorted(self.columns.items()))
        files = [file for uri in locations for file in list_files(uri)]
        if key not in self._read or self._read[key][0] != files:
            self._read[key] = files, read()
        return self._read[key][1]

    def settings(self) -> dict[str, object]:
        """What a stage's fingerprint must hold of this, besides the files."""
        language: dict[str, object] = {} if self.language == "en" else {"language": self.language}
        return language | ({"columns": dict(self.columns)} if self.columns else {})


class Input:
    """Files that a stage reads, from any number of sources. Declaring them touches nothing."""

    def __init__(self, inputs: Inputs, sources: Sequence[str] | str | None) -> None:
        self.inputs = inputs
        self.sources = [sources] if isinstance(sources, str) else list(sources or [])

    def __bool__(self) -> bool:
        return bool(self.sources)

    @property
    def uris(self) -> list[str]:
        return [uri for source in self.sources for uri in self.locate(source)]

    def locate(self, source: str) -> list[str]:
        """The files, folders or globs that a source names."""
        return self.inputs.locate(source)

    def read(self, source: str) -> Any:
        """Open a source as far as the driver can afford, and refuse it if no worker could."""
        return [file for uri in self.locate(source) for file in data_files(uri)]

    def check(self, planned: Container[str] = ()) -> list[str]:
        """Refuse bad sources, and give their URIs. `planned` outputs are not there yet."""
        present = [source for source in self.sources if source not in planned]
        for source in present:
            self.read(source)
        return [uri for source in present for uri in self.locate(source)]

    def files(self) -> list[File]:
        return [file for uri in self.uris for file in data_files(uri)]

    def fingerprint(self) -> str | None:
        """A digest of the content, or None where there are no files."""
        return fingerprint(self.uris) if self.uris else None

    def size(self) -> float:
        """The bytes that the work grows with."""
        return sum(file.size for file in self.files())


class Table(Input):
    """Users' tables or catalogue data sets of one kind, small enough for the driver."""

    def __init__(self, inputs: Inputs, sources: Sequence[str] | str | None, kind: Kind) -> None:
        super().__init__(inputs, sources)
        self.kind = kind

    def read(self, source: str) -> Rows:
        inputs = self.inputs
        arguments = (source, self.kind, inputs.root, inputs.columns, inputs.language)
        return inputs.once(self.kind, self.locate(source), lambda: catalogue.load(*arguments))

    def by_role(self) -> dict[str, Rows]:
        """Each source, by the name under which its dropped rows are reported."""
        several = len(self.sources) > 1
        return {
            f"{self.kind}-{number}" if several else self.kind: self.read(source)
            for number, source in enumerate(self.sources, start=1)
        }

    def combined(self) -> pa.Table:
        """The sources one after another, with the columns that they have in common."""
        parts = [self.read(source).table for source in self.sources]
        shared = [each.name for each in parts[0].schema if all(each in t.schema for t in parts)]
        # Mentions whose sense is known keep their definition beside those whose sense is not.
        kept = [[n for n in t.column_names if n in shared or n == "definition"] for t in parts]
        return pa.concat_tables(map(pa.Table.select, parts, kept), promote_options="permissive")


class StreamedTable(Table):
    """A dictionary or mentions that may outgrow the driver, if they are in Parquet.

    `read` then gives only the account of the rows, which themselves come from `pieces`.
    """

    def read(self, source: str) -> Rows:
        if not (pieces := self._parquet(source)).is_parquet():
            return super().read(source)
        return self.inputs.once((self.kind, "account"), self.locate(source), pieces.check)

    def pieces(self) -> Iterator[pa.Table]:
        """The rows of every source in turn: Parquet a piece at a time, and other formats whole."""
        for source in self.sources:
            pieces = self._parquet(source)
            yield from pieces if pieces.is_parquet() else [super().read(source).table]

    def _parquet(self, source: str) -> ParquetPieces:
        columns = {} if source in catalogue.data_sets() else self.inputs.columns
        return ParquetPieces(self.locate(source), self.kind, columns, self.inputs.language)


class Parsed(Input):
    """A file or folder in a format of its own, such as a benchmark or an ontology."""

    def __init__(self, inputs: Inputs, source: str, parse: Callable[[str], Any]) -> None:
        super().__init__(inputs, source)
        self.parse = parse

    def read(self, source: str) -> Any:
        located = self.locate(source)
        return self.inputs.once(self.parse, located, lambda: self.parse(located[0]))

    def content(self) -> Any:
        return self.read(self.sources[0])


class Corpus(Input):
    """Text in files, or in data sets on the Hugging Face hub."""

    is_steady = False
    """Whether each file's shards must depend on that file alone."""

    def __init__(self, inputs: Inputs, sources: Sequence[str] | str | None, language: str) -> None:
        super().__init__(inputs, sources)
        self.language = language
        self.done: frozenset[str] = frozenset()
        """The names of files that need not be read, and so get no shards."""
        self._seen: dict[object, Any] = {}

    def locate(self, source: str) -> list[str]:
        return [] if hub.is_on_hub(source) else super().locate(source)

    def check(self, planned: Container[str] = ()) -> list[str]:
        """Of a large corpus the driver sees only the listing, and workers find its faults."""
        if not any(source in planned for source in self.sources) and not self.is_large():
            self.shards()
        return [uri for each in self.sources if each not in planned for uri in self.locate(each)]

    def named(self) -> dict[str, File]:
        """The files that hold the text, by their names in results."""
        return self._once("named", lambda sources: name_files(sources, self.language))

    def is_large(self) -> bool:
        """Whether it is too much for the driver to read, or even to divide."""
        files = [file for name, file in self.named().items() if name not in self.done]
        size = sum(text_bytes(file) + OPENING_BYTES * uris.is_remote(file.uri) for file in files)
        return size > LARGE_CORPUS_BYTES

    def shards(self, spread: Spread = in_threads) -> list[Shard]:
        """The corpus divided among tasks. The first call reads a little of every file."""

        def divide(sources: list[str]) -> list[Shard]:
            arguments = (sources, self.named(), self.inputs.columns.get("text"), spread)
            return divide_files(*arguments, without=self.done, is_steady=self.is_steady)

        return self._once((self.is_steady, self.done), divide)

    def files(self) -> list[File]:
        return [file for uri in self.uris for file in corpus_files(uri)]

    def fingerprint(self) -> str | None:
        self._seen.clear()
        return fingerprint(self.uris, corpus_files) if self.uris else None

    def contents(self) -> dict[str, str]:
        """By its name, a digest of each file and of its own name, which can decide its format."""
        return {name: digest(each) for name, each in self.identities().items()}

    def identities(self) -> dict[str, list[str]]:
        """What `contents` digests. An address on the hub holds a commit, which fixes the text."""

        def read(_: list[str]) -> dict[str, list[str]]:
            named = self.named()
            stored = [file for file in named.values() if not hub.is_on_hub(file.uri)]
            sums = dict(zip(stored, uris.checksums(stored), strict=True))
            return {n: [sums.get(f, f.uri), f.uri.rpartition("/")[2]] for n, f in named.items()}

        return self._once("identities", read)

    def passed_over(self) -> list[str]:
        """`NAME (CAUSE)` for what has no shard, such as a lock file, which may come and go."""
        name, first = next(iter(self.named().items()))
        shared = first.uri.removesuffix(name)
        lines = []
        for source in self.uris:
            for uri, cause in list_corpus(source).passed_over.items():
                folders = (shared, f"{source}/", "")
                name = uri.removeprefix(next(each for each in folders if uri.startswith(each)))
                lines.append(mended(f"{name} ({cause})"))
        return lines

    def size(self) -> float:
        return sum(file.size for file in self.named().values())

    def _once(self, key: object, read: Callable[[list[str]], Any]) -> Any:
        """Listing takes time, so the files count as unchanged until the next `fingerprint`."""
        if key not in self._seen:
            located = self.uris
            sources = [*located, *filter(hub.is_on_hub, self.sources)]
            whole = (key, self.language, *sources)
            self._seen[key] = self.inputs.once(whole, located, lambda: read(sources), corpus_files)
        return self._seen[key]


class Backbones(Input):
    """BACKBONEs. One from the hub has no files here, and counts by its name in the settings."""

    def locate(self, source: str) -> list[str]:
        return [uris.resolve(source)] if uris.is_remote(source) or uris.exists(source) else []

    def read(self, source: str) -> None:
        self.inputs.once(source, self.locate(source), lambda: check_backbone(source))

    def for_workers(self, source: str) -> str:
        """The backbone as a worker, which has a working directory of its own, can open it."""
        return next(iter(self.locate(source)), source)

    def size(self) -> float:
        return 0


class Model(Input):
    """A MODEL. An alias is followed once, so that it cannot move under a running stage."""

    @cached_property
    def reference(self) -> ModelReference:
        return ModelReference.pin(self.sources[0])

    def locate(self, source: str) -> list[str]:
        return self.reference.locations

    def read(self, source: str) -> None:
        self.reference.check()
        warn_unless_covered(self.reference.uri, self.inputs.language)

    def fingerprint(self) -> str | None:
        return self.reference.identity() if self else None

    def seconds_per_text(self) -> float:
        """Roughly what one core takes to encode a sentence, told without loading the model."""
        if not any(uris.relative(f.uri, self.uris[0]).count("/") for f in self.files()):
            return SECONDS_PER_TEXT  # Its backbones are elsewhere.
        return max(sum(file.size for file in self.files()) * SECONDS_PER_BYTE_OF_WEIGHTS, 0.01)

    def size(self) -> float:
        return 0


class ModelBehind(Model):
    """The very model that made a folder of embedded mentions."""

    @cached_property
    def reference(self) -> ModelReference:
        folder = uris.resolve(self.sources[0])
        manifest = read_manifest(folder)
        if manifest.stage != "embed" or manifest.settings["kind"] != "mention":
            raise InputError(
                f"{folder} does not hold embedded mentions. Make them with `amended embed`."
            )
        return ModelReference.behind(folder, manifest)
