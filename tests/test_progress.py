import pytest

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
