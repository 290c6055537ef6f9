"""The benchmark again, inside a training set, so that a method can tune itself without the test.

Held-out nodes would not do: they keep the edges that give their labels away, unlike a test rule.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from amended.ontology.blocks import Block
from amended.ontology.folds import Training
from amended.ontology.hierarchy import hide


class Rehearsal(NamedTuple):
    """Some hidden axioms, what is left, and the block on which finding them is scored."""

    hidden: np.ndarray
    visible: Training
    block: Block


def rehearsals(training: Training, generator: np.random.Generator) -> Iterator[Rehearsal]:
    """Both copies of an axiom are hidden together, as they are in the published folds."""
    axioms, axiom_of_label = training.labels.axioms
    rounds = 2 if len(axioms) < 1000 else 1
    for hidden in hide(len(axioms), training.parts, rounds, generator):
        visible = training.without(hidden)
        held_out = training.labels.pairs[np.isin(axiom_of_label, hidden)]
        kept = visible.labels.pairs
        scorable = np.isin(held_out[:, 0], kept[:, 0]) & np.isin(held_out[:, 1], kept[:, 1])
        if scorable.any():
            yield Rehearsal(hidden, visible, Block(visible.labels, held_out[scorable]))
