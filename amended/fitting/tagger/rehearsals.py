"""Labelled mentions, tried in the many ways in which users will bring such mentions.

A labelled set is one glossary and whole documents. Users also have glossaries of a few words or of
one sense, lone sentences, other languages, examples and cleared tags. Each is rehearsed here.
"""

import dataclasses
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from amended.fitting.tagger.calibrating import Trials
from amended.senses.evidence import Choices, Found, Uses, passages_of
from amended.senses.glossary import Glossary, Sense
from amended.senses.labels import Label
from amended.senses.places import Placed
from amended.senses.scoring import Scorer
from amended.text.documents import Document
from amended.text.mentions import Mention
from amended.text.occurrences import Occurrence

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

LABELLED_WORTH, VARIANT_WORTH = 3, 0.25
"""What a mention counts for as it was labelled, and in each other rehearsal."""
UNKNOWN_LANGUAGE = "und"
FEW_WORDS_SHARE = 0.15
EXAMPLE_COUNTS = (0, 0, 1, 1, 2, 3, 5)
UNDEFINED_SHARE = 0.2
CLEARED_SHARE, CLEARINGS = 0.25, 6


class Rehearsal(NamedTuple):
    """One way to pose a set's mentions."""

    senses: Collection[Sense]
    """Those that the glossary has."""
    worth: float = VARIANT_WORTH
    is_alone: bool = False
    has_field: bool = True
    has_dictionary: bool = True
    taught: Collection[int] = ()
    """The mentions that are given as examples or as cleared, and so are not asked about."""
    undefined: Collection[Sense] = ()
    at_a_glance: bool = False


