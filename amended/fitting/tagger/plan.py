"""From a glossary and labelled mentions to the rows that a tagger trains on."""

import functools
import random
from collections import Counter
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from amended.encoders.layout import PARTS_OF_SPEECH
from amended.errors import InputError
from amended.fitting.objective import Phase
from amended.fitting.space.rows import draw, normalised
from amended.fitting.space.sense_examples import is_reserved
from amended.fitting.space.settings import SpaceSettings, TaggingSettings
from amended.fitting.tagger.course import ROWS_TO_STANDARDISE_ON, TaggingCourse
from amended.senses.calibration import log_prior
from amended.senses.glossary import Glossary, Sense
from amended.senses.labels import Label, labels_of
from amended.text.mentions import Mention

MIN_MENTIONS = 3
"""Encoding a word's senses costs more than fewer mentions of it are worth."""
PART_OF_SPEECH_SHARE = 0.3
"""The share that is kept of the mentions that can teach only their part of speech."""
ROWS_TO_CALIBRATE_ON = 500

Word = tuple[str, str | None]


class TaggingPlan(NamedTuple):
    """What the training loop needs, and the rows that were left out."""

    phase: Phase
    build_course: Callable[[], TaggingCourse]
    dropped: Counter[str]


class _Row(NamedTuple):
    mention: Mention
    sense: Sense | None
    source: str | None
    """Its document; None for the glossary's own examples."""


def plan_tagging(
    settings: SpaceSettings,
    glossary_table: pa.Table,
    examples: pa.Table,
    exclude: Collection[str] = (),
    language: str = "en",
) -> TaggingPlan:
    """The one phase, on the labelled mentions and on the glossary's examples of their words."""
    tagging = settings.tagging
    assert tagging
    glossary, dropped = Glossary(glossary_table, language), Counter[str]()
    excluded = set(map(normalised, exclude))
    rows = _labelled(examples, glossary, tagging, dropped)
    dropped["part of a benchmark"] = len(rows) - len(rows := _without(excluded, rows))
    words = _words(rows, glossary, excluded)
    in_document = Counter((row.sense, row.source) for row in rows)
    rows += [
        _Row(example, sense, None)
        for senses in words.values()
        for sense in senses
        if not is_reserved(sense.concept)
        for example in sense.examples
    ]
    dropped["enough of its sense"] = len(rows) - len(rows := _thinned(rows, words, settings))

    # Whole documents are held out, since one keeps using the same senses.
    sources = sorted({r.source for r in rows if r.source}, key=lambda s: draw(s, settings.seed))
    held = set(sources[: max(round(settings.validation_share * len(sources)), 1)])
    train, validation = ([r for r in rows if (r.source in held) == side] for side in (False, True))
    asked = [row for row in validation if _word(row.sense) in words]
    if not asked or not any(_word(row.sense) in words for row in train):
        raise InputError(
            "Too few labelled mentions to train and validate a tagger. A word counts if it has "
            f"{MIN_MENTIONS} of them and two defined senses. Without training, `--examples` "
            "learns from any number."
        )
    numbers = {word: number for number, word in enumerate(words)}
    tables = [_table(part, words, numbers, in_document) for part in (train, validation)]
    # A word's mentions stay together, so that they can stand in for a user's examples.
    asked.sort(key=lambda row: draw(row.sense.concept if row.sense else "", settings.seed))
    held_out = [
        (Label(row.sense.concept, row.mention, row.sense), numbers[_word(row.sense)])
        for row in asked[:ROWS_TO_CALIBRATE_ON]
        if row.sense
    ]
    sample = [row.mention for row in train[:ROWS_TO_STANDARDISE_ON]]
    course = functools.partial(TaggingCourse, settings, list(words.values()), sample, held_out)
    phase = Phase("tagging", tables[0], tables[1], settings.of_phase(tagging))
    return TaggingPlan(phase, course, +dropped)


def _word(sense: Sense | None) -> Word:
    return (sense.concept.casefold(), sense.pos) if sense else ("", None)


def _labelled(
    examples: pa.Table, glossary: Glossary, tagging: TaggingSettings, dropped: Counter
) -> list[_Row]:
    """A row with no sense is taken for a function word, which no glossary lists."""
    records = examples[: tagging.max_rows].to_pylist()
    dropped["beyond max_rows"] = len(examples) - len(records)

    def row(number: int, mention: Mention, sense: Sense | None) -> _Row:
        return _Row(mention, sense, str(records[number].get("source") or mention.text))

    rows, known = [], {}
    for number, record in enumerate(records):
        if record["sense_id"] is None and record["start"] is not None:
            rows.append(row(number, Mention(record["text"], record["start"], record["end"]), None))
        elif glossary.sense(record["concept"], record["sense_id"]):
            known[number] = record
        else:
            dropped["no sense of the glossary"] += 1
    labels = zip(known, labels_of(list(known.values()), glossary, "the examples"), strict=True)
    return rows + [row(number, label.mention, label.sense) for number, label in labels]


def _without(excluded: Collection[str], rows: list[_Row]) -> list[_Row]:
    return [row for row in rows if normalised(row.mention.text) not in excluded]


def _words(
    rows: list[_Row], glossary: Glossary, excluded: Collection[str]
) -> dict[Word, list[Sense]]:
    """The senses of each word and part of speech that there is something to learn about."""
    counts = Counter(_word(row.sense) for row in rows if row.sense)
    quoted = " ".join(excluded)  # A benchmark may quote several examples as one text.
    for sense in glossary.senses:
        sense.examples = [e for e in sense.examples if normalised(e.text) not in quoted]
        counts[_word(sense)] += len(sense.examples)
    words = {}
    for (concept, pos), count in counts.items():
        senses = [sense for sense in glossary.in_any_case(concept) if sense.pos == pos]
        if count >= MIN_MENTIONS and len(senses) > 1 and all(s.definition for s in senses):
            words[concept, pos] = senses
    return words


def _thinned(rows: list[_Row], words: Collection[Word], settings: SpaceSettings) -> list[_Row]:
    """In a seeded order, with no sense so common that it would drown the others."""
    assert settings.tagging
    generator, seen, kept = random.Random(settings.seed), Counter[Sense | None](), []
    for row in generator.sample(rows, len(rows)):
        seen[row.sense] += 1
        if _word(row.sense) in words:
            kept += [row] * (seen[row.sense] <= settings.tagging.max_per_sense)
        else:
            kept += [row] * (generator.random() < PART_OF_SPEECH_SHARE)
    return kept


def _table(
    rows: list[_Row], words: dict[Word, list[Sense]], numbers: dict[Word, int], in_document: Counter
) -> pa.Table:
    records = []
    # A sentence's mentions lie together, so that one pass reads them all.
    for mention, sense, source in sorted(rows, key=lambda row: row.mention):
        senses = words.get(_word(sense), [])
        pos = sense.pos if sense else "other"
        # The counts may come from these very documents, and would then give the answers away.
        counts = np.array([each.count for each in senses], float)
        own = np.array([in_document[each, source] for each in senses])
        counts = np.maximum(counts - own, np.minimum(counts, 1 / np.arange(1, len(senses) + 1)))
        records.append(
            mention._asdict()
            | {"word": numbers.get(_word(sense), -1)}
            | {"sense": senses.index(sense) if sense and senses else -1}
            | {"pos": PARTS_OF_SPEECH.index(pos) if pos else -1}
            | {"prior": log_prior(counts).tolist()}
        )
    return pa.Table.from_pylist(records)
