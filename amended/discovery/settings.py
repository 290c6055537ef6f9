"""The settings of discovery and of comparison."""

from pydantic import Field

from amended.settings import Settings

MOST_SIDES = 50


class DiscoverySettings(Settings):
    """The `discover:` section."""

    granularity: float = Field(default=1.0, ge=0.25, le=4)
    """Above 1, finer senses are told apart; below 1, only coarser ones."""
    min_mentions: int = Field(default=3, ge=2)
    """The fewest distinct sentences that make a new sense."""


class ComparisonSettings(Settings):
    """The `compare:` section."""

    by: str | None = Field(default=None, min_length=1)
    """The column that divides one corpus into sides. Without it, each corpus is a side."""
    periods: int = Field(default=10, ge=2, le=MOST_SIDES)
    """Years, dates and other whole numbers are gathered into at most this many periods."""
