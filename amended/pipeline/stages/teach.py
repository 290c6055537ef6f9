"""Teach a dictionary's words to a causal language model."""

import copy
import itertools
import json
import logging
import tempfile
from collections.abc import Container, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from amended.errors import InputError
from amended.pipeline.inputs import Backbones, Corpus, Inputs, Model, StreamedTable, Table
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.pipeline.runtime.work import Work, Worker
from amended.pipeline.stages.teach_examples import find_uses
from amended.progress import duration
from amended.storage import uris
from amended.storage.manifest import RowCounts
from amended.storage.parquet import part_uri, read_table, write_table
from amended.teaching import entries
from amended.teaching.builtin import taught_folder
from amended.teaching.card import ModelCard
from amended.teaching.settings import WORDS_PER_SHARD, TeachingSettings

if TYPE_CHECKING:
    from amended.teaching.lesson import Lesson
    from amended.teaching.review import Review

logger = logging.getLogger(__name__)

SKIPPED = "_skipped.parquet"
WORDS_PER_REVIEW, WORDS_SHOWN = 50, 200
SMALL_TO_DISTIL = 4096  # Bytes: about fifty words, which take minutes.


class TaughtModel(Model):
    """A MODEL that has to be a taught language model."""

    def read(self, source: str) -> None:
        if self.reference.kind == "builtin" and not self.reference.is_builtin_gpt2:
            raise InputError(f"{source} is not a language model. Make one with `amended teach`.")
        ModelCard.read(taught_folder(self.reference))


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
        self.mentions = StreamedTable(inputs.with_columns({}), teaching.mentions, "mentions")
        self.corpus = Corpus(inputs.with_columns({}), teaching.corpus, inputs.language)
        self.model = TaughtModel(inputs, teaching.model)
        self.backbone = Backbones(inputs, None if teaching.model else teaching.backbone)
        self.encoder = Backbones(inputs, None if teaching.model else teaching.encoder)
        self.inputs, self.teaching = inputs, teaching
        if teaching.distils_if_small:
            self.small_size = SMALL_TO_DISTIL

    def settings(self) -> dict[str, Any]:
        left_out = {"model", "block_list", "mentions", "corpus", *self._folders()}
        if not self.teaching.word_map_share:  # So that runs from before that key stay finished.
            left_out.add("word_map_share")
        described = self.teaching.model_dump(mode="json", exclude=left_out)
        return (
            described | {"training": self.teaching.schedule.model_dump()} | self.inputs.settings()
        )

    def check(self, planned: Container[str] = ()) -> list[str]:
        locations = super().check(planned)
        entries.check_size(self.dictionary.pieces(), self.teaching)
        return locations

    def build(self, work: Work) -> Outcome:
        from amended.teaching.lesson import Lesson
        from amended.teaching.methods import method_named

        # Workers have a working directory of their own.
        model = self.model.reference.name if self.model else None
        teaching = self.teaching.model_copy(update={"model": model, **self._folders()})
        account, outcome = entries.Account(), Outcome()
        files = self._clean(work, account)
        review = _review(work, teaching, files) if teaching.add_words else None
        parts = entries.without_shared_examples(map(read_table, files), account)
        try:
            lesson = Lesson(teaching, parts, uris.join(work.scratch, "lesson"), review)
        except InputError:
            work.discard()
            raise
        if lesson.phases:
            from amended.pipeline.runtime.fit import fit

            costly = method_named(lesson.method_name).tunes_whole_model
            outcome = fit(work, lesson.start, lesson.phases, whole_models=costly)
        else:
            if lesson.method_name == "distillation" and lesson.words_added:
                tagged = [find_uses(work, self.corpus, lesson.words())] if self.corpus else []
                lesson.gather_examples(itertools.chain(self.mentions.pieces(), tagged))
                _distil(work, lesson)
            work.call("teach", partial(_save_untrained, lesson, work.staging))

        read = sum(rows.read for rows in self.dictionary.by_role().values())
        dropped = work.account(self.dictionary) + account.dropped + lesson.dropped
        details = {
            "method": lesson.method_name,
            "started_from": lesson.settings.model,
            "words_added": lesson.words_added,
            "senses_added": sorted(lesson.review.senses)[:WORDS_SHOWN],
            "words_with_examples": len(lesson.examples),
            "unused_examples": dict(+account.unused_examples),
            **json.loads(uris.read_bytes(lesson.trials_uri)),
            **_record_skipped(work, lesson.skipped | account.skipped),
        }
        rows = RowCounts(read=read, written=lesson.rows_kept, dropped=dropped)
        return Outcome(rows, outcome.metrics, outcome.details | details)

    def _clean(self, work: Work, account: entries.Account) -> dict[str, int]:
        """Have workers clean the rows into files, and give each file's number of words."""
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
            account.skipped |= counts["skipped"]
        return {clean: results[name]["words"] for name, (_, clean) in tasks.items()}

    def _folders(self) -> dict[str, str]:
        given = {"backbone": self.backbone, "encoder": self.encoder}
        return {role: uri for role, each in given.items() for uri in each.uris}


