"""Results on standard output, as short tables or as JSON; logs on standard error."""

import json
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from amended.progress import console as error_console

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
PIPE_WIDTH = 140


@dataclass
class Reply:
    """What a command has to say: `data` under `--json`, otherwise tables and lines."""

    data: dict[str, Any] = field(default_factory=dict)
    blocks: list[Table | str] = field(default_factory=list)


def table(title: str | None, header: Sequence[str], rows: Sequence[Sequence[object]]) -> Table:
    """A table in which users' text is never read as markup or as terminal codes."""
    result = Table(title=title and _plain(title), title_justify="left", box=box.SIMPLE_HEAD)
    for name in header:
        result.add_column(_plain(name), overflow="fold")
    for row in rows:
        result.add_row(*(_plain("" if cell is None else str(cell)) for cell in row))
    return result


def show(reply: Reply, *, as_json: bool) -> None:
    """Print a command's result."""
    if as_json:
        print(json.dumps(reply.data))
        return
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    for block in reply.blocks:
        is_line = isinstance(block, str)
        console.print(_plain(block) if isinstance(block, str) else block, soft_wrap=is_line)


def log_to_standard_error() -> None:
    """Show amended's own messages, above the progress bar if there is one."""
    logger = logging.getLogger("amended")
    logger.setLevel(logging.DEBUG)
    logger.propagate = False
    logger.handlers = [_ConsoleHandler(logging.INFO)]


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        error_console.print(_plain(prefix + record.getMessage()), soft_wrap=True)


def _plain(text: str) -> Text:
    return Text(CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text))
