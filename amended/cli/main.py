"""The `amended` command."""

import argparse
import gc
import importlib
import signal
import sys
from collections.abc import Sequence

from amended.errors import AmendedError, InputError

# Each module has `add_parser(commands)`, and imports what is heavy only once it runs.
COMMANDS = (
    "run",
    "glossary",
    "tag",
    "label",
    "link",
    "terms",
    "discover",
    "mine",
    "embed",
    "concepts",
    "senses",
    "teach",
    "suggest",
    "evaluate",
    "query",
    "export",
    "serve",
    "fetch",
)
INTERRUPTED = 130


def build_parser() -> argparse.ArgumentParser:
    """The parser of every command."""
    parser = argparse.ArgumentParser(
        prog="amended",
        description="Turn words, definitions and a corpus into models of word meaning.",
        epilog="Start with: amended tag example-handbook --glossary example-terms",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        importlib.import_module(f"amended.cli.{name}").add_parser(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return 0, or 2 for bad usage or input, or 1 for any other failure."""
    arguments = build_parser().parse_args(argv)

    # At its usual pace, the garbage collector takes a fifth of the time that imports do.
    gc.set_threshold(100_000)
    from amended.cli import printing

    printing.log_to_standard_error()
    # `ray job stop` and Kubernetes end a job with SIGTERM; tidy up as for Ctrl-C.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        printing.show(arguments.run(arguments), as_json=arguments.json)
    except KeyboardInterrupt:
        print("Stopped. Run the same command to go on.", file=sys.stderr)
        return INTERRUPTED
    except (AmendedError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0
