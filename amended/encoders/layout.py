"""`amended.json`: which backbones, prompts and readouts make up a concept space."""

import json
import operator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from amended.errors import InputError

LAYOUT_FILE = "amended.json"
FORMAT_VERSION = 4
"""A space is written in the lowest version that holds it.

2 has `spans`, 3 has `Weights`, and 4 has a `window`, tuned or mapped backbones or `eight_bits`.
"""

Kind = Literal["name", "property", "mention", "definition"]
Readout = Literal["mask", "sentence", "substitutes"]


PARTS_OF_SPEECH = ("noun", "verb", "adjective", "adverb", "other")


class Weights(BaseModel, frozen=True):
    """What each figure of a tagger's evidence counts for. `senses/calibration.py` applies them."""

    choosing: dict[str, float]
    """Towards one sense of a word, against its others."""
    fitting: dict[str, float]
    """Towards any of its senses, against none."""
    clearing: dict[str, float]
    """The same, from the uses that a user has said have no sense."""
    same_meaning: float | None = None
    """The cosine from which a dictionary's definition is taken to say what the glossary's does.

    Weights that were fitted with no dictionary and no documents have none.
    """
    at_a_glance: "Weights | None" = Field(default=None, exclude_if=operator.not_)
    """For a mention's vector without its blank part, which is then computed only in doubt."""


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
    weights: Weights | None = Field(default=None, exclude_if=lambda weights: weights is None)
    """If they were fitted, a tagger goes by these, and not by the numbers above."""

    @property
    def same_meaning(self) -> float | None:
        """Set only if the weights can use a dictionary and documents, which cost time to read."""
        return self.weights.same_meaning if self.weights else None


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
    is_mapped: bool = Field(default=False, exclude_if=operator.not_)
    """Whether the fillers' vectors come from its own embeddings, by a stored linear map."""
    window: int | None = Field(default=None, exclude_if=operator.not_)
    """The most tokens that it reads, if fewer than the other backbones."""
    is_tuned: bool = Field(default=False, exclude_if=operator.not_)
    """Whether the model's own differences are to be added to the weights."""


class SpanLayout(BaseModel):
    """The part of a space that sees the word. Its vectors come before those of the `encoders`."""

    layers: list[int]
    """The layers of the sentence encoder whose states at the word are read."""
    hidden_size: int
    topic_share: float
    """The share of a cosine that comes from the sentence encoder's vectors of the whole texts."""
    masked_share: float = 0
    """The share that comes from the `encoders`, which hide the word."""
    window: int | None = Field(default=None, exclude_if=operator.not_)
    """The most tokens that are read around a word, if fewer than of a definition."""

    @property
    def shares(self) -> tuple[float, float, float]:
        """Those of a vector's three parts, in order."""
        return 1 - self.topic_share - self.masked_share, self.topic_share, self.masked_share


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
    eight_bits: bool = Field(default=False, exclude_if=operator.not_)
    """Whether it has stored ranges, and computes in eight bits wherever it can."""

    @property
    def masked_dimension(self) -> int:
        """The length of the vectors of the `encoders`: beside `spans`, the last of three parts."""
        return self.dimension // 3 if self.spans else self.dimension

    def write(self, folder: Path) -> None:
        version = 3 if self.calibration.weights else 2 if self.spans else 1
        is_tuned = any(source.is_tuned or source.is_mapped for source in self.backbones.values())
        version = (
            4 if is_tuned or self.eight_bits or (self.spans and self.spans.window) else version
        )
        content = self.model_copy(update={"format_version": version}).model_dump_json(indent=2)
        (folder / LAYOUT_FILE).write_text(content, encoding="utf-8")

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
