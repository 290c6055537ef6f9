"""A glossary's entries, with their brackets and commas, as the names that people write."""

import functools
import re

from amended.text.definitions import abbreviates
from amended.text.forms import is_word
from amended.text.variants import is_function_word

_MARKS = re.compile(r"[(\[]|[,/] |['’]s |[a-zA-Z][A-Z][a-z]")
_OPTIONAL_LETTERS = re.compile(r"(?<=[^\W\d_]{4})\(-?([a-z]{1,3})\)|(?<=[^\W\d_]{2})\((e?s)\)")
_BRACKETS = re.compile(r"(?:^|\s+)[(\[]([^()\[\]]+)[)\]](?=$|[\s,;])")
_ANOTHER_NAME = re.compile(r"(?:also|or|a\.?k\.?a\.?|abbr\.|pl\.|plural|formerly):? (.+)")
_MORE_THAN_COMMAS = re.compile(r"[(\[/'’]")
_LIST = re.compile(r"\b(?:and|or)\b|&")
_NUMBERED = re.compile(r"(?:(?:type|class|grade|stage|group) \S+|\d\w{0,2}|[ivx]+)", re.IGNORECASE)
_POSSESSIVE = re.compile(r"(?<=\w)['’]s(?= \w)")
_REFERENCE = re.compile(
    r"(?:see(?: also| under)?|siehe|voir|véase|vedi|zie|same as|(?:\w+ ){0,3}(?:for|of)|[→=]):? "
    r"(?:the |an? )?[\"“‘*`]*(.+?)[\"”’*`]*(?: \(.*\))?\.?",
    re.IGNORECASE,
)
_SAYS_ANOTHER_NAME = re.compile(
    r"synonym|name|term|word|abbreviation|acronym|alias|short|obsolete|stands", re.IGNORECASE
)
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z]|[A-Z]{2})|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")


def headword(entry: str) -> str:
    """The plain word of an entry: `bank (finance)`, `cell, stem` and `valve(s)` without marks."""
    if not _MARKS.search(entry):
        return entry
    plain = _BRACKETS.sub("", _OPTIONAL_LETTERS.sub("", entry)).strip() or entry
    return _uninverted(_alternatives(plain)[0])[0]


def names(entry: str, language: str) -> list[str]:
    """What else an entry is written as, besides letter for letter."""
    if not _MARKS.search(entry):
        return []
    if ", " in entry and not _MORE_THAN_COMMAS.search(entry):  # As most of a thesaurus is.
        return [name for name in _uninverted(entry) if name != entry]
    found = [_OPTIONAL_LETTERS.sub(letters, entry) for letters in ("", r"\1\2")]
    found = [name for each in dict.fromkeys(found) for name in _unbracketed(each, language)]
    found = [name for each in found for name in _alternatives(each)]
    found = [name for each in found for name in _uninverted(each)]
    if language == "en":  # "Crohn's disease", "Crohn disease" and "Crohns disease".
        eponyms = [each for each in found if each[:1].isupper() and _POSSESSIVE.search(each)]
        found += [_POSSESSIVE.sub(ending, each) for each in eponyms for ending in ("", "s")]
    for words in [_HUMP.split(each) for each in found if each.isalnum()]:
        if not any(is_function_word(word.lower()) for word in words):  # Not "LinkedIn".
            found.append(" ".join(words))
    return [name for name in dict.fromkeys(found) if name and name != entry]


def referred_to(definition: str) -> str:
    """The term that is all of a definition such as "See valve." or "A synonym for valve"."""
    match = _REFERENCE.fullmatch(definition) if len(definition) < 100 else None
    if not match:
        return ""
    lead = definition[: match.start(1)]
    is_phrase = re.search(r"\b(?:for|of)\b", lead)  # Not "A kind of valve".
    return "" if is_phrase and not _SAYS_ANOTHER_NAME.search(lead) else match[1]


@functools.lru_cache(2**12)
def written(entries: tuple[str, ...], language: str) -> tuple[str, ...]:
    """All the names of some entries, without those that still have a remark in brackets."""
    found = (name for entry in entries for name in (entry, *names(entry, language)))
    return tuple(name for name in dict.fromkeys(found) if not _BRACKETS.search(name))


def _unbracketed(entry: str, language: str) -> list[str]:
    """Brackets hold an abbreviation, a long form, another name, or else a remark."""
    match = _BRACKETS.search(entry)
    if not match:
        return [entry]
    before, inside, after = entry[: match.start()], match[1].strip(), entry[match.end() :]
    heads = [before]
    for part in re.split(r"[,;] | or ", inside):
        if other := _ANOTHER_NAME.fullmatch(part):
            heads.append(other[1])
        elif any(abbreviates(part, each) for each in _uninverted(before)):
            # "metre (m)" and "inch (in)" would be found everywhere.
            is_plain = part[1:] == part[1:].lower() and is_word(part, language)
            heads += [] if len(part) < 2 or is_plain else [part]
        elif before[1:] != before[1:].lower() and abbreviates(before, part):
            heads.append(part)
    if len(heads) == 1 and after.startswith(" "):  # "acute (viral) hepatitis".
        heads.append(f"{before} {inside}")
    return [name for head in heads for name in _unbracketed((head + after).strip(), language)]


def _alternatives(name: str) -> list[str]:
    """`lift / elevator` is two names. In `hand / foot syndrome` the slash parts only two words."""
    parts = name.split(" / ")
    return parts if len({part.count(" ") for part in parts}) == 1 else [name]


def _is_short_for(short: str, long: str) -> bool:
    return short.isupper() and abbreviates(short, long)


def _uninverted(name: str) -> list[str]:
    """`cell, stem` as `stem cell`. A number stays at the end, and may come first too."""
    parts = name.split(", ")
    if len(parts) == 1 or _LIST.search(parts[-1]):
        return [name]
    if len(parts) == 2 and name != name.upper() and any(map(_is_short_for, parts, parts[::-1])):
        return parts
    inverted = " ".join(reversed(parts))
    if not _NUMBERED.fullmatch(parts[-1]):
        return [inverted]
    plain = " ".join([*reversed(parts[:-1]), parts[-1]])
    return [plain, inverted] if " " in parts[-1] else [plain]
