"""Where documents use the abbreviations that they define, and what those then stand for."""

import bisect
import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from amended.text import entries, variants
from amended.text.definitions import (
    BRACKET_SIGNS,
    OTHER_SIGNS,
    Definition,
    abbreviates,
    defined_in,
    opening,
)
from amended.text.forms import is_word
from amended.text.matcher import Hits, Matcher
from amended.text.sentences import Sentences
from amended.text.words import code_points, line_starts

_WORD = re.compile(r"[^\W\d_]+|\d+")
_ENDING = re.compile(r"(?:e?s)?(?![^\W_]|[._][^\W_]|[+#])")
_GLUED = re.compile(r"(?:[^\W_]|[^\W_][._])$")
_BRACKET = re.compile(r"[\"”]?[)\]]| \(")
_FIRST_CLAUSE = re.compile(r"[^.,;:(]*")
_REACH = 3
"""A space and a quotation mark may part a side of a definition from its bracket."""
_LETTERS_OF_AN_ENDING, _LETTERS_OF_A_STEM = 3, 4


class Use(NamedTuple):
    """One place where an abbreviation stands that its document defines."""

    row: int
    start: int
    end: int
    long_form: str
    concepts: list[int]
    """Those that the long form is, if any."""


def signs(sentences: Sentences) -> tuple[np.ndarray, np.ndarray]:
    """Whether each sentence may define an abbreviation with brackets, and whether without."""
    return (
        np.asarray(pc.match_substring_regex(sentences.untidy, BRACKET_SIGNS)),
        np.asarray(pc.match_substring_regex(sentences.untidy, OTHER_SIGNS)),
    )


def defining_rows(texts: list[str], hits: Hits, signs: tuple[np.ndarray, np.ndarray]) -> list[int]:
    """The sentences worth reading, since a definition matters only if one side of it is listed."""
    has_brackets, has_other = signs
    near = hits.take(has_brackets[hits.rows])
    rows, places = np.unique(near.rows, return_inverse=True)
    chosen = [texts[row] for row in rows.tolist()]
    codes = code_points("".join(chosen))
    brackets = np.flatnonzero(np.isin(codes, code_points("()[]（）"), kind="table"))
    offsets = np.cumsum([0, *map(len, chosen)])[places]
    before = brackets.searchsorted(offsets + near.starts - _REACH)
    is_near = before < brackets.searchsorted(offsets + near.ends + _REACH)
    return np.union1d(near.rows[is_near], hits.rows[has_other[hits.rows]]).tolist()


def uses(sentences: Sentences, rows: list[int], matcher: Matcher, language: str) -> list[Use]:
    """Where the abbreviations stand that some sentences define, if either side is listed.

    A definition holds until the next one of the same letters. The first holds before it too, since
    a title uses what the text defines.
    """
    found = [(row, each) for row in rows for each in defined_in(sentences.texts[row], language)]
    if not found:
        return []
    shorts = [_singular(definition.short) for _, definition in found]
    whole = matcher.whole([*shorts, *(definition.long for _, definition in found)])
    meanings = _meanings(found, sentences.texts, whole, matcher)
    defined: dict[tuple[int, str], dict[int, tuple[str, list[int]]]] = defaultdict(dict)
    for (row, _), short, (long_form, concepts) in zip(found, shorts, meanings, strict=True):
        # A letter or a small word would be found everywhere.
        is_plain = len(short) < 2 or (short[1:].islower() and is_word(short, language))
        if whole[short] or (concepts and not is_plain):
            defined[sentences.owners[row], short][row] = (long_form, concepts)

    text, offsets = "\n".join(sentences.texts), line_starts(sentences.texts).tolist()
    used = []
    for (owner, short), definitions in defined.items():
        low, high = (offsets[bisect.bisect_left(sentences.owners, n)] for n in (owner, owner + 1))
        meaning, latest = next(iter(definitions.values())), -1
        for start, end in _places(short, text, low, high):
            row = bisect.bisect_right(offsets, start) - 1
            if row in definitions:
                meaning = definitions[row]
            elif row != latest and _BRACKET.match(text, end):  # Defined anew, as nothing listed?
                others = defined_in(sentences.texts[row], language)
                longs = [each.long for each in others if _singular(each.short) == short]
                meaning, latest = (longs[0], []) if longs else meaning, row
            used.append(Use(row, start - offsets[row], end - offsets[row], *meaning))
    return used


@functools.lru_cache(2**14)
def agreement(short: str, long_form: str, names: tuple[str, ...], definition: str) -> bool | None:
    """Whether a sense is what a document says that some letters stand for; None if it is unclear.

    A sense is something else only if it has a name of its own for them. A definition that merely
    describes it may describe the long form too.
    """
    short = _singular(short)
    names = tuple(name for name in names if _stems(name) != _stems(short))
    definition = entries.referred_to(definition) or definition
    clause = _FIRST_CLAUSE.findall(definition)[0].strip()
    spelt = opening(short, definition) or (clause if abbreviates(short, clause) else "")
    words = _stems(long_form)
    if any(_holds(each, words) for each in map(_stems, [*names, spelt or definition])):
        return True
    spelt_out = [name for name in names if abbreviates(short, name)] + ([spelt] if spelt else [])
    # "Duchenne muscular dystrophy gene" adds to a name, but an abbreviation has no room for much.
    if any(_holds(words, each) for each in map(_stems, spelt_out)):
        return True
    return False if spelt_out or any(" " in name for name in names) else None


def _meanings(
    found: list[tuple[int, Definition]],
    texts: list[str],
    whole: dict[str, list[int]],
    matcher: Matcher,
) -> list[tuple[str, list[int]]]:
    """Each long form with its concepts. A term may start before the first initial does."""
    heads = [texts[row][max(0, each.end - len(each.long) - 80) : each.end] for row, each in found]
    longs = [each.long for _, each in found]
    meanings = [(long, whole[long]) for long in longs]
    for row, form, start, end, _ in np.column_stack(matcher.scan(heads)).tolist():
        written = heads[row][start:]
        is_longer = end == len(heads[row]) and len(written) > len(longs[row])
        if is_longer and not meanings[row][1] and (concepts := matcher.owners(form, written)[0]):
            meanings[row] = (written, concepts)
    return meanings


def _singular(short: str) -> str:
    is_plural = len(short) > 2 and short.endswith("s") and short[-2].isupper()
    return short[:-1] if is_plural else short


def _places(short: str, text: str, low: int, high: int) -> Iterator[tuple[int, int]]:
    at = text.find(short, low, high)
    while at >= 0:
        ending = _ENDING.match(text, at + len(short))
        if ending and not _GLUED.search(text, max(0, at - 2), at):
            yield at, ending.end()
        at = text.find(short, at + len(short), high)


def _stems(text: str) -> list[str]:
    words = _WORD.findall(variants.without_accents(text.casefold()))
    full = [word for word in words if word != "s" and not variants.is_function_word(word)]
    return [variants.key(word, "en") for word in full or words]


def _holds(words: list[str], wanted: list[str]) -> bool:
    """Whether each wanted word is there, with whatever ending, or all are as one word."""

    def is_alike(word: str, other: str) -> bool:
        needed = max(_LETTERS_OF_A_STEM, min(len(word), len(other)) - _LETTERS_OF_AN_ENDING)
        has_stem = len(word) >= needed and other.startswith(word[:needed])
        return has_stem or word.removesuffix("s") == other.removesuffix("s")

    is_each = all(any(is_alike(word, other) for other in words) for word in wanted)
    return bool(wanted) and (is_each or "".join(wanted).rstrip("s") == "".join(words).rstrip("s"))
