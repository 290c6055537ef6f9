"""`amended teach` and `amended evaluate cloze`."""

import argparse
from typing import TYPE_CHECKING, Any

from amended.cli import options

if TYPE_CHECKING:
    from amended.cli.printing import Reply

METHODS = (
    "generator, distillation, token-mean, or Wu and Hsu's noise, gaussian, noise-tuned, "
    "gaussian-tuned, adapters, predictor and in-context (default: chosen for the model and the "
    "dictionary's size)"
)


def add_parser(commands: options.Commands) -> None:
    """Add the command."""
    parser = options.add_command(
        commands,
        "teach",
        run,
        "teach a dictionary's words to a language model",
        "amended teach jargon.csv --corpus docs --out my-gpt2",
    )
    parser.add_argument(
        "dictionary", metavar="DICTIONARY", help="words, definitions and any examples"
    )
    options.add_output(parser, "the folder for the language model")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--backbone", help="a Hugging Face causal model (default: GPT-2)")
    start.add_argument("--model", help="a taught model to add the words to")
    parser.add_argument("--method", metavar="NAME", help=METHODS)
    parser.add_argument(
        "--corpus", nargs="+", metavar="CORPUS", help="documents to take the words' examples from"
    )
    parser.add_argument(
        "--mentions", metavar="TABLE", help="sentences that use the words, for distillation"
    )
    parser.add_argument("--min-votes", type=int, metavar="N", help="drop entries with fewer votes")
    parser.add_argument("--block-list", metavar="TABLE", help="drop entries that hold these words")
    parser.add_argument(
        "--replace", action="store_true", help="make the words lose the meanings that they had"
    )
    options.add_columns(parser)
    options.add_data(parser)
    options.add_resources(parser)


def add_benchmark(benchmarks: options.Commands) -> None:
    """Add `cloze` to the subcommands of `evaluate`."""
    parser = options.add_command(
        benchmarks,
        "cloze",
        evaluate,
        "choose which unseen word fills the blank in a dictionary's example",
        "amended evaluate cloze urban --model builtin:gpt2",
    )
    options.add_benchmark(parser)
    parser.add_argument("--method", metavar="NAME", help="only `token` or `prompt` (default: both)")
    parser.add_argument(
        "--questions", dest="count", type=int, metavar="N", help="the most to ask (default: 1000)"
    )
    options.add_columns(parser)


def run(arguments: argparse.Namespace) -> "Reply":
    """Teach the words, and show a few of them at work."""
    from amended.cli.stages import run_stage
    from amended.pipeline.inputs import Inputs
    from amended.pipeline.stages.teach import Teach
    from amended.teaching.settings import TeachingSettings

    inputs = Inputs(arguments.data, options.columns(arguments))
    settings = options.settings(TeachingSettings, arguments)
    stage = Teach(inputs, [arguments.dictionary], settings)
    finished, reply = run_stage(arguments, stage)
    reply.blocks[:0] = taught_blocks(finished.manifest.details)
    return reply


def evaluate(arguments: argparse.Namespace) -> "Reply":
    """Score a taught model."""
    from amended.cli.stages import run_stage
    from amended.pipeline.inputs import Inputs
    from amended.pipeline.stages.cloze import EvaluateCloze
    from amended.settings import parse
    from amended.teaching.settings import ClozeSettings

    given = {"data": arguments.questions, "questions": arguments.count, "method": arguments.method}
    settings = parse(
        ClozeSettings, {key: value for key, value in given.items() if value is not None}
    )
    inputs = Inputs(arguments.data, options.columns(arguments))
    return run_stage(arguments, EvaluateCloze(inputs, arguments.model, settings))[1]


def taught_blocks(details: dict[str, Any]) -> list[Any]:
    """What a `teach` stage added and skipped, and what the model then made of the words."""
    from amended.cli.printing import table

    blocks: list[Any] = []
    if samples := [sample for sample in details["samples"] if "choice" in sample]:
        rows = [[sample["text"], sample["word"], sample["choice"]] for sample in samples]
        title = f"Filling blanks, with a choice of {len(details['samples'])} new words"
        blocks.append(table(title, ["example", "word", "chosen"], rows))
    if answers := details.get("answers"):
        rows = [[each["word"], each["before"], each["after"] or ""] for each in answers]
        blocks.append(table("Asked what each word means", ["word", "before", "after"], rows))
    skipped = details.get("skipped_because", {})
    blocks += [f"Skipped ({reason}): {', '.join(words)}" for reason, words in skipped.items()]
    if unnamed := details.get("words_skipped", 0) - sum(map(len, skipped.values())):
        blocks.append(f"_skipped.parquet, in the model's folder, names {unnamed:,} more.")
    if any(reason.startswith("the model has") for reason in skipped):
        blocks.append("Pass --replace to redefine the words that it has been taught.")
    if senses := details.get("senses_added"):
        blocks.append(
            f"These keep their old meanings too: {', '.join(senses)}.\n"
            f"In plain transformers, a dagger asks for the new one, as in {senses[0]}†."
        )
    summary = f"Added {details['words_added']:,} words, with the {details['method']} method."
    if start := details.get("started_from"):
        summary = f"{summary[:-1]} of {start}."
    if count := details.get("words_with_examples"):
        summary += f" It had examples of {count:,}."
    for phase, why in details.get("unchanged", {}).items():
        summary += f"\nThe steps of its {phase} phase changed nothing: {why}."
    return [*blocks, summary]
