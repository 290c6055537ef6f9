"""YAML, brought into one of the shapes that a table has in JSON."""

import re
from typing import Any

import yaml

from amended.errors import InputError
from amended.tables.columns import Roles
from amended.tables.references import Row

_NULLS = ("", "~", "null", "Null", "NULL")
_WRAPPERS = re.compile("glossary|terms|entries|definitions|words|concepts", re.IGNORECASE)
_MOST_GROWTH = 20
"""How many times its own size a file may hold through its references to anchors."""


def read_yaml(text: str, uri: str, roles: Roles, language: str) -> Any:
    """Every value is text, so `no`, `null` and `007` stay words. No tag is acted on."""
    entry = Roles("senses", roles.chosen)
    text = (
        re.sub(r"\A```\w*|```\s*\Z", "", text) if text.startswith("```") else text
    )  # From a chat.
    try:
        builder = _Builder(uri, _MOST_GROWTH * (len(text) + 1000), entry)
        documents = [builder.value(node) for node in yaml.compose_all(text, yaml.BaseLoader)]
    except (yaml.YAMLError, RecursionError) as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        place = f", in line {mark.line + 1}" if mark else ""
        raise InputError(f"{uri} is not valid YAML: {cause}{place}.") from error
    documents = [_unwrapped(each, entry) for each in documents if each]
    if len(documents) == 1 and isinstance(documents[0], dict):
        return documents[0]
    items = [item for each in documents for item in (each if isinstance(each, list) else [each])]
    return [row for item in items for row in _rows(item, entry, language)]


def with_roles(rows: list[Row], uri: str, roles: Roles) -> list[Row]:
    """Rows whose keys are named after their roles, with one definition each."""
    keys = list(dict.fromkeys(key for row in rows for key in row))
    positions = Roles("senses", roles.chosen).guess(keys)
    positions |= roles.by_name(keys, uri) if roles.chosen else {}
    renamed = {keys[at]: role for role, at in positions.items()}
    renamed |= {key: f"{key}_2" for key in keys if key in positions and key not in renamed}
    spread = []
    for given in rows:
        row = {renamed.get(key, key): value for key, value in given.items()}
        if isinstance(row.get("see"), str) and not row.get("definition"):
            row["definition"] = f"See {row.pop('see')}."
        definitions = row.get("definition")
        if isinstance(definitions, list) and definitions:
            spread += [row | {"definition": each} for each in definitions]
        else:
            spread.append(row)
    return spread


class _Builder:
    """Values from nodes. A library's would let a term's second entry replace its first."""

    def __init__(self, uri: str, room: int, entry: Roles) -> None:
        self._uri, self._room, self._entry = uri, room, entry

    def value(self, node: yaml.Node, is_word: bool = True) -> Any:
        self._room -= 1 + len(node.value)
        if self._room < 0:
            raise InputError(f"{self._uri} repeats its anchors too often to be a table.")
        if isinstance(node, yaml.ScalarNode):
            is_null = not node.style and node.value in _NULLS and not (is_word and node.value)
            return None if is_null else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item) for item in node.value]
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = str(self.value(key_node))
            value = self.value(value_node, "concept" in self._entry.match([key]))
            own[key] = [*_listed(own[key]), *_listed(value)] if key in own else value
        bases = [each for each in _listed(own.pop("<<", [])) if isinstance(each, dict)]
        return {key: value for each in (*bases[::-1], own) for key, value in each.items()}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _unwrapped(document: Any, entry: Roles) -> Any:
    """The entries under a key such as `glossary`, beside which there may be a title."""
    keys = list(filter(_WRAPPERS.fullmatch, document)) if isinstance(document, dict) else []
    if len(keys) != 1 or entry.is_header(list(document)):
        return document
    inner = document[keys[0]]
    is_entry = isinstance(inner, dict) and "definition" in entry.match(list(inner))
    has_rows = isinstance(inner, list) and (len(document) == 1 or dict in map(type, inner))
    return (
        _unwrapped(inner, entry) if has_rows or (type(inner) is dict and not is_entry) else document
    )


def _rows(item: Any, entry: Roles, language: str) -> list[Any]:
    """An item of a list can also be `bank: a lender`, or have its texts under `en`."""
    if not isinstance(item, dict):
        return [item]
    if isinstance(item.get(language), dict):
        return [{k: v for k, v in item.items() if not isinstance(v, dict)} | item[language]]
    if len(item) != 1 or "concept" in entry.match(list(item)):
        return [item]
    ((term, meanings),) = item.items()
    senses = (
        each if isinstance(each, dict) else {"definition": each} for each in _listed(meanings)
    )
    return [{"concept": term} | sense for sense in senses]
