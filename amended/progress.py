"""Progress: a bar on a terminal or in a notebook, and a line now and then in a log."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

logger = logging.getLogger(__name__)

console = Console(stderr=True)
SECONDS_BETWEEN_LINES = 20


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[..., None]]:
    """Gives `show(done, total, description=None)`."""
    columns = [*Progress.get_default_columns(), MofNCompleteColumn()]
    is_watched = console.is_terminal or console.is_jupyter
    with Progress(*columns, console=console, transient=True, disable=not is_watched) as bar:
        task = bar.add_task(description, total=None)
        logged = time.monotonic()

        def show(done: int, total: int, label: str | None = None) -> None:
            nonlocal logged
            bar.update(task, completed=done, total=total, description=label or description)
            if not is_watched and time.monotonic() - logged > SECONDS_BETWEEN_LINES:
                logger.info("%s: %d of %d", label or description, done, total)
                logged = time.monotonic()

        yield show
