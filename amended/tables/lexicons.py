"""Lexical resources as their publishers ship them.

CODWOE and most of Urban Dictionary need nothing here: `columns` knows their headers.
"""

import ast
import tarfile
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from amended.storage import files, uris
from amended.tables import semcor, wordnet
from amended.tables.columns import Roles, normalise
from amended.tables.sheets import Rejection, Sheet, from_table

# Worded as in the pairs that the AMenDeD authors published.
CONCEPTNET_RELATIONS = {
    b"/r/IsA": "",
    b"/r/HasProperty": "",
    b"/r/PartOf": "part of ",
    b"/r/AtLocation": "located in ",
    b"/r/UsedFor": "used for ",
}
WORDNET_FILES = {"data.noun": "n", "data.verb": "v", "data.adj": "a", "data.adv": "r"}
_UNREPRESENTATIVE = ("urban", "sci_def")
_SLANG_PLACEHOLDER = "[*SLANGAAAP*]"


def is_conceptnet(uri: str) -> bool:
    """Whether the file holds ConceptNet's assertions, which are tab-separated but named CSV."""
    return files.head(uri, 16).startswith(b"/a/[/r/")


def read_conceptnet(uri: str, roles: Roles, language: str) -> Sheet:
    """The edges that say a property of a concept. Streamed, as the whole file is 10 GB."""
    prefix = f"/c/{language}/".encode()
    concepts, properties, numbers, rejected = [], [], [], []
    skipped: Counter[str] = Counter()
    with files.open_bytes(uri) as stream:
        for number, line in enumerate(files.lines(stream, uri), 1):
            fields = line.split(b"\t", 4)
            if len(fields) < 5:
                if content := line.decode(errors="replace").strip():
                    rejected.append(Rejection(uri, number, "not a ConceptNet edge", content))
            elif fields[1] not in CONCEPTNET_RELATIONS:
                skipped["another relation"] += 1
            elif not (fields[2].startswith(prefix) and fields[3].startswith(prefix)):
                skipped["another language"] += 1
            else:
                start, end = (node.split(b"/")[3].decode(errors="replace") for node in fields[2:4])
                concepts.append(start.replace("_", " "))
                properties.append(CONCEPTNET_RELATIONS[fields[1]] + end.replace("_", " "))
                numbers.append(number)
    table = pa.table({"concept": concepts, "property": properties})
    sheet = from_table(table, uri, Roles(roles.kind, {}))
    sheet.numbers, sheet.skipped, sheet.rejected = np.array(numbers, np.int64), skipped, rejected
    return sheet


def is_wordnet(uri: str) -> bool:
    """Whether this is one of WordNet's `data.*` files, or an archive that should hold them."""
    return files.name(uri) in WORDNET_FILES or files.suffix(uri) == ".tar" or uri.endswith(".tgz")


def read_wordnet(uri: str, roles: Roles) -> list[Sheet]:
    """A row for each word of each synset; as mentions, a row for each example too."""
    name, folder = files.name(uri), uri.rpartition("/")[0]
    index = uris.join(folder, wordnet.INDEX)
    if roles.kind == "senses" and name in WORDNET_FILES and uris.exists(index):
        if name != "data.noun":  # A folder's files are read together, once.
            return []
        places = (uris.join(folder, each) for each in (*WORDNET_FILES, wordnet.INDEX))
        contents = {place: lines for each in places for place, lines in _wordnet_files(each)}
    else:
        contents = dict(_wordnet_files(uri))
    named = {files.name(place): place for place in contents}
    if roles.kind == "senses" and wordnet.INDEX in named:
        lines = {
            n: [line.decode(errors="replace") for line in contents[p]] for n, p in named.items()
        }
        return [from_table(wordnet.senses(lines, uri), uri, Roles(roles.kind, {}))]
    return [
        _wordnet_sheet(contents[named[n]], named[n], roles) for n in WORDNET_FILES if n in named
    ]


def _wordnet_files(uri: str) -> Iterator[tuple[str, list[bytes]]]:
    """The place and lines of one of the database's files, or of each in an archive."""
    wanted = (*WORDNET_FILES, wordnet.INDEX)
    with files.open_bytes(uri) as stream:
        if files.name(uri) in wanted:
            yield uri, list(files.lines(stream, uri))
            return
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                if files.name(member.name) in wanted and member.isfile():
                    place = f"{uri}/{member.name}"
                    yield place, list(files.lines(archive.extractfile(member), place))  # type: ignore[arg-type]
        while stream.read(files.BLOCK_BYTES):  # The checksum comes last.
            pass


