"""A language model's `amended.json`. Reading it needs no PyTorch."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from amended.errors import InputError
from amended.teaching.settings import MethodName

FILE = "amended.json"
FORMAT_VERSION = 3


class ModelCard(BaseModel):
    """What the Hugging Face files beside it do not say."""

    format_version: int = FORMAT_VERSION
    kind: Literal["language-model"] = "language-model"
    method: MethodName
    seed: int = 0
    """The seed of the split, with which evaluation finds the test words."""
    adapter_reduction: int | None = None
    words: dict[str, str] = {}
    """The learnt words in the order of their tokens, with their definitions."""
    inflections: dict[str, list[str]] = {}
    """Each word's other spellings that have tokens, which follow its own. Version 1 has none."""
    senses: list[str] = []
    """The words whose tokens are marked, since they have other meanings too. Since version 3."""

    @classmethod
    def read(cls, folder: Path) -> "ModelCard":
        path = folder / FILE
        if not path.is_file():
            raise InputError(f"{folder} has no {FILE}. Make a language model with `amended teach`.")
        try:
            content = dict(json.loads(path.read_bytes()))
            version = content.get("format_version", FORMAT_VERSION)
            if version <= FORMAT_VERSION and content.get("kind") == "language-model":
                return cls.model_validate(content)
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is damaged: {error}") from error
        if version > FORMAT_VERSION:
            raise InputError(
                f"{folder} has format version {version}, and this amended reads up to "
                f"{FORMAT_VERSION}. Upgrade amended."
            )
        raise InputError(f"{folder} is not a language model. Make one with `amended teach`.")
