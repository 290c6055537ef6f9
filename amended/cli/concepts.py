"""`amended concepts`."""

import argparse
from typing import TYPE_CHECKING

from amended.cli import options, tag
from amended.errors import InputError

if TYPE_CHECKING:
    from amended.cli.printing import Reply


def add_parser(commands: options.Commands) -> None:
    """Add the command."""
    parser = options.add_command(
        commands,
        "concepts",
        run,
        "turn embedded mentions into one vector per concept or sense",
        "amended concepts runs/manuals/embeddings --out runs/manuals/concepts --k 10",
    )
    parser.add_argument("embeddings", metavar="EMBEDDINGS", help="the output of `amended embed`")
    options.add_output(parser, "the folder for the concept vectors")
    parser.add_argument(
        "--strategy",
        choices=["name", "mean", "nearest"],
        help="the name's vector, the mean of all mentions, or of the k nearest (the default)",
    )
    parser.add_argument("--k", type=int, metavar="N", help="mentions that `nearest` averages")
    parser.add_argument(
        "--drop-idiosyncratic",
        action="store_true",
        help="first drop mentions whose nearest neighbours all belong to their own concept",
    )
    parser.add_argument("--concepts", metavar="TABLE", help="concepts to add if never mentioned")
    tag.add_tagger(parser, is_required=False)


def run(arguments: argparse.Namespace) -> "Reply":
    """Aggregate the embeddings."""
    from amended.cli.stages import run_stage
    from amended.concepts.settings import ConceptSettings
    from amended.pipeline.stages.concepts import Concepts

    if arguments.examples and not arguments.glossary:
        raise InputError("--examples need the --glossary whose senses they name.")
    inputs, tagging = tag.tagger_flags(arguments)
    stage = Concepts(
        inputs,
        arguments.embeddings,
        options.settings(ConceptSettings, arguments),
        arguments.concepts,
        arguments.glossary,
        arguments.examples,
        tagging,
    )
    return run_stage(arguments, stage)[1]
