"""Loss curves as coordinates, which the report's template draws in SVG."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

# The plotting area inside the template's viewBox of 320 by 180.
LEFT, RIGHT, TOP, BOTTOM = 42, 304, 10, 150
MOST_POINTS = 150


@dataclass(frozen=True)
class Line:
    """One metric: where its points lie in the picture, and its first and last values."""

    metric: str
    points: list[tuple[float, float]]
    first: float
    last: float


@dataclass(frozen=True)
class Chart:
    """One phase of training. A tick is a position and its label."""

    phase: str
    lines: list[Line]
    step_ticks: list[tuple[float, str]]
    loss_ticks: list[tuple[float, str]]


def loss_charts(curve: Sequence[Mapping[str, Any]]) -> list[Chart]:
    """A chart for each phase, from points as `training.checkpoint.Point` describes them."""
    phases: dict[str, dict[str, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    for point in curve:
        if point["value"] is not None and math.isfinite(point["value"]):
            phases[point["phase"]][point["metric"]][point["step"]] = point["value"]
    return [_chart(phase, metrics) for phase, metrics in phases.items()]


def _chart(phase: str, metrics: Mapping[str, Mapping[int, float]]) -> Chart:
    series = {name: _thinned(np.array(sorted(each.items()))) for name, each in metrics.items()}
    every = np.concatenate(list(series.values()))
    last_step = max(every[:, 0].max(), 5)
    steps = [step for step in _ticks(0, last_step) if step <= last_step]
    losses = _ticks(every[:, 1].min(), every[:, 1].max())

    def x(step: float) -> float:
        return round(float(LEFT + (RIGHT - LEFT) * step / last_step), 1)

    def y(loss: float) -> float:
        return round(float(np.interp(loss, [losses[0], losses[-1]], [BOTTOM, TOP])), 1)

    lines = [
        Line(name, [(x(step), y(loss)) for step, loss in points], points[0, 1], points[-1, 1])
        for name, points in sorted(series.items())
    ]
    return Chart(
        phase,
        lines,
        [(x(step), f"{step:,.0f}") for step in steps],
        [(y(loss), f"{loss:g}") for loss in losses],
    )


def _thinned(points: np.ndarray) -> np.ndarray:
    """A long curve as the means of its stretches."""
    stretches = np.array_split(points, min(len(points), MOST_POINTS))
    return np.stack([stretch.mean(axis=0) for stretch in stretches])


def _ticks(low: float, high: float) -> list[float]:
    """A few round numbers that enclose the range."""
    if math.isclose(low, high, abs_tol=1e-9):
        high = low + 1
    rough = (high - low) / 5
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [step * n for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
