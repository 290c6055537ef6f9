"""Reads the folds of Li, Bouraoui and Schockaert (2019), from a folder or an archive."""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from amended.errors import InputError
from amended.ontology.templates import PREFIX, Labels, Template, rule_of_edge
from amended.storage import uris
from amended.storage.archives import read_matching

LABELS = "predicate_label.tsv"
DIRECTED = "binary_template_triples_uni.txt"
SYMMETRIC = "binary_template_triples_bi.txt"
MAX_CELLS = 200_000_000

_FOLD_FILE = re.compile(rf"(.*/)?(train|test)/s(\d+)/({LABELS}|{DIRECTED}|{SYMMETRIC})")
_BETWEEN_TEMPLATES = re.compile(f",(?={PREFIX})")


@dataclass(frozen=True)
class Training:
    """All that a model may know of a fold."""

    labels: Labels
    directed: np.ndarray
    """(triples, 4): source node, binary template, target node, and the axiom that they state."""
    symmetric: np.ndarray
    """The same, for templates whose two slots lie on one side of the rule."""
    parts: int
    """How many folds the ontology was cut into."""

    @property
    def connected(self) -> np.ndarray:
        """The nodes that have an edge. No others are trained on or scored."""
        return np.unique(self.directed[:, [0, 2]])

    def without(self, axioms: np.ndarray) -> "Training":
        """As if these axioms were the test set: their labels go, and so do their edges."""
        pairs = self.labels.pairs[~np.isin(self.labels.axioms[1], axioms)]
        directed, symmetric = (
            t[~np.isin(t[:, 3], axioms)] for t in (self.directed, self.symmetric)
        )
        return Training(replace(self.labels, pairs=pairs), directed, symmetric, self.parts)


@dataclass(frozen=True)
class Fold:
    """A training set, and the test labels that can be stated in its nodes and templates."""

    number: int
    training: Training
    test_pairs: np.ndarray


def read_folds(uri: str) -> list[Fold]:
    """The folds of one ontology, in order."""
    files = _fold_files(uri)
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

    labels = Labels(list(nodes), list(templates), pairs(train))
    axioms = dict(zip(labels.rules(*labels.pairs.T).tolist(), labels.axioms[1], strict=True))

    def triples(file: _File) -> np.ndarray:
        known = [
            (
                *(nodes[source], types.setdefault(template, len(types)), nodes[target]),
                axioms.get(rule_of_edge(source, template, target), -1),
            )
            for _, (source, template, target) in file.rows()
            if source in nodes and target in nodes
        ]
        return np.array(known, dtype=np.int64).reshape(-1, 4)

    training = Training(labels, triples(directed), triples(symmetric), parts)
    if not len(training.directed):
        raise InputError(f"{directed.name}: no triple joins two nodes of {LABELS}.")
    test_pairs = pairs(test)
    return Fold(number, training, test_pairs[np.isin(test_pairs[:, 0], training.connected)])


def _fold_files(uri: str) -> dict[tuple[str, int, str], _File]:
    """The files by part, fold number and name."""
    found = read_matching(uri, _FOLD_FILE)
    if len(roots := {match[1] or "." for match, _ in found}) > 1:
        raise InputError(f"{uri} holds several ontologies ({', '.join(sorted(roots))}). Name one.")
    return {
        (match[2], int(match[3]), match[4]): _File(uris.join(uri, match[0]), content)
        for match, content in found
    }
