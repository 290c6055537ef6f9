"""Answering requests together, so that one's failure is its own."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_groups(
    function: Callable[[list[Item]], Sequence[Result]],
    items: Sequence[Item],
    key: Callable[[Item], Hashable],
) -> list[Result]:
    """Each item's result, in order, from one call of `function` for each distinct key."""
    groups: dict[Hashable, list[int]] = {}
    for row, item in enumerate(items):
        groups.setdefault(key(item), []).append(row)
    results: dict[int, Result] = {}
    for rows in groups.values():
        results.update(zip(rows, function([items[row] for row in rows]), strict=True))
    return [results[row] for row in range(len(items))]


def isolated(
    function: Callable[[list[Item]], Sequence[Result]], items: list[Item]
) -> list[Result | Exception]:
    """Each item's result or error. A batch that fails is halved until the culprits are alone."""
    try:
        return list(function(items))
    except Exception as error:
        if len(items) == 1:
            return [error]
    half = len(items) // 2
    return isolated(function, items[:half]) + isolated(function, items[half:])
