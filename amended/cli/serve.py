"""`amended serve`."""

import argparse
import contextlib
import logging
import time
from typing import TYPE_CHECKING

from amended.cli import options

if TYPE_CHECKING:
    from amended.cli.printing import Reply

logger = logging.getLogger(__name__)


def add_parser(commands: options.Commands) -> None:
    """Add the command."""
    parser = options.add_command(
        commands,
        "serve",
        serve,
        "host a run or a model behind an HTTP API, with a page to explore it",
        "amended serve runs/quickstart\n\nSet AMENDED_API_TOKEN to require a bearer token.",
    )
    # `run` is taken: it holds the function that a command runs.
    parser.add_argument(
        "folder", metavar="RUN", nargs="?", help="a run's folder, or whatever `tag` wrote"
    )
    parser.add_argument("--model", help=f"{options.MODEL_HELP} (default: the run's)")
    parser.add_argument(
        "--language-model", metavar="MODEL", help="a taught language model (default: the run's)"
    )
    parser.add_argument("--glossary", metavar="TABLE", help="for /v1/tag (default: the run's)")
    parser.add_argument("--examples", metavar="TABLE", help="labelled mentions of its senses")
    parser.add_argument("--language", metavar="CODE", help="of texts to tag (default: the run's)")
    parser.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)"
    )
    parser.add_argument("--port", type=_port, default=8000, help="(default: 8000)")
    options.add_resources(parser)


def serve(arguments: argparse.Namespace) -> "Reply":
    """Serve until Ctrl-C or SIGTERM, which is how a server is meant to end."""
    from amended.cli.printing import Reply
    from amended.cli.stages import noise_to_log_file
    from amended.pipeline.runtime.resources import Resources
    from amended.serving.contents import Contents, resolve

    resources = options.settings(Resources, arguments)
    asked = Contents(**options.given(Contents, arguments) | {"run": arguments.folder})
    with noise_to_log_file():
        contents = resolve(asked)
        from amended.serving.server import running

        with running(contents, resources, arguments.host, arguments.port) as url:
            with contextlib.suppress(KeyboardInterrupt):
                logger.info("Serving at %s (API: %s/docs). Ctrl-C stops it.", url, url)
                while True:
                    time.sleep(1)
            logger.info("Stopping.")
    return Reply(contents.model_dump() | {"url": url})


def _port(value: str) -> int:
    if not value.isdecimal() or not 0 < int(value) < 1 << 16:
        raise argparse.ArgumentTypeError(f"expected a number from 1 to 65535, not {value!r}")
    return int(value)
