"""`amended link`."""

import argparse
import dataclasses
import logging
from typing import TYPE_CHECKING

from amended.cli import options
from amended.cli.tag import MODEL_HELP

if TYPE_CHECKING:
    from amended.cli.printing import Reply

logger = logging.getLogger(__name__)

SURE = 0.8
"""docs/results/finding-and-reviewing.md has what this keeps, and what it lets through."""


def add_parser(commands: options.Commands) -> None:
    """Add the command."""
    parser = options.add_command(
        commands,
        "link",
        run,
        "copy documents, with links from their terms to the glossary",
        "amended link docs/ --glossary glossary.csv --out linked/\n"
        "  amended link docs/ --glossary terms.html --url '/terms.html#{anchor}' --out linked/",
    )
    add = parser.add_argument
    add("corpus", nargs="+", metavar="CORPUS", help="folders of Markdown, HTML or reStructuredText")
    add("--glossary", required=True, metavar="TABLE", help="words and their senses")
    add("--examples", metavar="TABLE", help="labelled mentions, such as a corrected CSV of tags")
    add("--every", action="store_true", help="link every use (default: the first in each section)")
    add(
        "--url",
        metavar="TEMPLATE",
        help="the address of an entry on your own page, with {concept}, {sense_id}, {slug} or "
        "{anchor} in it (default: write a page)",
    )
    add(
        "--threshold",
        type=float,
        default=SURE,
        metavar="P",
        help=f"the probability that a sense must reach to be linked (default: {SURE})",
    )
    add("--model", help=MODEL_HELP)
    add("--language", default="en", metavar="CODE", help="the text's language (default: en)")
    options.add_output(parser, "the folder for the copy")
    options.add_columns(parser)
    options.add_data(parser)


def run(arguments: argparse.Namespace) -> "Reply":
    """Tag in this process, and write the copy."""
    from amended import catalogue
    from amended.cli.printing import Reply
    from amended.linking.site import Site
    from amended.senses.glossary import Glossary
    from amended.senses.tagger import Tagger
    from amended.storage.manifest import data_files
    from amended.tables.entries import entries_of

    root, language = arguments.data, arguments.language
    columns = options.columns(arguments)
    table = catalogue.load(arguments.glossary, "senses", root, columns, language).table
    given = arguments.examples
    examples = catalogue.load(given, "examples", root, language=language).table if given else None
    read = [file for uri in catalogue.locate(arguments.glossary, root) for file in data_files(uri)]
    sources = [uri for source in arguments.corpus for uri in catalogue.locate(source, root)]
    site = Site(sources, arguments.out, read, arguments.url, arguments.overwrite)
    glossary = Glossary(table, language)
    tagger = Tagger(glossary, arguments.model, examples, language, arguments.threshold)
    outcome = site.link(tagger, entries_of(table), arguments.every)

    if outcome.unreadable:
        logger.warning("Copied without links:%s", "".join(f"\n  {n}" for n in outcome.unreadable))
    total, changed = sum(outcome.links.values()), sum(map(bool, outcome.links.values()))
    data = dataclasses.asdict(outcome) | {"links": total, "by_file": outcome.links}
    lines = [
        f"Links added: {total:,}, in {changed:,} of {len(outcome.links):,} documents.",
        f"Matches: {outcome.uses:,}, of which {outcome.unsure:,} are other uses or doubtful.",
        *(f"Glossary: {site.copy.out}/{page}" for page in outcome.pages),
        f"Results: {site.copy.out}",
    ]
    return Reply(data | {"out": site.copy.out}, ["\n".join(lines)])
