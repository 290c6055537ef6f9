"""A glossary's senses, looked up by word."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace


class Sense(NamedTuple):
    """One meaning of a word. With no id and no definition, it is the word as a whole."""

    concept: str
    sense_id: str | None = None
    definition: str | None = None


def senses_of(words: Iterable[str], glossary: pa.Table | None) -> dict[str, list[Sense]]:
    """Each word's distinct definitions in glossary order; none for a word that is not there.

    Case is ignored, unless the glossary has the very spelling: "Polish" is not "polish".
    """
    senses: dict[str, list[Sense]] = {word: [] for word in words}
    if glossary is None:
        return senses
    wanted = pc.utf8_lower(pa.array(list(senses), pa.string()))
    entries = glossary.select(Sense._fields).append_column(
        "key", pc.utf8_lower(glossary["concept"])
    )
    by_key = defaultdict(list)
    for entry in entries.filter(pc.is_in(entries["key"], wanted)).to_pylist():
        by_key[entry["key"]].append(entry)
    for word, key in zip(senses, wanted.to_pylist(), strict=True):
        exact = [entry for entry in by_key[key] if entry["concept"] == word]
        ids: dict[str, str] = {}
        for entry in exact or by_key[key]:  # A sense has one row for each of its examples.
            ids.setdefault(entry["definition"], entry["sense_id"])
        senses[word] = [Sense(word, sense_id, definition) for definition, sense_id in ids.items()]
    return senses


def encode_senses(space: "ConceptSpace", senses: list[Sense]) -> np.ndarray:
    """What each sense's mentions should be near: its definition's vector, or else its name's."""
    anchors = np.empty((len(senses), space.dimension), np.float32)
    named = {row: sense.concept for row, sense in enumerate(senses) if sense.definition is None}
    defined = {row: s.definition for row, s in enumerate(senses) if s.definition is not None}
    if named:
        anchors[list(named)] = space.encode_names(list(named.values()))
    if defined:
        headwords = [senses[row].concept for row in defined]
        anchors[list(defined)] = space.encode_definitions(list(defined.values()), headwords)
    return anchors
