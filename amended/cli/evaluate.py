"""`amended evaluate`."""

import argparse
from typing import TYPE_CHECKING

from amended.cli import options, suggest, teach

if TYPE_CHECKING:
    from amended.cli.printing import Reply

SPACE_BENCHMARKS = {
    "coda21": "match masked contexts with definitions",
    "wic-tsv": "verify that a sentence uses a given sense",
    "sense-choice": "choose among a word's definitions for each dictionary example",
}


def add_parser(commands: options.Commands) -> None:
    """Add the command, with one subcommand per benchmark."""
    parser = commands.add_parser(
        "evaluate",
        help="score a model on a benchmark",
        epilog="example: amended evaluate coda21 data/coda21 --model builtin:small",
    )
    benchmarks = parser.add_subparsers(title="benchmarks", metavar="BENCHMARK", required=True)
    for name, summary in SPACE_BENCHMARKS.items():
        data = "oxford-examples" if name == "sense-choice" else name
        example = f"amended evaluate {name} {data} --model builtin:small"
        benchmark = options.add_command(benchmarks, name, run, summary, example)
        options.add_benchmark(benchmark)
        benchmark.set_defaults(benchmark=name)
    teach.add_benchmark(benchmarks)
    suggest.add_benchmark(benchmarks)


def run(arguments: argparse.Namespace) -> "Reply":
    """Score a concept space."""
    from amended.cli.stages import run_stage
    from amended.pipeline.inputs import Inputs
    from amended.pipeline.stages.evaluate import Evaluate

    stage = Evaluate(
        Inputs(arguments.data), arguments.benchmark, arguments.questions, arguments.model
    )
    return run_stage(arguments, stage)[1]
