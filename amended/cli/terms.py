"""`amended terms` and `amended evaluate terms`."""

import argparse
from typing import TYPE_CHECKING, Any

from amended.cli import options
from amended.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from amended.cli.printing import Reply
    from amended.pipeline.inputs import Inputs
    from amended.terms.settings import TermSettings

CORPUS_HELP = "files, folders, globs or Hugging Face data sets"
TERMS_SHOWN, DEFINITION_CHARACTERS = 12, 80


def add_parser(commands: options.Commands) -> None:
    """Add the command."""
    parser = options.add_command(
        commands,
        "terms",
        run,
        "draft a glossary of a corpus's terms, with the corpus's own definitions",
        "amended terms manuals/ --out terms.csv\n"
        "  amended terms manuals/ --glossary glossary.xlsx --top 100 --out missing.csv",
    )
    parser.add_argument("corpus", nargs="+", metavar="CORPUS", help=CORPUS_HELP)
    parser.add_argument("--glossary", metavar="TABLE", help="terms to leave out")
    options.add_output(parser, "a .csv file")
    _add_flags(parser)


def add_benchmark(benchmarks: options.Commands) -> None:
    """Add `evaluate terms`."""
    parser = options.add_command(
        benchmarks,
        "terms",
        evaluate,
        "score the terms that are found in a corpus against your own list",
        "amended evaluate terms glossary.xlsx --corpus manuals/",
    )
    parser.add_argument("gold", metavar="GOLD", help="a list of terms, or a glossary")
    parser.add_argument("--corpus", required=True, action="extend", nargs="+", help=CORPUS_HELP)
    options.add_output(parser, "a folder for the scores and predictions", required=False)
    _add_flags(parser)


def _add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--top", type=int, metavar="N", help="how many terms (default: all the likely ones)"
    )
    parser.add_argument("--model", help=f"{options.MODEL_HELP} (default: builtin:fast)")
    options.add_language(parser)
    options.add_columns(parser)
    options.add_data(parser)
    options.add_resources(parser)


def _flags(arguments: argparse.Namespace) -> tuple["Inputs", "TermSettings"]:
    from amended.pipeline.inputs import Inputs
    from amended.terms.settings import TermSettings

    inputs = Inputs(arguments.data, options.columns(arguments), arguments.language)
    return inputs, options.settings(TermSettings, arguments)


def run(arguments: argparse.Namespace) -> "Reply":
    """Write the glossary, and show how it begins."""
    from amended.cli.stages import run_to_file
    from amended.pipeline.stages.terms import FindTerms
    from amended.storage.parquet import read_table
    from amended.terms.file import TermsFile

    if not arguments.out.lower().endswith(".csv"):
        raise InputError(f"--out {arguments.out}: give a .csv file.")
    inputs, settings = _flags(arguments)
    stage = FindTerms(inputs, arguments.corpus, arguments.glossary, arguments.model, settings)
    file = TermsFile(arguments.out, arguments.overwrite)
    reply = run_to_file(arguments, stage, file)
    file.save()
    reply.blocks[:0] = terms_blocks(read_table(file.parts), reply.data)
    return reply


def terms_blocks(terms: "pa.Table", details: dict[str, Any]) -> list[Any]:
    """The first terms, and where the definitions came from."""
    from amended.cli.printing import table

    if not len(terms):
        return ["The glossary has every term that was found."]
    rows = [
        [row["concept"], row["count"], (row["definition"] or "")[:DEFINITION_CHARACTERS]]
        for row in terms[:TERMS_SHOWN].to_pylist()
    ]
    title = (
        f"Terms: {len(terms):,}. Defined by the corpus: {details['quoted']:,}. "
        f"By the dictionary: {details['from_dictionary']:,}."
    )
    return [table(title, ["term", "uses", "definition"], rows)]


def evaluate(arguments: argparse.Namespace) -> "Reply":
    """Score the terms, beside the baselines."""
    from amended.cli.stages import run_stage
    from amended.pipeline.stages.terms import EvaluateTerms

    inputs, settings = _flags(arguments)
    stage = EvaluateTerms(inputs, arguments.gold, arguments.corpus, arguments.model, settings)
    return run_stage(arguments, stage)[1]
