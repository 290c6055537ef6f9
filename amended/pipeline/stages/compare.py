"""Comparison: rank the words whose changes `Discover` measured on its way."""

from pydantic import TypeAdapter

from amended.discovery.change import rank
from amended.discovery.results import CHANGES, FORMAT_VERSION, Changes, WordChange
from amended.discovery.table import changes_table
from amended.pipeline.inputs import Input, Inputs
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.pipeline.runtime.work import Work
from amended.pipeline.stages.discover import MEASURED, files_beside
from amended.pipeline.stages.mine import NOT_FOUND
from amended.pipeline.stages.survey import Surveyed
from amended.storage import uris
from amended.storage.manifest import RowCounts, read_manifest
from amended.storage.parquet import part_uri, write_table


class Compare(Stage):
    """A row for each word, the most changed first, and the evidence in `_changes.json`."""

    name = "compare"
    small_size = float("inf")  # It sees a few figures for each word, and no mention.

    def __init__(
        self, inputs: Inputs, mentions: str, senses: str, survey: str | None, terms: str | None
    ) -> None:
        """`terms` is the folder of the words, if they were found and not given."""
        self.survey, self.terms = Input(inputs, survey), Input(inputs, terms)
        self.mentions = Input(inputs, mentions)
        self.senses = Input(inputs, senses)

    def build(self, work: Work) -> Outcome:
        sampled = read_manifest(self.mentions.uris[0])
        sides, read = sampled.details["sides"], TypeAdapter(list[WordChange]).validate_json
        files = files_beside(self.senses.uris[0], MEASURED)
        words = [word for uri in files for word in read(uris.read_bytes(uri))]
        words += [WordChange.unmentioned(word, len(sides)) for word in self._not_found()]
        frequencies = Surveyed.read(self.survey).frequencies
        for word in words:
            word.frequency = frequencies.get(word.concept)
        pool = read_manifest(self.terms.uris[0]).details["chosen_from"] if self.terms else 0
        ranked = rank(words, pool)
        changes = Changes(sides=sides, is_ordered=sampled.details["is_ordered"], words=ranked)
        uris.write_bytes(uris.join(work.staging, CHANGES), changes.model_dump_json().encode())
        write_table(part_uri(work.staging, 0), changes_table(changes))
        changed = sum(word.status == "changed" for word in words)
        return Outcome(
            RowCounts(read=sampled.rows.written, written=len(words)),
            details={"format_version": FORMAT_VERSION, "changed": changed},
        )

    def _not_found(self) -> list[str]:
        return uris.read_bytes(uris.join(self.mentions.uris[0], NOT_FOUND)).decode().splitlines()
