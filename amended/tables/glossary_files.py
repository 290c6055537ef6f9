"""A glossary written for a spreadsheet, a terminology tool, a thesaurus or a site."""

import io
from collections.abc import Callable
from pathlib import PurePosixPath

import pyarrow as pa

from amended.errors import InputError
from amended.tables.aliases import join_aliases
from amended.tables.entries import count_text, entries_of
from amended.tables.glossaries import SENSES, other_columns
from amended.tables.glossary_pages import markdown_page
from amended.tables.tbx import write_tbx
from amended.tables.writing import write_csv

Writer = Callable[[pa.Table, str], bytes]
"""Takes a table that was read as `senses`, and its language."""


def writer_for(uri: str) -> Writer:
    """The writer that a file's ending asks for."""
    writers: dict[str, Writer] = {
        ".csv": _csv,
        ".tbx": lambda table, language: write_tbx(entries_of(table), language),
        ".ttl": _skos,
        ".md": lambda table, _: markdown_page(entries_of(table)).encode(),
    }
    if not (writer := writers.get(PurePosixPath(uri).suffix.lower())):
        raise InputError(f"--out {uri}: give a .csv, .tbx, .ttl (SKOS) or .md file.")
    return writer


def _csv(table: pa.Table, _language: str) -> bytes:
    columns = {name: table[name] for name in (*SENSES.names, *other_columns(table))}
    columns["aliases"] = [join_aliases(each or []) or None for each in table["aliases"].to_pylist()]
    columns["count"] = [count_text(each) or None for each in table["count"].to_pylist()]
    cells, file = pa.table(columns), io.BytesIO()
    write_csv(cells.schema, [cells], file)
    return file.getvalue()


def _skos(table: pa.Table, language: str) -> bytes:
    from amended.tables.rdf.glossary import write_skos  # rdflib is slow to import.

    return write_skos(entries_of(table), language.replace("_", "-"))
