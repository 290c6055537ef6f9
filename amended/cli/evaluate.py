"""`amended evaluate`."""

import argparse
from typing import TYPE_CHECKING

from amended.cli import discover, options, suggest, tag, teach, terms

if TYPE_CHECKING:
    from amended.cli.printing import Reply

SPACE_BENCHMARKS = {
    "coda21": "match masked contexts with definitions",
    "wic-tsv": "verify that a sentence uses a given sense",
    "sense-choice": "choose among a word's definitions for each dictionary example",
    "word-in-context": "say whether two sentences use a word in one sense, in several languages",
}
CONFUSIONS_SHOWN = 10


def add_parser(commands: options.Commands) -> None:
    """Add the command, with one subcommand per benchmark."""
    parser = commands.add_parser(
        "evaluate",
        help="score a model on a benchmark",
        epilog="example: amended evaluate coda21 data/coda21 --model builtin:small",
    )
    benchmarks = parser.add_subparsers(title="benchmarks", metavar="BENCHMARK", required=True)
    for name, summary, example, data, glossary in [
        (
            "tags",
            "score a tagger on your own labelled mentions",
            "labelled.csv --glossary glossary.tsv",
            "a table with concept, sense_id and text",
            None,
        ),
        (
            "wsd",
            "tag all the words of a text with WordNet's senses",
            "semeval2007.data.xml --out scores",
            "NAME.data.xml beside NAME.gold.key.txt, or the catalogue's all-words",
            "wordnet-database",
        ),
    ]:
        example = f"amended evaluate {name} {example}"
        benchmark = options.add_command(benchmarks, name, run_tagger, summary, example)
        benchmark.add_argument("questions", metavar="DATA", help=data)
        if name == "tags":
            benchmark.add_argument(
                "--corpus",
                action="extend",
                nargs="+",
                help="read each label in its document, by file, document_start and document_end",
            )
        tag.add_tagger(benchmark, glossary)
        benchmark.add_argument("--model", help=tag.MODEL_HELP)
        options.add_output(benchmark, "a folder for the scores and predictions", required=False)
        benchmark.set_defaults(benchmark=name)
    for name, summary in SPACE_BENCHMARKS.items():
        data = {"sense-choice": "oxford-examples", "word-in-context": "data/mcl-wic"}.get(
            name, name
        )
        example = f"amended evaluate {name} {data} --model builtin:small"
        benchmark = options.add_command(benchmarks, name, run, summary, example)
        options.add_benchmark(benchmark)
        benchmark.set_defaults(benchmark=name)
    terms.add_benchmark(benchmarks)
    discover.add_benchmark(benchmarks, run)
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


def run_tagger(arguments: argparse.Namespace) -> "Reply":
    """Score a tagger. For the user's own labels, show what each threshold gives, and the errors."""
    from amended.cli.printing import table
    from amended.cli.stages import run_stage
    from amended.pipeline.stages.evaluate import EvaluateTagger

    inputs, tagging = tag.tagger_flags(arguments)
    sources = (arguments.questions, arguments.glossary, arguments.examples, arguments.model)
    corpus = getattr(arguments, "corpus", None) or ()
    stage = EvaluateTagger(inputs, arguments.benchmark, *sources, tagging, corpus)
    _, reply = run_stage(arguments, stage)
    thresholds = [
        [f"{row['threshold']:g}", f"{row['coverage']:.1f}", f"{row['accuracy']:.1f}"]
        for row in reply.data.get("thresholds", [])
    ]
    confusions = [
        [row["concept"], row["sense_id"] or "(none)", row["tagged_as"] or "(none)", row["count"]]
        for row in reply.data.get("confusions", [])[:CONFUSIONS_SHOWN]
    ]
    tables = [
        ("At each --threshold", ["threshold", "coverage", "accuracy"], thresholds),
        ("The commonest mistakes", ["word", "label", "tagged as", "count"], confusions),
    ]
    reply.blocks[1:1] = [table(*each) for each in tables if each[2]]
    return reply
