"""Rules as labels: a node has a unary template when filling its slot with the node gives a rule.

Each axiom comes twice, plain and typed. In the typed copy every predicate is followed by its
subclasses in the whole ontology, test axioms included. Nothing here reads those tails as
predicates: the predicates of a rule are the nodes that fill its slots, and a tail holds no slot.
"""

import functools
import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

SLOT = "?"
PREFIX = "TempateExpression"  # The misspelling is in the published data.
_TEMPLATE = re.compile(PREFIX + r"\{body=\[(.*)\], head=\[(.*)\]\}")


class Axiom(NamedTuple):
    """The nodes on either side of a rule, whichever copy of it they were read from."""

    body: tuple[int, ...]
    head: tuple[int, ...]


class Template(NamedTuple):
    """A rule with one slot, reduced to what does not reveal a tail."""

    slot: int
    """The slot's place among the items: 0, 1, … in the body and -1, -2, … in the head."""
    length: int
    code: int
    """The sum over items of a hash of the item times a hash of its place."""

    @classmethod
    def parse(cls, text: str) -> "Template":
        """Read a unary template; a ValueError if it is not one."""
        slots, length, code = _parse(text)
        if len(slots) != 1:
            raise ValueError(f"{text[:80]!r} is not a template with one slot")
        return cls(slots[0], length, code)


def rule_of_edge(source: str, template: str, target: str) -> int:
    """The code, as in `Labels.rules`, of a binary template with its two slots filled."""
    slots, _, code = _parse(template)
    return (code + sum(map(_placed, slots, (source, target)))) % 2**64


@dataclass(frozen=True)
class Labels:
    """Which nodes have which templates."""

    nodes: Sequence[str]
    templates: Sequence[Template]
    pairs: np.ndarray
    """(labels, 2): a node and a template, without repeats."""

    def matrix(self) -> np.ndarray:
        """(nodes, templates), true where the node has the template."""
        matrix = np.zeros((len(self.nodes), len(self.templates)), dtype=bool)
        matrix[tuple(self.pairs.T)] = True
        return matrix

    def rules(self, nodes: np.ndarray, templates: np.ndarray) -> np.ndarray:
        """64-bit codes that are equal where filling the templates gives equal rule strings.

        The arguments broadcast. The strings themselves would take gigabytes for SUMO.
        """
        node_codes, template_codes, slot_codes = self._codes
        return template_codes[templates] + slot_codes[templates] * node_codes[nodes]

    @functools.cached_property
    def axioms(self) -> tuple[list[Axiom], np.ndarray]:
        """The distinct axioms, and the number of the one behind each of `pairs`."""
        rules = self.rules(*self.pairs.T).tolist()
        fillers: dict[int, dict[int, int]] = defaultdict(dict)
        for rule, (node, template) in zip(rules, self.pairs.tolist(), strict=True):
            fillers[rule][self.templates[template].slot] = node
        by_rule = {
            rule: Axiom(
                body=tuple(sorted(node for slot, node in slots.items() if slot >= 0)),
                head=tuple(sorted(node for slot, node in slots.items() if slot < 0)),
            )
            for rule, slots in fillers.items()
        }
        numbers = {axiom: number for number, axiom in enumerate(sorted(set(by_rule.values())))}
        return list(numbers), np.array([numbers[by_rule[rule]] for rule in rules])

    @functools.cached_property
    def _codes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return (
            np.array([_hash(node) for node in self.nodes], dtype=np.uint64),
            np.array([template.code for template in self.templates], dtype=np.uint64),
            np.array([_hash(template.slot) for template in self.templates], dtype=np.uint64),
        )


def _parse(text: str) -> tuple[list[int], int, int]:
    """The places of a template's slots, its length, and the code of its other items."""
    match = _TEMPLATE.fullmatch(text)
    body, head = (side.split(", ") for side in match.groups()) if match else ([], [])
    items = dict(enumerate(body)) | {~place: item for place, item in enumerate(head)}
    code = sum(_placed(place, item) for place, item in items.items() if item != SLOT)
    return [place for place, item in items.items() if item == SLOT], len(items), code % 2**64


def _placed(place: int, item: str) -> int:
    return _hash(place) * _hash(item)


@functools.lru_cache(maxsize=2**16)
def _hash(item: str | int) -> int:
    return int.from_bytes(hashlib.blake2b(repr(item).encode(), digest_size=8).digest())
