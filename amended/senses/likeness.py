"""Whether a labelled mention and one that a reader found are the same use of a word.

A label may have been made on pasted markup, on a part of its sentence, or by a reader that showed
code as `…`. Those differences are allowed for. A sentence with one other word is another sentence.
"""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from amended.text.mentions import Mention

LEAST_CONTEXT = 5
"""The letters that two mentions must share besides the word, if one of them is cut at a stop."""
LEAST_OPEN_CONTEXT = 24
"""The same, if it was cut in the middle of a sentence, as at the end of a line."""

_MARKUP = (
    r"(?<=\])\((?:[^()]|\([^()]*\))*(?:\)|$)|^[^\s(]*\)",  # A link's target, which may be cut.
    r"!\[[^\[\]]*\]|\[[^\[\]]*\](?!\()|\[\[[^\[\]|]*\|",  # Images, notes and wiki links.
    r"(?:\w+://|www\.)[^\s<>]*[\w/]",
    r"<[^<>]*>|\{\{.*?\}\}|\{[#.:%/][^{}]*\}|&#?\w+;|\\[a-zA-Z]+",  # Tags and attributes.
    r"(?::[\w:+-]+:|\{[\w:-]+\})(?=`)",  # Roles.
    r"(?:\d+ )?[\d:.,]+ --> [\d:.,]+(?: \w+:\S+)*",  # The times of subtitles.
    r"`~[\w.]*\.|(?<![\w>`])`+[^`<\s][^`<]*(?:`+|(?=<[^`]*`))",  # Code.
)
_PLAIN = re.compile(r"(?P<hole>(?<!\w)…)|(?P<stop>[.!?:。！？؟।]+|(?<!\S)\|)|(?P<word>[^\W_]+)")
_PIECE = re.compile(rf"(?P<markup>{'|'.join(_MARKUP)})|{_PLAIN.pattern}")
_WORD = re.compile(r"[^\W_]+")
_SENTENCE_END = re.compile(r"[.!?。！？؟।]\W*$")


class Kind(Enum):
    """What a piece of a sentence stands for in the other."""

    word = auto()
    markup = auto()
    """Itself, or nothing."""
    hole = auto()
    """A few words of code."""
    stop = auto()
    """A place where a splitter may have ended the sentence."""


class Side(NamedTuple):
    """One side of a word, as pieces that lead away from it, and so read backwards before it."""

    pieces: list[tuple[Kind, str]]
    gaps: set[int]
    """How many letters lie between the word and each space."""
    is_open: bool
    """Whether it breaks off where no sentence would begin or end."""


def letters(text: str) -> str:
    """A text less its spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text)))


def words(text: str) -> list[str]:
    """The runs of letters and digits."""
    return _WORD.findall(unicodedata.normalize("NFKC", text))


class Context:
    """A mention, made ready to be compared with others."""

    def __init__(self, mention: Mention) -> None:
        text, start, end = mention
        self.word = letters(text[start:end])
        before, after = [], []
        for match in _pieces(mention):
            kind, (low, high) = Kind[str(match.lastgroup)], match.span()
            if low < start:
                before.append((kind, low, min(high, start)))
            if high > end:
                after.append((kind, max(low, end), high))
        starts_low = text.lstrip()[:1].islower()
        self.sides = (
            _side(text, reversed(before), -1, starts_low),
            _side(text, after, 1, not _SENTENCE_END.search(text)),
        )

    def clues(self) -> set[str]:
        """Words of which any copy of the mention has at least one: a long one from either side."""
        clues = set()
        for side, step in zip(self.sides, (-1, 1), strict=True):
            near = itertools.takewhile(lambda piece: piece[0] is not Kind.stop, side.pieces)
            sure = [text[::step] for kind, text in near if kind is Kind.word][:3]
            clues |= {max(sure, key=len)} if sure else set()
        return clues

    def shared_with(self, found: "Context") -> int | None:
        """How many letters of this label's context a mention has, or None if it is another."""
        if self.word != found.word:
            return None
        # The less that is known of a sentence, the less its holes may hide.
        room = 1 + sum(kind is Kind.word for side in self.sides for kind, _ in side.pieces)
        before, after = (_agree(*pair, room) for pair in zip(self.sides, found.sides, strict=True))
        fits = [
            one + other
            for (one, least), (other, needed) in itertools.product(before, after)
            if one + other >= max(least, needed)
        ]
        return max(fits, default=None)


def _pieces(mention: Mention) -> Iterator[re.Match[str]]:
    for match in _PIECE.finditer(mention.text):
        # Markup that holds the word was read as text, so the rest of it must be there too.
        is_read = match.lastgroup == "markup" and match.start() <= mention.start < match.end()
        yield from _PLAIN.finditer(mention.text, *match.span()) if is_read else [match]


def _side(text: str, spans: Iterable[tuple[Kind, int, int]], step: int, is_open: bool) -> Side:
    pieces, gaps, length = [], set(), 0
    for kind, low, high in spans:
        pieces.append((kind, letters(text[low:high])[::step]))
        length += len(pieces[-1][1])
        following = text[high : high + 1] if step > 0 else text[max(low - 1, 0) : low]
        gaps |= {length} if not following.strip() else set()
    return Side(pieces, gaps, is_open)


def _agree(label: Side, found: Side, room: int) -> list[tuple[int, int]]:
    """Each way in which two sides agree: the letters shared, and how many the whole then needs."""
    text = "".join(piece for _, piece in found.pieces)
    edges = [0, *itertools.accumulate(len(piece) for _, piece in found.pieces)]
    kinds = [(kind, edges[at], edges[at + 1]) for at, (kind, _) in enumerate(found.pieces)]
    stops = {low for kind, low, _ in kinds if kind is Kind.stop}
    skips = [(low, high) for kind, low, high in kinds if kind is Kind.markup]
    gaps = sorted(found.gaps)

    def past_markup(places: set[int]) -> set[int]:
        for low, high in skips:
            if low in places:
                places.add(high)
        return places

    ways, places, shared = [], past_markup({0}), 0
    for kind, piece in label.pieces:
        if len(text) in places and (kind is Kind.stop or found.is_open):  # The label goes on.
            ways.append((shared, LEAST_CONTEXT if kind is Kind.stop else LEAST_OPEN_CONTEXT))
        further = {at + len(piece) for at in places if text.startswith(piece, at)}
        if kind is Kind.hole:
            limit = min([gap for gap in gaps if gap > max(places)][room - 1 :], default=len(text))
            further = set(range(min(places), limit + 1))
        places = past_markup(further if kind is Kind.word else places | further)
        if not places:
            return ways
        shared += len(piece) if kind is Kind.word else 0
    if len(text) in places:
        ways.append((shared, 0))
    elif places & stops or label.is_open:  # The sentence goes on.
        ways.append((shared, LEAST_CONTEXT if places & stops else LEAST_OPEN_CONTEXT))
    return ways
