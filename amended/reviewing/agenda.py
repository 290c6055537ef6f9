"""The groups of all words in one order. The page and `label` both take their questions from it."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from amended.reviewing.kinds import Decision, Kinds, Outlook, Tagged
from amended.text.mentions import Mention

COLUMNS = (
    *("file", "document", "document_start", "concept", "text", "start", "end"),
    *("sense_id", "probability"),
)
PASSAGE_CHARACTERS = 10_000
MOST_TAGS = 250_000
"""Of a corpus with more, the commonest words are sampled."""


class Group(NamedTuple):
    """Uses of a word that one decision can settle."""

    concept: str
    number: int
    kinds: Kinds
    rows: list[int]
    """Those that are still open, the most doubtful first."""
    gain: float

    @property
    def tags(self) -> list[Tagged]:
        return [self.kinds.tags[row] for row in self.rows]


class Survey:
    """A corpus's tags, grouped. `counts` has the words to take, each with its number of tags."""

    def __init__(
        self,
        rows: Iterable[Mapping[str, Any]],
        counts: Mapping[str, int],
        language: str,
        pause: Callable[[], None] = lambda: None,
    ) -> None:
        most = MOST_TAGS
        while most > 1 and sum(min(count, most) for count in counts.values()) > MOST_TAGS:
            most = most * 3 // 4
        self.steps = {word: math.ceil(count / most) for word, count in counts.items()}
        """How many of a word's tags each one here stands for."""
        tags, seen = defaultdict(list), Counter[str]()
        for word, tag in _in_passages(rows):
            if word in counts and not seen[word] % self.steps[word]:
                tags[word].append(tag)
            seen[word] += 1
        self.words: dict[str, Kinds] = {}
        for word, own in tags.items():
            self.words[word] = Kinds(own, language)
            pause()


class Agenda:
    """What is left to decide, the decision that is likely to change most tags first."""

    def __init__(self, survey: Survey, decisions: Iterable[tuple[str, Decision]] = ()) -> None:
        self._survey = survey
        self._decisions: dict[str, list[Decision]] = defaultdict(list)
        self._passed: dict[str, list[int]] = defaultdict(list)
        for word, decision in decisions:
            self._decisions[word].append(decision)
        self._outlooks: dict[str, Outlook] = {}
        self._best: dict[str, float] = {}
        for word in survey.words:
            self._update(word)

    @property
    def doubtful(self) -> int:
        """How many doubtful tags no decision holds for."""
        return sum(
            self._survey.steps[word] * int(kinds.is_doubtful[self._outlooks[word].is_open].sum())
            for word, kinds in self._survey.words.items()
        )

    def first(self, word: str | None = None) -> Group | None:
        """The group to decide on now, of any word or of one, unless none is left."""
        word = word or max(self._best, key=self._best.__getitem__, default="")
        if self._best.get(word, -1) < 0:
            return None
        return self.group(word, int(self._outlooks[word].gains.argmax()))

    def upcoming(self, word: str | None = None) -> Iterator[Group]:
        """The groups in order, each of which is passed as it is given."""
        while group := self.first(word):
            yield group
            self.pass_over(group.concept, group.number)

    def group(self, word: str, number: int) -> Group:
        """One group, whether or not anything is left of it."""
        kinds, outlook = self._survey.words[word], self._outlooks[word]
        rows = kinds.members[number][outlook.is_open[kinds.members[number]]]
        rows = rows[np.argsort(-outlook.doubts[rows], kind="stable")]
        gain = max(outlook.gains[number], 0) * self._survey.steps[word]
        return Group(word, number, kinds, rows.tolist(), float(gain))

    def most_like(self, word: str, row: int) -> int | None:
        """The open use of the word that best checks a decision on this one."""
        return self._survey.words[word].most_like(row, self._outlooks[word])

    def decide(self, word: str, decision: Decision) -> None:
        self._decisions[word].append(decision)
        self._update(word)

    def pass_over(self, word: str, *numbers: int) -> None:
        """Leave groups out of the order, and expect less of those that are like them."""
        self._passed[word] += numbers
        self._update(word)

    def _update(self, word: str) -> None:
        outlook = self._survey.words[word].outlook(self._decisions[word], self._passed[word])
        self._outlooks[word] = outlook
        self._best[word] = outlook.gains.max() * self._survey.steps[word]


def _in_passages(rows: Iterable[Mapping[str, Any]]) -> Iterator[tuple[str, Tagged]]:
    """Rows in the corpus's order. The texts of a table may share a name, but each counts from 0."""
    documents, last_name, last_start = 0, None, 0
    for row in rows:
        name, start = (row.get("file"), row.get("document")), row.get("document_start") or 0
        documents += name != last_name or start <= last_start
        last_name, last_start = name, start
        mention = Mention(row["text"], row["start"], row["end"])
        passage, title = (documents, start // PASSAGE_CHARACTERS), name[1] or name[0] or ""
        tag = Tagged(mention, row.get("sense_id"), row["probability"], passage, title)
        yield row["concept"], tag
