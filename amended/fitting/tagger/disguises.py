"""Labels that plain text gives for free: a term that has one sense has it wherever it stands.

A few such terms are disguised as one word, which then has a sense for each. That is just what a
field does when it takes over an everyday word or coins an acronym.
"""

import dataclasses
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from amended.fitting.space.rows import normalised
from amended.fitting.tagger.cards import Card, deal
from amended.senses.glossary import Glossary, Sense
from amended.text.documents import Document
from amended.text.mentions import Mention
from amended.text.occurrences import Finder

MOST_MENTIONS = 200_000
"""No more of a corpus is read once it has given this many."""
SHORTEST_TERM = 6
LEAST_SENSES, LEAST_COUNT = 3, 10
"""Of a word that can be a disguise."""
TERMS_ON_A_CARD = 3
LONG_SHARE = 0.2
"""How often definitions go on for another sentence, as those of real glossaries do."""


class _Term(NamedTuple):
    sense: Sense
    mentions: list[Mention]


def disguised_cards(
    glossary: Glossary,
    documents: Iterable[Document],
    generator: random.Random,
    excluded: Collection[str] = (),
) -> list[Card]:
    """Cards of three kinds, which are about equally many while there are terms for each."""
    by_document = _terms(glossary, documents, excluded)
    together: dict[Sense, list[Mention]] = defaultdict(list)
    for sense, mentions in (term for terms in by_document for term in terms):
        together[sense] += mentions
    terms = [_Term(*each) for each in together.items()]
    phrases = [term for term in terms if " " in term.sense.concept]
    everyday = [
        word for word in {s.concept: 0 for s in glossary.senses} if _is_everyday(word, glossary)
    ]

    def as_everyday(group: list[_Term]) -> Card:
        word = generator.choice(everyday)
        return _card(word, group, glossary.senses_of(word), _replaced, generator)

    def as_acronym(word: str, group: list[_Term]) -> Card:
        if generator.random() < 0.5:  # Many glossaries give no more than the long form.
            group = [_Term(_spelt_out(sense), mentions) for sense, mentions in group]
        return _card(word, group, [], _replaced, generator)

    acronyms = [as_acronym(*each) for each in _sharing(phrases, _initials, generator)]
    heads = [
        _card(word, group, [], _last_word, generator)
        for word, group in _sharing(phrases, lambda name: name.split()[-1], generator)
    ]
    # The terms of one document are of one field, and so cannot be told apart by their topic.
    of_a_field = [group for own in by_document for group in _groups(own, generator)]
    count = max(len(acronyms), len(heads)) or None
    groups = [
        group
        for some in (of_a_field, list(_groups(terms, generator)))
        for group in generator.sample(some, len(some))[:count]
    ]
    return acronyms + heads + [as_everyday(group) for group in groups if everyday]


def _terms(
    glossary: Glossary, documents: Iterable[Document], excluded: Collection[str]
) -> list[list[_Term]]:
    """In each document, the nouns with one sense, where they stand as the glossary spells them."""
    senses = {
        sense.concept: sense
        for sense in glossary.senses
        if sense.definition
        and sense.pos in ("noun", None)
        and len(sense.concept) >= SHORTEST_TERM
        and (sense.concept.islower() or " " in sense.concept)
        and len(glossary.in_any_case(sense.concept)) == 1
    }
    by_document, count = [], 0
    for _, found in Finder(list(senses), glossary.language, inflections=False).find_all(documents):
        own = defaultdict(list)
        for mention in (each.mention for each in found):
            word = mention.text[mention.start : mention.end]
            is_alone = word in senses and mention.text.count(word) == 1
            if is_alone and normalised(mention.text) not in excluded:
                own[senses[word]].append(mention)
        by_document.append([_Term(*each) for each in own.items()])
        if (count := count + len(found)) >= MOST_MENTIONS:
            break
    return by_document


def _is_everyday(word: str, glossary: Glossary) -> bool:
    nouns = [sense for sense in glossary.senses_of(word) if sense.pos in ("noun", None)]
    counts = [sense.count for sense in nouns if sense.count is not None]
    is_common = not counts or sum(counts) >= LEAST_COUNT
    return word.islower() and len(nouns) >= LEAST_SENSES and is_common


def _initials(name: str) -> str:
    return "".join(word[0] for word in name.split() if word not in ("of", "and", "the")).upper()


def _spelt_out(sense: Sense) -> Sense:
    return dataclasses.replace(sense, definition=sense.concept, related=())


def _sharing(
    terms: list[_Term], name: Callable[[str], str], generator: random.Random
) -> Iterator[tuple[str, list[_Term]]]:
    """Groups of the terms that `name` shortens alike."""
    named = defaultdict(list)
    for term in terms:
        named[name(term.sense.concept)].append(term)
    return ((word, group) for word, own in named.items() for group in _groups(own, generator))


def _groups(terms: list[_Term], generator: random.Random) -> Iterator[list[_Term]]:
    shuffled = generator.sample(terms, len(terms))
    for first in range(0, len(terms) - 1, TERMS_ON_A_CARD):
        yield shuffled[first : first + TERMS_ON_A_CARD]


def _replaced(mention: Mention, word: str) -> Mention:
    text, start, end = mention
    return Mention(text[:start] + word + text[end:], start, start + len(word))


def _last_word(mention: Mention, word: str) -> Mention:
    return mention._replace(start=mention.end - len(word))


def _card(
    word: str,
    group: list[_Term],
    ordinary: list[Sense],
    disguise: Callable[[Mention, str], Mention],
    generator: random.Random,
) -> Card:
    uses: dict[Sense | None, list[Mention]] = {}
    is_long = generator.random() < LONG_SHARE
    for sense, mentions in group:
        some = [disguise(each, word) for each in generator.sample(mentions, min(len(mentions), 3))]
        remark = f". {some.pop().text}" if is_long and len(some) > 1 else ""
        # Its synonyms stay out, as one of them is often the term in another spelling.
        uses[Sense(word, sense.sense_id, f"{sense.definition}{remark}", "noun")] = some[:2]
    return next(deal(uses, ordinary, generator))
