import numpy as np
import pytest

from amended.ontology import methods, rgcn
from amended.ontology.blocks import Block
from amended.ontology.folds import Training, read_folds
from amended.ontology.rehearsals import rehearsals
from amended.ontology.templates import Labels
from amended.tables.rdf.names import phrase
from tests import toy_ontology


def prepare(folder, **options):
    training = read_folds(toy_ontology.write_folds(folder, **options))[0].training
    vectors = toy_ontology.vectors()
    return training, np.array([vectors[phrase(node)] for node in training.labels.nodes])


def everything(training):
    return np.arange(len(training.labels.nodes)), np.arange(len(training.labels.templates))


@pytest.fixture(autouse=True)
def brief_training(monkeypatch):
    monkeypatch.setattr(rgcn, "STEPS", 60)
    monkeypatch.setattr(methods, "MAX_REHEARSALS", 2)


@pytest.mark.parametrize("method", [methods.ranker, methods.similar_names, methods.rgcn])
def test_a_prediction_does_not_depend_on_which_cells_are_asked_for(tmp_path, method):
    training, vectors = prepare(tmp_path)
    predict, (nodes, templates) = method(training, vectors, 0), everything(training)
    whole = predict(nodes, templates)
    assert whole[::2, ::3].any()
    np.testing.assert_array_equal(predict(nodes[::2], templates[::3]), whole[::2, ::3])


@pytest.mark.parametrize("method", [methods.ranker, methods.rgcn])
def test_a_method_reads_nothing_from_typed_tails(tmp_path, method):
    def predicted(training, vectors):
        """The plain and typed templates of each node, told apart by who else has them."""
        known = training.labels.matrix()
        cells = np.argwhere(method(training, vectors, 0)(*everything(training)))
        return sorted((node, *np.flatnonzero(known[:, column])) for node, column in cells)

    true = predicted(*prepare(tmp_path / "true"))
    opaque = predicted(*prepare(tmp_path / "opaque", tail=lambda parent, _: [f"Under{parent}"]))
    assert true
    assert true == opaque


def test_edges_go_both_ways_and_only_connected_nodes_get_any():
    labels = Labels(list("abcd"), [], np.empty((0, 2), int))
    directed, symmetric = np.array([(0, 0, 2), (1, 0, 2)]), np.array([(0, 1, 1), (0, 1, 3)])
    edges = rgcn.build_edges(Training(labels, directed, symmetric, parts=3))
    columns = (edges.sources.tolist(), edges.targets.tolist(), edges.weights.tolist())
    assert sorted(zip(*columns, strict=True)) == [
        *[(0, 0, 1), (0, 1, 1), (0, 2, 0.5)],
        *[(1, 0, 1), (1, 1, 1), (1, 2, 0.5)],
        *[(2, 0, 1), (2, 1, 1), (2, 2, 1)],
    ]


def test_a_rehearsal_hides_an_axiom_s_edges_with_its_labels(tmp_path):
    training, _ = prepare(tmp_path)
    axioms = training.labels.axioms[0]
    for hidden, visible, block in rehearsals(training, np.random.default_rng(0)):
        shown = {(*body, *head) for n, (body, head) in enumerate(axioms) if n not in hidden}
        assert {(source, target) for source, _, target, _ in visible.directed} == shown
        assert {(*body, *head) for body, head in visible.labels.axioms[0]} == shown
        assert block.gold_count


def test_the_network_finds_rules_that_have_no_edge(tmp_path, monkeypatch):
    # It would learn the usual toy by heart.
    monkeypatch.setattr(toy_ontology, "AXIOMS", toy_ontology.grid(12))
    training, vectors = prepare(tmp_path)
    block = Block(training.labels, read_folds(str(tmp_path))[0].test_pairs)
    network, baseline = (
        block.score(method(training, vectors, 0)(block.nodes, block.templates)).f1
        for method in (methods.rgcn, methods.every_candidate)
    )
    assert network > 2 * baseline


def test_the_network_trains_where_hiding_axioms_leaves_nothing_to_find(tmp_path, monkeypatch):
    monkeypatch.setattr(rgcn, "STEPS", 3)
    training, vectors = prepare(tmp_path)
    lone = training.without(np.arange(1, len(training.labels.axioms[0])))
    assert np.isfinite(rgcn.fit_network(lone, vectors, 0).scores(*everything(lone))).all()
