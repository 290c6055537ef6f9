"""`amended run` and `amended train`."""

import argparse
from typing import TYPE_CHECKING, Any

from amended.cli import options

if TYPE_CHECKING:
    from amended.cli.printing import Reply
    from amended.pipeline.recipe import Recipe
    from amended.pipeline.run import Results


def add_parser(commands: options.Commands) -> None:
    """Add both commands."""
    for name, summary, example in [
        ("run", "run every stage of a recipe", "amended run quickstart --set train.epochs=1"),
        ("train", "run a recipe up to the end of training", "amended train best --data data"),
    ]:
        parser = options.add_command(commands, name, run, summary, example)
        parser.add_argument("recipe", metavar="RECIPE", help="a bundled name or a YAML file")
        options.add_data(parser)
        options.add_output(parser, "the run's folder (default: runs/RECIPE)", required=False)
        parser.add_argument(
            "--set",
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help="change one key of the recipe; the value is YAML",
        )
        options.add_resources(parser)
        parser.set_defaults(train_only=name == "train")


def run(arguments: argparse.Namespace) -> "Reply":
    """Run the recipe that the arguments name."""
    from amended.pipeline.recipe_files import load_recipe
    from amended.pipeline.runtime.resources import Resources

    flags = options.given(Resources, arguments)
    overrides = options.assignments("--set", arguments.set)
    overrides |= {f"resources.{name}": str(value) for name, value in flags.items()}
    return run_and_show(load_recipe(arguments.recipe, overrides), arguments, arguments.train_only)


def run_and_show(
    recipe: "Recipe", arguments: argparse.Namespace, train_only: bool = False
) -> "Reply":
    """Run a recipe, and end with its scores, some samples and where everything is."""
    from amended.cli.printing import Reply
    from amended.cli.stages import open_session

    folder = arguments.out or f"runs/{recipe.name}"
    with open_session(recipe.resources, arguments.overwrite) as session:
        from amended.pipeline.run import REPORT, run_recipe

        results = run_recipe(session, recipe, arguments.data, folder, train_only=train_only)
        blocks = _blocks(recipe.name, results)
    blocks += [
        f"Results: {results.folder}",
        f"Report:  {results.folder}/{REPORT}",
        f"MLflow:  {session.tracker.how_to_open()}",
    ]
    return Reply(_describe(results), blocks)


def _describe(results: "Results") -> dict[str, Any]:
    from amended.cli.stages import describe

    return {
        "out": results.folder,
        "metrics": results.scores(),
        "stages": {name: describe(finished) for name, finished in results.stages.items()},
        "variants": {name: _describe(variant) for name, variant in results.variants.items()},
    }


def _blocks(name: str, results: "Results") -> list[Any]:
    from amended.cli.discoveries import discovery_blocks
    from amended.cli.printing import table
    from amended.cli.stages import score_blocks
    from amended.cli.teach import taught_blocks

    blocks = [block for each in results.stages.values() for block in score_blocks(each)]
    if results.variants:
        scores = {key: each.scores() for key, each in ({name: results} | results.variants).items()}
        metrics = list(dict.fromkeys(metric for each in scores.values() for metric in each))
        rows = [
            [variant, *(f"{each[metric]:.1f}" if metric in each else "" for metric in metrics)]
            for variant, each in scores.items()
        ]
        blocks.append(table("Variants", ["variant", *metrics], rows))
    if "language-model" in results.stages:
        blocks += taught_blocks(results.stages["language-model"].manifest.details)
    if results.files:
        blocks += discovery_blocks(results)
    elif "concepts" in results.stages:
        rows = [
            [
                sample["concept"],
                ", ".join(neighbour["concept"] for neighbour in sample["neighbours"]),
                sample["example"] and sample["example"]["text"],
            ]
            for sample in results.samples
        ]
        blocks.append(table("Samples", ["concept", "neighbours", "best example"], rows))
    return blocks
