import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.concepts.settings import ConceptSettings
from amended.concepts.vectors import concept_vectors
from amended.errors import InputError
from amended.senses.tagger import Tagger
from amended.storage.parquet import to_matrix
from tests.toy import FLYING, MONEY, PETS, RIVER, ToySpace, glossary, mentions, unit

BANK = mentions(("bank", RIVER), ("bank", [0.8, 0, 0.6, 0]), ("bank", [0.6, 0, 0, 0.8]))


def build(table, listed=(), senses=None, examples=None, **options):
    space = ToySpace()
    space.vectors["0"] = PETS
    tagger = senses and Tagger(senses, space, examples)
    return concept_vectors(ToySpace(), table, listed, ConceptSettings(**options), tagger)


def assert_vectors(table, expected, counts):
    np.testing.assert_allclose(to_matrix(table["embedding"]), unit(expected), atol=1e-6)
    assert table["mention_count"].to_pylist() == counts


@pytest.mark.parametrize(
    ("options", "expected", "count"),
    [
        ({"strategy": "name"}, MONEY, 0),
        ({"strategy": "mean"}, [1.4, 1, 0.6, 0.8], 3),
        ({"strategy": "nearest", "k": 2}, [1.4, 0, 0.6, 0.8], 2),
        ({"strategy": "nearest", "k": 50}, [1.4, 1, 0.6, 0.8], 3),
    ],
)
def test_each_strategy_gives_the_vector_worked_out_by_hand(options, expected, count):
    assert_vectors(build(BANK, **options), [expected], [count])


def test_a_listed_concept_without_mentions_has_its_name_vector():
    table = build(BANK, ["cat", "bank", "cat"], k=1)
    assert table["concept"].to_pylist() == ["bank", "cat"]
    assert table["sense_id"].null_count == table["definition"].null_count == 2
    assert_vectors(table, [[0.8, 0, 0.6, 0], PETS], [1, 0])


def test_empty_input_keeps_the_schema():
    empty = build(BANK[:0], drop_idiosyncratic=True)
    assert (empty.num_rows, empty.schema) == (0, build(BANK).schema)
    assert_vectors(build(BANK[:0], ["cat"], drop_idiosyncratic=True), [PETS], [0])


def test_senses_use_their_own_mentions_and_an_unused_sense_keeps_its_definition():
    table = mentions(("bank", RIVER + PETS), ("bank", MONEY), ("bank", RIVER), ("cat", RIVER))
    senses = glossary("a lender", "a river's edge", "a lender", "a turn in flight")
    result = build(table, senses=senses)
    assert result["sense_id"].to_pylist() == ["bank.1", "bank.2", "bank.4", None]
    assert_vectors(result, [MONEY, unit(RIVER + PETS) + RIVER, FLYING, RIVER], [1, 2, 0, 1])
    assert_vectors(build(table, senses=senses, k=1), [MONEY, RIVER, FLYING, RIVER], [1, 1, 0, 1])


def test_a_sense_averages_the_mentions_that_tag_gives_it():
    table = mentions(("bank", MONEY), ("bank", RIVER + 0.9 * MONEY), ("bank", PETS))
    senses = glossary("a lender", "a river's edge")
    # The third fits no sense, and so is nobody's.
    assert build(table, senses=senses)["mention_count"].to_pylist() == [1, 1]
    counted = senses.append_column("count", [[1000, 1]])
    assert build(table, senses=counted)["mention_count"].to_pylist() == [2, 0]
    cleared = [{"concept": "bank", "sense_id": None, "text": "bank 0"}]
    corrected = [*cleared, {"concept": "bank", "sense_id": "bank.2", "text": "bank shore"}]
    assert build(table, senses=senses, examples=corrected)["mention_count"].to_pylist() == [0, 1]


def test_a_glossary_matches_in_any_case_but_prefers_the_same_spelling():
    capital = glossary("a lender", concept="Bank")
    assert build(BANK, senses=capital)["definition"].to_pylist() == ["a lender"]
    both = pa.concat_tables([capital, glossary("a river's edge")])
    assert build(BANK, senses=both)["definition"].to_pylist() == ["a river's edge"]


def test_the_filter_comes_before_the_nearest_are_chosen():
    marked = BANK.append_column("idiosyncratic", pa.array([False, True, False]))
    assert_vectors(build(marked, k=1, drop_idiosyncratic=True), [[0.6, 0, 0, 0.8]], [1])
    assert_vectors(build(marked, k=1), [[0.8, 0, 0.6, 0]], [1])


def test_a_concept_that_the_filter_would_empty_keeps_its_distinct_mentions():
    table = mentions(("bank", MONEY), ("bank", MONEY), ("bank", RIVER))
    marked = table.append_column("idiosyncratic", pa.array([True] * 3))
    assert_vectors(build(marked, strategy="mean", drop_idiosyncratic=True), [MONEY + RIVER], [2])


def test_unmarked_mentions_are_their_own_pool():
    idiom = [("bank", FLYING + 0.01 * step * RIVER) for step in range(6)]
    table = mentions(*idiom, ("bank", MONEY), ("coin", MONEY))
    result = build(table, strategy="mean", drop_idiosyncratic=True)
    assert_vectors(result, [MONEY, MONEY], [1, 1])


def test_embeddings_of_another_width_are_refused():
    with pytest.raises(InputError, match=r"2 dimensions and the model has 4"):
        build(mentions(("bank", [1, 0])))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.permutations(range(12)), st.sampled_from(["mean", "nearest"]), st.booleans())
def test_the_order_of_rows_changes_nothing(order, strategy, drop):
    # Small whole numbers give ties and repeats.
    vectors = np.random.default_rng(0).integers(1, 3, (12, 4))
    table = mentions(*zip(["bank", "cat"] * 6, vectors, strict=True))
    options = {"strategy": strategy, "k": 2, "drop_idiosyncratic": drop}
    assert build(table.take(list(order)), **options) == build(table, **options)
