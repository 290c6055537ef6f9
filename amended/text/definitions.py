"""The abbreviations that a sentence defines, as in "horizontal pod autoscaler (HPA)".

As for Schwartz and Hearst (2003), the letters must stand in the long form in their order. Of all
the ways in which they do, the one nearest to plain initials is taken, if it is near enough.
"""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from amended.text import variants
from amended.text.forms import is_word

BRACKET_SIGNS = r"[(\[（][^)\]]*[^\x00-@]"
OTHER_SIGNS = r", or [^ ]*[^\x00-@a-z]|^[^ ]{2,14} ?[:=–—-] | (stands|short) for "
"""A sentence with neither defines nothing. In Arrow's RE2, which looks at many in one call."""
MAX_SHORT_CHARACTERS = 12

# What each departure from plain initials costs, and what a letter of the short form may spend.
_NEXT_LETTER, _LATER_LETTER, _LETTER_WITHOUT_INITIAL = 0.3, 0.5, 1.4
_SKIPPED_WORD, _SKIPPED_SMALL_WORD, _INITIAL_OF_SMALL_WORD = 0.9, 0.15, 0.25
_STRAY_DIGIT, _BREAK = 0.6, 0.5
_ALLOWANCE, _ALLOWANCE_A_LETTER = 0.6, 0.62
_PLAIN_INITIALS = 0.5

_BRACKETS = re.compile(
    r"\(((?:[^()]|\([^()]{0,99}\)){1,300})\)|\[([^\[\]]{1,300})\]|（([^（）]{1,300})）"
)
_ASIDE = re.compile(
    r"^(?:(?:or|also|the|an?|hereafter|hereinafter|henceforth|abbreviated|abbr\.|a\.k\.a\.|aka"
    r"|called|known|referred to|as|short for|for|i\.e\.),? )+| for short$"
)
_QUOTES = "\"'“”‘’„«»*_` "
_SHORT = r"(?P<short>[^\W_][\w&/-]{1,11})"
_LONG = r"(?P<long>[^.,;:()]{4,120})"
_OR_SHORT = re.compile(rf", or [\"“]?{_SHORT}(?:[,.\"”]| for short|$)")
_SHORT_FIRST = (
    re.compile(rf"^{_SHORT} ?[:=–—-] {_LONG}"),
    re.compile(rf"(?<![\w-]){_SHORT}[\"”]?(?:,? which)?,? (?:stands|(?:is )?short) for {_LONG}"),
)
_WORD = re.compile(r"[^\W\d_]+(?:['’]s\b)?|\d+")
_CLAUSE = re.compile(r".*(?:[;:=!?]|\s[–—-])\s|", re.DOTALL)
_LOCANT = re.compile(r"(?<!\S)(?:[\d,'′]+|\w)-$")
_SIGN = re.compile(r"[=<>%±:]|^(?:i\.e|e\.g|iii?$)")
_NUMERAL = re.compile(r"[ivx]+", re.IGNORECASE)
_INITIALS = {code: name[0] for code, name in variants.GREEK_NAMES.items()}


class Definition(NamedTuple):
    """A short form, what it stands for, and where in the sentence that ends."""

    short: str
    long: str
    end: int


def defined_in(sentence: str, language: str) -> list[Definition]:
    """Every abbreviation that the sentence defines."""
    found = [each for m in _BRACKETS.finditer(sentence) for each in _in_brackets(m, language)]
    if ", or " in sentence:
        for match in _OR_SHORT.finditer(sentence):
            if _has_capitals(match["short"]):
                found += _before(sentence, match.start(), match["short"], language, _PLAIN_INITIALS)
    for pattern in _SHORT_FIRST[: 2 if "s for " in sentence or "t for " in sentence else 1]:
        for match in pattern.finditer(sentence):
            if _has_capitals(short := match["short"]) and (long := opening(short, match["long"])):
                found.append(
                    Definition(short, long, sentence.index(long, match.start()) + len(long))
                )
    return found


def abbreviates(short: str, long: str) -> bool:
    """Whether some letters are a short form of the whole of a name."""
    if not _is_short(short) or len(short) >= len(long):
        return False
    return _align(short, long, _allowance(short), is_whole=True) is not None


def opening(short: str, text: str) -> str:
    """The first words of a text, if the letters are their initials."""
    text = _ASIDE.sub("", re.sub("^(?:An?|The) ", "", text.lstrip(_QUOTES)))
    ends = [word.end() for word in itertools.islice(_WORD.finditer(text), 2 * len(short) + 2)]
    for end in ends:
        if _align(short, text[:end], _PLAIN_INITIALS, is_whole=True) is not None:
            return text[:end]
    return ""


def _in_brackets(match: re.Match[str], language: str) -> Iterator[Definition]:
    sentence, group = match.string, match.lastindex or 0
    first, *others = re.split(r"[;,] ", match[group])
    inside = _ASIDE.sub("", first.strip()).strip(_QUOTES)
    before = sentence[max(0, match.start() - 40) : match.start()]
    end = match.start() - len(before) + len(before.rstrip(_QUOTES))
    is_apart = end < match.start()  # Not "f(x)".
    is_candidate = _is_short(inside) and (is_apart or (_has_capitals(inside) and not others))
    if is_candidate and (found := _before(sentence, end, inside, language, _allowance(inside))):
        yield from found
        return
    outside = before.rstrip(_QUOTES).rpartition(" ")[2].lstrip(f"([{_QUOTES}")
    last = _ASIDE.sub("", others[0]).strip(_QUOTES) if others else ""
    # "HPA (horizontal pod autoscaler)" and "(horizontal pod autoscaler, HPA)".
    for short in (outside, last):
        if _has_capitals(short) and _is_long(inside, short) and abbreviates(short, inside):
            yield Definition(short, inside, sentence.index(inside, match.start()) + len(inside))
            return
    for nested in _BRACKETS.finditer(sentence, *match.span(group)):
        yield from _in_brackets(nested, language)


