"""Flags that mean the same in every command."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from amended.errors import InputError

if TYPE_CHECKING:
    from amended.cli.printing import Reply
    from amended.settings import SomeSettings

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
MODEL_HELP = (
    "a folder, an s3:// URI, models:/NAME@ALIAS, "
    "builtin:tagger, builtin:fast, builtin:multilingual, builtin:small or builtin:base; "
    "add +int8 for speed"
)


def add_command(
    commands: Commands,
    name: str,
    run: Callable[[argparse.Namespace], "Reply"],
    summary: str,
    example: str,
) -> argparse.ArgumentParser:
    """A command with an example in its help, and `--json`."""
    parser = commands.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"example:\n  {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    parser.set_defaults(run=run)
    return parser


def add_output(parser: argparse.ArgumentParser, what: str, *, required: bool = True) -> None:
    """`--out`, and `--overwrite` to replace it."""
    parser.add_argument("--out", metavar="URI", required=required, help=what)
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="replace results that were made from other inputs or settings",
    )


def add_resources(parser: argparse.ArgumentParser) -> None:
    """The flags of a command that uses Ray."""
    follow = "(default: follow the cluster)"
    parser.add_argument("--workers", type=int, metavar="N", help=f"processes {follow}")
    parser.add_argument("--gpus-per-worker", type=int, metavar="N", help=f"GPUs each {follow}")
    parser.add_argument(
        "--max-wait-minutes",
        type=float,
        metavar="N",
        help="how long to wait for a cluster's machines (default: 30)",
    )


def add_language(parser: argparse.ArgumentParser) -> None:
    """The language of the text, which decides its words' forms and its sentences."""
    parser.add_argument(
        "--language", default="en", metavar="CODE", help="the text's language (default: en)"
    )


def add_data(parser: argparse.ArgumentParser) -> None:
    """`--data`, where catalogue names are looked up."""
    parser.add_argument(
        "--data",
        metavar="URI",
        default="data",
        help="the folder of the data sets that `amended fetch` names (default: data)",
    )


def add_columns(parser: argparse.ArgumentParser) -> None:
    """`--column`, for a table whose headers are not recognised."""
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help="the column that plays a role, such as concept=Headword",
    )


def add_benchmark(parser: argparse.ArgumentParser) -> None:
    """What every subcommand of `evaluate` takes."""
    parser.add_argument("questions", metavar="DATA", help="a file, a folder or a catalogue name")
    parser.add_argument("--model", required=True, help=MODEL_HELP)
    add_output(parser, "a folder for the scores and predictions", required=False)
    add_data(parser)
    add_resources(parser)


def count(value: str) -> int:
    """The type of a flag that takes a whole number above 0."""
    if not value.isdecimal() or int(value) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {value!r}")
    return int(value)


def assignments(flag: str, given: list[str]) -> dict[str, str]:
    """Repeated `KEY=VALUE` flags as a dictionary."""
    for text in given:
        if "=" not in text:
            raise InputError(f"{flag} {text}: expected an = between a key and its value.")
    return dict(text.split("=", 1) for text in given)


def columns(arguments: argparse.Namespace) -> dict[str, str]:
    """What `--column` said."""
    return assignments("--column", arguments.column)


def given(kind: type["SomeSettings"], arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given and are named like fields of these settings."""
    values = {name: getattr(arguments, name, None) for name in kind.model_fields}
    return {name: value for name, value in values.items() if value is not None}


def settings(kind: type["SomeSettings"], arguments: argparse.Namespace) -> "SomeSettings":
    """Settings from the flags of the same names; a flag left out keeps the field's default."""
    from amended.settings import parse

    return parse(kind, given(kind, arguments))
