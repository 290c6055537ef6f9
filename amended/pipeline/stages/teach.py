"""Teach a dictionary's words to a causal language model."""

import json
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from amended.errors import InputError
from amended.pipeline.inputs import Backbones, Inputs, Model, Table
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.pipeline.runtime.work import Work
from amended.storage import uris
from amended.storage.manifest import RowCounts
from amended.storage.parquet import read_table, write_table
from amended.teaching import entries
from amended.teaching.layout import Layout
from amended.teaching.settings import TeachingSettings

if TYPE_CHECKING:
    from amended.training.objective import Course

ROWS_PER_TASK = 10_000


class TaughtModel(Model):
    """A MODEL that has to be a taught language model."""

    def read(self, source: str) -> None:
        if self.reference.kind == "builtin":
            raise InputError(f"{source} is not a language model. Make one with `amended teach`.")
        Layout.read(self.reference.folder())


class Teach(Stage):
    """Clean the entries, train if the method does, and save the model with its new words."""

    name = "teach"
    registers = "-language-model"

    def __init__(
        self, inputs: Inputs, dictionaries: Sequence[str], teaching: TeachingSettings
    ) -> None:
        self.dictionary = Table(inputs, dictionaries, "dictionary")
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
        from amended.teaching.courses import SAMPLES
        from amended.teaching.plan import plan_teaching

        tables = self.dictionary.by_role().values()
        dictionary = pa.concat_tables(rows.table.select(entries.COLUMNS) for rows in tables)
        blocked = self.block_list.combined()["concept"].to_pylist() if self.block_list else []
        cleaned, account = _clean(work, dictionary, blocked, self.teaching)
        # Workers have a working directory of their own.
        model = self.model.reference.uri if self.model else None
        resolved = self.teaching.model_copy(update={"model": model, **self._folders()})
        plan, outcome = plan_teaching(resolved, cleaned), Outcome()
        if plan.phases:
            from amended.pipeline.runtime.fit import fit

            outcome = fit(work, plan.build_course, plan.phases)
        else:
            work.call("teach", partial(_save_untrained, plan.build_course, work.staging))
        samples = json.loads(uris.read_bytes(uris.join(work.staging, SAMPLES)))
        uris.delete(uris.join(work.staging, SAMPLES))
        rows = RowCounts(
            read=sum(table.read for table in tables),
            written=len(cleaned) - plan.dropped.total(),
            dropped=work.account(self.dictionary) + account.dropped + plan.dropped,
        )
        details = {
            "method": plan.method,
            "words_added": plan.words,
            "unused_examples": dict(+account.unused_examples),
            "samples": samples,
        }
        return Outcome(rows, outcome.metrics, outcome.details | details)

    def _folders(self) -> dict[str, str]:
        given = {"backbone": self.backbone, "encoder": self.encoder}
        return {role: uri for role, each in given.items() for uri in each.uris}


class EntryCleaner:
    """Writes the usable entries among some rows, and says why the others are not."""

    def __init__(self, teaching: TeachingSettings, blocked: list[str]) -> None:
        self.cleaner = entries.Cleaner(teaching.split, teaching.min_votes, blocked)

    def __call__(self, task: tuple[pa.Table, str]) -> dict[str, dict[str, int]]:
        table, account = self.cleaner(task[0])
        write_table(task[1], table)
        return {name: dict(counts) for name, counts in vars(account).items()}


def _clean(
    work: Work, dictionary: pa.Table, blocked: list[str], settings: TeachingSettings
) -> tuple[pa.Table, entries.Account]:
    """Clean the rows, with all those of one word in one task."""
    places = entries.positions(dictionary["concept"].to_pylist(), settings.split.seed)
    wanted = entries.sampled(places, settings.split, settings.max_words)
    count = max(1, -(-int(wanted.sum()) // ROWS_PER_TASK))
    tasks = {
        f"{number:05d}": (
            dictionary.filter(wanted & (np.floor(places * count) == number)),
            uris.join(work.scratch, "entries", f"{number:05d}.parquet"),
        )
        for number in range(count)
    }
    total = entries.Account()
    total.dropped["beyond max_words"] = int((~wanted).sum())
    for account in work.map(
        "clean", partial(EntryCleaner, settings, blocked), tasks, "core"
    ).values():
        total.dropped.update(account["dropped"])
        total.unused_examples.update(account["unused_examples"])
    cleaned = pa.concat_tables(read_table(uri) for _, uri in tasks.values())
    return entries.without_shared_examples(cleaned, total), total


def _save_untrained(build_course: Callable[[], "Course"], staging: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        build_course().save(Path(folder))
        uris.copy_folder(folder, staging)
