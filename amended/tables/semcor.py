"""SemCor, whose sentences are lists of tokens with WordNet's sense keys, as labelled mentions."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from xml.etree import ElementTree

import pyarrow as pa

from amended.errors import InputError
from amended.storage import files, uris

_CLITIC = re.compile(r"n't|'(?:s|re|ve|ll|d|m)|[,.;:!?%)\]]|''", re.IGNORECASE)
_SPELLINGS = {"``": '"', "''": '"', "-LRB-": "(", "-RRB-": ")"}
COLUMNS = pa.schema(
    [(name, pa.string()) for name in ("concept", "sense_id", "text")]
    + [("start", pa.int64()), ("end", pa.int64()), ("source", pa.string())]
)


def detokenise(tokens: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
    """A treebank's tokens as people write them, and the span of each."""
    spans: list[tuple[int, int]] = []
    text, is_open = "", True
    for token in tokens:
        word = _SPELLINGS.get(token, token.replace("_", " "))
        text += word if is_open or _CLITIC.fullmatch(token) else f" {word}"
        if token == "n't" and spans:  # "did" is no word of "didn't".
            spans[-1] = (spans[-1][0], len(text))
        spans.append((len(text) - len(word), len(text)))
        is_open = token in ("``", "(", "[", "$", "-LRB-")
    return text, spans


def mentions(lines: Iterable[bytes], uri: str) -> pa.Table:
    """A row for each tag, less the names that are tagged `person`, `group` or `location`.

    Where every content word is tagged, one untagged word of each sentence is a row with no sense.
    """
    rows = []
    for number, line in enumerate(lines, 1):
        try:
            rows += _rows(json.loads(line)) if line.strip() else []
        except (ValueError, KeyError, IndexError, TypeError) as error:
            raise InputError(f"{uri}, row {number}: not a sentence of SemCor.") from error
    return _table(rows)


def from_archive(uri: str) -> pa.Table:
    """The same rows from NLTK's `semcor.zip`, which has an XML file for each document."""
    rows = []
    with files.naming_damage(uri), zipfile.ZipFile(io.BytesIO(uris.read_bytes(uri))) as archive:
        for name in sorted(archive.namelist()):
            if found := re.search(r"(brown[12v])/tagfiles/(.+)\.xml$", name):
                for sentence in ElementTree.fromstring(archive.read(name)).iter("s"):
                    rows += _rows(_sentence(sentence) | {"doc": "/".join(found.groups())})
    if not rows:
        raise InputError(f"{uri} has none of SemCor's tagged files.")
    return _table(rows)


def _sentence(element: ElementTree.Element) -> dict:
    tags = [
        {"index": index, "lemma": token.get("lemma"), "pos": token.get("pos")}
        | {"keys": [f"{token.get('lemma')}%{each}" for each in token.get("lexsn", "").split(";")]}
        for index, token in enumerate(element)
        if token.get("lemma") and token.get("lexsn")
    ]
    return {"tokens": [token.text or "" for token in element], "tags": tags}


def _table(rows: list[tuple]) -> pa.Table:
    return pa.table([[row[at] for row in rows] for at in range(len(COLUMNS))], schema=COLUMNS)


def _rows(sentence: dict) -> list[tuple]:
    tokens, document = sentence["tokens"], sentence["doc"]
    text, spans = detokenise(tokens)
    senses = {
        tag["index"]: (tag["keys"][0].partition("%")[0].replace("_", " "), tag["keys"][0])
        for tag in sentence["tags"]
        if tag["keys"]
        and not (tag["pos"] == "NNP" and tag["lemma"] in ("person", "group", "location"))
    }
    tagged = {tag["index"] for tag in sentence["tags"]}
    untagged = [at for at, token in enumerate(tokens) if token.isalpha() and at not in tagged]
    if untagged and not document.startswith("brownv"):  # That part has only its verbs tagged.
        at = untagged[zlib.crc32(text.encode()) % len(untagged)]
        senses[at] = (tokens[at].lower(), None)
    return [(*senses[at], text, *spans[at], document) for at in sorted(senses)]
