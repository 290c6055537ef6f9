import random

import numpy as np
import pytest

from amended.discovery import census
from amended.discovery.change import Layout, p_of_senses, rank
from amended.discovery.frequency import measure_frequencies
from amended.discovery.results import DIFFERENT, WordChange
from amended.text.documents import Document
from amended.text.mentions import Mention
from amended.text.occurrences import Occurrence

WORDS = [f"word{letter}" for letter in "abcdefghijkl"]


def page(name, words, seed):
    """A document of 30 sentences, some of which begin with the words."""
    chance, text, found = random.Random(seed), "", []
    for word in [*words, *["It"] * (30 - len(words))]:
        sentence = f"{word} stands beside {''.join(chance.choices('abcdefgh', k=24))}. "
        mention = Mention(sentence, 0, len(word))
        found.append(Occurrence((word,), len(text), len(text) + len(word), 1, mention, "", ""))
        text += sentence
    return Document(text, name, file=name), found[: len(words)]


def verdicts(sides, is_cut, chosen_from=0):
    cut = list(sides) if is_cut else []
    counting = census.Counting(census.Plan(cut, 300, ()), 0)
    for side, pages in sides.items():
        for each in pages:
            counting.read(side, *each)
    words = [WordChange.unmentioned(word, len(sides)) for word in WORDS]
    frequencies = measure_frequencies(WORDS, counting.sides(), cut)
    for word in words:
        word.frequency = frequencies[word.concept]
        word.mentions = word.frequency.uses
    return {word.concept: word.status for word in rank(words, chosen_from)}


@pytest.mark.parametrize("is_cut", [False, True])
def test_random_halves_of_a_bursty_corpus_seldom_differ(is_cut):
    chance = random.Random(0)
    pages = [page(str(n), [chance.choice(WORDS)] * chance.randint(1, 30), n) for n in range(40)]
    alarms = 0
    for _ in range(20):
        chance.shuffle(pages)
        found = verdicts({"a": pages[:12], "b": pages[12:]}, is_cut)
        alarms += any(status in DIFFERENT for status in found.values())
    assert alarms <= 1


@pytest.mark.parametrize("is_cut", [False, True])
def test_differences_throughout_the_sides_are_named(is_cut):
    new, gone, more, less, same, burst = WORDS[:6]
    before, after = [gone, more, same, *[less] * 3], [new, less, same, *[more] * 3]
    earlier = [page(str(n), before, n) for n in range(90)]
    later = [page(str(n), after, n) for n in range(100, 145)]
    later.append(page("long", [burst] * 30, 0.5))
    found = verdicts({"a": earlier, "b": later}, is_cut)
    assert [found[word] for word in (new, gone, more, less, same, burst)] == [
        *("new", "gone", "more common", "less common"),
        *("too few mentions", "no verdict"),  # Their senses were not tested.
    ]


def test_a_new_chapter_counts_between_versions_unless_its_word_was_picked_from_too_many():
    pages = [page(str(n), [], n) for n in range(20)]
    sides = {"a": pages, "b": [*pages, page("new", WORDS[:1] * 12, 99)]}
    assert verdicts(sides, False)[WORDS[0]] == "new"
    assert verdicts(sides, False, chosen_from=5000)[WORDS[0]] == "no verdict"


def test_senses_that_come_in_stretches_of_one_long_file_are_seldom_a_change():
    generator, flagged = np.random.default_rng(0), 0
    rows = [
        {"concept": "bank", "text": str(n), "start": 0, "end": 1, "source": "all.txt"}
        | {"side": "ab"[n // 100], "sense_id": "some"}
        for n in range(200)
    ]
    for _ in range(100):
        senses = generator.integers(2, size=200).repeat(generator.geometric(0.08, 200))[:200]
        flagged += (p_of_senses(rows, senses, Layout("ab", ["a", "b"])) or 1) <= 0.05
    assert flagged <= 10  # Twice the level, since so few stretches are hard to tell apart.
