"""A run folder, opened for questions."""

import difflib
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amended.concepts.finding import find_words
from amended.concepts.search import VectorIndex
from amended.encoders import models
from amended.encoders.models import ModelReference
from amended.errors import InputError, ReplacedError
from amended.reviewing.stored import StoredTags
from amended.senses import summary
from amended.senses.glossary import SENSE_COLUMNS, Glossary, Sense
from amended.senses.settings import EXAMPLES_USED, GLOSSARY_USED
from amended.senses.tagger import Tagger
from amended.senses.vectors import encode_senses
from amended.storage import uris
from amended.storage.embeddings import unit, vectors_of
from amended.storage.manifest import find_manifest, read_manifest
from amended.storage.parquet import StoredTable, read_table
from amended.text.mentions import MENTIONS, Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

Row = dict[str, Any]
Loader = Callable[[ModelReference], "ConceptSpace"]
VECTOR_TABLES = {
    "concepts": "amended concepts",
    "embeddings": "amended embed",
    "properties": "amended embed --kind property",
}
TABLES = VECTOR_TABLES | {"senses": "amended senses", "tags": "amended tag"}
MOST_SPELLINGS_COMPARED = 20_000


class Run:
    """Answers from a run's tables, or from whatever `tag` wrote, as scored rows, best first.

    Each table, and the model, is loaded by the first question that needs it. Pass `space` if the
    run's model is loaded already, or `load` if it may be.
    """

    def __init__(
        self, uri: str, space: "ConceptSpace | None" = None, load: Loader | None = None
    ) -> None:
        self._load = load or (lambda model: models.load(model.name))
        self.uri = uris.resolve(uri)
        if not uris.exists(self.uri):
            raise InputError(f"{uri}: no such run folder, or file of tags.")
        self.tags = StoredTags.at(self.uri)
        is_tags = self.tags and self.tags.uri == self.uri
        found = {name: find_manifest(uris.join(self.uri, name)) for name in TABLES if not is_tags}
        self._finished = {name: manifest for name, manifest in found.items() if manifest}
        self._manifests = {n: each for n, each in self._finished.items() if n in VECTOR_TABLES}
        self._taggers: dict[str, Tagger | None] = {}
        self._made_by = self._one_model()
        if space is not None:
            if self._made_by not in (None, ModelReference.pin(space.version).identity()):
                raise InputError(
                    f"The vectors in {uri} were made by another model than {space.version}. "
                    "Use the run's own model, or make the tables again with this one."
                )
            self.space = space

    def has(self, table: str) -> bool:
        """Whether one of `TABLES`, such as `concepts`, is there and finished."""
        return bool(self.tags) if table == "tags" else table in self._finished

    @cached_property
    def model(self) -> str | None:
        """The MODEL that made the run's tables, or without tables the run's own, if it has one."""
        for name, manifest in self._manifests.items():
            if "model" in manifest.inputs:
                return ModelReference.behind(uris.join(self.uri, name), manifest).name
        own = uris.join(self.uri, "model")
        return own if uris.exists(uris.join(own, "amended.json")) else None

    @cached_property
    def space(self) -> "ConceptSpace":
        if self.model is None:
            raise InputError(f"{self.uri} has no model/ and no table that names its model.")
        return self._load(ModelReference.pin(self.model))

    @cached_property
    def concepts(self) -> VectorIndex:
        return VectorIndex(self.table("concepts", "concept", "sense_id", "definition", "embedding"))

    def spelling(self, concept: str) -> str | None:
        """How the run spells a concept, or None if it has neither a vector nor a mention of it."""
        return spelling_among(concept, self._names)

    def spelt_like(self, concept: str) -> list[str]:
        """Up to three of the run's concepts that may have been meant, likeliest first."""
        wanted = re.sub(r"^\W+|\W+$", "", " ".join(concept.lower().split()))  # Pasted quotes.
        lower = pc.utf8_lower(self._names)
        # A slip seldom spoils both ends of a word, or changes its length by much.
        is_near = pc.and_(
            pc.or_(pc.starts_with(lower, wanted[:1]), pc.ends_with(lower, wanted[-1:])),
            pc.less_equal(pc.abs(pc.subtract(pc.utf8_length(lower), len(wanted))), 2),
        )
        names = self._names.filter(is_near)[:MOST_SPELLINGS_COMPARED].to_pylist()
        spellings = {name.lower(): name for name in names}
        return [spellings[each] for each in difflib.get_close_matches(wanted, spellings, 3, 0.7)]

    def senses(self, concept: str) -> list[Sense]:
        """A concept's senses; if it has none, the concept as a whole; if it is unknown, nothing.

        They are those that have vectors in `concepts/`, or else those that `senses/` chose among.
        """
        if self._only_tags:
            return self._only_tags.glossary.senses_of(self.spelling(concept) or concept)
        stored = list(self._rows(concept).values()) if self.has("concepts") else []
        if any(sense.sense_id for sense in stored):
            return stored
        return self._tagged_senses.get(self.spelling(concept) or "") or stored

    def vector(self, concept: str, sense_id: str | None = None) -> np.ndarray:
        """The vector of a sense or a concept; the name's, if the run lacks the concept.

        A sense that has none stored gets the mean of its mentions, or else its definition's.
        """
        sense = self._sense(concept, sense_id) if sense_id is not None else None
        rows = [
            row for row, each in self._rows(concept).items() if sense_id in (None, each.sense_id)
        ]
        if rows:
            return unit(self.concepts.vectors(rows).mean(axis=0))
        if sense and (mean := self._mean_of_mentions(sense)) is not None:
            return mean
        return encode_senses(self.space, [sense or Sense(concept)])[0]

    def search(self, vector: np.ndarray, k: int = 10, without: str | None = None) -> list[Row]:
        """The concepts nearest to any vector of the run's space, leaving one concept out."""
        own = self._rows(without).values() if without is not None else []
        names = {sense.concept for sense in own}
        hits = self.concepts.search(vector, k + len(own))
        return [hit for hit in hits if hit["concept"] not in names][:k]

    def similar(self, concept: str, k: int = 10, sense_id: str | None = None) -> list[Row]:
        """The other concepts nearest to this one."""
        return self.search(self.vector(concept, sense_id), k, without=concept)

    def word(self, definition: str, k: int = 10) -> list[Row]:
        """The words that a description fits, each once, with its best sense.

        The `score` is a mean of two cosines, less the handicaps that `finding` names.
        """
        return find_words(self.space, self.concepts, self._tagged_senses, definition, k)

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

        For one sense they are those that use it, the nearest to its definition first. A caller
        that has that vector already passes it as `anchor`. A concept with a vector and no mention
        has no examples. Where there are only tags, the `score` is a tag's probability.
        """
        table = self._only_tags.table if self._only_tags else self._embeddings
        name = spelling_among(concept, table.concepts())
        if name is None:
            if self.senses(concept):
                return []
            hint = "".join(f" Did you mean {each!r}?" for each in self.spelt_like(concept)[:1])
            raise InputError(f"The run has no mention of {concept!r}.{hint}")
        sense = self._sense(name, sense_id) if sense_id else Sense(name)
        if self._only_tags:
            return _best(_surest(table, sense), k)
        if anchor is None and sense.sense_id and sense.definition is None:  # A discovered sense.
            anchor = self._mean_of_mentions(sense)
        if anchor is None:
            anchor = encode_senses(self.space, [sense])[0]
        return _best(_nearest(self._mentions_of(sense), anchor), k)

    def table(self, name: str, *columns: str) -> StoredTable:
        """One of `TABLES`, which must have these columns."""
        if name == "tags" and self.tags:
            return self.tags.table
        if self.tags and self.tags.uri == self.uri:
            raise InputError(f"{self.uri} has only tags. `{TABLES[name]}` writes a run's {name}/.")
        folder = uris.join(self.uri, name)
        if self.has(name) and find_manifest(folder) != self._finished[name]:
            raise ReplacedError(f"{folder} was replaced or removed while it was in use.")
        if not uris.exists(folder):
            raise InputError(f"{self.uri} has no {name}/ folder. `{TABLES[name]}` writes it.")
        read_manifest(folder)
        return StoredTable(folder, columns)

    @property
    def _only_tags(self) -> StoredTags | None:
        return None if self.has("embeddings") or self.has("concepts") else self.tags

    @cached_property
    def _embeddings(self) -> StoredTable:
        return self.table("embeddings", "concept", "text", "embedding")

    @cached_property
    def _properties(self) -> VectorIndex:
        return VectorIndex(self.table("properties", "property", "embedding"))

    @cached_property
    def _labels(self) -> StoredTable:
        return self.table("senses", "concept", "sense_id", "text", "start")

    @cached_property
    def _names(self) -> pa.ChunkedArray:
        names = self.concepts.labels["concept"].chunks if self.has("concepts") else []
        names += self._embeddings.concepts().chunks if self.has("embeddings") else []
        names += self._only_tags.table.concepts().chunks if self._only_tags else []
        return pa.chunked_array([pa.chunked_array(names, pa.string()).unique()])

    @cached_property
    def _tagged_senses(self) -> dict[str, list[Sense]]:
        """The senses that `senses/` chose among, for each word that it tagged, commonest first."""
        uri = uris.join(self.uri, "senses", summary.SUMMARY)
        is_there = self.has("senses") and uris.exists(uri)
        return {
            word["concept"]: [
                Sense(word["concept"], sense["sense_id"], sense["definition"])
                for sense in word["senses"]
            ]
            for word in (json.loads(uris.read_bytes(uri)) if is_there else [])
        }

    def _rows(self, concept: str) -> dict[int, Sense]:
        labels = self.concepts.labels
        name = spelling_among(concept, labels["concept"])
        rows = [] if name is None else pc.indices_nonzero(pc.equal(labels["concept"], name))
        found = labels.select(SENSE_COLUMNS.names).take(pa.array(rows, pa.uint64())).to_pylist()
        return {row.as_py(): Sense.of(label) for row, label in zip(rows, found, strict=True)}

    def _sense(self, concept: str, sense_id: str) -> Sense:
        for sense in self.senses(concept):
            if sense.sense_id == sense_id:
                return sense
        raise InputError(f"{self.uri} has no sense {sense_id!r} of {concept!r}.")

    def _mentions_of(self, sense: Sense) -> Iterator[pa.Table]:
        """The embedded mentions of a word, or those that use one sense of it."""
        batches = self._embeddings.rows_of(sense.concept)
        if not sense.sense_id:
            yield from batches
        elif sense.row() in map(Sense.row, self._tagged_senses.get(sense.concept, [])):
            tagged = {
                place
                for rows in self._labels.rows_of(sense.concept)
                for place in _places(rows.filter(pc.field("sense_id") == sense.sense_id))
            }
            for rows in batches:
                if rows := rows.filter([place in tagged for place in _places(rows)]):
                    yield rows
        else:
            for rows in batches:
                tagged_rows = summary.tag(cast(Tagger, self.tagger("concepts")), rows)
                if rows := tagged_rows.filter(pc.field("sense_id") == sense.sense_id):
                    yield rows

    def tagger(self, table: str) -> Tagger | None:
        """The one that made `tags/` or `concepts/`, if the run has kept what it knew."""
        if table not in self._taggers:
            self._taggers[table] = self._tagger_of(table)
        return self._taggers[table]

    def _tagger_of(self, table: str) -> Tagger | None:
        manifest, folder = self._finished.get(table), uris.join(self.uri, table)
        if table == "tags" and self.tags:
            manifest, folder = self.tags.manifest, self.tags.folder
        if manifest is None:
            return None
        glossary, examples = (
            read_table(uris.join(folder, name)) if name in manifest.files else None
            for name in (GLOSSARY_USED, EXAMPLES_USED)
        )
        if glossary is None and table == "tags":
            return None
        if glossary is None:  # Stored without its glossary, so the definitions must do.
            glossary = self.concepts.labels.select(SENSE_COLUMNS.names).drop_null()
        senses = Glossary(glossary, manifest.settings.get("language", "en"), strict=False)
        return Tagger(senses, self.space, examples, threshold=manifest.settings.get("threshold"))

    def _mean_of_mentions(self, sense: Sense) -> np.ndarray | None:
        batches = self._mentions_of(sense) if self.has("embeddings") else []
        sums = [vectors_of(rows).sum(axis=0) for rows in batches]
        return unit(np.sum(sums, axis=0)) if sums else None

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


def spelling_among(concept: str, names: pa.ChunkedArray) -> str | None:
    """How these names spell a concept: as asked, or else in another case or spacing."""
    if pc.index(names, concept).as_py() >= 0:
        return concept
    tidied = unicodedata.normalize("NFC", " ".join(concept.split()))
    if (position := pc.index(names, tidied).as_py()) < 0:
        position = pc.index(pc.utf8_lower(names), pc.utf8_lower(tidied)).as_py()
    return names[position].as_py() if position >= 0 else None


def _nearest(batches: Iterable[pa.Table], anchor: np.ndarray) -> Iterator[pa.Table]:
    for mentions in batches:
        scores = pa.array(vectors_of(mentions, len(anchor)) @ anchor)
        columns = [name for name in MENTIONS.names if name in mentions.column_names]
        yield mentions.select(columns).append_column("score", scores)


def _surest(tags: StoredTable, sense: Sense) -> Iterator[pa.Table]:
    ids = pc.field("sense_id")
    for rows in tags.rows_of(sense.concept):
        rows = rows.filter(ids == sense.sense_id if sense.sense_id else ids.is_valid())
        columns = ["concept", *Mention._fields, "file", "document"]
        yield rows.select(columns).append_column("score", rows["probability"])


def _best(batches: Iterable[pa.Table], k: int) -> list[Row]:
    best: list[Row] = []
    for rows in batches:
        best = sorted(best + rows.to_pylist(), key=lambda row: (-row["score"], row["text"]))
        # A sentence that is in the table twice is one example.
        distinct: dict[str, Row] = {}
        for row in best:
            distinct.setdefault(row["text"], row)
        best = list(distinct.values())[:k]
    return best


def _places(mentions: pa.Table) -> Iterator[tuple[str, int]]:
    return zip(mentions["text"].to_pylist(), mentions["start"].to_pylist(), strict=True)
