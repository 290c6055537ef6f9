"""The text in a row's cell, which may be a list or lie inside an object."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import pyarrow as pa

from amended.tables.columns import Roles, normalise

_spelling = lru_cache(maxsize=1024)(normalise)


def split_path(names: Iterable[str], path: str) -> tuple[str | None, str]:
    """The name that a dotted path begins with, if any, and the rest. A name may hold dots too."""
    spellings = {_spelling(name): name for name in names}
    parts = path.split(".")
    for length in range(len(parts), 0, -1):
        if (name := spellings.get(_spelling(".".join(parts[:length])))) is not None:
            return name, ".".join(parts[length:])
    return None, path


def values_at(value: Any, path: str) -> list[Any]:
    """What a dotted path leads to. In a list it follows every item, unless a number picks one."""
    if not path or value is None:
        return [value]
    if isinstance(value, list):
        first, _, rest = path.partition(".")
        if first.isdecimal():
            return values_at(value[int(first)], rest) if int(first) < len(value) else []
        return [found for item in value for found in values_at(item, path)]
    name, rest = split_path(value if isinstance(value, dict) else (), path)
    return [] if name is None else values_at(value[name], rest)


def text_of(value: Any) -> str:
    """A list's items are paragraphs, and an object's text is the field with a name for text."""
    if isinstance(value, list):
        return "\n\n".join(filter(None, map(text_of, value)))
    if isinstance(value, dict):
        texts = (text_of(value[name]) for name in _text_fields(tuple(value)))
        return next(filter(None, texts), "")
    return value if isinstance(value, str) else ""


def sample_of(kind: pa.DataType) -> Any:
    """A value of a type in which every string is filled, to try a path on."""
    if pa.types.is_struct(kind):
        return {field.name: sample_of(field.type) for field in kind}
    if pa.types.is_dictionary(kind):
        return sample_of(kind.value_type)
    if pa.types.is_map(kind):
        return 0
    if pa.types.is_nested(kind):
        return [sample_of(kind.field(0).type)]
    return "text" if "string" in str(kind) else 0


@lru_cache(maxsize=1024)
def _text_fields(names: tuple[str, ...]) -> list[str]:
    roles = Roles("corpus", {})
    named = [name for name in names if "text" in roles.match([name])]
    return named + [name for name in names if name in ("parts", "value")]
