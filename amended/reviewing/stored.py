"""Whatever `tag` wrote, opened for review: a folder, or one file that may have been corrected."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import pyarrow as pa

from amended.errors import InputError
from amended.reviewing.agenda import COLUMNS, Survey
from amended.senses import reviewed
from amended.senses.corrections import Corrections
from amended.senses.glossary import Glossary, read
from amended.senses.labels import Label, corrections, labels_of, read_labels
from amended.senses.rows import SUREST_GUESS, TAGS
from amended.senses.settings import EXAMPLES_USED, GLOSSARY_USED
from amended.senses.single_file import SingleFile
from amended.storage import uris
from amended.storage.embeddings import count_mentions
from amended.storage.manifest import find_manifest
from amended.storage.parquet import BATCH_ROWS, StoredTable, read_table, write_table
from amended.text.mentions import Mention

logger = logging.getLogger(__name__)

Row = dict[str, Any]
UNKNOWN_PROBABILITY = 0.5


class StoredTags:
    """The rows, and what their tagger knew. A file on its own shows only some of its glossary."""

    def __init__(self, uri: str, folder: str) -> None:
        self.uri, self.folder, self.manifest = uri, folder, find_manifest(folder)
        self.is_file = uri != folder and not uri.lower().endswith(".html")
        """Whether the rows are read from a table that a user may have edited."""
        if not (self.is_file or self.manifest):
            raise InputError(f"{uri} is a page, and the hidden folder that has its tags is gone.")
        self.settings = self.manifest.settings if self.manifest else {}
        self.language: str = self.settings.get("language", "en")

    @classmethod
    def at(cls, uri: str) -> "StoredTags | None":
        """The tags that a file or a folder is, or that a run has in `tags/`."""
        uri = uris.resolve(uri)
        if not uris.is_folder(uri):
            return cls(uri, SingleFile(uri, False).parts) if uris.exists(uri) else None
        if (manifest := find_manifest(uri)) and manifest.stage == "tag":
            return cls(uri, uri)
        inner = uris.join(uri, "tags")
        return cls(inner, inner) if find_manifest(inner) else None

    @cached_property
    def table(self) -> StoredTable:
        """In the corpus's order. A labelled row has its label's sense, and a probability of 1."""
        if not self.is_file:
            return StoredTable(self.folder, ["concept", *Mention._fields])
        rows = [
            row | {"probability": 1 if review else _guessed(row.get("probability"))}
            for row, review in zip(self._rows, self._reviews, strict=True)
        ]
        schema = pa.schema(map(TAGS.field, COLUMNS))
        self._scratch = tempfile.TemporaryDirectory(prefix="amended-")
        uri = uris.join(uris.resolve(self._scratch.name), "tags.parquet")
        write_table(uri, pa.Table.from_pylist(sorted(rows, key=_position), schema), BATCH_ROWS)
        return StoredTable(uri)

    @cached_property
    def counts(self) -> dict[str, int]:
        """The number of tags of each word."""
        return dict(zip(*count_mentions(self.table).to_pydict().values(), strict=True))

    @cached_property
    def senses(self) -> pa.Table:
        """The glossary that was used, and any other sense that a file names."""
        kept = self.kept(GLOSSARY_USED)
        if kept is not None and not self.is_file:
            return kept
        named = _senses_in(self._rows if self.is_file else self._stored_rows(TAGS.names))
        if kept is None:
            return read(named, "senses", self.uri, self.language)
        known = Glossary(kept, self.language, strict=False)
        if not (new := [row for row in named if not known.sense(row["concept"], row["sense_id"])]):
            return kept
        logger.warning(
            "%s names senses that its glossary did not have, which so have no definition: %s",
            *(self.uri, ", ".join(row["sense_id"] for row in new[:10])),
        )
        added = read(new, "senses", self.uri, self.language)
        return pa.concat_tables([kept, added], promote_options="permissive")

    @cached_property
    def glossary(self) -> Glossary:
        return Glossary(self.senses, self.language, strict=False)

    @cached_property
    def labels(self) -> list[Label]:
        """Those that the tags were made with, and the corrections that a file has had since."""
        earlier = read_labels(self.kept(EXAMPLES_USED) or [], self.glossary)
        if not self.is_file:
            return earlier
        done = list(zip(self._rows, self._reviews, strict=True))
        # A row whose mark was taken away is left to the model again.
        guessed = {Mention(row["text"], row["start"], row["end"]) for row, r in done if not r}
        earlier = [label for label in earlier if label.mention not in guessed]
        known = Corrections(self.glossary).plus(earlier)
        marked = labels_of([row for row, review in done if review], self.glossary, self.uri)
        return corrections(earlier) + [
            label
            for label in dict.fromkeys(marked)
            if not (was := known.of(label.mention)) or was.sense is not label.sense
        ]

    def survey(
        self, is_wanted: Callable[[str], object], pause: Callable[[], None] = lambda: None
    ) -> Survey:
        """The groups of the words that are wanted."""

        def rows() -> Iterator[Row]:
            for number, row in enumerate(self._stored_rows(COLUMNS)):
                if not number % BATCH_ROWS:
                    pause()
                yield row

        counts = {word: count for word, count in self.counts.items() if is_wanted(word)}
        return Survey(rows(), counts, self.language, pause)

    def kept(self, name: str) -> pa.Table | None:
        """The glossary or the examples, if they were stored with the tags."""
        is_there = self.manifest and name in self.manifest.files
        return read_table(uris.join(self.folder, name)) if is_there else None

    def _stored_rows(self, columns: Any) -> Iterator[Row]:
        present = [name for name in columns if name in self.table.schema.names]
        return (row for batch in self.table.batches(present) for row in batch.to_pylist())

    @cached_property
    def _rows(self) -> list[Row]:
        table = read(self.uri, "examples", self.uri, self.language)
        if not {"guess", "probability"} & set(table.column_names) or table["start"].null_count:
            raise InputError(
                f"{self.uri} is not a file of tags, or has lost some of their columns. Give the "
                "file or folder that `amended tag --out` wrote."
            )
        return table.to_pylist()

    @cached_property
    def _reviews(self) -> list[reviewed.Review]:
        return reviewed.reviews(self._rows, self.glossary, self.uri)


def _guessed(cell: Any) -> float:
    probability = reviewed.probability_in(cell)
    return min(float(probability), SUREST_GUESS) if probability else UNKNOWN_PROBABILITY


def _position(row: Row) -> tuple:
    """A spreadsheet may have sorted the rows by anything."""
    names = (row.get(name) or "" for name in ("file", "document"))
    return *names, row.get("line") or 0, row.get("document_start") or 0


def _senses_in(rows: Any) -> list[Row]:
    """A changed row still has its guess's definition, so only an unchanged one gives any."""
    found: dict[tuple[str, str], str | None] = {}
    for row in rows:
        guess = row.get("guess", row["sense_id"])
        for sense_id in filter(None, [guess, row["sense_id"], row.get("runner_up")]):
            found.setdefault((row["concept"], sense_id), None)
        if guess and guess == row["sense_id"] and row.get("definition") not in ("", guess, None):
            found[row["concept"], guess] = row["definition"]
    return [
        {"concept": concept, "sense_id": sense_id, "definition": definition}
        for (concept, sense_id), definition in found.items()
    ]
