import subprocess
import sys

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


def test_long_work_shows_its_progress_while_a_command_sends_other_output_to_its_log(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("AMENDED_CACHE", str(tmp_path))
    program = """
import numpy as np
from amended import progress
from amended.cli import printing, stages
from amended.encoders.vector_cache import cached_vectors

progress.SECONDS_BETWEEN_LINES = -1
printing.log_to_standard_error()
with stages.noise_to_log_file():
    for label in ("First time", "All cached"):
        cached_vectors("maker", range(3000), np.array, np.float32, label)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    shown = [line.split(", ")[0] for line in done.stderr.splitlines()[1:]]
    assert shown == ["First time: 0 of 3,000", "First time: 2,048 of 3,000"]
