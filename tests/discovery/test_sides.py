from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.discovery.sides import divide, name_sides, value_of
from amended.errors import InputError


def sides_of(cells, periods=10):
    return divide(Counter(map(value_of, cells)), "when", periods)


@pytest.mark.parametrize(
    ("cells", "sides"),
    [
        (["2020", " 2020.0", "1999", "", "N/A"], ["1999", "2020"]),
        (["2019"] * 5 + ["2020"] * 5 + ["n.d."], ["2019", "2020"]),
        (
            ["2024-03-09T10:00:00Z", "2024/3/9", "9 March 2024", "Mar 10, 2024"],
            ["2024-03-09", "2024-03-10"],
        ),
        (["3/9/2019", "25.12.2020", "Tue, 02 Mar 2021 10:00:00 GMT"], ["2019", "2020", "2021"]),
        ([f"2023{month:02}01" for month in range(1, 13)], [f"2023 Q{n}" for n in (1, 2, 3, 4)]),
        ([str(1_500_000_000 + year * 31_557_600) for year in range(3)], ["2017", "2018", "2019"]),
        (["3.10", "3.9", "3.11"], ["3.9", "3.10", "3.11"]),
        (["News", "news", "news", "blog"], ["blog", "news"]),
    ],
)
def test_cells_as_people_write_them_give_sides_in_order(cells, sides):
    division = sides_of(cells)
    assert (division.sides, division.is_ordered) == (sides, "news" not in sides)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sets(st.dates(), min_size=2) | st.sets(st.integers(-3000, 3000), min_size=2),
    st.integers(2, 12),
)
def test_periods_are_few_enough_and_in_the_order_of_time(values, periods):
    cells = [str(value) for value in sorted(values)]
    division = sides_of(cells, periods)
    places = [division.sides.index(division.side_of[value_of(cell)]) for cell in cells]
    assert places == sorted(places)
    assert 2 <= len(division.sides) <= periods


def test_a_column_that_gives_one_side_or_too_many_is_refused():
    with pytest.raises(InputError, match="only the value '2020'"):
        sides_of(["2020", ""])
    with pytest.raises(InputError, match="too many values"):
        sides_of(f"title {number}" for number in range(51))


def test_corpora_are_named_by_as_much_of_their_paths_as_tells_them_apart():
    assert name_sides(["/a/news/", "s3://b/blogs"]) == ["news", "blogs"]
    assert name_sides(["x/2019/*.txt", "x/2020/*.txt"]) == ["2019/*.txt", "2020/*.txt"]
