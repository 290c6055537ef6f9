"""From tables and settings to the phases of training. Nothing here loads a model."""

import functools
import logging
import random
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from amended.encoders import rows as training_rows
from amended.encoders import senses
from amended.encoders.course import KINDS, SpaceCourse
from amended.encoders.layout import Kind
from amended.encoders.rows import MIN_CONCEPTS, Relation, Row
from amended.encoders.settings import PhaseSettings, SpaceSettings
from amended.errors import InputError
from amended.training.objective import Course, Phase

logger = logging.getLogger(__name__)

PHASES = {kind: phase for phase, kind in KINDS.items()}


@dataclass(frozen=True)
class Plan:
    """What the training loop needs, and an account of the rows."""

    phases: list[Phase]
    build_course: Callable[[], Course]
    read: int
    dropped: Counter


def plan_training(
    settings: SpaceSettings,
    pairs: pa.Table | None,
    mentions: pa.Table | None,
    definitions: pa.Table | None,
    exclude: Collection[str] = (),
) -> Plan:
    """One phase for each table that is given. Rows that hold an excluded text are left out."""
    tables = dict(zip(PHASES, [pairs, mentions, definitions], strict=True))
    excluded = set(map(training_rows.normalised, exclude)) - {""}
    dropped: Counter = Counter()
    rows = {
        kind: training_rows.clean(table, kind, excluded, dropped)
        for kind, table in tables.items()
        if table is not None
    }
    phases: list[Phase] = []
    relations: dict[Kind, Relation] = {}
    held_out: list[Row] = []
    for kind, known in rows.items():
        name = PHASES[kind]
        phase: PhaseSettings = getattr(settings, name)
        groups = training_rows.by_concept(known, settings.seed)
        if phase.epochs == 0 or not _enough(name, groups):
            continue
        splits = training_rows.hold_out(groups, settings.validation_share)
        held_out = splits[1] if kind == "mention" else held_out
        train, validation = (_sample(split, phase, len(known), settings.seed) for split in splits)
        *numbered, relations[kind] = training_rows.number(kind, train, validation, known)
        phases.append(Phase(name, numbered[0], numbered[1], settings.of_phase(phase)))
        dropped["beyond max_rows"] += len(known) - len(train) - len(validation)
    if settings.joint and phases:
        phases = [_joint(phases, settings)]
    if settings.senses and settings.senses.epochs != 0:
        groups = senses.to_train_on(
            rows.get("mention", []), settings.senses.max_rows, settings.seed
        )
        if _enough("senses", groups):
            train, held_out = training_rows.hold_out(groups, settings.validation_share)
            numbered = senses.number(train, held_out)
            phases.append(
                Phase("senses", numbered[0], numbered[1], settings.of_phase(settings.senses))
            )
    if not phases:
        raise InputError(f"Nothing to train on: no phase has rows for {MIN_CONCEPTS} concepts.")
    course = functools.partial(SpaceCourse, settings, relations, senses.to_calibrate_on(held_out))
    read = sum(len(table) for table in tables.values() if table is not None)
    return Plan(phases, course, read, +dropped)


def _enough(phase: str, groups: list[list[Row]]) -> bool:
    if len(groups) < MIN_CONCEPTS:
        logger.warning(
            "Skipping the %s phase: it has usable rows for %d concepts, and needs %d.",
            *(phase, len(groups), MIN_CONCEPTS),
        )
    return len(groups) >= MIN_CONCEPTS


def _sample(split: list[Row], phase: PhaseSettings, total: int, seed: int) -> list[Row]:
    """A split's share of `max_rows`, shuffled so that every worker's shard is alike."""
    count = round(len(split) * (phase.max_rows or total) / total)
    return random.Random(seed).sample(split, min(max(count, 2), len(split)))


def _joint(phases: list[Phase], settings: SpaceSettings) -> Phase:
    """The phases' rows side by side; the shorter tables repeat."""

    def side_by_side(tables: list[pa.Table]) -> pa.Table:
        rows = np.arange(max(map(len, tables)))
        return pa.table(
            {name: t[name].take(rows % len(t)) for t in tables for name in t.column_names}
        )

    train = side_by_side([phase.train for phase in phases])
    validation = side_by_side([phase.validation for phase in phases])
    return Phase("joint", train, validation, settings.of_phase(PhaseSettings()))
