"""A tagger trains on cards: a few mentions of one word, beside a few of its senses.

Reading is nearly all of the work, and on a card each definition is read once for several mentions.
"""

import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from amended.encoders.layout import PARTS_OF_SPEECH
from amended.encoders.spans import entry
from amended.senses.glossary import Sense
from amended.text.mentions import Mention

MENTIONS_ON_A_CARD = 6
LEAST_OFFERED = 4
"""Senses that no mention has are added up to this number."""
WITHHELD_SHARE = 0.1
"""How often a mention's own sense is not offered, so that no definition fits it."""
BARE_SHARE = 0.5
"""How often a card's senses are shown without related words, which most glossaries lack."""
REACH = 100
"""The characters kept on each side of a word. More mentions teach more than longer ones."""

_TEXT = {"text": pa.string(), "start": pa.int32(), "end": pa.int32(), "sense": pa.int8()}
CARDS = pa.schema(
    {
        "mentions": pa.list_(pa.struct(_TEXT | {"pos": pa.int8()})),
        "entries": pa.list_(pa.struct(_TEXT)),
    }
)
"""Texts of one card have the same sense if they have the same number. -1 is unknown."""


class Card(NamedTuple):
    """Mentions with their senses, which is None for a function word, and the senses on offer."""

    uses: list[tuple[Mention, Sense | None]]
    offered: list[Sense]

    @property
    def is_one_sided(self) -> bool:
        """Whether one definition fits all its mentions, so that the word alone can choose it."""
        return bool(self.offered) and len({sense for _, sense in self.uses}) == 1


def deal(
    uses: Mapping[Sense | None, Sequence[Mention]],
    senses: Sequence[Sense],
    generator: random.Random,
) -> Iterator[Card]:
    """All of a word's mentions. The senses take turns, so a card says little of which is common."""
    order = generator.sample(list(uses), len(uses))
    dealt = [
        (mention, sense)
        for first in range(0, max(map(len, uses.values())), 2)  # In twos, to be compared.
        for sense in order
        for mention in uses[sense][first : first + 2]
    ]
    for first in range(0, len(dealt), MENTIONS_ON_A_CARD):
        some = dealt[first : first + MENTIONS_ON_A_CARD]
        meant = list(dict.fromkeys(sense for _, sense in some if sense))
        parts = {sense.pos for sense in meant}
        rivals = [s for s in generator.sample(senses, len(senses)) if s not in meant]
        rivals.sort(key=lambda sense: sense.pos not in parts)
        offered = [sense for sense in meant if generator.random() >= WITHHELD_SHARE]
        offered += rivals[: max(LEAST_OFFERED - len(offered), 0)]
        yield Card(some, [sense for sense in offered if sense.definition])


def table_of(cards: Sequence[Card], generator: random.Random) -> pa.Table:
    """A row for each card, which holds all that training needs of it."""
    rows = []
    for uses, offered in cards:
        senses = list(dict.fromkeys(itertools.chain(offered, (sense for _, sense in uses))))
        is_bare = generator.random() < BARE_SHARE
        mentions = [
            _cropped(mention)._asdict() | {"sense": senses.index(sense), "pos": _part(sense)}
            for mention, sense in uses
        ]
        entries = [
            entry(str(s.definition), s.concept, () if is_bare else s.described_by)._asdict()
            | {"sense": number}
            for number, s in enumerate(offered)
        ]
        rows.append({"mentions": mentions, "entries": entries})
    return pa.Table.from_pylist(rows, CARDS)


def _part(sense: Sense | None) -> int:
    named = sense.pos if sense else "other"
    return PARTS_OF_SPEECH.index(named) if named else -1


def _cropped(mention: Mention) -> Mention:
    """Between words, if the script has spaces."""
    text, start, end = mention
    first, last = max(start - REACH, 0), end + REACH
    if first:
        first = max(text.find(" ", first, start) + 1, first)
    if last < len(text) and (space := text.rfind(" ", end, last)) >= 0:
        last = space
    return Mention(text[first:last], start - first, end - first)
