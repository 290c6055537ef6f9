"""`amended suggest`, and `amended evaluate ontology`, which measures the model behind it."""

import argparse
from typing import TYPE_CHECKING

from amended.cli import options

if TYPE_CHECKING:
    from amended.cli.printing import Reply

CORPUS_HELP = "text in which to look for mentions of the names: a file, a folder or a glob"
PER_CONCEPT_HELP = "the most mentions to embed for each concept"


def add_parser(commands: options.Commands) -> None:
    """Add the command."""
    parser = options.add_command(
        commands,
        "suggest",
        run,
        "rank the axioms that an ontology lacks, and place new terms in it",
        "amended suggest example-ontology --model builtin:small --out suggestions.csv",
    )
    parser.add_argument(
        "ontology", metavar="ONTOLOGY", help="OWL, RDFS or SKOS in RDF/XML or Turtle"
    )
    parser.add_argument("--model", required=True, help=options.MODEL_HELP)
    options.add_output(parser, "a .csv file to review, or a .ttl file of first choices to import")
    parser.add_argument("--corpus", metavar="URI", help=CORPUS_HELP)
    parser.add_argument("--per-concept", type=int, metavar="N", help=PER_CONCEPT_HELP)
    parser.add_argument("--terms", metavar="TABLE", help="new terms to place, with any definitions")
    parser.add_argument(
        "--language", metavar="CODE", help="of the labels to use, and of the corpus (default: en)"
    )
    parser.add_argument(
        "--min-score", type=float, default=0, metavar="P", help="leave out what scores lower"
    )
    options.add_columns(parser)
    options.add_data(parser)
    options.add_resources(parser)


def run(arguments: argparse.Namespace) -> "Reply":
    """Write the suggestions, and show the best of them and what could not be used."""
    from amended.cli.printing import table
    from amended.cli.stages import run_stage
    from amended.mining.settings import MiningSettings
    from amended.pipeline.inputs import Inputs
    from amended.pipeline.name_mentions import NameMentions
    from amended.pipeline.stages.suggest import Suggest

    mining = options.settings(MiningSettings, arguments)
    inputs = Inputs(arguments.data, options.columns(arguments), mining.language)
    stage = Suggest(
        inputs,
        arguments.ontology,
        arguments.model,
        arguments.out,
        NameMentions(inputs, mining, arguments.corpus),
        arguments.terms,
        arguments.min_score,
        arguments.overwrite,
    )
    finished, reply = run_stage(arguments, stage, to_folder=False)
    details = finished.manifest.details
    unused = details["unused_axioms"]
    header = ["score", "concept", "parent", "evidence"]
    mentioned = f" {details['concepts_with_mentions']:,} had mentions." if arguments.corpus else ""
    reply.blocks[:0] = [
        table(
            "best suggestions", header, [[row[key] for key in header] for row in details["best"]]
        ),
        f"Read {details['concepts']:,} concepts and {details['links']:,} links.{mentioned} "
        f"{sum(unused.values()):,} axioms could not be used, or only in part.",
        *([table(None, ["not used", "axioms"], sorted(unused.items()))] if unused else []),
        f"Results: {details['file']} ({finished.manifest.rows.written:,} suggestions)",
    ]
    reply.data["out"] = reply.data.pop("file")
    return reply


def add_benchmark(benchmarks: options.Commands) -> None:
    """Add `ontology` to the benchmarks of `amended evaluate`."""
    parser = options.add_command(
        benchmarks,
        "ontology",
        run_benchmark,
        "predict the rules that are missing from each fold of an ontology",
        "amended evaluate ontology wine-folds --model builtin:small",
    )
    options.add_benchmark(parser)
    parser.add_argument(
        "--method",
        choices=["ranker", "rgcn"],
        help="the model behind `amended suggest` (the default), or the paper's R-GCN",
    )
    parser.add_argument("--seeds", type=int, metavar="N", help="runs of each fold (default: 1)")
    parser.add_argument("--folds", type=int, metavar="N", help="score only the first N folds")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--corpus", metavar="URI", help=CORPUS_HELP)
    source.add_argument("--mentions", metavar="TABLE", help="mentions that are already mined")
    parser.add_argument("--per-concept", type=int, metavar="N", help=PER_CONCEPT_HELP)
    parser.add_argument(
        "--strategy",
        choices=["name", "mean", "nearest"],
        help="as in `amended concepts` (default: nearest if there are mentions, else name)",
    )
    parser.add_argument("--k", type=int, metavar="N", help="as in `amended concepts`")
    parser.add_argument(
        "--drop-idiosyncratic", action="store_true", help="as in `amended concepts`"
    )
    options.add_columns(parser)


def run_benchmark(arguments: argparse.Namespace) -> "Reply":
    """Score one method on every fold, beside the baselines."""
    from amended.cli.stages import run_stage
    from amended.concepts.settings import ConceptSettings
    from amended.mining.settings import MiningSettings
    from amended.ontology.settings import BenchmarkSettings
    from amended.pipeline.inputs import Inputs
    from amended.pipeline.name_mentions import NameMentions
    from amended.pipeline.stages.ontology import EvaluateOntology

    inputs = Inputs(arguments.data, options.columns(arguments))
    mining = options.settings(MiningSettings, arguments)
    mentions = NameMentions(inputs, mining, arguments.corpus, arguments.mentions)
    arguments.strategy = arguments.strategy or (None if mentions.source else "name")
    stage = EvaluateOntology(
        inputs,
        arguments.questions,
        arguments.model,
        options.settings(BenchmarkSettings, arguments),
        options.settings(ConceptSettings, arguments),
        mentions,
    )
    return run_stage(arguments, stage)[1]
