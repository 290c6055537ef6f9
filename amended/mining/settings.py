"""The settings of mining."""

from typing import Self

from pydantic import Field, model_validator

from amended.settings import Settings


class MiningSettings(Settings):
    """Which sentences count as mentions, and how many are kept."""

    per_concept: int = Field(default=100, ge=1)
    """How many mentions to keep for each concept, chosen at random."""
    min_words: int = Field(default=3, ge=1)
    """Shorter sentences are dropped."""
    max_words: int = Field(default=32, ge=1)
    """Longer sentences are dropped."""
    inflections: bool = True
    """Whether `mice` is a mention of `mouse`."""
    language: str = "en"
    """The corpus's language, as an ISO 639 code, for sentence ends and inflections."""
    seed: int = 0
    """The same seed gives the same sample, with any number of workers."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.min_words > self.max_words:
            raise ValueError(f"min_words ({self.min_words}) is above max_words ({self.max_words})")
        return self
