"""`amended discover`, `amended compare` and `amended evaluate change`."""

import argparse
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from amended.cli import options, tag
from amended.errors import InputError

if TYPE_CHECKING:
    from amended.cli.printing import Reply
    from amended.settings import Settings


def add_parser(commands: options.Commands) -> None:
    """Add both commands."""
    discover = options.add_command(
        commands,
        "discover",
        run,
        "find the senses of words, or those that a glossary lacks",
        "amended discover manuals/ --out runs/manuals\n"
        "  amended discover manuals/ --glossary glossary.xlsx --out runs/missing",
    )
    _add_flags(discover)
    discover.set_defaults(is_comparison=False)

    compare = options.add_command(
        commands,
        "compare",
        run,
        "find the words that came, went or changed their senses between corpora, or over time",
        "amended compare manual-1/ manual-2/ --out runs/versions\n"
        "  amended compare posts.jsonl --by date --concepts words.txt --out runs/drift",
    )
    compare.add_argument(
        "--by", metavar="COLUMN", help="divide one corpus by a column: a year, a date, a genre"
    )
    compare.add_argument(
        "--periods",
        type=int,
        metavar="N",
        help="gather years or dates into at most this many periods (default: 10)",
    )
    _add_flags(compare)
    compare.set_defaults(is_comparison=True)


def add_benchmark(
    benchmarks: options.Commands, score: Callable[[argparse.Namespace], "Reply"]
) -> None:
    """Add `evaluate change`."""
    parser = options.add_command(
        benchmarks,
        "change",
        score,
        "find senses and rank words by change, against people's judgements",
        "amended evaluate change dwug_en.zip",
    )
    parser.add_argument("questions", metavar="DATA", help="a DWUG data set: a folder or an archive")
    parser.add_argument("--model", default="builtin:tagger", help=tag.MODEL_HELP)
    parser.add_argument(
        "--language", metavar="CODE", help="changes nothing here, since the data marks each word"
    )
    options.add_output(parser, "a folder for the scores and predictions", required=False)
    options.add_data(parser)
    options.add_resources(parser)
    parser.set_defaults(benchmark="change")


def _add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpus",
        nargs="*",
        metavar="CORPUS",
        help="files, folders, globs or Hugging Face data sets",
    )
    parser.add_argument(
        "--mentions",
        action="extend",
        nargs="+",
        default=[],
        metavar="TABLE",
        help="ready-made mentions, all of which are used, in place of a corpus",
    )
    parser.add_argument(
        "--concepts", metavar="TABLE", help="the words (default: the glossary's, or else the terms)"
    )
    parser.add_argument(
        "--top", type=int, metavar="N", help="with no words, how many terms to take (default: 100)"
    )
    parser.add_argument("--glossary", metavar="TABLE", help="the senses that are known already")
    parser.add_argument("--examples", metavar="TABLE", help="labelled mentions of those senses")
    parser.add_argument("--model", help=tag.MODEL_HELP)
    options.add_output(parser, "the run's folder")
    parser.add_argument(
        "--per-concept",
        type=int,
        metavar="N",
        help="mentions sampled of each word, on each side (default: 100)",
    )
    parser.add_argument(
        "--granularity",
        type=float,
        metavar="X",
        help="above 1 for finer senses, below 1 for coarser ones (default: 1)",
    )
    parser.add_argument(
        "--min-mentions",
        type=int,
        metavar="N",
        help="the fewest sentences that make a new sense (default: 3)",
    )
    parser.add_argument("--seed", type=int, metavar="N", help="decides the sample")
    options.add_language(parser)
    options.add_columns(parser)
    options.add_data(parser)
    options.add_resources(parser)


def run(arguments: argparse.Namespace) -> "Reply":
    """Run the recipe that the flags spell out."""
    from amended.cli.run import run_and_show
    from amended.pipeline.recipe import Recipe
    from amended.runs.discoveries import read_changes, read_words
    from amended.settings import parse

    reply = run_and_show(parse(Recipe, _recipe(arguments)), arguments)
    if arguments.json:
        reply.data["words"] = [word.model_dump() for word in read_words(arguments.out) or []]
        if arguments.is_comparison and (changes := read_changes(arguments.out)):
            reply.data["changes"] = changes.model_dump()
    return reply


def _recipe(arguments: argparse.Namespace) -> dict[str, Any]:
    from amended.discovery.settings import ComparisonSettings, DiscoverySettings
    from amended.mining.settings import MiningSettings
    from amended.pipeline.runtime.resources import Resources
    from amended.terms.settings import TermSettings

    _check(arguments)
    roles = ("corpus", "mentions", "concepts", "glossary", "examples", "language")
    inputs = {role: getattr(arguments, role) for role in roles}
    name = re.sub(r"[^\w+.-]+", "-", arguments.out.rstrip("/").rpartition("/")[2], flags=re.ASCII)
    sections: dict[str, type[Settings]] = {"discover": DiscoverySettings, "resources": Resources}
    if arguments.corpus:
        sections["mine"] = MiningSettings
    if _lacks_words(arguments):
        sections["terms"] = TermSettings
    if arguments.is_comparison:
        sections["compare"] = ComparisonSettings
    return {
        "name": name.lstrip("_+.-") or "discover",
        "inputs": inputs | {"columns": options.columns(arguments)},
        "model": arguments.model,
    } | {section: options.given(kind, arguments) for section, kind in sections.items()}


def _lacks_words(arguments: argparse.Namespace) -> bool:
    return not (arguments.mentions or arguments.concepts or arguments.glossary)


def _check(arguments: argparse.Namespace) -> None:
    """What the recipe would refuse too, in the words of the command line."""
    from amended.discovery.settings import MOST_SIDES

    sources = arguments.corpus or arguments.mentions
    if bool(arguments.corpus) == bool(arguments.mentions):
        raise InputError("Give a CORPUS or --mentions, and not both.")
    if arguments.top is not None and not _lacks_words(arguments):
        raise InputError("--top says how many terms to find, where no words are given.")
    if arguments.examples and not arguments.glossary:
        raise InputError("--examples need the --glossary whose senses they name.")
    if arguments.mentions and (arguments.per_concept, arguments.seed) != (None, None):
        raise InputError("--per-concept and --seed sample a corpus. All of --mentions are used.")
    if not arguments.is_comparison or arguments.by is not None:
        return
    if arguments.periods is not None:
        raise InputError("--periods gathers the values of a column. Name it with --by.")
    if len(sources) < 2:
        raise InputError("Give two or more corpora to compare, or one with --by COLUMN.")
    if len(sources) > MOST_SIDES:
        raise InputError(
            f"Each of the {len(sources):,} arguments would be a side, and the limit is "
            f"{MOST_SIDES}. Put a glob in quotes, so that it makes one side."
        )
