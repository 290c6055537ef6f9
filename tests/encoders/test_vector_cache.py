import numpy as np

from amended.encoders.vector_cache import cached_vectors


def test_each_item_is_computed_once_for_each_maker_and_damage_costs_only_time(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("AMENDED_CACHE", str(tmp_path))
    asked = []

    def lengths(maker, *words):
        def compute(some):
            asked.extend(some)
            return np.array([[len(word)] for word in some])

        return cached_vectors(maker, words, compute, np.float32)[:, 0].tolist()

    assert lengths("one", "a", "bb", "a") == [1, 2, 1]
    assert lengths("one", "ccc", "bb") == [3, 2]
    assert lengths("other", "a") == [1]
    assert asked == ["a", "bb", "ccc", "a"]
    for file in tmp_path.rglob("*.sqlite"):
        file.write_bytes(b"damaged" * 100)
    assert lengths("one", "bb") == [2]
