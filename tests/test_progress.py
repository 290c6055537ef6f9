from types import SimpleNamespace

import pytest

from amended import progress
from amended.progress import describe


@pytest.mark.parametrize(
    ("figures", "expected"),
    [
        ((0, 9000, 0, "rows"), "0 of 9,000 rows"),
        ((1200, 9000, 26, "rows"), "1,200 of 9,000 rows, 26 a second, 5 min left"),
        ((10**9, 10**10, 5e5, "bytes"), "1,000 of 10,000 MB, 0.5 a second, 5 h left"),
        ((3, 4, 0.1), "3 of 4, 0.1 a second, 10 s left"),
    ],
)
def test_progress_has_the_rate_and_the_time_left(figures, expected):
    assert describe(*figures) == expected


def test_a_phase_is_timed_from_its_own_start(monkeypatch):
    rates, clock = [], iter([0, 0, 100, 101, 111])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    monkeypatch.setattr(progress, "describe", lambda done, total, rate, unit: rates.append(rate))
    with progress.progress_bar("train") as show:
        for done, label in [(1, "first"), (11, "first"), (1, "second"), (21, "second")]:
            show(done, 50, label)
    assert rates == [0, 0.1, 0, 2]
