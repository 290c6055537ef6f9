"""The sides of a comparison: corpora by name, or the values of a column gathered into periods."""

import datetime
import email.utils
import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from amended.discovery.settings import MOST_SIDES
from amended.errors import InputError

SIDE = "side"
"""The column of the mentions that says which side each is from."""
ENOUGH_DOCUMENTS = 10
"""A side with fewer cannot be shuffled by document, so it is cut into long runs."""
MOST_VALUES = 100_000

_NO_VALUE = {"", "-", "?", "n/a", "#n/a", "nan", "nat", "none", "null", "unknown"}
_ISO_DATE = re.compile(r"(\d{4})[-/](\d\d?)(?:[-/](\d\d?)(?:[T ].*)?)?")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})(?:[T, ].*)?")
_WRITTEN_DATES = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%B %Y", "%b %Y")
_WHOLE_NUMBER = re.compile(r"(-?\d{1,18})(?:\.0+)?")
_FULL_DATE = re.compile(r"\d{4}(?:-\d\d){0,2}")


class Division(NamedTuple):
    """The sides in order, and the side of each value. A value that is left out has none."""

    sides: list[str]
    side_of: dict[str, str]
    is_ordered: bool


def name_sides(sources: Sequence[str]) -> list[str]:
    """The shortest ends of the paths that tell them apart."""
    paths = [source.rstrip("/").split("/") for source in sources]
    for depth in range(1, max(map(len, paths)) + 1):
        names = ["/".join(path[-depth:]) for path in paths]
        if len(set(names)) == len(set(map(tuple, paths))):
            break
    return [
        f"{name} ({earlier + 1})" if (earlier := names[:number].count(name)) else name
        for number, name in enumerate(names)
    ]


def value_of(cell: str) -> str:
    """A cell in one spelling: a date as `2024-03-09` with no time, and no value as "".

    Nothing tells 3/9/2024 from 9/3/2024, so only the year of such a date is taken.
    """
    cell = " ".join(cell.split())
    if cell.lower() in _NO_VALUE:
        return ""
    if number := _WHOLE_NUMBER.fullmatch(cell):
        return _number_as_date(number[1]) or number[1]
    if date := _ISO_DATE.fullmatch(cell):
        return "-".join(part.zfill(2) for part in date.groups() if part)
    if date := _DAY_AND_MONTH.fullmatch(cell):
        return date[3]
    return _written_date(cell) or cell if re.search(r"\b\d{4}\b", cell) else cell


def divide(rows_by_value: Mapping[str, int], column: str, periods: int) -> Division:
    """Sides from the values that `value_of` gave, and how many rows have each."""
    rows = {value: count for value, count in rows_by_value.items() if value}
    if numbers := _nearly_all(rows, _WHOLE_NUMBER.fullmatch):
        side_of = _periods_of_numbers({value: int(value) for value in numbers}, periods)
    elif dates := _nearly_all(rows, _FULL_DATE.fullmatch):
        side_of = _periods_of_dates(dates, periods)
    else:
        spelling: dict[str, str] = {}  # "News" and "news" are one genre, spelt the commoner way.
        for value in sorted(rows, key=lambda value: (-rows[value], value)):
            spelling.setdefault(value.casefold(), value)
        side_of = {value: spelling[value.casefold()] for value in rows}
    sides = sorted(set(side_of.values()), key=_natural_order)
    if len(sides) < 2:
        found = f"only the value {sides[0]!r}" if sides else "no value in any row"
        advice = " Write dates as 2024-03-09: of 3/9/2024 only the year is certain." * bool(numbers)
        raise InputError(
            f"The column {column!r} has {found}, so there is nothing to compare.{advice}"
        )
    if len(sides) > MOST_SIDES:
        raise too_many_values(column, sides)
    return Division(sides, side_of, all(side.lstrip("-")[:1].isdigit() for side in sides))


def too_many_values(column: str, values: Collection[str]) -> InputError:
    """The error for a column such as a title, which cannot be gathered into sides."""
    shown = ", ".join(repr(value[:30]) for value in itertools.islice(filter(None, values), 3))
    return InputError(
        f"The column {column!r} has too many values to compare, such as {shown}. It can have up to "
        f"{MOST_SIDES} names, or up to {MOST_VALUES:,} years, dates or whole numbers."
    )


def _nearly_all(rows: Mapping[str, int], fits: Callable[[str], object]) -> list[str]:
    """The values that fit, if nine rows in ten do: one "n.d." must not turn years into names."""
    fitting = list(filter(fits, rows))
    return fitting if sum(map(rows.__getitem__, fitting)) >= 0.9 * sum(rows.values()) else []


def _written_date(cell: str) -> str | None:
    plain = cell.replace(",", "").replace(".", "")
    for form in _WRITTEN_DATES:
        try:
            date = datetime.datetime.strptime(plain, form).date()
        except ValueError:
            continue
        return date.isoformat()[: 10 if "%d" in form else 7]
    parts = email.utils.parsedate(cell)
    return parts and "{:04}-{:02}-{:02}".format(*parts)


def _number_as_date(value: str) -> str:
    """20240309, or seconds or milliseconds since 1970; "" for any other number."""
    if re.fullmatch(r"[12]\d{3}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])", value):
        return f"{value[:4]}-{value[4:6]}-{value[6:]}"
    if re.fullmatch(r"([3-9]\d{8}|[12]\d{9})(\d{3})?", value):
        seconds = int(value[:-3] if len(value) > 10 else value)
        return datetime.datetime.fromtimestamp(seconds, datetime.UTC).date().isoformat()
    return ""


def _periods_of_dates(dates: Sequence[str], most: int) -> dict[str, str]:
    """By day, week, month, quarter or half-year if few enough result, and otherwise by years."""
    finest = min(map(len, dates))
    ways: list[tuple[int, Callable[[str], str]]] = [
        (10, lambda date: date),
        (10, lambda date: f"{date[:8]}{min((int(date[8:]) - 1) // 7, 3) * 7 + 1:02} on"),
        (7, lambda date: date[:7]),
        (7, lambda date: f"{date[:4]} Q{(int(date[5:7]) + 2) // 3}"),
        (7, lambda date: f"{date[:4]} H{(int(date[5:7]) + 5) // 6}"),
    ]
    years = {date: int(date[:4]) for date in dates}
    if len(set(years.values())) < 3:  # Otherwise a year is the natural period.
        for length, period in ways:
            if length <= finest and len({*map(period, dates)}) <= most:
                return {date: period(date) for date in dates}
    return _periods_of_numbers(years, most)


def _periods_of_numbers(numbers: Mapping[str, int], most: int) -> dict[str, str]:
    """The narrowest round periods of which there are few enough, named by what they hold."""
    values = set(numbers.values())
    width = next(w for w in _round_widths() if len({n // w for n in values}) <= most)
    names = {}
    for period, own in itertools.groupby(sorted(numbers.values()), lambda n: n // width):
        first, *rest = own
        names[period] = f"{first}–{rest[-1]}" if rest and rest[-1] != first else str(first)
    return {value: names[number // width] for value, number in numbers.items()}


def _round_widths() -> Iterator[int]:
    for power in itertools.count():
        yield from (int(step * 10**power) for step in (1, 2, 2.5, 5))


def _natural_order(side: str) -> list[tuple[int, str]]:
    """Version 3.9 comes before 3.10, and the year -50 before -20."""
    parts = re.findall(r"(^-\d{1,18}|\d{1,18})|(\D+)", side)
    return [(int(number or 0), text.casefold()) for number, text in parts]
