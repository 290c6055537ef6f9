"""`amended fetch`."""

import argparse
from typing import TYPE_CHECKING

from amended.cli import options

if TYPE_CHECKING:
    from amended.cli.printing import Reply


def add_parser(commands: options.Commands) -> None:
    """Add the command."""
    parser = options.add_command(
        commands,
        "fetch",
        run,
        "download public data sets, or list them",
        "amended fetch conceptnet wordnet coda21 --data data",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="leave out to list the names")
    options.add_data(parser)


def run(arguments: argparse.Namespace) -> "Reply":
    """Fetch the named data sets, or list them all, each with its licence."""
    from amended import catalogue
    from amended.catalogue.fetch import fetch
    from amended.cli.printing import Reply, table
    from amended.progress import progress_bar

    known = catalogue.data_sets()
    fetched = fetch(arguments.names, arguments.data, progress_bar)
    states = {each.name: "already there" if each.skipped else "fetched" for each in fetched} or {
        name: "there" if catalogue.find(name, arguments.data) else "not fetched" for name in known
    }
    rows = [
        {"name": name, "state": state}
        | known[name].model_dump(include={"summary", "licence", "credit"})
        for name, state in states.items()
    ]
    shown = table(f"In {arguments.data}", list(rows[0]), [list(row.values()) for row in rows])
    return Reply({"data": arguments.data, "data_sets": rows}, [shown])
