"""The weights of the sums that rank terms and sentences. `benchmarks/terms.py fit` makes them."""

import functools
import json
from collections.abc import Mapping
from pathlib import Path

FILE = Path(__file__).with_name("weights.json")


def weigh(question: str, figures: Mapping[str, float]) -> float:
    """The log odds that the figures give. One that has no weight counts for nothing."""
    weights = stored()[question]
    return sum(weights.get(name, 0) * value for name, value in figures.items())


@functools.cache
def stored() -> dict[str, dict[str, float]]:
    """For each question, the weight of each figure."""
    return json.loads(FILE.read_text(encoding="utf-8"))
