"""Teach a dictionary's words to a causal language model."""

import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from amended.errors import InputError
from amended.models import ModelReference
from amended.pipeline.inputs import Inputs
from amended.pipeline.runtime.stage import (
    Outcome,
    Stage,
    Work,
    backbone_locations,
    model_locations,
    pin_model,
)
from amended.pipeline.runtime.tasks import call, run_tasks
from amended.storage import uris
from amended.storage.manifest import RowCounts
from amended.storage.models import check_backbone
from amended.storage.parquet import read_table, write_table
from amended.teaching import entries
from amended.teaching.layout import Layout
from amended.teaching.settings import TeachingSettings

if TYPE_CHECKING:
    from amended.training.objective import Course

ROWS_PER_TASK = 10_000


def pin_language_model(model: str) -> str:
    """As `pin_model`, refusing what is not a taught language model."""
    if ModelReference.pin(model).kind == "builtin":
        raise InputError(f"{model} is not a language model. Make one with `amended teach`.")
    model = pin_model(model)
    Layout.read(ModelReference.pin(model).folder())
    return model


def check_teaching(
    inputs: Inputs, dictionaries: Sequence[str], settings: TeachingSettings
) -> list[str]:
    """Refuse what can be found wrong without Ray, and return the URIs that will be read."""
    inputs.load_each(dictionaries, "dictionary")
    _blocked(inputs, settings)
    files = inputs.locate(*dictionaries, settings.block_list)
    if settings.model:
        return files + model_locations(pin_language_model(settings.model))
    for backbone in filter(None, [settings.backbone, settings.encoder]):
        check_backbone(backbone)
    return files + backbone_locations(settings.backbone, settings.encoder)


def teach_stage(
    inputs: Inputs, dictionaries: Sequence[str], out: str, settings: TeachingSettings
) -> Stage:
    """Clean the entries, train if the method does, and save the model with its new words."""
    check_teaching(inputs, dictionaries, settings)
    model = pin_model(settings.model) if settings.model else None
    folders = {
        name: found[0]
        for name in ("backbone", "encoder")
        if (found := backbone_locations(getattr(settings, name)))
    }
    # Workers have a working directory of their own.
    resolved = settings.model_copy(update={"model": model, **folders})

    def build(work: Work) -> Outcome:
        from amended.pipeline.runtime.fit import fit
        from amended.teaching.courses import SAMPLES
        from amended.teaching.plan import plan_teaching

        tables = inputs.load_each(dictionaries, "dictionary")
        dictionary = pa.concat_tables(
            rows.table.select(entries.COLUMNS) for rows in tables.values()
        )
        cleaned, account = _clean(work, dictionary, _blocked(inputs, settings), settings)
        plan = plan_teaching(resolved, cleaned)
        outcome, staging = Outcome(), work.staging
        if plan.phases:
            outcome = fit(work, plan.build_course, plan.phases)
        else:
            call(work, "teach", lambda: _save_untrained(plan.build_course, staging))
        samples = json.loads(uris.read_bytes(uris.join(staging, SAMPLES)))
        uris.delete(uris.join(staging, SAMPLES))
        rows = RowCounts(
            read=sum(table.read for table in tables.values()),
            written=len(cleaned) - plan.dropped.total(),
            dropped=work.account(tables) + account.dropped + plan.dropped,
        )
        details = {
            "method": plan.method,
            "words_added": plan.words,
            "unused_examples": dict(+account.unused_examples),
            "samples": samples,
        }
        return Outcome(rows, outcome.metrics, outcome.details | details)

    sources = {
        "dictionary": inputs.locate(*dictionaries),
        "block_list": inputs.locate(settings.block_list),
        **{name: [folder] for name, folder in folders.items()},
    }
    described = settings.model_dump(mode="json", exclude={"model", "block_list", *folders})
    described |= {"training": settings.schedule.model_dump()} | inputs.settings()
    return Stage("teach", out, build, sources, described, model, registers="-language-model")


def _blocked(inputs: Inputs, settings: TeachingSettings) -> list[str]:
    if not settings.block_list:
        return []
    # `--column` describes the dictionary.
    listed = inputs.with_columns({}).load(settings.block_list, "concepts")
    return listed.table["concept"].to_pylist()


def _clean(
    work: Work, dictionary: pa.Table, blocked: list[str], settings: TeachingSettings
) -> tuple[pa.Table, entries.Account]:
    """Clean the rows on Ray Data, with all those of one word in one task."""
    places = entries.positions(dictionary["concept"].to_pylist(), settings.split.seed)
    wanted = entries.sampled(places, settings.split, settings.max_words)
    count = max(1, -(-int(wanted.sum()) // ROWS_PER_TASK))
    cleaner, folder = entries.Cleaner(settings.split, settings.min_votes, blocked), work.scratch
    tasks = {
        f"{number:05d}": (
            dictionary.filter(wanted & (np.floor(places * count) == number)),
            uris.join(folder, "entries", f"{number:05d}.parquet"),
        )
        for number in range(count)
    }

    def clean(task: tuple[pa.Table, str]) -> dict[str, dict[str, int]]:
        table, account = cleaner(task[0])
        write_table(task[1], table)
        return {name: dict(counts) for name, counts in vars(account).items()}

    total = entries.Account()
    total.dropped["beyond max_words"] = int((~wanted).sum())
    for account in run_tasks(work, "clean", lambda: clean, tasks, runs_model=False).values():
        total.dropped.update(account["dropped"])
        total.unused_examples.update(account["unused_examples"])
    cleaned = pa.concat_tables(read_table(uri) for _, uri in tasks.values())
    return entries.without_shared_examples(cleaned, total), total


def _save_untrained(build_course: Callable[[], "Course"], staging: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        build_course().save(Path(folder))
        uris.copy_folder(folder, staging)
