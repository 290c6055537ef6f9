"""A run folder, opened for questions."""

import difflib
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amended import models
from amended.concepts.embeddings import unit, vectors_of
from amended.concepts.glossary import Sense, encode_senses
from amended.concepts.search import VectorIndex
from amended.data.records import MENTIONS
from amended.errors import InputError, ReplacedError
from amended.models import ModelReference
from amended.storage import uris
from amended.storage.manifest import find_manifest, read_manifest
from amended.storage.parquet import StoredTable

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

Row = dict[str, Any]
Loader = Callable[[ModelReference], "ConceptSpace"]
VECTOR_TABLES = {
    "concepts": "amended concepts",
    "embeddings": "amended embed",
    "properties": "amended embed --kind property",
}


class Run:
    """Answers from a run's tables, as rows with a cosine `score`, best first.

    Each table, and the model, is loaded by the first question that needs it. Pass `space` if the
    run's model is loaded already, or `load` if it may be.
    """

    def __init__(
        self, uri: str, space: "ConceptSpace | None" = None, load: Loader | None = None
    ) -> None:
        self._load = load or (lambda model: models.load(model.uri))
        self.uri = uris.resolve(uri)
        if not uris.is_folder(self.uri):
            raise InputError(f"{uri}: no such run folder.")
        found = {name: find_manifest(uris.join(self.uri, name)) for name in VECTOR_TABLES}
        self._manifests = {name: manifest for name, manifest in found.items() if manifest}
        self._made_by = self._one_model()
        if space is not None:
            if self._made_by not in (None, ModelReference.pin(space.version).identity()):
                raise InputError(
                    f"The vectors in {uri} were made by another model than {space.version}. "
                    "Use the run's own model, or make the tables again with this one."
                )
            self.space = space

    def has(self, table: str) -> bool:
        """Whether `concepts`, `embeddings` or `properties` is there and finished."""
        return table in self._manifests

    @cached_property
    def model(self) -> str | None:
        """The MODEL that made the run's tables, or without tables the run's own, if it has one."""
        for name, manifest in self._manifests.items():
            if "model" in manifest.inputs:
                return ModelReference.behind(uris.join(self.uri, name), manifest).uri
        own = uris.join(self.uri, "model")
        return own if uris.exists(uris.join(own, "amended.json")) else None

    @cached_property
    def space(self) -> "ConceptSpace":
        if self.model is None:
            raise InputError(f"{self.uri} has no model/ and no table that names its model.")
        return self._load(ModelReference.pin(self.model))

    @cached_property
    def concepts(self) -> VectorIndex:
        return VectorIndex(self._table("concepts", "concept", "sense_id", "definition"))

    def senses(self, concept: str) -> list[Sense]:
        """What the run has a vector for: the concept, each of its senses, or nothing."""
        return list(self._rows(concept).values())

    def vector(self, concept: str, sense_id: str | None = None) -> np.ndarray:
        """The stored vector of a sense or a concept; the name's, if the run lacks the concept."""
        rows = self._rows(concept, sense_id)
        if not rows:
            return self.space.encode_names([concept])[0]
        return unit(self.concepts.vectors(list(rows)).mean(axis=0))

    def search(self, vector: np.ndarray, k: int = 10, without: str | None = None) -> list[Row]:
        """The concepts nearest to any vector of the run's space, leaving one concept out."""
        own = self.senses(without) if without is not None else []
        names = {sense.concept for sense in own}
        hits = self.concepts.search(vector, k + len(own))
        return [hit for hit in hits if hit["concept"] not in names][:k]

    def similar(self, concept: str, k: int = 10, sense_id: str | None = None) -> list[Row]:
        """The other concepts nearest to this one."""
        return self.search(self.vector(concept, sense_id), k, without=concept)

    def word(self, definition: str, k: int = 10) -> list[Row]:
        """The concepts that a definition describes."""
        return self.concepts.search(self.space.encode_definitions([definition])[0], k)

    def properties(self, concept: str, k: int = 10, sense_id: str | None = None) -> list[Row]:
        """The concept's likeliest properties."""
        return self._properties.search(self.vector(concept, sense_id), k)

    def examples(
        self,
        concept: str,
        k: int = 5,
        sense_id: str | None = None,
        anchor: np.ndarray | None = None,
    ) -> list[Row]:
        """The most informative mentions: those nearest to the name, as in AMenDeD's Table 4.

        For one sense they are those nearest to its definition. A caller that has that vector
        already passes it as `anchor`. A concept with a vector and no mention has no examples.
        """
        name = _spelling(concept, self._embeddings.concepts())
        if name is None:
            if self.has("concepts") and self.senses(concept):
                return []
            raise InputError(self._no_mention(concept))
        if anchor is None:
            senses = self._rows(concept, sense_id).values() if sense_id else [Sense(name)]
            anchor = encode_senses(self.space, list(senses))[0]
        best: list[Row] = []
        for mentions in self._embeddings.rows_of(name):
            scores = pa.array(vectors_of(mentions, len(anchor)) @ anchor)
            columns = [c for c in MENTIONS.names if c in mentions.column_names]
            best += mentions.select(columns).append_column("score", scores).to_pylist()
            best.sort(key=lambda row: (-row["score"], row["text"]))
            # A sentence that is in the table twice is one example.
            distinct: dict[str, Row] = {}
            for row in best:
                distinct.setdefault(row["text"], row)
            best = list(distinct.values())[:k]
        return best

    @cached_property
    def _embeddings(self) -> StoredTable:
        return self._table("embeddings", "concept", "text")

    @cached_property
    def _properties(self) -> VectorIndex:
        return VectorIndex(self._table("properties", "property"))

    def _table(self, name: str, *columns: str) -> StoredTable:
        folder = uris.join(self.uri, name)
        if self.has(name) and find_manifest(folder) != self._manifests[name]:
            raise ReplacedError(f"{folder} was replaced or removed while it was in use.")
        if not uris.exists(folder):
            raise InputError(
                f"{self.uri} has no {name}/ folder. `{VECTOR_TABLES[name]}` writes it."
            )
        read_manifest(folder)
        return StoredTable(folder, [*columns, "embedding"])

    def _rows(self, concept: str, sense_id: str | None = None) -> dict[int, Sense]:
        labels = self.concepts.labels
        name = _spelling(concept, labels["concept"])
        rows = [] if name is None else pc.indices_nonzero(pc.equal(labels["concept"], name))
        found = labels.select(Sense._fields).take(pa.array(rows, pa.uint64())).to_pylist()
        senses = {
            row.as_py(): Sense(**label)
            for row, label in zip(rows, found, strict=True)
            if sense_id in (None, label["sense_id"])
        }
        if sense_id is not None and not senses:
            raise InputError(f"{self.uri} has no sense {sense_id!r} of {concept!r}.")
        return senses

    def _no_mention(self, concept: str) -> str:
        names = self._embeddings.concepts()
        alike = names.filter(pc.starts_with(names, concept[:2], ignore_case=True)).unique()
        close = difflib.get_close_matches(concept, alike[:10_000].to_pylist(), n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        return f"The run has no mention of {concept!r}.{hint}"

    def _one_model(self) -> str | None:
        """Vectors of two models can be compared without any error, and the answer is noise."""
        known = {name: each for name, each in self._manifests.items() if "model" in each.inputs}
        identities = {manifest.inputs["model"] for manifest in known.values()}
        if len(identities) > 1:
            makers = "; ".join(
                f"{name}/ was made by {each.details.get('model')} ({each.inputs['model']})"
                for name, each in known.items()
            )
            raise InputError(
                f"{self.uri} mixes vectors from different models: {makers}. "
                "Make the tables again with one model."
            )
        return next(iter(identities), None)


def _spelling(concept: str, names: pa.ChunkedArray) -> str | None:
    """How the run spells a concept: as asked, or else in another case."""
    if pc.index(names, concept).as_py() >= 0:
        return concept
    position = pc.index(pc.utf8_lower(names), pc.utf8_lower(concept)).as_py()
    return names[position].as_py() if position >= 0 else None
