"""A document's prose, with every word left at its place and all the rest blanked."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from amended.text.documents import BLANK, HOLE
from amended.text.words import code_points

PARAGRAPH_END = "\N{PARAGRAPH SEPARATOR}"
LINE_BREAK = "\N{LINE SEPARATOR}"
"""A break inside a paragraph, which ends a sentence unless it looks like mere layout."""

_GAPS = f"{BLANK} \n{LINE_BREAK}{PARAGRAPH_END}"
"""What can lie between two words, from the weakest break to the strongest."""
_STRENGTHS = np.ones(ord(PARAGRAPH_END) + 1, np.int8)
_STRENGTHS[[*map(ord, f"{_GAPS}\r")]] = 0, 1, 2, 3, 4, 2
_HYPHENS = [ord(each) for each in "-‐\xad"]
# Two patterns, since a fixed beginning is found many times as fast.
_ADDRESSES = [re.compile(rf"{head}[!#-;=?-~]*[\w/=]", re.ASCII) for head in ("://", r"www\.")]
_SCHEME = re.compile(r"\b[a-z]{2,9}\Z", re.ASCII)
_WRAPPED_LINE = re.compile(r"(?:\A|[\u2028\u2029])[^\u2028\u2029]{54,119}[\w,] ?\Z")


class Prose(NamedTuple):
    """What a `Document` holds under the same names."""

    masked: str
    code: tuple[tuple[int, int], ...]


class Mask:
    """A blank copy of a text, on which a reader notes in any order what shows through."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.kept: list[int] = []
        """The start and the end of each piece of prose, one after the other."""
        self.dropped: list[int] = []
        """Likewise for what is blank although it lies in a piece of prose."""
        self.code: list[int] = []
        """Likewise for the parts of the prose that are inline code."""
        self.marks: dict[int, str] = {}
        """Characters that stand in place of the text's own."""
        self._parts: list[tuple[int, str]] = []

    def keep_code(self, start: int, end: int) -> None:
        self.kept += start, end
        self.code += start, end

    def write(self, start: int, end: int, meaning: str) -> None:
        """Put what an entity means at that end of it where its word may end."""
        before = self.text[start - 1 : start]
        at = max(start, end - len(meaning)) if before.isalnum() or before in (";", "-") else start
        self.marks.update(zip(range(at, end), meaning, strict=False))

    def include(self, start: int, part: Prose) -> None:
        """Add what another reader found in a part of the text."""
        self._parts.append((start, part.masked))
        self.code += [start + edge for span in part.code for edge in span]

    def prose(self) -> Prose:
        """A paragraph to a line, with single spaces, and a hole for each web address."""
        size = len(self.text)
        is_kept = _covered(self.kept, size)
        if self.dropped:
            is_kept &= ~_covered(self.dropped, size)
        characters = code_points(self.text) * is_kept
        for start, part in self._parts:
            region, numbers = characters[start : start + len(part)], code_points(part)
            np.copyto(region, numbers, where=numbers > 0)
        self.marks.pop(size, None)
        characters[np.fromiter(self.marks, int)] = code_points("".join(self.marks.values()))

        places = np.flatnonzero(characters > 0)
        shown = characters[places]
        characters.fill(0)
        places, shown = _with_single_spaces(places, shown)
        is_code = _covered(places.searchsorted(np.array(self.code, int)), len(places))
        _join_wrapped_lines(shown)
        _hide_addresses(shown, is_code)
        characters[places] = shown
        return Prose(_text(characters), _spans(places, shown, is_code))


def edited(text: str, edits: Sequence[tuple[int, int, str]]) -> tuple[str, np.ndarray]:
    """A text with some spans replaced, and where each of its characters was before."""
    parts: list[str] = []
    places: list[np.ndarray] = []
    at = 0
    for start, end, replacement in [*edits, (len(text), len(text), "")]:
        parts += text[at:start], replacement
        places += np.arange(at, start), np.full(len(replacement), start)
        at = end
    return "".join(parts), np.concatenate(places)


def read_edited(
    text: str, edits: Sequence[tuple[int, int, str]], read: Callable[[str], Prose]
) -> Prose:
    """Read a text with some spans of white space replaced, and put its prose back in place."""
    changed, origins = edited(text, edits)
    masked, code = read(changed)
    numbers = code_points(masked)
    characters = np.zeros(len(text), np.uint32)
    characters[origins[numbers > 0]] = numbers[numbers > 0]
    spans = ((int(origins[start]), int(origins[end - 1]) + 1) for start, end in code)
    return Prose(_text(characters), tuple(spans))


