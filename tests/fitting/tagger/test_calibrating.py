import numpy as np
import pytest

from amended.encoders.layout import Weights
from amended.fitting.tagger.calibrating import Trials, fit_weights
from amended.senses.calibration import log_prior, weigh
from amended.senses.evidence import Evidence

TRUTH = Weights(
    choosing={"definition": 6, "counts": 1},
    fitting={"always": -3, "definition": 5, "compound": -2},
    clearing={"cleared_expression": -3},
)
START = Weights(choosing={"part_of_speech": 1}, fitting={}, clearing={})


def trials(truth, count=6000):
    generator, evidence = np.random.default_rng(0), Evidence([2] * count)
    is_cleared = generator.random((count, 1)) < 0.3
    evidence.put(
        np.arange(count),
        always=1,
        definition=generator.random((count, 2)),
        counts=-generator.random((count, 2)),
        compound=generator.random((count, 1)) < 0.3,
        cleared=is_cleared,
        cleared_expression=is_cleared & (generator.random((count, 1)) < 0.5),
    )
    chances = weigh(truth, evidence)[0].reshape(count, 2).cumsum(axis=1)
    answers = (generator.random((count, 1)) > chances).sum(axis=1)
    return Trials(evidence, (answers[:, None] == [0, 1]).ravel(), np.ones(count))


def test_the_fit_recovers_the_weights_that_made_the_answers():
    fitted = fit_weights(trials(TRUTH), START)
    for part in ("choosing", "fitting", "clearing"):
        wanted = getattr(TRUTH, part)
        assert {name: getattr(fitted, part)[name] for name in wanted} == pytest.approx(
            wanted, rel=0.25
        )
    assert fitted.choosing["part_of_speech"] == 1, "no trial has it"


def test_a_figure_cannot_count_against_its_meaning():
    upside_down = TRUTH.model_copy(update={"fitting": TRUTH.fitting | {"compound": 2}})
    assert "compound" not in fit_weights(trials(upside_down), START).fitting


def test_counts_mean_the_same_as_shares_and_zero_rules_nothing_out():
    counts, shares = (log_prior(np.array(each)) for each in ([90.0, 10, 0], [0.9, 0.1, 0]))
    assert counts == pytest.approx(shares)
    assert np.isfinite(counts).all()