def _before(
    sentence: str, end: int, short: str, language: str, allowance: float
) -> list[Definition]:
    """The long form that ends at a place, if there is one."""
    is_plain = short[1:].islower() and is_word(short, language)
    if is_plain or _NUMERAL.fullmatch(short) or len(short) == 1:
        allowance = min(allowance, _NEXT_LETTER * len(short) if short[1:].islower() else 0)
    if " " in short and not any(map(_has_capitals, short.split())):
        allowance = min(allowance, _PLAIN_INITIALS)
    text = " ".join(sentence[max(0, end - 200) : end].split(" ")[-len(short) - 5 :])
    text = _CLAUSE.sub("", text, count=1)
    start = _align(short, text, allowance)
    if start is None:
        return []
    locant = _LOCANT.search(text, 0, start)  # As in "5-fluorouracil (FU)".
    long = text[locant.start() if locant else start :]
    return [Definition(short, long, end)] if _is_long(long, short) else []


def _is_long(long: str, short: str) -> bool:
    is_balanced = long.count("(") == long.count(")") and long.count("[") == long.count("]")
    is_new = len(long) > len(short) + 2 and short not in re.split("[ +*]", long)
    return is_balanced and is_new and long[-1] not in ",.:;-" and not _SIGN.search(long)


def _is_short(text: str) -> bool:
    if not 0 < len(text) <= MAX_SHORT_CHARACTERS or text.count(" ") > 1 or not text[0].isalnum():
        return False
    letters = sum(map(str.isalpha, text))
    is_sum = bool(_SIGN.search(text)) or text.count("[") != text.count("]")
    return not is_sum and (letters > 1 or (letters == 1 and text != text.lower()))


def _has_capitals(text: str) -> bool:
    return sum(map(str.isupper, text)) > 1


def _allowance(short: str) -> float:
    return _ALLOWANCE + _ALLOWANCE_A_LETTER * sum(map(str.isalpha, short))


def _plain(text: str) -> str:
    """In small letters without accents, each in its place."""
    if text.isascii():
        return text.lower()
    return "".join((variants.without_accents(c.lower()) or c)[0] for c in text).translate(_INITIALS)


@functools.lru_cache(2**12)
def _align(short: str, text: str, allowance: float, is_whole: bool = False) -> int | None:
    """Where in a text the best long form starts, of those that run to its end."""
    is_plural = short.endswith("s") and not short[-2:-1].islower()
    letters = [*filter(str.isalnum, _plain(short[:-1] if is_plural else short))]
    plain = _plain(text)
    if not letters or any(each not in plain for each in letters if each.isalpha()):
        return None
    words = [*_WORD.finditer(plain)]
    is_small = [
        variants.is_function_word(each[0])
        or (len(each[0]) < 4 and not text[each.start()].isupper())
        for each in words
    ]
    skips = [_SKIPPED_SMALL_WORD if small else _SKIPPED_WORD for small in is_small]
    skipped = [0, *itertools.accumulate(skips)]
    places: dict[str, list[tuple[int, int]]] = {letter: [] for letter in letters}
    for number, word in enumerate(words):
        for at in range(*word.span()):
            if plain[at] in places:
                places[plain[at]].append((at, number))

    def cost(before: int, word_before: int, at: int, word: int) -> float:
        if word == word_before:
            return _NEXT_LETTER if at == before + 1 else _LATER_LETTER
        is_initial = at == words[word].start() or text[at].isupper()
        if word_before < 0:
            is_first = is_initial and not variants.is_function_word(words[word][0])
            is_first |= is_initial and text[at].isupper()
            return (skipped[word] * 2 if is_whole else 0) + (0 if is_first else allowance - 0.1)
        gap = (
            skipped[word]
            - skipped[word_before + 1]
            + _BREAK * sum(plain.count(each, before, at) for each in (", ", " the "))
        )
        if not is_initial:
            return gap + _LETTER_WITHOUT_INITIAL
        return gap + _INITIAL_OF_SMALL_WORD * variants.is_function_word(words[word][0])

    # For each place that the latest letter can have: the least cost, and the first word, negated.
    paths: dict[tuple[int, int], tuple[float, int]] = {(-1, -1): (0, 0)}
    for letter in letters:
        stray = (
            _STRAY_DIGIT
            if letter.isdigit() and sum(map(str.isalpha, letters)) > 1
            else allowance + 1
        )
        longer = {place: (spent + stray, first) for place, (spent, first) in paths.items()}
        for (before, (spent, first)), place in itertools.product(paths.items(), places[letter]):
            if before[0] < place[0] and (before[0] >= 0 or place[0] == words[place[1]].start()):
                path = (spent + cost(*before, *place), first if before[0] >= 0 else -place[1])
                longer[place] = min(path, longer.get(place, path))
        paths = {place: path for place, path in longer.items() if path[0] <= allowance}
    ends = [
        (spent + 1.2 * (skipped[-1] - skipped[word + 1]), first)
        for (_, word), (spent, first) in paths.items()
        if word >= 0
    ]
    # Initials may come in the order of another language: "myotonic dystrophy (DM)".
    last = [n for n, word in enumerate(words) if not variants.is_function_word(word[0])]
    last = last if is_whole else last[-len(letters) :]
    if short.isupper() and sorted(words[n][0][0] for n in last) == sorted(letters):
        ends.append((_ALLOWANCE + _NEXT_LETTER * len(letters) * (len(letters) > 1), -last[0]))
    spent, first = min(ends, default=(allowance + 1, 0))
    return words[-first].start() if spent <= allowance else None