def blanked(text: str) -> str:
    """Spaces in place of everything but the ends of lines."""
    return re.sub(r"[^\r\n]", " ", text)


def with_line_feeds(text: str) -> str:
    """The text with one kind of line ending, and as long as it was."""
    return text.replace("\r\n", " \n").replace("\r", "\n")


def _text(numbers: np.ndarray) -> str:
    return str(numbers.data, "utf-32-le")


def _covered(edges: Sequence[int] | np.ndarray, size: int) -> np.ndarray:
    """Whether each place lies in any of some spans, which may overlap."""
    places = np.asarray(edges, int)
    order = places.argsort(kind="stable")
    is_open = np.append(False, np.cumsum(1 - order % 2 * 2) > 0)
    return is_open.repeat(np.diff(places[order], prepend=0, append=size))


def _with_single_spaces(places: np.ndarray, shown: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Leave one character of each gap between words: the strongest break that it holds."""
    gaps = np.flatnonzero((shown <= 32) | (shown == 0x85) | (shown | 1 == ord(PARAGRAPH_END)))
    strength = _STRENGTHS[shown[gaps]]
    is_more = np.diff(gaps, prepend=-2) == 1
    firsts, kinds = gaps[~is_more], strength[~is_more]
    more = np.flatnonzero(is_more)
    owners = more - np.arange(1, len(more) + 1)
    breaks = np.bincount(owners[strength[more] == 3], minlength=len(kinds)) + (kinds == 3)
    np.maximum.at(kinds, owners, strength[more])
    kinds[breaks > 1] = 4
    # A word that was broken at the end of a line is mended later, as in plain text.
    ends = np.flatnonzero(kinds == 2)
    kinds[ends] = 1
    for gap in ends[np.isin(shown[firsts[ends] - 1], _HYPHENS)].tolist():
        at = int(firsts[gap])
        before, after = _text(shown[max(0, at - 2) : at - 1]), _text(shown[at : at + 200]).lstrip()
        if before.isalpha() and after[:1].isalnum() and places[at] == places[at - 1] + 1:
            kinds[gap] = 2
    shown[firsts] = code_points(_GAPS)[kinds]
    shown[gaps[more]] = 0
    is_left = shown > 0
    return places[is_left], shown[is_left]


def _join_wrapped_lines(shown: np.ndarray) -> None:
    breaks = np.flatnonzero(shown == ord(LINE_BREAK)).tolist()
    text = _text(shown) if breaks else ""
    for at in breaks:
        before = text[max(0, at - 125) : at]
        last = before.split(" ")[-2:]
        is_in_name = (
            len(last) == 2 and last[0].islower() and last[1].istitle() and last[1].isalpha()
        )
        goes_on = text[at + 1 : at + 2].islower() or is_in_name or _WRAPPED_LINE.search(before)
        is_broken = before[-2:-1].isalpha() and ord(before[-1]) in _HYPHENS
        shown[at] = ord(PARAGRAPH_END if not goes_on else "\n" if is_broken else " ")


def _hide_addresses(shown: np.ndarray, is_code: np.ndarray) -> None:
    text = _text(shown)
    for pattern in _ADDRESSES:
        for address in pattern.finditer(text):
            start, end = address.span()
            if text[start] == ":":
                scheme = _SCHEME.search(text, max(0, start - 9), start)
                start = scheme.start() if scheme else -1
            elif text[start - 1 : start].isalnum():
                continue
            if start >= 0 and shown[start] and not is_code[start]:
                shown[start:end] = 0
                shown[start] = ord(HOLE)


def _spans(
    places: np.ndarray, shown: np.ndarray, is_code: np.ndarray
) -> tuple[tuple[int, int], ...]:
    """The runs of code, each inside one paragraph and with no space at its ends."""
    is_code = is_code & (shown != ord(PARAGRAPH_END)) & (shown > 0)
    edges = np.flatnonzero(np.diff(is_code, prepend=False, append=False))
    firsts, lasts = edges[::2], edges[1::2] - 1
    firsts, lasts = firsts + (shown[firsts] <= 32), lasts - (shown[lasts] <= 32)
    is_left = firsts <= lasts
    starts, ends = places[firsts[is_left]], places[lasts[is_left]] + 1
    return tuple(zip(starts.tolist(), ends.tolist(), strict=True))
