"""`amended tag`, and the flags of every command that has a tagger."""

import argparse
import itertools
import logging
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

from amended.cli import options

if TYPE_CHECKING:
    from amended.cli.printing import Reply
    from amended.pipeline.inputs import Inputs
    from amended.pipeline.stages.tag import TagCorpus
    from amended.senses.settings import TagSettings

logger = logging.getLogger(__name__)

MODEL_HELP = (
    f"{options.MODEL_HELP} (default: builtin:tagger, or builtin:multilingual with --language)"
)
CONTEXT_CHARACTERS = 36
LINES_AT_ONCE = 256


def add_parser(commands: options.Commands) -> None:
    """Add the command."""
    parser = options.add_command(
        commands,
        "tag",
        run,
        "give every occurrence of a glossary's words its sense",
        "amended tag manuals/ --glossary glossary.xlsx --out tags.csv\n"
        "  amended tag manuals/ --glossary glossary.xlsx --examples tags.csv --out better.csv",
    )
    parser.add_argument(
        "corpus",
        nargs="+",
        metavar="CORPUS",
        help="files, folders, globs or Hugging Face data sets",
    )
    add_tagger(parser)
    parser.add_argument("--model", help=MODEL_HELP)
    what = "a .csv, .jsonl or .html file, or a folder for Parquet (default: the terminal)"
    options.add_output(parser, what, required=False)


def add_tagger(
    parser: argparse.ArgumentParser, glossary: str | None = None, is_required: bool = True
) -> None:
    """What a tagger is made of, less its model, and the flags of any stage that reads tables."""
    parser.add_argument(
        "--glossary",
        required=is_required and not glossary,
        default=glossary,
        metavar="TABLE",
        help="words and their senses" + (f" (default: {glossary})" if glossary else ""),
    )
    parser.add_argument(
        "--examples", metavar="TABLE", help="labelled mentions, such as a corrected CSV of tags"
    )
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="P",
        help="the probability that a sense must reach; 0 takes the best "
        "(default: it must be likelier than that no sense fits)",
    )
    options.add_language(parser)
    options.add_columns(parser)
    options.add_data(parser)
    options.add_resources(parser)


def tagger_flags(arguments: argparse.Namespace) -> tuple["Inputs", "TagSettings"]:
    """What `add_tagger`'s flags say about reading and about tagging."""
    from amended.pipeline.inputs import Inputs
    from amended.senses.settings import TagSettings

    inputs = Inputs(arguments.data, options.columns(arguments), arguments.language)
    return inputs, options.settings(TagSettings, arguments)


def run(arguments: argparse.Namespace) -> "Reply":
    """Tag to the terminal, to one file or to a folder."""
    from amended.cli.stages import run_stage, run_to_file
    from amended.pipeline.stages.tag import TagCorpus
    from amended.senses import single_file

    inputs, tagging = tagger_flags(arguments)
    sources = (arguments.corpus, arguments.glossary, arguments.examples, arguments.model)
    stage = TagCorpus(inputs, *sources, tagging)
    if arguments.out is None:
        return _show(stage, arguments.json)
    if single_file.is_single_file(arguments.out):
        file = single_file.SingleFile(arguments.out, arguments.overwrite)
        reply = run_to_file(arguments, stage, file)
        file.write(stage.corrections_maker())
        return reply
    return run_stage(arguments, stage)[1]


def _show(stage: "TagCorpus", as_json: bool) -> "Reply":
    """Lines appear as they are tagged. Nothing is stored, so neither Ray nor MLflow is needed."""
    from amended.cli import printing
    from amended.corpora.planning import place_shards
    from amended.pipeline import unreadable
    from amended.pipeline.stages.tag import closing_line
    from amended.senses.rows import tag_shards
    from amended.text.mentions import Mention

    stage.check()
    tagger = stage.tagger_maker()()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    files = itertools.groupby(stage.corpus.shards(), lambda shard: shard.name)
    shards = (shard for _, file in files for shard in place_shards(list(file)))
    labelled: set[Mention] = set()

    def noted(row: dict[str, Any]) -> dict[str, Any]:
        if row["checked"]:
            labelled.add(Mention(row["text"], row["start"], row["end"]))
        return row

    rows = map(noted, tag_shards(tagger, shards, counts))
    reply, total = printing.Reply({"tags": list(rows) if as_json else []}), 0
    while lines := list(map(_line, itertools.islice(rows, LINES_AT_ONCE))):
        printing.show(printing.Reply(blocks=["\n".join(lines)]), as_json=False)
        total += len(lines)
    with_text = {name for name, each in counts.items() if each["read"]}
    everything = Counter[str]()
    for each in counts.values():
        everything.update(each)
    account = unreadable.take_account(stage.corpus, everything, with_text)
    unreadable.report(account.lines)
    reply.data |= {"unreadable": account.lines} if account.lines else {}
    if stage.labels():
        reply.data["labels_unmatched"] = stage.count_unmatched(labelled)
    logger.info("%s.", closing_line(total + len(reply.data["tags"]), account.details | reply.data))
    reply.blocks += [] if total else ["None of the glossary's words is in the corpus."]
    return reply


def _line(row: dict[str, Any]) -> str:
    """The word in its context, at the same column in every line."""
    text, start, end, width = row["text"], row["start"], row["end"], CONTEXT_CHARACTERS
    before, after = text[:start][-width:], f"[{text[start:end]}]{text[end:]}"[: width + 8]
    sense = (
        f"{row['sense_id']} {(row['definition'] or '')[:width]}" if row["sense_id"] else "(none)"
    )
    title = "" if row["document"] == row["file"] else f" ({row['document']})"
    place = f"{row['file']}{title}:{row['line']}"
    line = f"{before:>{width}}{after:<{width + 8}}  {row['probability']:4.0%} {sense}  {place}"
    return line.replace("\n", " ")
