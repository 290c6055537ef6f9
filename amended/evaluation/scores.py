"""What a benchmark returns."""

from dataclasses import dataclass, field

import pyarrow as pa


@dataclass(frozen=True)
class Scores:
    """Percentages by metric name, such as `accuracy_nouns`, with what is needed to judge them."""

    metrics: dict[str, float]
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The 95% interval of a metric."""
    baselines: dict[str, dict[str, float]] = field(default_factory=dict)
    """The same metrics for each baseline, such as chance or the published model."""
    notes: list[str] = field(default_factory=list)
    """Caveats that are shown wherever the scores are."""
    predictions: pa.Table | None = None
