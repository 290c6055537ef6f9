"""One word's tags in groups, each a kind of use, and what a decision on each is likely to change.

Tags that share an expression are right or wrong together, and so are those that got one sense in
one passage. This needs no model, so a corpus is ordered again at once after each decision.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from amended.senses.wording import Expression
from amended.text.mentions import Mention

DOUBTFUL = 0.8
"""A tag with a lower probability is counted as doubtful."""
FEWEST_IN_EXPRESSION, MOST_IN_PASSAGE = 2, 20

# Uses are near if they share an expression or a passage, and otherwise far. These figures were
# chosen on the six manuals of benchmarks/manuals.
POOLED, NEAR_VOTES, MOST_FAR_VOTES = 0.4, 3, 12
"""The share of a tag's log odds that the word's other tags decide, and what their votes weigh."""
NEAR_ODDS, FAR_ODDS = 2, 1
"""What a decision adds to the log odds that other uses have its sense."""
NEAR_REACH, FAR_REACH = 0.95, 0.25
"""The share of their mistakes that the tagger then mends by itself."""
FAR_WORTH = 0.6
LEAST_SURE, SUREST = 0.2, 0.995


class Tagged(NamedTuple):
    """An occurrence as `tag` left it. A probability of 1 says that it was labelled."""

    mention: Mention
    sense_id: str | None
    probability: float
    passage: Hashable
    document: str


class Decision(NamedTuple):
    """The sense of one mention, and with `holds_for` of every use in that expression."""

    mention: Mention
    sense_id: str | None
    holds_for: str | None = None


class Outlook(NamedTuple):
    """Where a word stands after some decisions."""

    is_open: np.ndarray  # (tags,) whether no decision holds for it
    doubts: np.ndarray  # (tags,) the chance that it is wrong
    gains: np.ndarray  # (groups,) the tags that a decision should change; -1 if none is needed


class Kinds:
    """The groups of one word. Two expressions share the uses that have both of their neighbours."""

    def __init__(self, tags: Sequence[Tagged], language: str) -> None:
        self.tags, self._language = tags, language
        self._rows: dict[Mention, list[int]] = defaultdict(list)
        self._by_phrase: dict[str, list[int]] = defaultdict(list)
        for row, tag in enumerate(tags):
            self._rows[tag.mention].append(row)
            for name in self._phrases_of(tag.mention):
                self._by_phrase[name].append(row)
        # Copies of one sentence are no sign of an expression.
        self._names = [
            name
            for name, rows in self._by_phrase.items()
            if len({tags[row].mention for row in rows}) >= FEWEST_IN_EXPRESSION
        ]
        self._guesses = _numbered(tag.sense_id for tag in tags)
        self._sense_ids = np.array([tag.sense_id or "" for tag in tags], object)
        self._passages = _numbered(tag.passage for tag in tags)
        self._alike = _numbered((tag.passage, tag.sense_id) for tag in tags)

        groups = [self._by_phrase[name] for name in self._names]
        self.members = [np.array(rows) for rows in groups + self._in_passages(groups)]
        """The rows of each group. Those of the expressions come first."""
        self._groups = _incidence(self.members, len(tags))
        self._expressions = self._groups[: len(groups)]

        chances = np.array([tag.probability for tag in tags])
        self.is_doubtful, self._is_open = chances < DOUBTFUL, chances < 1
        self._odds = self._pooled(logit(chances.clip(LEAST_SURE, SUREST)))
        self._at_first = self._outlook([], [])

    def expression(self, group: int, row: int) -> str | None:
        """A group's expression as one of its rows has it written, or None for a passage's group."""
        if group >= len(self._names):
            return None
        return self._phrases_of(self.tags[row].mention)[self._names[group]]

    def outlook(self, decisions: Sequence[Decision], passed: Sequence[int] = ()) -> Outlook:
        """After some decisions. The `passed` groups are expected to be decided on too."""
        return self._outlook(decisions, passed) if decisions or passed else self._at_first

    def most_like(self, row: int, outlook: Outlook) -> int | None:
        """The open tag with the same sense whose answer would say most about this one's."""
        others = np.flatnonzero(outlook.is_open & (self._guesses == self._guesses[row]))
        is_in_passage = self._passages == self._passages[row]
        nearness = 2 * self._in_expressions([row]) + is_in_passage + outlook.doubts
        return int(others[nearness[others].argmax()]) if len(others) else None

    def _outlook(self, decisions: Sequence[Decision], passed: Sequence[int]) -> Outlook:
        is_open = self._is_open.copy()
        given: dict[str, list[int]] = defaultdict(list)
        for mention, sense_id, holds_for in decisions:
            given[sense_id or ""] += self._rows.get(mention, [])
            is_open[self._rows.get(mention, [])] = False
            if holds_for:
                name = Expression.of(mention, self._language).named(holds_for, self._language)
                is_open[self._by_phrase.get(name or "", [])] = False
        odds = self._odds.copy()
        for sense_id, rows in given.items():
            is_near, far = self._around(rows)
            signs = np.where(self._sense_ids == sense_id, 1, -1)
            odds += signs * (NEAR_ODDS * is_near + FAR_ODDS * far)

        asked, is_left = [row for rows in given.values() for row in rows], is_open.copy()
        for group in passed:
            asked.append(self.members[group][0])
            is_left[self.members[group]] = False
        doubts = expit(-odds)
        mistakes = doubts * is_left  # Those that the decisions so far will not mend.
        for guess in set(self._guesses[asked]):
            is_near, far = self._around([row for row in asked if self._guesses[row] == guess])
            kept = (1 - NEAR_REACH) ** is_near * (1 - FAR_REACH) ** far
            mistakes *= np.where(self._guesses == guess, kept, 1)
        return Outlook(is_open, doubts, self._gains(doubts, mistakes, is_left))

    def _gains(self, doubts: np.ndarray, mistakes: np.ndarray, is_left: np.ndarray) -> np.ndarray:
        """A group's own mistakes, and those that the tagger mends if the group is overturned."""
        near = np.bincount(self._alike, mistakes)[self._alike]
        far = np.bincount(self._guesses, mistakes)[self._guesses] - near
        # One example reaches a smaller share of a common word's uses.
        taught = doubts * is_left * (NEAR_REACH * near + FAR_WORTH * np.log1p(far.clip(min=0)))
        sizes = self._groups @ is_left.astype(float)
        gains = self._groups @ mistakes + self._groups @ taught / sizes.clip(min=1)
        return np.where(sizes > 0, gains, -1)

    def _phrases_of(self, mention: Mention) -> dict[str, str]:
        return Expression.of(mention, self._language).phrases(self._language)

    def _in_passages(self, expressions: list[list[int]]) -> list[list[int]]:
        """The other rows, by passage and sense, in groups that can be read at a glance."""
        taken = {row for rows in expressions for row in rows}
        groups: dict[tuple[int, int], list[int]] = defaultdict(list)
        counts = Counter[int]()
        for copies in self._rows.values():
            if copies[0] not in taken:
                kind = self._alike[copies[0]]
                groups[kind, counts[kind] // MOST_IN_PASSAGE] += copies
                counts[kind] += 1
        return list(groups.values())

    def _in_expressions(self, rows: list[int]) -> np.ndarray:
        is_given = np.zeros(len(self.tags))
        is_given[rows] = 1
        return self._expressions.T @ (self._expressions @ is_given) > 0

    def _around(self, rows: list[int]) -> tuple[np.ndarray, int]:
        """Whether each tag is near any of these, and in how many passages they are."""
        passages = np.unique(self._passages[rows])
        return self._in_expressions(rows) | np.isin(self._passages, passages), len(passages)

    def _pooled(self, odds: np.ndarray) -> np.ndarray:
        """A sure tag among tags that disagree with it is less sure than it says."""
        pooled = np.empty(len(odds))
        for guess in set(self._guesses):
            agrees = self._guesses == guess
            votes = np.stack([np.where(agrees, odds, -odds), np.ones(len(odds))], axis=1)
            in_passage = np.stack([np.bincount(self._passages, each) for each in votes.T], axis=1)
            near = in_passage[self._passages] + self._expressions.T @ (self._expressions @ votes)
            far = votes.mean(axis=0) * min(len(odds), MOST_FAR_VOTES)
            total, count = (far + NEAR_VOTES * near).T
            pooled[agrees] = (total / count)[agrees]
        return (1 - POOLED) * odds + POOLED * pooled


def _numbered(values: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(each, len(numbers)) for each in values], int)


def _incidence(members: list[np.ndarray], size: int) -> sparse.csr_array:
    ends = np.cumsum([0, *map(len, members)])
    cells = (np.ones(ends[-1]), np.concatenate(members), ends)
    return sparse.csr_array(cells, shape=(len(members), size))
