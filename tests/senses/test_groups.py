import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from amended.senses.groups import NOISE, cluster, spread_of
from amended.storage.embeddings import unit


def planted(sizes, seed=0, shared=0.0):
    """Senses along axes. `shared` adds a direction that all have, as an untrained model does."""
    senses = np.repeat(np.arange(len(sizes)), sizes)
    vectors = np.eye(128)[senses] + 0.07 * np.random.default_rng(seed).normal(
        size=(sum(sizes), 128)
    )
    vectors[:, -1] += shared
    return unit(vectors).astype(np.float32), senses


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(4, 60), min_size=1, max_size=6), st.sampled_from([0, 1, 10]))
def test_the_number_of_senses_is_found_on_any_scale_of_cosines(sizes, shared):
    vectors, senses = planted(sizes, sum(sizes), shared)
    labels = cluster(vectors, spread_of(planted([30], 1, shared)[0]), 3)
    assert adjusted_rand_score(senses, labels) == 1
    assert np.bincount(labels).tolist() == sorted(sizes, reverse=True)


def test_strays_are_noise_and_copies_of_one_make_no_sense():
    vectors, _ = planted([40, 1, 1])
    labels = cluster(np.vstack([vectors, [vectors[-1]] * 20]), 0.4, 3)
    assert labels.tolist() == [0] * 40 + [NOISE] * 22


def test_granularity_decides_whether_close_senses_are_told_apart():
    vectors, _ = planted([30, 30], shared=3)
    assert [cluster(vectors, 0.4, 3, each).max() + 1 for each in (1, 3)] == [1, 2]


@pytest.mark.parametrize("sizes", [[1], [1, 1], [2, 3]])
def test_a_handful_of_mentions_is_one_sense(sizes):
    assert not cluster(planted(sizes)[0], 0.4, 3).any()
