"""From tables and settings to the phases of training. Nothing here loads a model.

The rows pass through a piece at a time, so memory grows with the concepts alone.
"""

import functools
import itertools
import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sized
from dataclasses import dataclass

import pyarrow as pa

from amended.encoders.layout import Kind
from amended.errors import InputError
from amended.fitting.objective import Course, Phase, TrainingRows
from amended.fitting.space import sense_examples
from amended.fitting.space.course import KINDS, SpaceCourse
from amended.fitting.space.rows import (
    MIN_CONCEPTS,
    Relation,
    Row,
    ShuffledRows,
    clean,
    hold_out,
    normalised,
)
from amended.fitting.space.settings import PhaseSettings, SpaceSettings
from amended.fitting.stored import cut, store_rows
from amended.storage import uris

logger = logging.getLogger(__name__)

PHASES = {kind: phase for phase, kind in KINDS.items()}
ROWS_AT_ONCE = 16384
MAX_VALIDATION_ROWS = 16384


@dataclass(frozen=True)
class Plan:
    """What the training loop needs, and an account of the rows."""

    phases: list[Phase]
    build_course: Callable[[], Course]
    dropped: Counter
    sees_reserved_words: bool
    """Whether a phase has a word that the sense-choice benchmark asks about."""


def plan_training(
    settings: SpaceSettings,
    folder: str,
    pairs: Iterable[pa.Table] = (),
    mentions: Iterable[pa.Table] = (),
    definitions: Iterable[pa.Table] = (),
    exclude: Collection[str] = (),
) -> Plan:
    """One phase for each kind of table that is given, with its rows stored under `folder`.

    Rows that hold an excluded text are left out.
    """
    excluded = set(map(normalised, exclude)) - {""}
    dropped: Counter = Counter()
    labelled = sense_examples.LabelledMentions(settings.seed)

    def cleaned(tables: Iterable[pa.Table], kind: Kind) -> Iterator[list[Row]]:
        for table in tables:
            for first in range(0, len(table), ROWS_AT_ONCE):
                rows = clean(table.slice(first, ROWS_AT_ONCE), kind, excluded, dropped)
                labelled.add([row for row in rows if row.definition])
                yield rows

    phases: list[Phase] = []
    relations: dict[Kind, Relation] = {}
    held_out: set[str] = set()
    for (kind, name), tables in zip(PHASES.items(), [pairs, mentions, definitions], strict=True):
        rows = ShuffledRows(kind, cleaned(tables, kind), settings.seed)
        dropped["repeated"] += rows.repeated
        if settings.reserve_words:
            for word in list(filter(sense_examples.is_reserved, rows.sizes)):
                dropped["reserved for sense choice"] += rows.sizes.pop(word)
        if rows.sizes and getattr(settings, name).epochs != 0 and _enough(name, rows.sizes):
            splits = hold_out(rows.sizes, settings.validation_share, settings.seed)
            held_out = splits[1] if kind == "mention" else held_out
            phase, relations[kind] = _alignment(name, rows, splits, settings, folder, dropped)
            phases.append(phase)
    if settings.joint and phases:
        phases = [_joint(phases, settings, folder)]
    if settings.senses and settings.senses.epochs != 0:
        words = labelled.to_train_on(settings.senses.max_rows)
        if _enough("senses", words):
            trained, held_out = hold_out(words, settings.validation_share, settings.seed)
            train = store_rows(uris.join(folder, "senses"), labelled.tables(trained))
            validation = sense_examples.number(labelled.first(held_out, MAX_VALIDATION_ROWS))
            phases.append(Phase("senses", train, validation, settings.of_phase(settings.senses)))
    if not phases:
        raise InputError(f"Nothing to train on: no phase has rows for {MIN_CONCEPTS} concepts.")
    examples = sense_examples.to_calibrate_on(labelled.first(held_out, MAX_VALIDATION_ROWS))
    seen = (concept for relation in relations.values() for concept in relation.concepts)
    course = functools.partial(SpaceCourse, settings, relations, examples)
    return Plan(phases, course, +dropped, any(map(sense_examples.is_reserved, seen)))


def _enough(phase: str, concepts: Sized) -> bool:
    if len(concepts) < MIN_CONCEPTS:
        logger.warning(
            "Skipping the %s phase: it has usable rows for %d concepts, and needs %d.",
            *(phase, len(concepts), MIN_CONCEPTS),
        )
    return len(concepts) >= MIN_CONCEPTS


def _alignment(
    name: str,
    rows: ShuffledRows,
    splits: tuple[set[str], set[str]],
    settings: SpaceSettings,
    folder: str,
    dropped: Counter,
) -> tuple[Phase, Relation]:
    """One of the paper's phases. Each split gets its share of `max_rows`."""
    phase: PhaseSettings = getattr(settings, name)
    total = rows.sizes.total()
    sizes = [sum(rows.sizes[concept] for concept in split) for split in splits]
    counts = [min(max(round(size * (phase.max_rows or total) / total), 2), size) for size in sizes]
    train = store_rows(uris.join(folder, name), rows.take(splits[0], counts[0]))
    trained_concepts = len(rows.concepts)
    validation = pa.concat_tables(rows.take(splits[1], min(counts[1], MAX_VALIDATION_ROWS)))
    dropped["beyond max_rows"] += total - sum(counts)
    dropped["held out, but not needed to validate"] += counts[1] - len(validation)
    relation = Relation(rows.concepts, trained_concepts, rows.shared_pairs())
    return Phase(name, train, validation, settings.of_phase(phase)), relation


def _joint(phases: list[Phase], settings: SpaceSettings, folder: str) -> Phase:
    """The phases' rows side by side; the shorter ones repeat."""

    def side_by_side(sources: list[TrainingRows]) -> Iterator[pa.Table]:
        total = max(map(len, sources))
        for tables in zip(*(_repeated(rows, total) for rows in sources), strict=True):
            yield pa.table({name: each[name] for each in tables for name in each.column_names})

    train = store_rows(uris.join(folder, "joint"), side_by_side([each.train for each in phases]))
    validation = pa.concat_tables(side_by_side([each.validation for each in phases]))
    return Phase("joint", train, validation, settings.of_phase(PhaseSettings()))


def _repeated(rows: TrainingRows, total: int) -> Iterator[pa.Table]:
    """The rows, again and again up to `total`, in tables of `ROWS_AT_ONCE`."""
    again = itertools.repeat([rows] if isinstance(rows, pa.Table) else rows)
    sizes = (min(ROWS_AT_ONCE, total - first) for first in range(0, total, ROWS_AT_ONCE))
    return cut(itertools.chain.from_iterable(again), sizes)
