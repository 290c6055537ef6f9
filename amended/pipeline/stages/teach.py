"""Teach a dictionary's words to a causal language model."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from amended.errors import InputError
from amended.pipeline.inputs import Backbones, Inputs, Model, StreamedTable, Table
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.pipeline.runtime.work import Work
from amended.storage import uris
from amended.storage.manifest import RowCounts
from amended.storage.parquet import part_uri, read_table, write_table
from amended.teaching import entries
from amended.teaching.card import ModelCard
from amended.teaching.settings import TeachingSettings

if TYPE_CHECKING:
    from amended.teaching.lesson import Lesson


class TaughtModel(Model):
    """A MODEL that has to be a taught language model."""

    def read(self, source: str) -> None:
        if self.reference.kind == "builtin":
            raise InputError(f"{source} is not a language model. Make one with `amended teach`.")
        ModelCard.read(self.reference.folder())


class Teach(Stage):
    """Clean the entries, train if the method does, and save the model with its new words."""

    name = "teach"
    registers = "-language-model"

    def __init__(
        self, inputs: Inputs, dictionaries: Sequence[str], teaching: TeachingSettings
    ) -> None:
        self.dictionary = StreamedTable(inputs, dictionaries, "dictionary")
        # `--column` describes the dictionary.
        self.block_list = Table(inputs.with_columns({}), teaching.block_list, "concepts")
        self.model = TaughtModel(inputs, teaching.model)
        self.backbone = Backbones(inputs, None if teaching.model else teaching.backbone)
        self.encoder = Backbones(inputs, None if teaching.model else teaching.encoder)
        self.inputs, self.teaching = inputs, teaching

    def settings(self) -> dict[str, Any]:
        left_out = {"model", "block_list", *self._folders()}
        described = self.teaching.model_dump(mode="json", exclude=left_out)
        return (
            described | {"training": self.teaching.schedule.model_dump()} | self.inputs.settings()
        )

    def build(self, work: Work) -> Outcome:
        from amended.teaching.lesson import Lesson
        from amended.teaching.methods import method_named

        # Workers have a working directory of their own.
        model = self.model.reference.uri if self.model else None
        teaching = self.teaching.model_copy(update={"model": model, **self._folders()})
        account, outcome = entries.Account(), Outcome()
        parts = entries.without_shared_examples(self._clean(work, account), account)
        lesson = Lesson(teaching, parts, uris.join(work.scratch, "lesson"))
        if lesson.phases:
            from amended.pipeline.runtime.fit import fit

            costly = method_named(lesson.method_name).tunes_whole_model
            outcome = fit(work, lesson.start, lesson.phases, whole_models=costly)
        else:
            work.call("teach", partial(_save_untrained, lesson, work.staging))

        account.dropped["the model already has the word"] = len(lesson.entries) - lesson.rows_kept
        read = sum(rows.read for rows in self.dictionary.by_role().values())
        dropped = work.account(self.dictionary) + account.dropped
        details = {
            "method": lesson.method_name,
            "words_added": lesson.words_added,
            "unused_examples": dict(+account.unused_examples),
            "samples": json.loads(uris.read_bytes(lesson.samples_uri)),
        }
        rows = RowCounts(read=read, written=lesson.rows_kept, dropped=dropped)
        return Outcome(rows, outcome.metrics, outcome.details | details)

    def _clean(self, work: Work, account: entries.Account) -> Iterator[pa.Table]:
        """Have workers clean the rows, with all those of one word in one task."""
        teaching, tasks = self.teaching, dict[str, list[str]]()
        left_out = sum(len(rows.table) for rows in self.dictionary.by_role().values())
        for part in entries.in_parts(self.dictionary.pieces(), teaching.split, teaching.max_words):
            files = [
                part_uri(uris.join(work.scratch, step), len(tasks)) for step in ("raw", "clean")
            ]
            write_table(files[0], part.sort_by("row"))
            tasks[f"part-{len(tasks)}"], left_out = files, left_out - len(part)
        account.dropped["beyond max_words"] = left_out
        blocked = self.block_list.combined()["concept"].to_pylist() if self.block_list else []
        results = work.map("clean", partial(EntryCleaner, teaching, blocked), tasks, "core")
        for counts in results.values():
            account.dropped.update(counts["dropped"])
            account.unused_examples.update(counts["unused_examples"])
        return (read_table(clean) for _, clean in tasks.values())

    def _folders(self) -> dict[str, str]:
        given = {"backbone": self.backbone, "encoder": self.encoder}
        return {role: uri for role, each in given.items() for uri in each.uris}


class EntryCleaner:
    """Writes the usable entries among some rows, and says why the others are not."""

    def __init__(self, teaching: TeachingSettings, blocked: list[str]) -> None:
        self.cleaner = entries.Cleaner(teaching.split, teaching.min_votes, blocked)

    def __call__(self, files: list[str]) -> dict[str, dict[str, int]]:
        table, account = self.cleaner(read_table(files[0]))
        write_table(files[1], table)
        return {name: dict(counts) for name, counts in vars(account).items()}


def _save_untrained(lesson: "Lesson", staging: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        lesson.start().save(Path(folder))
        uris.copy_folder(folder, staging)
