"""What in a glossary will make its tags worse, as far as that shows without a model."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from amended.senses import dictionary
from amended.senses.glossary import Glossary, Sense
from amended.senses.wording import lemma
from amended.tables.references import see_target
from amended.text import entries
from amended.text.forms import is_word

ADVICE = {
    "no definition": "Write one, since a term is told from its other uses by its definition.",
    "shared alias": "Each use can go to either term. Keep the alias for one, unless it means both.",
    "alike senses": "Merge them, or say in each definition what sets it apart.",
    "everyday word": "Their other uses may be tagged too, so review these terms first.",
}
"""For each kind of trouble."""

ALIKE = 0.6
"""The share of their words that two definitions have in common, from which they are too alike."""
LEAST_USES, LEAST_SENSES = 2, 4
"""An everyday word has this many uses in SemCor, or this many senses in WordNet."""

_EMPTY_WORDS = re.compile(
    "an?|the|of|to|in|on|at|by|for|with|from|as|or|and|that|which|who|where|be|it|its|this|some"
)
_PLACEHOLDER = re.compile(r"\W*(?:tbd|tba|todo|n/?a|none|null)?\W*", re.IGNORECASE)


class Trouble(NamedTuple):
    """One thing to mend or to watch."""

    kind: str
    concept: str
    detail: str = ""


def find_troubles(glossary: Glossary) -> list[Trouble]:
    """By kind, and then in the glossary's order."""
    by_concept: dict[str, list[Sense]] = defaultdict(list)
    for sense in glossary.senses:
        by_concept[sense.concept].append(sense)
    return [
        *_undefined(glossary),
        *_shared_aliases(glossary),
        *(each for senses in by_concept.values() for each in _alike(senses, glossary.language)),
        *(each for senses in by_concept.values() for each in _everyday(senses, glossary.language)),
    ]


def _undefined(glossary: Glossary) -> Iterator[Trouble]:
    for sense in glossary.senses:
        target = see_target(sense.definition)
        if _PLACEHOLDER.fullmatch(sense.definition or ""):
            detail = f"{sense.sense_id} has only examples" if sense.examples else ""
            yield Trouble("no definition", sense.concept, detail)
        elif target and len(target.split()) <= 5 and not _is_listed(target, sense, glossary):
            yield Trouble(
                "no definition", sense.concept, f"it refers to {target!r}, which has none"
            )


def _is_listed(target: str, asker: Sense, glossary: Glossary) -> bool:
    named = (concept for found in glossary.finder.find(target) for concept in found.concepts)
    others = (s for concept in named for s in glossary.senses_of(concept) if s is not asker)
    return any(each.definition and not see_target(each.definition) for each in others)


def _shared_aliases(glossary: Glossary) -> Iterator[Trouble]:
    """An alias may also be another entry's own term. "HEAD" is found apart from "head"."""
    owners: dict[str, dict[str, None]] = defaultdict(dict)
    aliases: dict[str, str] = {}
    for sense in glossary.senses:
        for name in entries.written((sense.concept, *sense.aliases), glossary.language):
            key = name if name.isupper() else " ".join(name.casefold().replace("-", " ").split())
            owners[key][sense.concept] = None
            if name.casefold() != sense.headword.casefold():
                aliases.setdefault(key, name)
    for key, alias in aliases.items():
        first, *others = owners[key]
        if others:
            yield Trouble("shared alias", first, f"{alias!r} also names {' and '.join(others)}")


def _alike(senses: list[Sense], language: str) -> Iterator[Trouble]:
    words = {s: _telling_words(s, language) for s in senses if s.definition and senses[1:]}
    for one, other in itertools.combinations(words, 2):
        is_other_part = one.pos and other.pos and one.pos != other.pos
        shared, size = len(words[one] & words[other]), len(words[one]) + len(words[other])
        if 2 * shared >= ALIKE * size and not is_other_part:
            yield Trouble("alike senses", one.concept, f"{one.definition!r}, {other.definition!r}")


def _telling_words(sense: Sense, language: str) -> set[str]:
    words = {lemma(word, language) for word in re.findall(r"\w+", sense.definition or "")}
    telling = {word for word in words if not _EMPTY_WORDS.fullmatch(word)}
    return telling - set(sense.headword.lower().split()) or words


def _everyday(senses: list[Sense], language: str) -> Iterator[Trouble]:
    concept, headword = senses[0].concept, senses[0].headword
    names = dict.fromkeys(
        [headword, *(entries.headword(alias) for sense in senses for alias in sense.aliases)]
    )
    # A word in capitals is found only in capitals.
    if common := [name for name in names if not name.isupper() and _is_everyday(name, language)]:
        detail = "" if headword in common else f"as {', '.join(common)}"
        yield Trouble("everyday word", concept, detail)


def _is_everyday(word: str, language: str) -> bool:
    if language != dictionary.LANGUAGE:
        return is_word(word, language)
    senses = dictionary.senses_of(word) or dictionary.senses_of(lemma(word, language))
    return len(senses) >= LEAST_SENSES or sum(s.count or 0 for s in senses) >= LEAST_USES
