"""`amended mine`."""

import argparse
from typing import TYPE_CHECKING

from amended.cli import options

if TYPE_CHECKING:
    from amended.cli.printing import Reply


def add_parser(commands: options.Commands) -> None:
    """Add the command."""
    parser = options.add_command(
        commands,
        "mine",
        run,
        "sample the sentences of a corpus that mention each concept",
        "amended mine manuals/ --concepts glossary.xlsx --out runs/manuals/mentions",
    )
    parser.add_argument(
        "corpus",
        nargs="+",
        metavar="CORPUS",
        help="files, folders, globs or Hugging Face data sets",
    )
    parser.add_argument("--concepts", required=True, metavar="TABLE", help="the words to find")
    options.add_output(parser, "the folder for the mentions")
    parser.add_argument("--per-concept", type=int, metavar="N", help="mentions kept per concept")
    parser.add_argument("--min-words", type=int, metavar="N", help="the shortest sentence kept")
    parser.add_argument("--max-words", type=int, metavar="N", help="the longest sentence kept")
    parser.add_argument(
        "--inflections",
        action=argparse.BooleanOptionalAction,
        help="whether 'mice' is a mention of 'mouse' (default: yes)",
    )
    parser.add_argument("--language", metavar="CODE", help="the corpus's language (default: en)")
    parser.add_argument("--seed", type=int, metavar="N", help="decides the sample")
    options.add_columns(parser)
    options.add_data(parser)
    options.add_resources(parser)


def run(arguments: argparse.Namespace) -> "Reply":
    """Mine, and list the concepts that were not found."""
    from amended.cli.stages import run_stage
    from amended.mining.settings import MiningSettings
    from amended.pipeline.inputs import Inputs
    from amended.pipeline.stages.mine import Mine

    settings = options.settings(MiningSettings, arguments)
    inputs = Inputs(arguments.data, options.columns(arguments))
    stage = Mine(inputs, arguments.corpus, arguments.concepts, settings)
    arguments.gpus_per_worker = 0  # Mining needs none, so `--workers` counts cores.
    finished, reply = run_stage(arguments, stage)
    if count := finished.manifest.details["concepts_not_found"]:
        reply.blocks.insert(0, f"{count:,} concepts were not found: see _not_found.txt.")
    return reply
