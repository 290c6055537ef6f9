"""From glossaries, labelled mentions and plain text to the cards that a tagger trains on."""

import functools
import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from amended.errors import InputError
from amended.fitting.objective import Phase
from amended.fitting.space.rows import draw, normalised
from amended.fitting.space.sense_examples import is_reserved
from amended.fitting.space.settings import SpaceSettings, TrainingSet
from amended.fitting.tagger.cards import MENTIONS_ON_A_CARD, Card, deal, table_of
from amended.fitting.tagger.course import TaggingCourse
from amended.fitting.tagger.disguises import disguised_cards
from amended.senses.glossary import Glossary, Sense
from amended.senses.labels import Label, labels_of
from amended.text.documents import Document
from amended.text.mentions import Mention

CARDS_TO_STANDARDISE_ON = 512
ROWS_TO_CALIBRATE_ON = 500

Material = tuple[Glossary, pa.Table | Iterable[Document]]
"""What a `TrainingSet` names: its glossary, and its examples or its corpus."""


class TaggingPlan(NamedTuple):
    """What the training loop needs, and an account of the mentions."""

    phase: Phase
    build_course: Callable[[], TaggingCourse]
    mentions: int
    dropped: Counter[str]


class _Row(NamedTuple):
    concept: str
    mention: Mention
    sense: Sense | None
    source: str
    """Its document, or else its sentence."""


def plan_tagging(
    settings: SpaceSettings, materials: Sequence[Material], exclude: Collection[str] = ()
) -> TaggingPlan:
    """The one phase. `materials` has those of each of the settings' sets."""
    tagging = settings.tagging
    assert tagging
    generator, dropped = random.Random(settings.seed), Counter[str]()
    excluded = set(map(normalised, exclude))
    train: list[Card] = []
    validation: list[Card] = []
    labels: list[tuple[Label, tuple[Sense, ...]]] = []
    for described, (glossary, mentions) in zip(tagging.sets, materials, strict=True):
        if isinstance(mentions, pa.Table):
            rows = _labelled(mentions, glossary, described, excluded, dropped)
            # Whole documents are held out, since one keeps using the same senses.
            sources = sorted({row.source for row in rows}, key=lambda s: draw(s, settings.seed))
            held = set(sources[: max(round(settings.validation_share * len(sources)), 1)])
            sides = ([row for row in rows if (row.source in held) == side] for side in (0, 1))
            own, held_out = (list(_cards(each, glossary, described, generator)) for each in sides)
            dropped["enough of its sense, or nothing to choose"] += len(rows) - _size(
                own + held_out
            )
            labels = labels or list(_labels(held_out, glossary))
        else:
            own = disguised_cards(glossary, mentions, generator, excluded)
            generator.shuffle(own)
            held_out = [own.pop() for _ in range(round(settings.validation_share * len(own)))]
        most = described.max_mentions
        kept = _sample(own, most, generator)
        kept_out = _sample(held_out, most and round(most * settings.validation_share), generator)
        dropped["beyond max_mentions"] += _size(own + held_out) - _size(kept + kept_out)
        train += kept
        validation += kept_out
    if not train or not validation:
        raise InputError(
            "Too few labelled mentions to train and validate a tagger. A word counts if it has "
            "two senses. Without training, `--examples` learns from any number."
        )
    generator.shuffle(train)
    tables = [table_of(cards, generator) for cards in (train, validation)]
    sample = tables[0][:CARDS_TO_STANDARDISE_ON].to_pylist()
    course = functools.partial(TaggingCourse, settings, sample, labels[:ROWS_TO_CALIBRATE_ON])
    optimiser = settings.of_phase(tagging)
    cards = max(round(optimiser.batch_size * len(train) / _size(train)), 1)
    in_cards = optimiser.model_copy(update={"batch_size": cards})
    phase = Phase("tagging", tables[0], tables[1], in_cards)
    return TaggingPlan(phase, course, _size(train + validation), +dropped)


def _labelled(
    examples: pa.Table,
    glossary: Glossary,
    described: TrainingSet,
    excluded: Collection[str],
    dropped: Counter[str],
) -> list[_Row]:
    """The labelled mentions, and the glossary's own examples of their words.

    A row with no sense is taken for a function word.
    """
    records = examples[: described.max_rows].to_pylist()
    dropped["beyond max_rows"] += len(examples) - len(records)
    known = [
        each
        for each in records
        if glossary.sense(each["concept"], each["sense_id"])
        or (
            each["sense_id"] is None
            and each["start"] is not None
            and glossary.senses_of(each["concept"])
        )
    ]
    dropped["no sense of the glossary"] += len(records) - len(known)
    rows = [
        _Row(concept, mention, sense, str(record.get("source") or mention.text))
        for record, (concept, mention, sense, *_) in zip(
            known, labels_of(known, glossary, "the examples"), strict=True
        )
        if normalised(mention.text) not in excluded
    ]
    dropped["part of a benchmark"] += len(known) - len(rows)
    quoted = " ".join(excluded)  # A benchmark may quote several examples as one text.
    for word in dict.fromkeys(row.concept for row in rows if not is_reserved(row.concept)):
        for sense in glossary.senses_of(word):
            sense.examples = [e for e in sense.examples if normalised(e.text) not in quoted]
            rows += [_Row(word, example, sense, example.text) for example in sense.examples]
    return rows


def _cards(
    rows: list[_Row], glossary: Glossary, described: TrainingSet, generator: random.Random
) -> Iterator[Card]:
    words: dict[str, dict[Sense | None, list[Mention]]] = defaultdict(lambda: defaultdict(list))
    for concept, mention, sense, _ in generator.sample(rows, len(rows)):
        own = words[concept.casefold()][sense]
        if len(own) < (described.max_per_sense if sense else MENTIONS_ON_A_CARD):
            own.append(mention)
    for word, uses in words.items():
        senses = glossary.in_any_case(word)
        if len(senses) > 1 and any(uses):
            yield from deal(uses, senses, generator)


def _labels(cards: list[Card], glossary: Glossary) -> Iterator[tuple[Label, tuple[Sense, ...]]]:
    """A word's mentions stay together, so that they can stand in for a user's examples."""
    for mention, sense in (use for card in cards for use in card.uses):
        if sense and sense.definition:
            others = glossary.in_any_case(sense.concept)
            choices = tuple(each for each in others if each.pos == sense.pos)
            yield Label(sense.concept, mention, sense), choices


def _sample(cards: list[Card], most: int | None, generator: random.Random) -> list[Card]:
    """As many cards as hold so many mentions."""
    cards = sorted(generator.sample(cards, len(cards)), key=lambda card: card.is_one_sided)
    sizes = itertools.accumulate((len(card.uses) for card in cards), initial=0)
    return [card for card, before in zip(cards, sizes, strict=False) if not most or before < most]


def _size(cards: list[Card]) -> int:
    return sum(len(card.uses) for card in cards)
