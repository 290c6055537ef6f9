"""Reads the folds of Li, Bouraoui and Schockaert (2019), from a folder or an archive."""

import functools
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from amended.errors import InputError
from amended.ontology.templates import PREFIX, Labels, Template
from amended.storage import uris

LABELS = "predicate_label.tsv"
DIRECTED = "binary_template_triples_uni.txt"
SYMMETRIC = "binary_template_triples_bi.txt"
MAX_BYTES = 2**30
MAX_CELLS = 200_000_000

_FOLD_FILE = re.compile(rf"(.*/)?(train|test)/s(\d+)/({LABELS}|{DIRECTED}|{SYMMETRIC})")
_BETWEEN_TEMPLATES = re.compile(f",(?={PREFIX})")


@dataclass(frozen=True)
class Training:
    """All that a model may know of a fold."""

    labels: Labels
    directed: np.ndarray
    """(triples, 3): source node, binary template, target node."""
    symmetric: np.ndarray
    """The same, for templates whose two slots lie on one side of the rule."""
    parts: int
    """How many folds the ontology was cut into."""

    @property
    def connected(self) -> np.ndarray:
        """The nodes that have an edge. No others are trained on or scored."""
        return np.unique(self.directed[:, [0, 2]])


@dataclass(frozen=True)
class Fold:
    """A training set, and the test labels that can be stated in its nodes and templates."""

    number: int
    training: Training
    test_pairs: np.ndarray


def read_folds(uri: str) -> list[Fold]:
    """The folds of one ontology, in order."""
    try:
        files = _fold_files(uri)
    except (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError):
        raise InputError(f"{uri} is neither a folder nor a whole tar or zip archive.") from None
    numbers = sorted({number for _, number, _ in files})
    if not numbers:
        raise InputError(f"{uri} holds no folds: expected files such as train/s1/{LABELS}.")

    def file(part: str, number: int, kind: str) -> _File:
        if (part, number, kind) not in files:
            raise InputError(f"{uri}: {part}/s{number}/{kind} is missing.")
        return files[part, number, kind]

    parse = functools.cache(Template.parse)  # Folds share most of their templates.
    return [
        _fold(
            number,
            file("train", number, LABELS).labels(parse),
            file("test", number, LABELS).labels(parse),
            file("train", number, DIRECTED),
            file("train", number, SYMMETRIC),
            parts=max(*numbers, 3),
        )
        for number in numbers
    ]


@dataclass(frozen=True)
class _File:
    name: str
    content: bytes

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        # Not the csv module: fields are unquoted and can exceed its size limit.
        try:
            lines = self.content.decode("utf-8-sig").splitlines()
        except UnicodeDecodeError as error:
            raise InputError(f"{self.name} is not UTF-8: {error}.") from None
        for number, line in enumerate(lines, start=1):
            if line.strip():
                fields = line.strip().split("\t")
                if len(fields) != 3:
                    raise InputError(
                        f"{self.name}, row {number}: expected 3 fields separated by tabs, "
                        f"found {len(fields)}."
                    )
                yield number, fields

    def labels(self, parse: Callable[[str], Template]) -> set[tuple[str, Template]]:
        found = set()
        for number, (_, node, label) in self.rows():
            if (node, label) != ("nodes", "label"):
                try:
                    found |= {(node, parse(text)) for text in _BETWEEN_TEMPLATES.split(label)}
                except ValueError as error:
                    raise InputError(f"{self.name}, row {number}: {error}.") from None
        return found


def _fold(
    number: int,
    train: set[tuple[str, Template]],
    test: set[tuple[str, Template]],
    directed: _File,
    symmetric: _File,
    parts: int,
) -> Fold:
    nodes = {node: row for row, node in enumerate(sorted({node for node, _ in train}))}
    templates = {t: column for column, t in enumerate(sorted({t for _, t in train}))}
    if len(nodes) * len(templates) > MAX_CELLS:
        raise InputError(
            f"{directed.name}: {len(nodes):,} nodes by {len(templates):,} templates is more than "
            f"the limit of {MAX_CELLS:,} cells."
        )
    types: dict[str, int] = {}

    def pairs(labels: set[tuple[str, Template]]) -> np.ndarray:
        known = [(nodes[n], templates[t]) for n, t in labels if n in nodes and t in templates]
        return np.array(sorted(known), dtype=np.int64).reshape(-1, 2)

    def triples(file: _File) -> np.ndarray:
        known = [
            (nodes[source], types.setdefault(template, len(types)), nodes[target])
            for _, (source, template, target) in file.rows()
            if source in nodes and target in nodes
        ]
        return np.array(known, dtype=np.int64).reshape(-1, 3)

    labels = Labels(list(nodes), list(templates), pairs(train))
    training = Training(labels, triples(directed), triples(symmetric), parts)
    if not len(training.directed):
        raise InputError(f"{directed.name}: no triple joins two nodes of {LABELS}.")
    test_pairs = pairs(test)
    return Fold(number, training, test_pairs[np.isin(test_pairs[:, 0], training.connected)])


def _fold_files(uri: str) -> dict[tuple[str, int, str], _File]:
    """The files by part, fold number and name. Nothing is unpacked to disk."""
    files, roots, total = {}, set(), 0
    for name, size, read in _members(uri):
        if match := _FOLD_FILE.fullmatch(name):
            root, part, number, kind = match.groups()
            roots.add(root or ".")
            total += size
            if len(roots) > 1:
                raise InputError(
                    f"{uri} holds several ontologies ({', '.join(sorted(roots))}). Name one."
                )
            if total > MAX_BYTES:
                raise InputError(f"{uri}: the folds take more than {MAX_BYTES >> 20} MB.")
            files[part, int(number), kind] = _File(uris.join(uri, name), read())
    return files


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
