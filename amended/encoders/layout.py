"""`amended.json`: which backbones, prompts and readouts make up a concept space."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from amended.errors import InputError

LAYOUT_FILE = "amended.json"
FORMAT_VERSION = 2
"""Only a space with `spans` is written as version 2, so that earlier releases read the others."""

Kind = Literal["name", "property", "mention", "definition"]
Readout = Literal["mask", "sentence", "substitutes"]


PARTS_OF_SPEECH = ("noun", "verb", "adjective", "adverb", "other")


class Calibration(BaseModel, frozen=True):
    """The scale of a model's cosines, by which `senses/` turns them into probabilities."""

    temperature: float = 0.1
    none_similarity: float = 0.1
    example_weight: float = 1.5
    """What many examples count for beside a definition; k of them have k / (k + 2) of this."""
    example_similarity: float = 0.25
    """The cosine to an example that speaks neither for its sense nor against it."""
    undefined_similarity: float = 0.25
    """Stands in for the cosine to a definition that is missing."""

    topic_weight: float = 0
    """What a shared topic counts for beside the cosine."""


class View(BaseModel):
    """One pass of a backbone over a text."""

    backbone: str
    prompt: str = "{text}"
    """Holds `{text}` and perhaps `{mask}`. A mention brings its own mask."""
    readouts: dict[Readout, float]
    """What is read from the pass, with its weight in the encoder's vector."""


class Source(BaseModel):
    """Where a backbone's weights are: a hub name or folder, else the model's own subfolder."""

    name: str | None = None
    revision: str | None = None
    fillers: int = 0
    """How many of its tokens can be a substitute; 0 if it has no language-model head."""


class SpanLayout(BaseModel):
    """The part of a space that sees the word. Its vectors come before those of the `encoders`."""

    layers: list[int]
    """The layers of the sentence encoder whose states at the word are read."""
    hidden_size: int
    topic_share: float
    """The share of a cosine that comes from the sentence encoder's vectors of the whole texts."""
    masked_share: float = 0
    """The share that comes from the `encoders`, which hide the word."""


class Layout(BaseModel):
    """All of a concept space but its weights."""

    format_version: int = 1
    backbones: dict[str, Source]
    encoders: dict[Kind, list[View]]
    dimension: int
    frozen: bool = False
    """Whether training leaves the backbones alone, and fits a head on their readouts."""
    max_tokens: int = 128
    calibration: Calibration = Calibration()
    spans: SpanLayout | None = None

    @property
    def masked_dimension(self) -> int:
        """The length of the vectors of the `encoders`: beside `spans`, the last of three parts."""
        return self.dimension // 3 if self.spans else self.dimension

    def write(self, folder: Path) -> None:
        (folder / LAYOUT_FILE).write_text(self.model_dump_json(indent=2), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "Layout":
        path = folder / LAYOUT_FILE
        if not path.is_file():
            cause = f"it has no {LAYOUT_FILE}" if folder.exists() else "no such folder"
            raise InputError(f"{folder} is not a concept space: {cause}.")
        try:
            content = json.loads(path.read_bytes())
            if content["format_version"] <= FORMAT_VERSION:
                return cls.model_validate(content)
        except (ValidationError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} does not describe a concept space.") from error
        raise InputError(
            f"{folder} has format version {content['format_version']}, and this amended reads up "
            f"to {FORMAT_VERSION}. Upgrade amended."
        )
