"""The settings of the ontology benchmark."""

from typing import Literal

from pydantic import PositiveInt

from amended.settings import Settings


class BenchmarkSettings(Settings):
    """Which model is scored, and how often."""

    method: Literal["ranker", "rgcn"] = "ranker"
    """The link ranker behind `amended suggest`, or the paper's R-GCN."""
    seeds: PositiveInt = 1
    """Runs of each fold, with the seeds 0, 1, and so on."""
    folds: PositiveInt | None = None
    """Score only this many folds, from the first."""
