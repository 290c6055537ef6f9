"""Progress: a bar on a terminal or in a notebook, and a line now and then in the log."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress

logger = logging.getLogger(__name__)

console = Console(stderr=True)
SECONDS_BETWEEN_LINES = 20


@contextmanager
def progress_bar(description: str, unit: str = "") -> Iterator[Callable[..., None]]:
    """Gives `show(done, total, description=None)`. What the first call finds done has no rate."""
    columns = ["{task.description}", BarColumn(), "{task.fields[state]}"]
    is_watched = console.is_terminal or console.is_jupyter
    with Progress(*columns, console=console, transient=True, disable=not is_watched) as bar:  # type: ignore[arg-type]
        task = bar.add_task(description, total=None, state="")
        logged, first = time.monotonic(), None

        def show(done: int, total: int, label: str | None = None) -> None:
            nonlocal logged, first
            now, label = time.monotonic(), label or description
            if not first or first[0] > done or first[2] != label:
                first = (done, now, label)
            state = describe(done, total, (done - first[0]) / max(now - first[1], 1e-3), unit)
            bar.update(task, completed=done, total=total, description=label, state=state)
            if now - logged > SECONDS_BETWEEN_LINES:
                # Under a bar, the line goes to the log file alone.
                logger.log(logging.DEBUG if is_watched else logging.INFO, "%s: %s", label, state)
                logged = now

        yield show


def describe(done: int, total: int, rate: float, unit: str = "") -> str:
    """Such as "1,200 of 9,000 rows, 26 a second, 5 min left"."""
    scale = 1
    if unit == "bytes":
        scale, unit = (10**6, "MB") if total >= 10**8 else (10**3, "kB")
    state = f"{done // scale:,} of {(total or 0) // scale:,} {unit}".rstrip()
    if not rate or not total:
        return state
    speed, seconds = rate / scale, max(total - done, 0) / rate
    shown = f"{speed:,.0f}" if speed >= 10 else f"{speed:.2g}"
    return f"{state}, {shown} a second, {duration(seconds)} left"


def duration(seconds: float) -> str:
    """Such as "5 min"."""
    length, name = (1, "s") if seconds < 120 else (60, "min") if seconds < 7200 else (3600, "h")
    return f"{seconds / length:.0f} {name}"