class EntryCleaner:
    """Writes the usable entries among some rows, and says why the others are not."""

    def __init__(self, teaching: TeachingSettings, blocked: list[str]) -> None:
        self.cleaner = entries.Cleaner(teaching.split, teaching.min_votes, blocked)
        self.adds_words = teaching.add_words

    def __call__(self, files: list[str]) -> dict[str, Any]:
        table, account = self.cleaner(read_table(files[0]))
        write_table(files[1], table)
        if not self.adds_words:
            account.skipped.clear()
        return vars(account) | {"words": len(table["word"].unique())}


class WordReviewer:
    """Asks the model about some of a file's words."""

    def __init__(self, teaching: TeachingSettings) -> None:
        from amended.teaching.review import Reviewer

        self.reviewer = Reviewer(teaching)

    def __call__(self, task: tuple[str, int, bool]) -> dict[str, Any]:
        file, first, with_answers = task
        words = list(entries.definitions_of(read_table(file)).items())
        review = self.reviewer(dict(words[first : first + WORDS_PER_REVIEW]), with_answers)
        return {"senses": sorted(review.senses), "answers": review.answers}


def _review(work: Work, teaching: TeachingSettings, files: Mapping[str, int]) -> "Review":
    from amended.teaching.review import Review

    review, tasks, words = Review(), dict[str, tuple[str, int, bool]](), 0
    for file, count in files.items():
        for first in range(0, count, WORDS_PER_REVIEW):
            if words + first < WORDS_SHOWN or teaching.model or not teaching.replace:
                tasks[str(words + first)] = file, first, words + first < WORDS_SHOWN
        words += count
    for result in work.map("review", partial(WordReviewer, teaching), tasks).values():
        review.senses.update(result["senses"])
        review.answers |= result["answers"]
    return review


def _distil(work: Work, lesson: "Lesson") -> None:
    """Have workers train the words' input vectors, a few words to a task."""
    words, seconds = list(lesson.words().items()), 0.0
    if not lesson.settings.model:
        calibrate = partial(_calibrate, lesson)
        seconds = len(words) * work.map("calibrate", lambda: calibrate, {"all": None})["all"]
        logger.info(
            "teach: one worker would take about %s to distil %d words. The same command goes on "
            "where it is stopped, and --method token-mean is rough but instant.",
            *(duration(seconds), len(words)),
        )
    starts = range(0, len(words), WORDS_PER_SHARD)
    tasks = {str(first): dict(words[first : first + WORDS_PER_SHARD]) for first in starts}
    for vectors in work.map("distil", partial(_distiller, lesson), tasks, seconds=seconds).values():
        lesson.distilled |= vectors


def _calibrate(lesson: "Lesson", _: None) -> float:
    return copy.copy(lesson).start().calibrate()


def _distiller(lesson: "Lesson") -> Worker:
    return copy.copy(lesson).start().distil  # The driver's own lesson stays free of weights.


def _record_skipped(work: Work, skipped: Mapping[str, str]) -> dict[str, Any]:
    """Store every skipped word, and give as many for each reason as a terminal can show."""
    by_reason: dict[str, list[str]] = {}
    for word, reason in skipped.items():
        by_reason.setdefault(reason, []).append(word)
    if skipped:
        table = pa.table({"word": list(skipped), "reason": list(skipped.values())})
        write_table(uris.join(work.staging, SKIPPED), table)
    shown = {reason: words[:WORDS_SHOWN] for reason, words in by_reason.items()}
    return {"words_skipped": len(skipped), "skipped_because": shown}


def _save_untrained(lesson: "Lesson", staging: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        lesson.start().save(Path(folder))
        uris.copy_folder(folder, staging)
