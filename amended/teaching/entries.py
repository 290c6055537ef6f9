"""From a dictionary's rows to clean entries: filtered, one meaning a word, and split by word."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amended.errors import InputError
from amended.fitting.stored import SortedRows
from amended.teaching import headwords
from amended.teaching.checks import MAX_TEXT_CHARACTERS, MAX_WORD_CHARACTERS, word_problem
from amended.teaching.headwords import BLANK
from amended.teaching.settings import TUNED_ON_DEFINITIONS, SplitSettings, TeachingSettings

ENTRIES = pa.schema(
    [
        ("word", pa.string()),
        ("definition", pa.string()),  # Without the word.
        ("text", pa.string()),  # An example with the word blanked, or null.
        ("example_digest", pa.int64()),
        ("split", pa.string()),
    ]
)
COLUMNS = ["concept", "definition", "example", "votes"]
CONTEXT_CHARACTERS = 200
WORDS_PER_PART = 10_000
FEWEST_EXAMPLES = {name: Counter(validation=1) for name in TUNED_ON_DEFINITIONS} | {
    "in-context": Counter(train=2, validation=2)
}

_TOKEN = re.compile(r"\w+|[^\w\s]")
Row = dict[str, Any]


@dataclass
class Account:
    """Why rows were dropped, and why some that were kept lost their example."""

    dropped: Counter[str] = field(default_factory=Counter)
    unused_examples: Counter[str] = field(default_factory=Counter)
    skipped: dict[str, str] = field(default_factory=dict)
    """The words of which no row is left, each with a reason."""


def in_parts(
    dictionary: Iterable[pa.Table], split: SplitSettings, max_words: int | None = None
) -> Iterator[pa.Table]:
    """A dictionary of any size as parts that hold whole words, sorted on disk by their places.

    So held-out words come first. `max_words` keeps the first of each split, by the splits' shares.
    """
    rows = SortedRows("place")
    for piece in dictionary:
        places = [headwords.place(word, split.seed) for word in piece["concept"].to_pylist()]
        piece = piece.select(COLUMNS).append_column("place", pa.array(places, pa.uint64()))
        rows.add(piece.append_column("row", pa.array(len(rows) + np.arange(len(piece)))))
    room: dict[str, float] = dict.fromkeys(["test", "validation", "train"], math.inf)
    if max_words and max_words < sum(len(table["place"].unique()) for table in rows):
        edges = np.array([0, split.test_share, split.test_share + split.validation_share, 1])
        room = dict(zip(room, np.diff(np.round(edges * max_words)), strict=True))
    for table in rows:
        kept = []
        for place in table["place"].unique().to_pylist():
            if room[name := split_at(place, split)] > 0:
                room[name] -= 1
                kept.append(place)
        for first in range(0, len(kept), WORDS_PER_PART):
            wanted = pa.array(kept[first : first + WORDS_PER_PART], pa.uint64())
            yield table.filter(pc.is_in(table["place"], wanted))


def check_size(dictionary: Iterable[pa.Table], settings: TeachingSettings) -> None:
    """Refuse a dictionary that is too small for its method even before cleaning."""
    method, wanted = settings.method, FEWEST_EXAMPLES.get(settings.method)
    if not wanted:
        return
    found = Counter[str]()
    for piece in dictionary:
        for word in piece.filter(pc.field("example").is_valid())["concept"]:
            found[split_at(headwords.place(word.as_py(), settings.split.seed), settings.split)] += 1
            if not wanted - found:
                return
    raise InputError(
        f"Too few entries for the {method} method, which validates on the examples of "
        f"{settings.split.validation_share:.0%} of the words: it has {found['validation']} of "
        f"those, and {found['train']} to train on. The default method needs no examples."
    )


class Cleaner:
    """Cleans any rows, as long as all those of one word come together."""

    def __init__(
        self, split: SplitSettings, min_votes: int | None = None, blocked: Iterable[str] = ()
    ) -> None:
        self.split, self.min_votes = split, min_votes
        self.blocked = {_tokens(phrase) for phrase in blocked}
        self.blocked_lengths = {len(phrase) for phrase in self.blocked} - {0}

    def __call__(self, dictionary: pa.Table) -> tuple[pa.Table, Account]:
        account, by_word = Account(), dict[str, list[Row]]()
        for row in dictionary.select(COLUMNS).to_pylist():
            if reason := self._problem(row):
                account.dropped[reason] += 1
                word = headwords.clean((row["concept"] or "")[: 2 * MAX_WORD_CHARACTERS])
                account.skipped.setdefault(word, reason)
            else:
                by_word.setdefault(headwords.identity(row["word"]), []).append(row)
        skipped = account.skipped.items()
        account.skipped = {w: why for w, why in skipped if headwords.identity(w) not in by_word}
        entries = [row for rows in by_word.values() for row in self._best_meaning(rows, account)]
        return pa.Table.from_pylist(entries, ENTRIES), account

    def _problem(self, row: Row) -> str | None:
        """Cleans the row in place, and says why it is to be dropped, if it is."""
        texts = [row[column] or "" for column in COLUMNS[:3]]
        if max(map(len, texts)) > MAX_TEXT_CHARACTERS:
            return f"text of over {MAX_TEXT_CHARACTERS:,} characters"
        word, definition, example = map(headwords.clean, texts)
        if None not in (self.min_votes, row["votes"]) and row["votes"] < self.min_votes:
            return "too few votes"
        if problem := word_problem(word):
            return problem
        if self.blocked and any(map(self._is_blocked, (word, definition, example))):
            return "on the block list"
        text = headwords.blanked(example, word)
        row["word"], row["example"], row["text"] = word, example, text and _near_blank(text)
        row["definition"] = headwords.without_headword(definition, word)
        return None if row["definition"] else "definition only repeats the word"

    def _is_blocked(self, text: str) -> bool:
        tokens = _tokens(text)
        return any(
            tokens[start : start + length] in self.blocked
            for length in self.blocked_lengths
            for start in range(len(tokens))
        )

    def _best_meaning(self, rows: list[Row], account: Account) -> list[Row]:
        """The best-voted definition, once for each of its examples."""
        best = max(
            rows, key=lambda r: (-math.inf if r["votes"] is None else r["votes"], bool(r["text"]))
        )
        meaning = headwords.key(best["definition"])
        examples: dict[int | None, str | None] = {}
        for row in rows:
            if row["text"] and headwords.key(row["definition"]) == meaning:
                examples.setdefault(headwords.digest(row["example"]), row["text"])
        if not examples and best["example"]:
            account.unused_examples["does not hold the word"] += 1
        examples = examples or {None: None}
        account.dropped["duplicate word"] += len(rows) - len(examples)
        split = split_at(headwords.place(best["word"], self.split.seed), self.split)
        return [
            best | {"text": text, "example_digest": digest, "split": split}
            for digest, text in examples.items()
        ]


def split_at(place: int, split: SplitSettings) -> str:
    """The split of the word at a `headwords.place`. Test words come first."""
    position = place / 2**64
    if position < split.test_share:
        return "test"
    return "validation" if position < split.test_share + split.validation_share else "train"


def without_shared_examples(parts: Iterable[pa.Table], account: Account) -> Iterator[pa.Table]:
    """One sentence may be the example of two words. Only the most held-out keeps it.

    The parts must come in the order in which `in_parts` gives them: held-out words first.
    """
    held_out = {"test": np.zeros(0, np.int64), "validation": np.zeros(0, np.int64)}
    for part in parts:
        for split, digests in held_out.items():
            held_out[split] = np.append(digests, examples_in(part, split)["example_digest"])
        test, validation = (
            pc.is_in(part["example_digest"], pa.array(d)) for d in held_out.values()
        )
        leaks = pc.or_(
            pc.and_(test, pc.not_equal(part["split"], "test")),
            pc.and_(validation, pc.equal(part["split"], "train")),
        )
        account.unused_examples["also a held-out word's example"] += len(part.filter(leaks))
        for name in ("text", "example_digest"):
            emptied = pc.if_else(leaks, None, part[name])
            part = part.set_column(ENTRIES.get_field_index(name), name, emptied)
        yield part


def examples_in(entries: pa.Table, *splits: str) -> pa.Table:
    """The entries of some splits that have an example."""
    return entries.filter(pc.field("split").isin(splits) & pc.field("text").is_valid())


def definitions_of(entries: pa.Table) -> dict[str, str]:
    """Each word once, with its definition."""
    return dict(zip(entries["word"].to_pylist(), entries["definition"].to_pylist(), strict=True))


def digests_of(examples: pa.Table) -> np.ndarray:
    """What a model that was trained on these examples has seen."""
    words = np.fromiter(map(headwords.digest, examples["word"].to_pylist()), np.int64)
    return np.append(words, examples["example_digest"])


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text.casefold()))


def _near_blank(text: str) -> str:
    """Some examples are whole stories. Keep the words around the first blank."""
    before, _, after = text.partition(BLANK)
    if len(before) > CONTEXT_CHARACTERS:
        before = before[-CONTEXT_CHARACTERS:].split(" ", 1)[-1]
    if len(after) > CONTEXT_CHARACTERS:
        after = after[:CONTEXT_CHARACTERS].rsplit(" ", 1)[0]
    return before + BLANK + after
