import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.ontology.blocks import THRESHOLDS, Block
from amended.ontology.templates import Axiom, Labels, Template
from tests.toy_ontology import template

NODES = ["a", "b", "c"]
TEXTS = [
    template(*sides)
    for node in NODES
    for sides in [(["?"], [node]), ([node], ["?"]), (["?"], [node, "a"]), (["b"], [node, "?"])]
]
CELLS = st.tuples(st.integers(0, len(NODES) - 1), st.integers(0, len(TEXTS) - 1))


def labels_of(pairs):
    return Labels(NODES, [Template.parse(text) for text in TEXTS], np.array(sorted(pairs)))


@settings(derandomize=True, deadline=None)
@given(st.sets(CELLS, min_size=1), st.sets(CELLS, min_size=1), st.integers(0, 99))
def test_scores_are_those_of_sets_of_rule_strings(known, held_out, seed):
    block = Block(labels_of(known), np.array(sorted(held_out)))
    scores = np.random.default_rng(seed).random(block.open.shape)
    cells = {(block.nodes[i], block.templates[j]) for i, j in np.argwhere(scores > 0.5)}
    gold, predicted = (
        {TEXTS[column].replace("?", NODES[row]) for row, column in pairs - known}
        for pairs in (held_out, cells)
    )
    correct = len(gold & predicted)
    precision, recall = correct / (len(predicted) or 1), correct / (len(gold) or 1)
    f1 = 2 * precision * recall / (precision + recall) if correct else 0
    assert block.score(scores > 0.5) == pytest.approx((precision, recall, f1))


def test_the_curve_agrees_with_scoring_at_each_threshold():
    block = Block(labels_of({(0, 0)}), np.array([(0, 4), (1, 1), (2, 2), (2, 4)]))
    scores = np.random.default_rng(0).random(block.open.shape).round(1)
    expected = [block.score(scores > threshold).f1 for threshold in THRESHOLDS]
    np.testing.assert_allclose(block.f1_curve(scores), expected)


def test_an_axiom_is_made_of_slots_so_a_tail_is_no_predicate():
    texts = [(["?"], ["b"]), (["a"], ["?"]), (["?"], ["b", "c", "a"]), (["a"], ["?", "c", "a"])]
    templates = [Template.parse(template(*sides)) for sides in texts]
    axioms, numbers = Labels(NODES, templates, np.array([(0, 0), (1, 1), (0, 2), (1, 3)])).axioms
    assert (axioms, numbers.tolist()) == ([Axiom((0,), (1,))], [0, 0, 0, 0])
