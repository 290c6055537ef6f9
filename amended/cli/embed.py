"""`amended embed`."""

import argparse
from typing import TYPE_CHECKING

from amended.cli import options

if TYPE_CHECKING:
    from amended.cli.printing import Reply


def add_parser(commands: options.Commands) -> None:
    """Add the command."""
    parser = options.add_command(
        commands,
        "embed",
        run,
        "add a vector to each row of a table",
        "amended embed runs/manuals/mentions --model builtin:small --out runs/manuals/embeddings",
    )
    parser.add_argument("table", metavar="TABLE", help="mined mentions, or a table of your own")
    parser.add_argument("--model", required=True, help=options.MODEL_HELP)
    options.add_output(parser, "the folder for the embeddings")
    parser.add_argument(
        "--kind",
        choices=["mention", "definition", "name", "property"],
        default="mention",
        help="what the rows are (default: mention)",
    )
    options.add_columns(parser)
    options.add_data(parser)
    options.add_resources(parser)


def run(arguments: argparse.Namespace) -> "Reply":
    """Embed the table."""
    from amended.cli.stages import run_stage
    from amended.pipeline.inputs import Inputs
    from amended.pipeline.stages.embed import Embed

    inputs = Inputs(arguments.data, options.columns(arguments))
    stage = Embed(inputs, [arguments.table], arguments.model, arguments.kind)
    return run_stage(arguments, stage)[1]
