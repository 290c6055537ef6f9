"""What `discover` and `compare` store."""

from collections import Counter
from typing import Any, Literal, Self

from pydantic import BaseModel, TypeAdapter

FORMAT_VERSION = 2
CHANGES, STORED_DRAFT = "_changes.json", "_draft.tsv"
DRAFT, CHANGES_CSV, TERMS_CSV = "glossary.tsv", "changes.csv", "terms.csv"

Shift = Literal["new", "gone", "more common", "less common"]
Status = Literal[Shift, "changed", "no verdict", "stable", "too few mentions"]
DIFFERENT: tuple[Status, ...] = ("new", "gone", "changed", "more common", "less common")
Trend = Literal["gained", "lost"]


class Example(BaseModel):
    """A mention: `text[start:end]` is the word."""

    id: str | None = None
    text: str
    start: int
    end: int


class Suggestion(BaseModel):
    """One of WordNet's senses of the word."""

    sense_id: str
    definition: str
    pos: str | None = None
    score: float
    """Its mean probability over the mentions, were WordNet the glossary."""


class FoundSense(BaseModel):
    """A sense of the given glossary, or a new one, with the evidence for it."""

    sense_id: str
    definition: str | None
    source: str | None = None
    """For a new sense that the corpus defines, the file and line of that sentence."""
    is_new: bool
    label: str
    """The definition, or else a few telling words."""
    count: int
    share: float
    examples: list[Example]
    """Clearest first."""
    collocates: list[str] = []
    substitutes: list[str] = []
    closest: list[Suggestion] = []
    is_ordinary: bool = False
    """Whether the first of those fits as a right definition does."""


class Unexplained(BaseModel):
    """The mentions that belong to no sense."""

    count: int
    share: float
    groups: list[Any] = []
    """Always empty, since every group has become a sense. `amended senses` fills it."""


class Word(BaseModel):
    """A word's senses, commonest first."""

    concept: str
    mentions: int
    senses: list[FoundSense]
    unexplained: Unexplained

    def interest(self) -> tuple[bool, float]:
        """A sorting key. Gaps in a glossary come first, then the most evenly divided words."""
        new = [sense.share for sense in self.senses if sense.is_new]
        if 0 < len(new) < len(self.senses):
            return False, -sum(new)
        return True, self.senses[0].share + self.unexplained.share


class SenseChange(BaseModel):
    """One sense on every side; each list has an item for each side."""

    sense_id: str | None
    """None for the mentions that belong to no sense."""
    label: str
    counts: list[int]
    shares: list[float]
    trend: Trend | None
    examples: list[list[Example]]

    def clearest(self) -> Example:
        """The best example from the side on which the sense is commonest."""
        return self.examples[self.shares.index(max(self.shares))][0]


class Frequency(BaseModel):
    """How common a word is on each side."""

    uses: list[int]
    """Every occurrence, sampled or not."""
    factor: float
    """Its rate on the later sides over that on the earlier, where they differ most surely."""
    p_value: float
    q_value: float | None = None
    shift: Shift | None
    """Provisional until `rank` has seen every word, and then None unless it is significant."""


class WordChange(BaseModel):
    """How a word's senses differ between the sides. With too few mentions it has no figures."""

    concept: str
    status: Status
    change: float | None
    p_value: float | None
    q_value: float | None
    """The p-value, corrected for the number of words that were tested."""
    mentions: list[int]
    senses: list[SenseChange]
    frequency: Frequency | None = None
    """None for ready-made mentions, which may be a sample of any size."""

    @classmethod
    def unmentioned(cls, concept: str, sides: int) -> Self:
        """A listed word that no side has."""
        figures = {"change": None, "p_value": None, "q_value": None}
        return cls(
            concept=concept, status="too few mentions", mentions=[0] * sides, senses=[], **figures
        )


class Changes(BaseModel):
    """Every word, the most changed first."""

    format_version: int = FORMAT_VERSION
    sides: list[str]
    is_ordered: bool
    """Whether the sides are years, dates or other numbers."""
    words: list[WordChange]

    def tally(self) -> str:
        """Such as "2 new, 1 changed"."""
        counts = Counter(word.status for word in self.words)
        return ", ".join(f"{counts[s]:,} {s}" for s in DIFFERENT if counts[s]) or "none changed"


WORDS = TypeAdapter(list[Word])
