"""Finding a headword in its own entry, hiding it there, and telling words apart."""

import hashlib
import re
from collections.abc import Iterator

import regex

BLANK = "___"

_LINK = re.compile(r"\[([^\[\]]*)\]")
_RUN = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_UNDERSCORES = re.compile(r"_{2,}")
_ENDINGS = ("s", "es", "d", "ed", "ing")
_LONGEST_GAP = 2
# What a glossary says before it comes to the meaning: 'In Git, a "branch" is'.
_LEAD_IN = re.compile(
    rf"[^.;:]{{0,30}}?{BLANK}[\"'”’]?(?: \([^()]*\))?(?: \w+){{0,2}}?"
    r" (?:is|are|means|refers to|denotes|describes)"
    r"(?: (?:normally|usually|simply|just))?:? (?=.*\w)"
)
_QUOTED_BLANK = re.compile(rf"[\"'“‘]{BLANK}[\"'”’]")


def clean(text: str) -> str:
    """The text on one line, without the brackets that mark Urban Dictionary's links."""
    return " ".join(_LINK.sub(r"\1", text).split())


def identity(word: str) -> str:
    """What a word shares with its capitalised forms, and so with all of its tokens."""
    return word.upper().casefold()


def key(text: str) -> str:
    """What spellings share that differ only in case, spaces and punctuation."""
    return identity("".join(_RUN.findall(text)) or text)


def digest(text: str, salt: str = "") -> int:
    """A stable 63-bit hash of the text's key."""
    hashed = hashlib.blake2b(f"{salt}:{key(text)}".encode(), digest_size=8)
    return int.from_bytes(hashed.digest()) >> 1


def place(word: str, seed: int) -> int:
    """A word's place in a seeded order, from 0 to 2**64. It depends on no other word."""
    return 2 * digest(word, str(seed))


def without_headword(definition: str, word: str) -> str:
    """The definition with every form of the word taken out, and the words that lead up to it."""
    parts = _around(definition, word)[0]
    if len(parts) > 1:
        text = BLANK.join(parts)
        text = text[lead.end() :] if (lead := _LEAD_IN.match(text)) else text
        parts = _QUOTED_BLANK.sub(BLANK, text).split(BLANK)
    return " ".join(" ".join(parts).split())


def blanked(example: str, word: str) -> str | None:
    """The example with every form of the word blanked, or None if the word itself is not in it."""
    parts, found = _around(example, word)
    if not found:
        return None
    return BLANK.join(_UNDERSCORES.sub("_", part).strip("_") for part in parts)


def _around(text: str, word: str) -> tuple[list[str], bool]:
    """The text between the word's forms, and whether one of them is the uninflected word."""
    parts, done, found = [], 0, False
    for start, end, exact in _occurrences(text, word):
        if start >= done:
            parts.append(text[done:start])
            done, found = end, found or exact
    return [*parts, text[done:]], found


def _occurrences(text: str, word: str) -> Iterator[tuple[int, int, bool]]:
    """Writers drop a headword's punctuation, and join or hyphenate its parts as they like."""
    own = list(_RUN.finditer(word))
    if not own:
        yield from ((*match.span(), True) for match in re.finditer(re.escape(word), text))
        return
    target, opening, closing = key(word), word[: own[0].start()], word[own[-1].end() :]
    forms = _inflections(target)
    runs = [(run.start(), run.end(), identity(run[0])) for run in _RUN.finditer(text)]
    for first, (start, end, joined) in enumerate(runs):
        for following in range(first + 1, len(runs)):
            if joined == target or not target.startswith(joined):
                break
            if (
                text[end : runs[following][0]] not in word
                and runs[following][0] - end > _LONGEST_GAP
            ):
                break
            end, joined = runs[following][1], joined + runs[following][2]
        if joined in forms:
            start -= len(opening) * text.endswith(opening, 0, start)
            yield start, end + len(closing) * text.startswith(closing, end), joined == target


def _inflections(word: str) -> set[str]:
    # Endings on a very short word mostly make other words: "a" and "as", "be" and "bed".
    if len(word) <= 2:
        return {word}
    doubled, trimmed = word + word[-1], word.removesuffix("e")
    forms = {word, *(word + ending for ending in _ENDINGS)}
    forms |= {f"{doubled}ed", f"{doubled}ing", f"{trimmed}ing"}
    return forms | ({f"{word[:-1]}ies", f"{word[:-1]}ied"} if word.endswith("y") else set())
