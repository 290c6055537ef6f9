import pickle

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.concepts.idiosyncratic import MentionPool
from amended.storage.parquet import to_matrix
from tests.toy import FLYING, MONEY, RIVER, mentions


def marks(table, neighbours=5, batch_rows=7, **options):
    batches = [pa.table(batch) for batch in table.to_batches(batch_rows)]
    pool = MentionPool(iter(batches), **options)
    return pa.concat_tables(pool.mark(b, neighbours) for b in batches)["idiosyncratic"].to_pylist()


def by_definition(table, neighbours):
    vectors, concepts = to_matrix(table["embedding"]), table["concept"].to_numpy()
    similarities = vectors @ vectors.T
    np.fill_diagonal(similarities, -np.inf)
    nearest = np.argsort(-similarities, axis=1)[:, :neighbours]
    return (concepts[nearest] == concepts[:, None]).all(axis=1).tolist()


def scattered(seed, concepts, rows, spread):
    random = np.random.default_rng(seed)
    owners = random.integers(concepts, size=rows)
    vectors = random.normal(size=(concepts, 8))[owners] + spread * random.normal(size=(rows, 8))
    return mentions(*zip(map(str, owners), vectors, strict=True))


def near(direction, count, concept="bank"):
    return [(concept, direction + 0.01 * step * RIVER) for step in range(count)]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 1000), st.integers(1, 6), st.integers(1, 40))
def test_it_equals_the_definition_however_the_rows_are_batched(seed, neighbours, batch_rows):
    table = scattered(seed, concepts=4, rows=40, spread=0.7)
    assert marks(table, neighbours, batch_rows) == by_definition(table, neighbours)


def test_a_mention_is_not_its_own_neighbour():
    assert not any(marks(mentions(*near(FLYING, 5), ("coin", MONEY))))
    assert marks(mentions(*near(FLYING, 6), ("coin", MONEY))) == [True] * 6 + [False]


def test_a_pool_smaller_than_the_neighbourhood_loses_nothing():
    assert marks(mentions(*near(FLYING, 3))) == [False] * 3


def test_an_empty_batch_or_pool_is_no_error():
    table = mentions(*near(FLYING, 3))
    for pool in (MentionPool([table[:0], table]), MentionPool([])):
        assert pool.mark(table[:0])["idiosyncratic"].to_pylist() == []


def test_repeated_vectors_count_once_within_a_concept_but_not_across():
    assert not any(marks(mentions(*[("bank", FLYING)] * 20, ("coin", MONEY))))
    assert not marks(mentions(*near(FLYING, 9), ("coin", FLYING)))[0]


def test_one_sentence_counts_once_though_rounding_moved_its_vector():
    table = mentions(*near(FLYING, 9), ("coin", MONEY))
    assert not any(marks(table.set_column(2, "text", pa.array(["the same"] * 10))))


def test_a_large_pool_agrees_with_exact_search():
    table = scattered(0, concepts=60, rows=8000, spread=0.45)
    exact = np.array(marks(table, batch_rows=1000))
    assert 0.2 < exact.mean() < 0.8
    assert (exact == marks(table, batch_rows=1000, exact_up_to=2000)).mean() > 0.97


def test_a_pool_can_be_sent_to_workers():
    table = scattered(0, concepts=10, rows=1000, spread=0.45)
    pool = MentionPool([table], exact_up_to=100)
    assert pickle.loads(pickle.dumps(pool)).mark(table) == pool.mark(table)


@pytest.mark.parametrize("exact_up_to", [0, 1000])
def test_a_stored_pool_of_equal_vectors_answers_as_before(tmp_path, exact_up_to):
    table = mentions(*[(str(number), FLYING) for number in range(600)], *near(MONEY, 6))
    MentionPool([table], exact_up_to).save(str(tmp_path / "pool"))
    found = MentionPool.load(str(tmp_path / "pool")).mark(table)["idiosyncratic"]
    assert found.to_pylist() == [False] * 600 + [True] * 6
