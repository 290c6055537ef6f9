"""`amended label`."""

import argparse
from typing import TYPE_CHECKING

from amended.cli import options
from amended.errors import InputError

if TYPE_CHECKING:
    from amended.cli.printing import Reply

BUDGET = 300


def add_parser(commands: options.Commands) -> None:
    """Add the command."""
    parser = options.add_command(
        commands,
        "label",
        run,
        "ask a language model about the most useful tags, and write examples for `tag`",
        "amended label tags.csv --llm-url http://127.0.0.1:8080/v1 --llm my-model --out labels.csv"
        "\n\nSet OPENAI_API_KEY if the server needs a key.",
    )
    parser.add_argument("tags", metavar="TAGS", help="the file or folder that `tag` wrote")
    parser.add_argument(
        "--llm-url", required=True, metavar="URL", help="an OpenAI-compatible server's address"
    )
    parser.add_argument("--llm", required=True, metavar="NAME", help="the model on that server")
    parser.add_argument(
        "--budget",
        type=options.count,
        default=BUDGET,
        metavar="N",
        help=f"the most mentions to ask about, with those in --out already (default: {BUDGET})",
    )
    parser.add_argument(
        "--out", required=True, metavar="FILE", help="a .csv or .jsonl file, new or to go on with"
    )


def run(arguments: argparse.Namespace) -> "Reply":
    """Ask, in this process and with no model of our own."""
    from amended.cli.printing import Reply
    from amended.reviewing.asking import LanguageModel
    from amended.reviewing.labelling import Labelling
    from amended.reviewing.stored import StoredTags

    model = LanguageModel(arguments.llm_url, arguments.llm)
    if (tags := StoredTags.at(arguments.tags)) is None:
        raise InputError(f"{arguments.tags}: no tags there. `amended tag --out` writes them.")
    labelling = Labelling(tags, model, arguments.out)
    outcome = labelling.run(arguments.budget)
    unusable = f" Replies that could not be used: {outcome.unusable:,}." * bool(outcome.unusable)
    summary = (
        f"Asked: {outcome.asked:,}. Answers unlike the tag: {outcome.changed:,}.{unusable}\n"
        f"Model-labelled mentions in {arguments.out}: {outcome.labels:,}. "
        f"To use them, run `amended tag` again with --examples {arguments.out}."
    )
    return Reply(outcome._asdict() | {"out": labelling.answers.uri}, [summary])
