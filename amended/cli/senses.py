"""`amended senses`."""

import argparse
import json
from typing import TYPE_CHECKING, Any

from amended.cli import options, tag

if TYPE_CHECKING:
    from amended.cli.printing import Reply

WORDS_SHOWN = 12


def add_parser(commands: options.Commands) -> None:
    """Add the command."""
    parser = options.add_command(
        commands,
        "senses",
        run,
        "label each mention with its sense, or with none",
        "amended senses runs/manuals/embeddings --glossary glossary.xlsx --out runs/manuals/senses",
    )
    parser.add_argument("embeddings", metavar="EMBEDDINGS", help="the output of `amended embed`")
    tag.add_tagger(parser)
    options.add_output(parser, "the folder for the labelled mentions")


def run(arguments: argparse.Namespace) -> "Reply":
    """Tag the mentions, and show the words that most need a look."""
    from amended.cli.printing import table
    from amended.cli.stages import run_stage
    from amended.pipeline.stages.senses import Senses
    from amended.senses.summary import SUMMARY
    from amended.storage import uris

    inputs, tagging = tag.tagger_flags(arguments)
    stage = Senses(inputs, arguments.embeddings, arguments.glossary, arguments.examples, tagging)
    _, reply = run_stage(arguments, stage)
    words = reply.data["words"] = json.loads(uris.read_bytes(uris.join(arguments.out, SUMMARY)))
    shown = sorted(words, key=lambda word: (-word["unexplained"]["count"], -len(word["senses"])))
    rows = [row for word in shown[:WORDS_SHOWN] for row in _rows(word)]
    title = f"The words with the most unexplained mentions; all {len(words):,} are in {SUMMARY}"
    reply.blocks.insert(0, table(title, ["word", "share", "sense"], rows))
    return reply


def _rows(word: dict[str, Any]) -> list[list[str]]:
    unexplained = word["unexplained"]
    shares = [
        (sense["share"], sense["definition"] or sense["sense_id"]) for sense in word["senses"]
    ]
    if unexplained["count"]:
        shares.append((unexplained["share"], "no definition fits"))
    shares += [
        (group["share"], f"  a group of those, such as: {group['examples'][0]['text']}")
        for group in unexplained["groups"]
    ]
    return [
        [word["concept"] if number == 0 else "", f"{share:.0%}", label]
        for number, (share, label) in enumerate(shares)
    ]
