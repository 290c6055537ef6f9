import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.fitting import stored
from amended.fitting.stored import SortedRows, store_rows


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(stored, "BLOCK_ROWS", 16)
    monkeypatch.setattr(stored, "ROW_GROUP_ROWS", 3)


def numbers(tables):
    return [number for table in tables for number in table["number"].to_pylist()]


def test_blocks_keep_the_order_and_none_is_tiny(tmp_path):
    parts = [pa.table({"number": part}) for part in np.split(np.arange(50), [1, 1, 40])]
    rows = store_rows(str(tmp_path), parts)
    assert [len(block) for block in rows] == [16, 16, 18]
    assert numbers(rows) == list(range(len(rows)))


@pytest.mark.parametrize(("count", "workers"), [(101, 2), (1, 4), (8, 4), (9, 4), (50, 7)])
def test_shards_are_equal_and_leave_no_row_out(tmp_path, count, workers):
    rows = store_rows(str(tmp_path), [pa.table({"number": np.arange(count)})])
    shards = [list(rows.shard(rank, workers)) for rank in range(workers)]
    assert len({tuple(map(len, shard)) for shard in shards}) == 1
    seen = [number for shard in shards for number in numbers(shard)]
    assert set(seen) == set(range(count))
    assert len(seen) < count + workers * len(rows.blocks)


@settings(derandomize=True, max_examples=40)
@given(st.lists(st.lists(st.integers(0, 39), max_size=30), max_size=6))
def test_sorting_on_disk_is_stable_and_keeps_equal_keys_in_one_table(parts):
    keys = [key * (2**64 // 40) for part in parts for key in part]
    table = pa.table({"key": pa.array(keys, pa.uint64()), "number": np.arange(len(keys))})
    ends = np.cumsum([len(part) for part in parts], dtype=int)
    rows = SortedRows(
        "key", (table[end - len(p) : end] for p, end in zip(parts, ends, strict=True))
    )
    assert numbers(rows) == sorted(range(len(keys)), key=keys.__getitem__)
    assert sum(len(each["key"].unique()) for each in rows) == len(set(keys))
