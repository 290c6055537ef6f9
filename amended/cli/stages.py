"""What the commands that run stages share: a quiet session, and the summary of an output."""

import argparse
import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from amended.cli import options
from amended.cli.printing import Reply, table
from amended.errors import InputError
from amended.pipeline.runtime.resources import Resources
from amended.progress import console
from amended.storage.cache import cache_root

if TYPE_CHECKING:
    from amended.pipeline.runtime.session import Finished, Session
    from amended.pipeline.runtime.stage import Stage
    from amended.senses.single_file import SingleFile

logger = logging.getLogger("amended")


def run_stage(
    arguments: argparse.Namespace, stage: "Stage", *, to_folder: bool = True
) -> tuple["Finished", Reply]:
    """Run one stage with the command's flags. Add to the reply what is particular to it."""
    resources = options.settings(Resources, arguments)
    stage.check()  # Before MLflow is imported, so that a mistake costs no time.
    with open_session(resources, arguments.overwrite) as session:
        finished = session.run(stage, arguments.out if to_folder else None)
    blocks = [*score_blocks(finished), *dropped_blocks(finished)]
    blocks.append(f"MLflow:  {session.tracker.how_to_open()}")
    if finished.out:
        rows = f"{finished.manifest.rows.written:,} rows"
        blocks.append(f"Results: {finished.out} ({finished.summary if stage.updated_by else rows})")
    return finished, Reply(describe(finished), blocks)


def run_to_file(arguments: argparse.Namespace, stage: "Stage", file: "SingleFile") -> Reply:
    """Run a stage into the hidden folder beside a file, which the caller then writes."""
    from amended.storage import uris
    from amended.storage.outputs import Output

    locations = stage.check()
    Output(file.uri, stage.wanted()).refuse_overlap(locations)
    file.check()
    # Once the file is gone, the parts behind it are nobody's results.
    changes = {"out": file.parts, "overwrite": arguments.overwrite or not uris.exists(file.uri)}
    try:
        _, reply = run_stage(argparse.Namespace(**vars(arguments) | changes), stage)
    except InputError as error:
        raise InputError(str(error).replace(file.parts, file.uri)) from None
    reply.data["out"] = file.uri
    reply.blocks = [
        b.replace(file.parts, file.uri) if isinstance(b, str) else b for b in reply.blocks
    ]
    return reply


@contextmanager
def open_session(resources: Resources, overwrite: bool) -> Iterator["Session"]:
    """A session during which only amended itself writes to the terminal."""
    with noise_to_log_file():
        from amended.pipeline.runtime.session import Session

        with Session(resources, overwrite) as session:
            yield session


@contextmanager
def noise_to_log_file() -> Iterator[None]:
    """Send what Ray, its child processes and MLflow print to a file.

    They write from Python, from C++ and through handlers that they install at any time, so the
    file descriptors are the one place to catch it all.
    """
    path = cache_root() / "logs" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    path.parent.mkdir(parents=True, exist_ok=True)
    logger.info("Log file: %s", path)
    output, errors = os.dup(1), os.dup(2)
    with path.open("a", encoding="utf-8") as log, os.fdopen(errors, "w") as terminal:
        handler = logging.StreamHandler(log)
        handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s"))
        logger.addHandler(handler)
        console.file = terminal
        _point_streams(log.fileno(), log.fileno())
        try:
            yield
        except Exception:
            logger.debug("The command failed.", exc_info=True)
            raise
        finally:
            _point_streams(output, errors)
            os.close(output)
            console.file = None  # type: ignore[assignment]
            logger.removeHandler(handler)


def describe(finished: "Finished") -> dict[str, Any]:
    """An output for `--json`."""
    manifest = finished.manifest
    details = {key: value for key, value in manifest.details.items() if key != "curve"}
    details |= {"unreadable": finished.unreadable} if finished.unreadable else {}
    return details | {
        "out": finished.out,
        "skipped": finished.skipped,
        "rows": manifest.rows.model_dump(),
        "metrics": manifest.metrics,
    }


def score_blocks(finished: "Finished") -> list[Any]:
    """A benchmark's scores beside its baselines, and its caveats; nothing for other stages."""
    manifest = finished.manifest
    if "baselines" not in manifest.details:
        return []
    intervals, baselines = manifest.details["intervals"], manifest.details["baselines"]
    rows = [
        [
            name,
            f"{value:.1f}",
            "{:.1f} to {:.1f}".format(*intervals[name]) if name in intervals else "",
            *(f"{each[name]:.1f}" if name in each else "" for each in baselines.values()),
        ]
        for name, value in manifest.metrics.items()
    ]
    header = ["metric", "score", "95% interval", *baselines]
    return [table(manifest.stage, header, rows), *manifest.details["notes"]]


def dropped_blocks(finished: "Finished") -> list[Any]:
    """Why rows were dropped, if any were."""
    dropped = finished.manifest.rows.dropped
    rows = [(reason, f"{count:,}") for reason, count in sorted(dropped.items()) if count]
    return [table(None, ["dropped", "rows"], rows)] if rows else []


def _point_streams(output: int, errors: int) -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    os.dup2(output, 1)
    os.dup2(errors, 2)
