"""Discovery: bring the embedded mentions together by word, and find each word's senses."""

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from amended import catalogue
from amended.discovery.change import Layout, measure_all
from amended.discovery.collocates import BACKGROUND_SENTENCES, Collocates
from amended.discovery.discoverer import Discoverer, Quotes
from amended.discovery.draft import write_draft
from amended.discovery.results import FORMAT_VERSION, STORED_DRAFT, WORDS
from amended.discovery.settings import DiscoverySettings
from amended.encoders.models import ModelReference
from amended.pipeline.inputs import Input, Inputs, ModelBehind, Table
from amended.pipeline.runtime.stage import MEGABYTE, Outcome, Stage
from amended.pipeline.runtime.work import Work, load_space
from amended.pipeline.stages.survey import Surveyed
from amended.pipeline.tagger_inputs import TaggerStage, make_tagger
from amended.senses import dictionary
from amended.senses.settings import GLOSSARY_USED, TagSettings
from amended.senses.summary import SUMMARY
from amended.senses.tagger import Tagger
from amended.storage import uris
from amended.storage.manifest import RowCounts, read_manifest
from amended.storage.parquet import Piece, StoredTable, part_uri, write_table
from amended.tables.reading import read_table
from amended.text.mentions import Mention

WORDNET = "wordnet-database"
VECTORS, MEASURED = "_vectors-{:06d}.parquet", "_measured-{:06d}.json"
"""What needs the embeddings is done at one go, and left beside each part for later stages."""
BACKGROUND_PIECES = 40


class WordNet(Table):
    """WordNet, if the text is English. The copy under `--data`, if any, has synonyms too."""

    def __init__(self, inputs: Inputs) -> None:
        is_there = inputs.language == "en" and inputs.root and catalogue.find(WORDNET, inputs.root)
        super().__init__(inputs, WORDNET if is_there else None, "senses")

    def read(self, source: str) -> Any:
        """Only `senses_of` parses it."""

    def size(self) -> float:
        return 0

    def senses_of(self, words: pa.Array) -> pa.Table | None:
        """Without their examples, which would take longer to encode than the mentions did."""
        if self:
            table = super().read(WORDNET).table
            table = table.filter(pc.is_in(pc.utf8_lower(table["concept"]), pc.utf8_lower(words)))
            return table.drop_columns("example") or None
        listed = set(pc.utf8_lower(words).to_pylist())
        listed = listed if self.inputs.language == dictionary.LANGUAGE else set()
        senses = (sense for word in sorted(listed) for sense in dictionary.senses_of(word))
        rows = [each.row() | {"pos": each.pos, "count": each.count} for each in senses]
        return pa.Table.from_pylist(rows) or None


class Discover(TaggerStage):
    """Each mention with a sense of the glossary, a new one or none; and a draft glossary."""

    name = "discover"
    small_size = 64 * MEGABYTE

    def __init__(
        self,
        inputs: Inputs,
        embeddings: str,
        glossary: str | None,
        examples: str | None,
        tagging: TagSettings,
        discovery: DiscoverySettings,
        sides: str | None = None,
        survey: str | None = None,
    ) -> None:
        """`sides` is the folder of the mentions, if they come from sides that are compared."""
        self.model = ModelBehind(inputs, embeddings)
        self.sides = Input(inputs, sides)
        self.survey = Input(inputs, survey)
        self.embeddings = Input(inputs, embeddings)
        self.wordnet = WordNet(inputs)
        super().__init__(inputs, glossary, examples, tagging)
        self.discovery = discovery

    def settings(self) -> dict[str, Any]:
        return super().settings() | self.discovery.model_dump()

    def build(self, work: Work) -> Outcome:
        stored = StoredTable(self.embeddings.uris[0])
        language = self.inputs.language
        surveyed, layout = Surveyed.read(self.survey), None
        if self.sides:
            compared = read_manifest(self.sides.uris[0]).details
            layout = Layout(compared["sides"], compared["few_documents"], surveyed.positions)
        given_to_all = (surveyed.quotes if self.survey else None, layout, work.staging)
        worker = functools.partial(SenseFinder, self._maker(work, stored), *given_to_all)
        buckets = work.map_by_concept("discover", worker, stored.pieces())
        found = sorted((word for each in buckets for word in each), key=lambda w: w["concept"])
        uris.write_bytes(uris.join(work.staging, SUMMARY), json.dumps(found).encode())

        words, dropped = WORDS.validate_python(found), self.keep_glossary(work)
        given = self.glossary.combined() if self.glossary else None
        draft = uris.join(work.staging, STORED_DRAFT)
        if words or given:  # So that `serve` tags with the new senses too.
            # The page offers the dictionary's definitions itself, for a person to accept.
            uris.write_bytes(draft, write_draft(words, given, language, offers=False))
            whole = read_table(draft, "senses", language=language).table
            write_table(uris.join(work.staging, GLOSSARY_USED), whole)
        uris.write_bytes(draft, write_draft(words, given, language))
        count = sum(word.mentions for word in words)
        details = {
            "format_version": FORMAT_VERSION,
            "new_senses": sum(sense.is_new for word in words for sense in word.senses),
            "unexplained": sum(word.unexplained.count for word in words),
        }
        return Outcome(RowCounts(read=count, written=count, dropped=dropped), details=details)

    def _maker(self, work: Work, stored: StoredTable) -> Callable[[], Discoverer]:
        model, language = self.model.reference, self.inputs.language
        wordnet = self.wordnet.senses_of(stored.concepts().unique())
        makers = [
            self.tagger_maker(work) if self.glossary else None,
            wordnet and functools.partial(make_tagger, model, wordnet, None, language, 0),
        ]
        collocates = Collocates(_background(stored.pieces()), language)
        return functools.partial(_discoverer, model, self.discovery, collocates, language, makers)


