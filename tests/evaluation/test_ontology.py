import numpy as np
import pytest

from amended.evaluation import ontology
from tests import toy_ontology


@pytest.fixture(scope="module")
def folds(tmp_path_factory):
    return ontology.read(toy_ontology.write_folds(tmp_path_factory.mktemp("folds")), limit=3)


def evaluate(folds, vectors):
    names = toy_ontology.vectors()
    rows = [row for fold in folds for row in ontology.score_fold(fold, "ranker", vectors, names, 0)]
    return ontology.summarise(rows, "ranker")


def test_the_ranker_beats_both_baselines_but_not_with_shuffled_vectors(folds):
    vectors = toy_ontology.vectors()
    shuffled = np.random.default_rng(0).permutation(list(vectors.values()))
    scores, control = (
        evaluate(folds, v) for v in (vectors, dict(zip(vectors, shuffled, strict=True)))
    )
    assert scores.metrics["f1"] > max(each["f1"] for each in scores.baselines.values())
    assert scores.metrics["f1"] > control.metrics["f1"] + 20
    assert scores.baselines["every candidate"]["recall"] == 100
    assert scores.baselines == control.baselines


def test_the_score_is_the_mean_of_folds_and_the_interval_is_over_folds():
    rows = [
        {"method": method, "fold": fold, "seed": seed, "test_rules": 4}
        | {"precision": 0, "recall": 0, "f1": 40 + 2 * fold + 10 * seed}
        for method in ("rgcn", *ontology.BASELINES)
        for fold in (1, 2, 3)
        for seed in (0, 1)
    ]
    scores = ontology.summarise(rows, "rgcn")
    assert scores.metrics["f1"] == 49
    assert scores.intervals["f1"] == pytest.approx((49 - 4.968, 49 + 4.968), abs=1e-3)
    assert "44.0, 54.0" in scores.notes[0]
    assert "mostly noise" in scores.notes[1]
