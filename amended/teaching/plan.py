"""Which rows each method trains on. No phase ever gets a test word's example."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amended.errors import InputError
from amended.models import ModelReference
from amended.teaching import courses
from amended.teaching.entries import definitions_of, digests_of, examples_in
from amended.teaching.headwords import BLANK
from amended.teaching.layout import Layout
from amended.teaching.model import BASE_TOKENIZER
from amended.teaching.network import read_vocabulary
from amended.teaching.settings import TUNED_ON_DEFINITIONS, Method, TeachingSettings
from amended.teaching.vocabulary import Vocabulary
from amended.training.objective import Course, Phase
from amended.training.settings import TrainingSettings

logger = logging.getLogger(__name__)

# With fewer, the correlations are mostly chance.
MIN_GENERATOR_EXAMPLES = 1000
# Each validation runs the frozen model, and few parameters depend on it.
OUTPUT_VALIDATION_ROWS, INPUT_VALIDATION_ROWS = 512, 128
TYPICAL_DEFINITIONS, SAMPLES = 512, 6


@dataclass(frozen=True)
class Plan:
    """What to train, if anything, and the model that comes of it."""

    method: Method
    phases: list[Phase]
    build_course: Callable[[], Course]
    words: int
    """How many words the model gains."""
    dropped: Counter[str]


def plan_teaching(settings: TeachingSettings, entries: pa.Table) -> Plan:
    """The phases and the course for a table of clean entries."""
    if not len(entries):
        raise InputError("No entry of the dictionary is left after cleaning and filtering.")
    # Every shard, sample and pair then comes from the whole dictionary.
    in_order = entries
    entries = entries.take(np.random.default_rng(settings.split.seed).permutation(len(entries)))
    if settings.model:
        folder = ModelReference.pin(settings.model).folder()
        layout = Layout.read(folder)
        vocabulary = read_vocabulary(str(folder / BASE_TOKENIZER)).with_words(list(layout.words))
        method = layout.method
    else:
        vocabulary, method = read_vocabulary(settings.backbone), _method_for(settings, entries)
        settings = settings.model_copy(update={"method": method})

    added = in_order if settings.add_words else in_order[:0]
    if not settings.replace:
        is_new = [not vocabulary.has(word) for word in added["word"].to_pylist()]
        added = added.filter(pa.array(is_new, pa.bool_()))
    skipped = len(entries) - len(added) if settings.add_words else 0
    if settings.add_words and not len(added):
        raise InputError("The model already has every word. Pass --replace to redefine them.")
    words = definitions_of(added)

    course: Callable[[courses.Syllabus], Course] = courses.Course
    phases, schedule = [], settings.schedule
    seen = examples_in(entries, "train", "validation")
    if settings.model:
        course = courses.AddingCourse
    elif method == "generator":
        course, phases = courses.GeneratorCourse, _generator_phases(entries, schedule)
    elif method in TUNED_ON_DEFINITIONS:
        course, phases = courses.FineTuningCourse, [_fine_tuning_phase(added, schedule)]
    elif method == "predictor":
        course, phases = courses.PredictorCourse, [_predictor_phase(entries, vocabulary, schedule)]
    elif method == "in-context":
        course, phases = courses.InContextCourse, [_in_context_phase(entries, schedule)]
    for phase in phases:
        if not len(phase.train) or not len(phase.validation):
            raise InputError(
                f"Too few entries for the {method} method: {len(phase.train)} to train on and "
                f"{len(phase.validation)} to validate with. The default method needs none."
            )

    shown = added.filter(pc.field("split") == "test") if phases else added
    samples = {
        row["word"]: row for row in shown[:100].select(["word", "definition", "text"]).to_pylist()
    }
    syllabus = courses.Syllabus(
        settings,
        words,
        digests_of(seen) if phases else frozenset(),
        seen["definition"][:TYPICAL_DEFINITIONS].to_pylist(),
        list(samples.values())[:SAMPLES],
    )
    dropped = Counter({"the model already has the word": skipped})
    return Plan(method, phases, partial(course, syllabus), len(words), +dropped)


def _method_for(settings: TeachingSettings, entries: pa.Table) -> Method:
    examples = len(examples_in(entries, "train"))
    if settings.method != "generator" or examples >= MIN_GENERATOR_EXAMPLES:
        return settings.method
    logger.info(
        "teach: %d training examples are too few for a generator (%d), so the words start from "
        "their definitions' tokens. A generator that was trained earlier does better: see --model.",
        examples,
        MIN_GENERATOR_EXAMPLES,
    )
    return "token-mean"


def _generator_phases(entries: pa.Table, schedule: TrainingSettings) -> list[Phase]:
    train, validation = (
        examples_in(entries, split).select(["definition", "text"])
        for split in ("train", "validation")
    )
    # Three numbers are tuned here, whatever the dictionary and the model.
    weighing = TrainingSettings(
        epochs=40,
        batch_size=256,
        learning_rate=0.05,
        warmup_share=0.1,
        weight_decay=0,
        patience=40,
        seed=schedule.seed,
    )
    goes_on = ~pc.ends_with(pc.field("text"), BLANK)
    return [
        Phase("outputs", train, validation[:OUTPUT_VALIDATION_ROWS], weighing),
        Phase(
            "inputs",
            train.filter(goes_on),
            validation.filter(goes_on)[:INPUT_VALIDATION_ROWS],
            schedule,
        ),
    ]


def _fine_tuning_phase(added: pa.Table, schedule: TrainingSettings) -> Phase:
    words = definitions_of(added)
    numbers = {word: number for number, word in enumerate(words)}

    def examples(split: str) -> list[dict[str, object]]:
        rows = examples_in(added, split).to_pylist()
        return [{"number": numbers[row["word"]], "text": row["text"]} for row in rows]

    defining = [
        {"number": numbers[w], "text": f"{BLANK} means {text}"} for w, text in words.items()
    ]
    train, validation = [*defining, *examples("train")], examples("validation")
    return Phase(
        "fine-tuning", pa.Table.from_pylist(train), pa.Table.from_pylist(validation), schedule
    )


def _predictor_phase(
    entries: pa.Table, vocabulary: Vocabulary, schedule: TrainingSettings
) -> Phase:
    # These words are never asked about, so they need no test share: 90/10, as published.
    rows = [
        {"definition": definition, "token": token}
        for word, definition in definitions_of(entries).items()
        if (token := vocabulary.base_token(word)) is not None
    ]
    table, held_out = pa.Table.from_pylist(rows), -(-len(rows) // 10)
    return Phase("predictor", table[held_out:], table[:held_out], schedule)


def _in_context_phase(entries: pa.Table, schedule: TrainingSettings) -> Phase:
    generator = np.random.default_rng(schedule.seed)

    def pairs(split: str) -> pa.Table:
        rows, paired = examples_in(entries, split).to_pylist(), []
        for row, other in zip(rows, rows[1:] + rows[:1], strict=True):
            if row["word"] != other["word"]:
                answer = int(generator.integers(2))
                both = [other, row] if answer else [row, other]
                listed = {
                    f"{name}s": [each[name] for each in both] for name in ("word", "definition")
                }
                paired.append({"text": row["text"], "answer": answer, **listed})
        return pa.Table.from_pylist(paired)

    return Phase("in-context", pairs("train"), pairs("validation"), schedule)