class SenseFinder:
    """Writes one bucket's mentions with their senses, and gives each word's summary."""

    def __init__(
        self,
        make: Callable[[], Discoverer],
        quotes: Quotes | None,
        layout: Layout | None,
        folder: str,
    ) -> None:
        self.discoverer, self.quotes, self.layout, self.folder = make(), quotes, layout, folder

    def __call__(self, bucket: int, mentions: pa.Table) -> list[dict[str, Any]]:
        found = self.discoverer.discover(mentions, self.quotes)
        write_table(part_uri(self.folder, bucket), found.mentions.drop_columns("embedding"))
        write_table(uris.join(self.folder, VECTORS.format(bucket)), found.vectors)
        if self.layout:
            changes = measure_all(found, self.discoverer.yardstick, self.layout)
            measured = [each.model_dump() for each in changes]
            uri = uris.join(self.folder, MEASURED.format(bucket))
            uris.write_bytes(uri, json.dumps(measured).encode())
        return WORDS.dump_python(found.words)


class SenseVectors(Stage):
    """The vectors that `Discover` made on its way, as a run's `concepts/`."""

    name = "concepts"
    small_size = float("inf")  # It only copies, a file at a time.

    def __init__(self, inputs: Inputs, embeddings: str, senses: str) -> None:
        self.model = ModelBehind(inputs, embeddings)
        self.senses = Input(inputs, senses)

    def build(self, work: Work) -> Outcome:
        written = 0
        for number, uri in enumerate(files_beside(self.senses.uris[0], VECTORS)):
            uris.write_bytes(part := part_uri(work.staging, number), uris.read_bytes(uri))
            written += StoredTable(part).count()
        return Outcome(RowCounts(read=written, written=written))


def files_beside(senses: str, pattern: str) -> list[str]:
    """The file of this kind beside each part of `Discover`'s output."""
    parts = sum(name.startswith("part-") for name in read_manifest(senses).files)
    return [uris.join(senses, pattern.format(number)) for number in range(parts)]


def _discoverer(
    model: ModelReference,
    discovery: DiscoverySettings,
    collocates: Collocates,
    language: str,
    makers: Sequence[Callable[[], Tagger] | None],
) -> Discoverer:
    taggers = [make() if make else None for make in makers]
    return Discoverer(load_space(model), discovery, collocates, language, *taggers)


def _background(pieces: Sequence[Piece]) -> list[Mention]:
    """Mentions at even steps through the run."""
    chosen = pieces[:: -(-len(pieces) // BACKGROUND_PIECES)]
    step = sum(piece.rows for piece in chosen) // BACKGROUND_SENTENCES + 1
    tables = (piece.read(Mention._fields)[::step] for piece in chosen)
    return [Mention(**row) for table in tables for row in table.to_pylist()]
