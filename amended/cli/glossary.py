"""`amended glossary`."""

import argparse
import json
import os
import textwrap
from typing import TYPE_CHECKING, Any

from amended.cli import options
from amended.errors import InputError

if TYPE_CHECKING:
    from amended.cli.printing import Reply
    from amended.senses.glossary import Glossary
    from amended.senses.troubles import Trouble
    from amended.tables.reading import Rows

SENSES_SHOWN, TROUBLES_SHOWN, CHARACTERS_SHOWN = 200, 50, 70


def add_parser(commands: options.Commands) -> None:
    """Add the command."""
    parser = options.add_command(
        commands,
        "glossary",
        run,
        "show how a glossary is read and what will cause trouble, or convert it",
        "amended glossary docs/glossary.rst\n  amended glossary terms.tbx --out glossary.csv",
    )
    parser.add_argument(
        "glossary",
        metavar="FILE",
        help="a table, TBX, SKOS, YAML, a Sphinx glossary, or an HTML or Markdown definition list",
    )
    options.add_output(parser, "a .csv, .tbx, .ttl (SKOS) or .md file", required=False)
    parser.add_argument(
        "--language", default="en", metavar="CODE", help="the terms' language (default: en)"
    )
    options.add_columns(parser)
    options.add_data(parser)


def run(arguments: argparse.Namespace) -> "Reply":
    """Read and check the glossary, and write it if asked."""
    from amended import catalogue
    from amended.cli.printing import Reply
    from amended.senses.glossary import Glossary
    from amended.senses.troubles import find_troubles
    from amended.storage import uris
    from amended.tables.glossaries import other_columns
    from amended.tables.glossary_files import writer_for

    source, language = arguments.glossary, arguments.language
    write = arguments.out and writer_for(arguments.out)
    rows = catalogue.load(source, "senses", arguments.data, options.columns(arguments), language)
    out = arguments.out and _checked_out(arguments)
    glossary = Glossary(rows.table, language, strict=False)
    troubles = find_troubles(glossary)
    data: dict[str, Any] = {
        "terms": len({sense.concept for sense in glossary.senses}),
        "senses": [
            sense.row() | {"aliases": sense.aliases, "examples": [e.text for e in sense.examples]}
            for sense in glossary.senses
        ],
        "other_columns": other_columns(rows.table),
        "troubles": [trouble._asdict() for trouble in troubles],
        "rejected": rows.rejected.to_pylist(),
    }
    blocks = [] if out else _senses(glossary)
    blocks += [*_rejected(rows), *_troubles(troubles), _summary(data)]
    if out:
        uris.write_bytes(out, write(rows.table, language))
        data["out"] = out
        blocks.append(f"Wrote {out}.")
    return Reply(data, blocks)


def _checked_out(arguments: argparse.Namespace) -> str:
    from amended import catalogue
    from amended.storage import uris
    from amended.storage.outputs import check_file_target

    out = uris.resolve(arguments.out)
    read = (
        f for uri in catalogue.locate(arguments.glossary, arguments.data) for f in uris.expand(uri)
    )
    if os.path.realpath(out) in {os.path.realpath(file.uri) for file in read}:
        raise InputError(f"{out} is the glossary that is read. Choose another --out.")
    check_file_target(out, arguments.overwrite)
    return out


def _senses(glossary: "Glossary") -> list[Any]:
    from amended.cli.printing import table

    rows = [
        (s.concept, "; ".join(s.aliases), _short(s.definition), len(s.examples) or None)
        for s in glossary.senses[:SENSES_SHOWN]
    ]
    shown = table(None, ["term", "aliases", "definition", "examples"], rows)
    return [shown, *_rest(len(glossary.senses) - len(rows))]


def _rejected(rows: "Rows") -> list[Any]:
    from amended.cli.printing import table

    cells = [
        (row["row"], row["reason"], _short(_cells(row["content"])))
        for row in rows.rejected[:TROUBLES_SHOWN].to_pylist()
    ]
    shown = table("Rows that were set aside", ["row", "cause", "content"], cells)
    return [shown, *_rest(len(rows.rejected) - len(cells))] if cells else []


def _cells(content: str) -> str:
    try:
        row = json.loads(content)
    except ValueError:
        return content
    cells = row.values() if isinstance(row, dict) else row if isinstance(row, list) else [row]
    return ", ".join(str(cell) for cell in cells if cell)


def _troubles(troubles: "list[Trouble]") -> list[str]:
    from amended.senses.troubles import ADVICE

    lines = []
    for kind, advice in ADVICE.items():
        own = [each for each in troubles if each.kind == kind]
        is_list = kind in ("no definition", "everyday word")
        shown = own[: SENSES_SHOWN if is_list else TROUBLES_SHOWN]
        items = [f"{t.concept} ({t.detail})" if t.detail else t.concept for t in shown]
        items = textwrap.wrap(", ".join(items), 96, break_on_hyphens=False) if is_list else items
        if own:
            indented = (f"  {item}" for item in (*items, *_rest(len(own) - len(shown))))
            lines += [f"{kind.capitalize()} ({len(own):,}). {advice}", *indented, ""]
    return lines


def _summary(data: dict[str, Any]) -> str:
    aliases = {alias for sense in data["senses"] for alias in sense["aliases"]}
    line = f"Terms: {data['terms']:,}. Senses: {len(data['senses']):,}. Aliases: {len(aliases):,}."
    others = ", ".join(data["other_columns"])
    return f"{line} Other columns: {others}." if others else line


def _short(text: str | None) -> str:
    text = text or ""
    return text if len(text) <= CHARACTERS_SHOWN else f"{text[: CHARACTERS_SHOWN - 1]}…"


def _rest(count: int) -> list[str]:
    return [f"And {count:,} more, which --json lists."] if count else []