class Labelled:
    """A set's occurrences, each with its senses, and the labels of some."""

    def __init__(
        self, placed: Placed, choices: Sequence[Choices], senses: Sequence[Sense], language: str
    ) -> None:
        self.found, self.labels, self.choices = placed.found, placed.labels, choices
        self.senses, self.language = senses, language

    @classmethod
    def in_documents(cls, placed: Placed, glossary: Glossary) -> "Labelled":
        choices = [glossary.choices(each) for _, found in placed.found for each in found]
        return cls(placed, choices, glossary.senses, glossary.language)

    @classmethod
    def alone(cls, labels: list[Label], choices: list[Choices], language: str) -> "Labelled":
        """Mentions that have no documents."""
        found: Found = [
            (Document(mention.text), [Occurrence((concept,), *mention[1:], 1, mention, "", "")])
            for concept, mention, *_ in labels
        ]
        senses = list(dict.fromkeys(sense for own in choices for sense in own))
        return cls(Placed(found, dict(enumerate(labels)), []), choices, senses, language)

    def rehearsals(self, seed: int = 0) -> Iterator[Rehearsal]:
        """The set as it was labelled, and then its variants."""
        generator, senses = random.Random(seed), self.senses
        words = sorted({sense.concept for sense in senses})
        yield Rehearsal(senses, LABELLED_WORTH)
        yield Rehearsal(senses, is_alone=True)
        yield Rehearsal(senses, is_alone=True, has_field=False)
        yield Rehearsal(senses, has_dictionary=False)
        for _ in range(4):
            few = set(generator.sample(words, max(round(FEW_WORDS_SHARE * len(words)), 1)))
            yield Rehearsal([s for s in senses if s.concept in few], worth=3 * VARIANT_WORTH)
        yield from self.with_examples(generator)

    def with_cleared(self, seed: int = 0) -> Iterator[Rehearsal]:
        """Some of the other uses are cleared, and the rest of their words' uses are asked about."""
        generator = random.Random(seed)
        others = [row for row, label in self.labels.items() if not label.sense]
        for _ in range(CLEARINGS if len(others) < len(self.labels) else 0):
            cleared = generator.sample(others, round(CLEARED_SHARE * len(others)))
            yield Rehearsal(self.senses, 1 / CLEARINGS, taught=cleared)

    def with_examples(self, generator: random.Random) -> Iterator[Rehearsal]:
        """Some senses have examples, and then some of those have no definition."""
        uses: dict[Sense | None, list[int]] = defaultdict(list)
        for row, label in self.labels.items():
            uses[label.sense] += [row] * (label.sense in self.choices[row])
        for is_alone, share in [(False, 0), (True, 0), (True, UNDEFINED_SHARE), (False, 1)]:
            counts = {
                s: min(generator.choice(EXAMPLE_COUNTS), len(r) // 2) for s, r in uses.items()
            }
            taught = [row for s, rows in uses.items() for row in generator.sample(rows, counts[s])]
            undefined = [
                s for s, count in counts.items() if s and count and generator.random() < share
            ]
            yield Rehearsal(self.senses, is_alone=is_alone, taught=taught, undefined=undefined)

    def one_sense_at_a_time(self) -> Iterator[Rehearsal]:
        """Each word keeps one of its senses, so that the others become other uses."""
        words = dict.fromkeys(self.choices[row] for row in self.labels)
        for turn in range(max(map(len, words))):
            senses = [own[turn] for own in words if turn < len(own)]
            yield Rehearsal(senses)
            yield Rehearsal(senses, is_alone=True)
            yield Rehearsal(senses, is_alone=True, has_field=False)
            yield Rehearsal(senses, is_alone=True, has_dictionary=False)

    def lacking_a_sense(self, generator: random.Random) -> Rehearsal:
        """Each word has lost one of its senses."""
        words = dict.fromkeys(self.choices[row] for row in self.labels)
        lost = {generator.choice(own) for own in words if len(own) > 1}
        return Rehearsal([sense for sense in self.senses if sense not in lost], is_alone=True)

    def trials(self, space: "ConceptSpace", rehearsal: Rehearsal) -> Iterator[Trials]:
        """The evidence on the labelled mentions. `space` should remember what it has encoded."""
        taught = {row: self.labels[row] for row in rehearsal.taught}
        known, cleared = _taught(rehearsal, taught)
        asked = {
            row
            for row, label in self.labels.items()
            if row not in taught and (not cleared or label.concept.casefold() in cleared)
        }
        language = self.language if rehearsal.has_dictionary else UNKNOWN_LANGUAGE
        scorer = Scorer(space, list(known.values()) if rehearsal.has_field else (), language)
        choices = [tuple(known[s] for s in senses if s in known) for senses in self.choices]
        is_met = [
            bool(own) and (row in self.labels or not rehearsal.is_alone)
            for row, own in enumerate(choices)
        ]
        kept, met = iter(is_met), iter(np.flatnonzero(is_met).tolist())
        found = [(document, [each for each in own if next(kept)]) for document, own in self.found]
        for some, passages in passages_of(found):
            rows = [next(met) for _ in some]
            is_asked = np.array([row in asked for row in rows])
            mentions = [each.mention for each in some]
            vectors = _vectors(space, mentions, [row in self.labels for row in rows])
            uses = Uses(
                mentions,
                space.glanced(vectors) if rehearsal.at_a_glance else vectors,
                [choices[row] for row in rows],
                () if rehearsal.is_alone else passages,
                {at: taught[row] for at, row in enumerate(rows) if row in taught},
                cleared,
            )
            evidence = scorer.evidence(uses, set(np.flatnonzero(is_asked).tolist())).take(is_asked)
            is_right = [
                sense is self.labels[row].sense
                for row in np.array(rows)[is_asked].tolist()
                for sense in self.choices[row]
                if sense in known
            ]
            if is_right:
                yield Trials(evidence, np.array(is_right), np.full(is_asked.sum(), rehearsal.worth))


def _taught(
    rehearsal: Rehearsal, taught: Mapping[int, Label]
) -> tuple[dict[Sense, Sense], dict[str, Sense]]:
    """Each sense as the rehearsal has it, and the stand-ins for cleared uses."""
    known = {sense: sense for sense in rehearsal.senses}
    cleared: dict[str, Sense] = {}
    for concept, mention, sense, *_ in taught.values():
        if sense:
            definition = None if sense in rehearsal.undefined else sense.definition
            examples = [*known[sense].examples, mention]
            known[sense] = dataclasses.replace(sense, definition=definition, examples=examples)
        else:
            cleared.setdefault(concept.casefold(), Sense(concept)).examples.append(mention)
    return known, cleared


def _vectors(space: "ConceptSpace", mentions: list[Mention], is_labelled: list[bool]) -> np.ndarray:
    """A mention that is only its document's context needs no more than a glance."""
    vectors = np.empty((len(mentions), space.dimension), np.float32)
    ways: dict[bool, Callable] = {True: space.encode_mentions, False: space.glance}
    for side, encode in ways.items():
        if rows := [row for row, each in enumerate(is_labelled) if each == side]:
            vectors[rows] = encode([mentions[row] for row in rows])
    return vectors
