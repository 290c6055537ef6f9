from collections import Counter
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.fitting import stored
from amended.teaching import entries, headwords
from amended.teaching.settings import SplitSettings
from tests.tiny_language_model import make_dictionary

SPLIT = SplitSettings(validation_share=0.25, test_share=0.25)


def clean(*rows, split=SPLIT, **options):
    table = pa.Table.from_pylist([dict(zip(entries.COLUMNS, row, strict=True)) for row in rows])
    return entries.Cleaner(split, **options)(table)


def test_the_best_voted_meaning_wins_with_all_its_examples():
    table, account = clean(
        ("Glorp", "a hat", "my glorp", 3),
        ("glorp", "[glorp] is to [eat]", "I [glorp]", 9),
        ("glorp", "glorp is to eat", "you glorp", None),
        ("glorp", "glorp is to eat", "You glorp!", 1),
        ("C++", "a language", None, None),
        ("C#", "another", "no word here", None),
    )
    assert table.select(["word", "definition", "text"]).to_pydict() == {
        "word": ["glorp", "glorp", "C++", "C#"],
        "definition": ["to eat", "to eat", "a language", "another"],
        "text": ["I ___", "you ___", None, None],
    }
    assert +account.dropped == {"duplicate word": 2}
    assert account.unused_examples == {"does not hold the word": 1}


def test_filters_count_what_they_drop():
    table, account = clean(
        ("few", "a", None, 4),
        ("enough", "a classic", None, 5),
        ("uncounted", "bad things, words", None, None),
        ("rude", "a", "so rude, [Bad Words]!", 9),
        ("ass", "a", None, 9),
        ("echo", "Echo", None, 9),
        ("x" * 101, "a", None, 9),
        min_votes=5,
        blocked=["bad words", "ASS"],
    )
    assert table["word"].to_pylist() == ["enough", "uncounted"]
    assert +account.dropped == {
        "too few votes": 1,
        "on the block list": 2,
        "definition only repeats the word": 1,
        "word of over 100 characters": 1,
    }


@settings(derandomize=True, deadline=None)
@given(
    words=st.lists(st.text("abAB -", min_size=1, max_size=5), min_size=1, max_size=20),
    seed=st.integers(0, 5),
)
def test_every_row_is_accounted_for_and_spellings_share_a_split(words, seed):
    rows = [(word, "meaning", f"see {word} now", None) for word in words]
    table, account = clean(*rows, split=SPLIT.model_copy(update={"seed": seed}))
    assert len(table) + account.dropped.total() == len(rows)
    splits = {}
    for row in table.to_pylist():
        letters = row["word"].lower().replace(" ", "").replace("-", "") or row["word"]
        assert splits.setdefault(letters, row["split"]) == row["split"]


def test_the_split_follows_the_shares_and_the_seed():
    rows = [(f"word{number}", "meaning", None, None) for number in range(4000)]
    first, second = (
        clean(*rows, split=SPLIT.model_copy(update={"seed": seed}))[0]["split"] for seed in (0, 1)
    )
    expected = {"train": 2000, "validation": 1000, "test": 1000}
    assert Counter(first.to_pylist()) == pytest.approx(expected, rel=0.08)
    assert first != second


@pytest.mark.parametrize(
    ("max_words", "expected"), [(100, [25, 25, 50]), (300, None), (None, None)]
)
def test_parts_hold_whole_words_with_the_held_out_ones_first(monkeypatch, max_words, expected):
    monkeypatch.setattr(entries, "WORDS_PER_PART", 30)
    monkeypatch.setattr(stored, "BLOCK_ROWS", 100)
    lower = make_dictionary(300)
    upper = lower.set_column(0, "concept", pc.utf8_upper(lower["concept"]))
    parts = list(entries.in_parts([lower, upper], SPLIT, max_words))
    assert max(map(len, parts)) == 60
    assert sum(map(len, parts)) == 2 * (max_words or 300)
    cleaned = pa.concat_tables(entries.Cleaner(SPLIT)(part)[0] for part in parts)
    assert len(cleaned) == (max_words or 300)
    runs = [(name, len(list(run))) for name, run in groupby(cleaned["split"].to_pylist())]
    assert [name for name, _ in runs] == ["test", "validation", "train"]
    assert expected in (None, [length for _, length in runs])


def test_a_test_words_example_is_taken_from_the_other_words_that_share_it():
    words = [f"word{number}" for number in range(12)]
    table, account = clean(*((word, "meaning", " ".join(words), None) for word in words))
    table = table.take(sorted(range(12), key=lambda row: headwords.place(words[row], 0)))
    table = pa.concat_tables(entries.without_shared_examples([table[:5], table[5:]], account))
    kept = entries.examples_in(table, "train", "validation", "test")
    assert set(kept["split"].to_pylist()) == {"test"}
    assert account.unused_examples.total() == len(words) - len(kept) > 0


def test_a_long_example_is_cut_around_its_blank():
    table, _ = clean(("glorp", "meaning", "before " * 99 + "glorp" + " after" * 99, None))
    assert table["text"].to_pylist() == ["before " * 28 + "___" + " after" * 33]
