"""How mentions become concept vectors."""

from typing import Literal

from pydantic import PositiveInt

from amended.settings import Settings


class ConceptSettings(Settings):
    """The `concepts:` section of a recipe."""

    strategy: Literal["name", "mean", "nearest"] = "nearest"
    """The name's vector, the mean of all mentions, or the mean of the k nearest to the name."""
    k: PositiveInt = 5
    """How many mentions `nearest` averages."""
    drop_idiosyncratic: bool = False
    """First drop each mention whose five nearest mentions all belong to its own concept."""
