import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import fisher_exact

from amended.discovery.change import Layout, divergence, measure, rank
from amended.discovery.significance import permutation_p
from amended.discovery.yardstick import Yardstick
from tests.discovery.topics import TOPICS, sentences, topic_of, vectors_of


def change_of(*sides, few_documents=()):
    """Each side is a list of documents, and each document is counts by topic."""
    rows = [
        {"id": text, "concept": "bank", "text": text, "start": 4, "end": 8, "probability": 1}
        | {"source": str(number), "side": str(side), "sense_id": topic_of(text)}
        for side, documents in enumerate(sides)
        for number, counts in enumerate(documents)
        for text in sentences("bank", 100 * side + number, **counts)
    ]
    vectors, names = vectors_of(row["text"] for row in rows), list(map(str, range(len(sides))))
    labels = {topic: topic for topic in TOPICS}
    return measure(
        pa.Table.from_pylist(rows), vectors, Yardstick(0.3), labels, Layout(names, few_documents)
    )


def test_one_long_document_is_not_taken_for_a_change():
    sides = [{"money": 3}] * 12, [{"money": 3}] * 11 + [{"river": 40}]
    assert change_of(*sides).p_value > 0.5
    assert change_of(*sides, few_documents=["0", "1"]).p_value is None


def test_where_no_test_is_valid_there_is_no_verdict():
    thin = change_of([{"money": 1}] * 9, [{"river": 1}] * 50)
    lumped = change_of([{"money": 30}] * 2, [{"river": 30}] * 2)
    assert [(word.status, word.p_value) for word in rank([thin, lumped])] == [
        ("no verdict", None),
        ("too few mentions", None),
    ]


def test_a_change_throughout_one_long_file_is_found():
    assert change_of([{"money": 60}], [{"river": 60}], few_documents=["0", "1"]).p_value < 1e-6


def test_a_thin_side_is_left_out_and_a_sense_that_only_shrinks_is_not_lost():
    before, after = [{"money": 3, "river": 2}] * 10, [{"money": 1, "flight": 4}] * 10
    (word,) = rank([change_of([{"flight": 2}], before, after)])
    trends = {sense.sense_id: sense.trend for sense in word.senses}
    assert trends == {"money": None, "river": "lost", "flight": "gained"}


def test_the_correction_for_many_words_keeps_a_strong_change_and_drops_a_weak_one():
    strong = change_of([{"money": 2}] * 30, [{"river": 2}] * 30)
    weak = change_of([{"money": 1}] * 20, [{"money": 1}] * 13 + [{"river": 1}] * 7)
    assert weak.p_value < 0.05
    stable = change_of([{"money": 1}] * 10, [{"money": 1}] * 10)
    ranked = rank([*(stable.model_copy() for _ in range(4998)), weak, strong])
    assert ranked[:2] == [strong, weak]
    assert (strong.status, weak.status) == ("changed", "stable")
    assert not any(sense.trend for sense in weak.senses)


def test_the_p_value_of_single_mentions_is_fishers():
    senses, sides = np.repeat([0, 1, 0, 1], [14, 6, 7, 13]), np.repeat([0, 1], 20)
    exact = fisher_exact([[14, 6], [7, 13]]).pvalue
    assert permutation_p(np.eye(2)[senses], sides, 0) == pytest.approx(exact, abs=0.015)


def test_about_one_word_in_twenty_is_flagged_when_nothing_changed():
    generator, flagged = np.random.default_rng(0), 0
    for seed in range(300):
        counts = np.eye(3)[generator.integers(3, size=40)] * generator.geometric(0.2, (40, 1))
        flagged += permutation_p(counts, np.repeat([0, 1], [15, 25]), seed) <= 0.05
    assert 6 <= flagged <= 24


def test_change_grows_with_the_share_that_moved_whatever_the_sides_sizes():
    def moved(river, size):
        texts = sentences("bank", money=100)
        texts += sentences("bank", 1, money=size - river, river=river)
        return divergence(vectors_of(texts), np.repeat([0, 1], [100, size]), Yardstick(0.3))

    assert moved(0, 100) < 0.15 < moved(20, 100) < moved(50, 100) < moved(100, 100) <= 1
    assert moved(0, 10) == pytest.approx(moved(0, 100), abs=0.03)
    assert moved(200, 400) == pytest.approx(moved(50, 100), abs=0.02)
