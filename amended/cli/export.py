"""`amended export`."""

import argparse
from typing import TYPE_CHECKING

from amended.cli import options

if TYPE_CHECKING:
    from amended.cli.printing import Reply


def add_parser(commands: options.Commands) -> None:
    """Add the command."""
    parser = options.add_command(
        commands,
        "export",
        run,
        "write a table for a spreadsheet, gensim or the embedding projector",
        "amended export runs/quickstart/concepts --format word2vec --out concepts.vec",
    )
    parser.add_argument("table", metavar="TABLE", help="a stage's output, or any Parquet table")
    parser.add_argument(
        "--format",
        required=True,
        choices=["csv", "word2vec", "projector"],
        help="csv takes any table; the others need one with embeddings",
    )
    options.add_output(parser, "the file to write; for projector, the folder for its two files")


def run(arguments: argparse.Namespace) -> "Reply":
    """Write the files, and say where."""
    from amended.cli.printing import Reply
    from amended.tables.export import export

    rows, files = export(arguments.table, arguments.format, arguments.out, arguments.overwrite)
    return Reply({"rows": rows, "files": files}, [f"Wrote {rows:,} rows to {' and '.join(files)}."])