def _wordnet_sheet(lines: Iterable[bytes], file: str, roles: Roles) -> Sheet:
    rows, numbers, rejected = [], [], []
    for number, encoded in enumerate(lines, 1):
        line = encoded.decode(errors="replace")
        if line.startswith("  ") or not line.strip():  # The licence.
            continue
        try:
            senses = list(_senses(line, every_example=roles.kind == "mentions"))
        except (ValueError, IndexError):
            rejected.append(Rejection(file, number, "not a WordNet synset", line.rstrip()))
            continue
        rows += senses
        numbers += [number] * len(senses)
    names = ["concept", "definition", "sense_id", "example"]
    table = pa.table([pa.array([row[i] for row in rows], pa.string()) for i in range(4)], names)
    sheet = from_table(table, file, Roles(roles.kind, {}))
    sheet.numbers, sheet.rejected = np.array(numbers, np.int64), rejected
    return sheet


def _senses(line: str, every_example: bool) -> Iterator[tuple[str, str, str, str | None]]:
    synset = wordnet.Synset.parse(line)
    for word in synset.words:
        own: list[str | None] = [*synset.examples_of(word)]
        for example in (own if every_example else own[:1]) or [None]:
            yield word, synset.definition, f"{synset.offset}-{synset.letter}", example


def is_semcor(uri: str) -> bool:
    """Whether the file holds SemCor's sentences as JSON Lines, each with its tokens and tags."""
    return files.head(uri, 16).startswith(b'{"doc":"brown')


def read_semcor(uri: str, roles: Roles) -> Sheet:
    """A row for each tagged word."""
    with files.open_bytes(uri) as stream:
        return from_table(
            semcor.mentions(files.lines(stream, uri), uri), uri, Roles(roles.kind, {})
        )


def adapt(sheet: Sheet, kind: str) -> None:
    """Undo what 3D-EX and the Urban Dictionary sets do to their columns."""
    names = [normalise(name) for name in sheet.table.column_names]
    example = sheet.positions.get("text" if kind == "mentions" else "example")
    if example is None:
        return
    column = sheet.table.column_names[example]
    if names[example] == "usage_context":
        words = sheet.table.column(sheet.positions["concept"]).to_pylist()
        pairs = zip(words, sheet.table[column].to_pylist(), strict=True)
        filled = [text and text.replace(_SLANG_PLACEHOLDER, word or "") for word, text in pairs]
        sheet.put(column, pa.array(filled, pa.string()))
    for origin in {"dataset_name", "datasets_list"} & set(names):
        _spread_3dex(sheet, column, names.index(origin), keep_all=kind == "dictionary")


def _spread_3dex(sheet: Sheet, column: str, origin: int, keep_all: bool) -> None:
    """Give each example a row, less those that the paper omits as unrepresentative."""
    rows: list[int] = []
    kept: list[str | None] = []
    omitted = []
    is_unified = normalise(column) == "examples_list"
    cells = zip(
        sheet.table[column].to_pylist(), sheet.table.column(origin).to_pylist(), strict=True
    )
    for row, (cell, origins) in enumerate(cells):
        examples = _listed(cell) if is_unified else [cell] * bool(cell)
        unwanted = [normalise(name).startswith(_UNREPRESENTATIVE) for name in _listed(origins)]
        if len(unwanted) != len(examples):  # Then nothing says which example came from where.
            unwanted = [any(unwanted)] * len(examples)
        wanted = [e for e, omit in zip(examples, unwanted, strict=True) if keep_all or not omit]
        rows += [row] * (len(wanted) or 1)
        kept += wanted or [None]
        omitted += [bool(examples) and not wanted] * (len(wanted) or 1)
    sheet.take(rows)
    sheet.put(column, pa.array(kept, pa.string()))
    if "text" in sheet.positions:
        sheet.skip(omitted, "Urban Dictionary or Sci-Definition example")


def _listed(cell: str | list[str] | None) -> list[str]:
    """The items of a cell that holds a Python list, as pandas writes one."""
    if not isinstance(cell, str):
        return cell or []
    try:
        items = ast.literal_eval(cell) if cell.startswith(("[", "{")) else [cell]
        return [item for item in items if isinstance(item, str) and item]
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return [cell]
