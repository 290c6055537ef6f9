import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.mining import merging
from amended.mining.sampling import CANDIDATES

CONCEPTS = st.lists(st.sampled_from(["Z", "a", "a b", "ab", "é", "\uff5a", "😀"]), max_size=15)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(CONCEPTS, min_size=1, max_size=4))
def test_the_ranges_hold_every_candidate_once_and_divide_no_concept(tmp_path_factory, shards):
    folder = tmp_path_factory.mktemp("candidates")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merging, "ROWS_PER_BATCH", 2)
        patch.setattr(merging, "BATCHES_PER_RANGE", 2)
        firsts = {}
        for number, concepts in enumerate(shards):
            table = pa.Table.from_pylist([{"concept": c} for c in sorted(concepts)], CANDIDATES)
            firsts[f"{folder}/{number}"] = merging.write_candidates(f"{folder}/{number}", table)
        parts = [each.read()["concept"].to_pylist() for each in merging.plan_ranges(firsts)]
    everything = sorted(concept for concepts in shards for concept in concepts)
    assert [concept for part in parts for concept in sorted(part)] == everything
    assert sum(len(set(part)) for part in parts) == len(set(everything))
