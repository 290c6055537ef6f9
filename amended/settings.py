"""The base of every group of settings."""

import difflib
import typing
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from amended.errors import InputError

SomeSettings = TypeVar("SomeSettings", bound="Settings")


class Settings(BaseModel):
    """Immutable settings that refuse unknown keys. A field's docstring is its description."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


def parse(kind: type[SomeSettings], values: Mapping[str, Any], origin: str = "") -> SomeSettings:
    """Validate what a user typed, naming every bad key and what may have been meant."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = [_explain(kind, problem) for problem in error.errors()]
        raise InputError((f"{origin}: " if origin else "") + " ".join(problems)) from None


def _explain(kind: type[Settings], problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] == "extra_forbidden":
        known = _keys(kind, problem["loc"][:-1])
        close = difflib.get_close_matches(str(problem["loc"][-1]), known, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"The keys there are {', '.join(known)}."
        return f"Unknown key {key}. {hint}"
    if isinstance(problem["input"], dict):
        return f"{key}: {message}." if key else f"{message}."
    return f"{key}: {message}, not {problem['input']!r}."


def _keys(annotation: Any, path: Sequence[str | int]) -> list[str]:
    """The keys that are allowed at a path, looking through unions and containers."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [key for inner in typing.get_args(annotation) for key in _keys(inner, path)]
    for depth, name in enumerate(path, start=1):
        if name in annotation.model_fields:
            return _keys(annotation.model_fields[str(name)].annotation, path[depth:])
    return list(annotation.model_fields)
