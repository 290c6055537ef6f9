import numpy as np
import pytest

from amended.encoders.layout import Calibration
from amended.fitting.tagger.calibrating import Trial, fit_calibration
from amended.senses.calibration import Evidence, log_prior, shared_topic
from amended.senses.calibration import weigh as weigh_all


def evidence(
    to_definitions, to_examples=(0, 0), examples=(0, 0), counts=(np.nan, np.nan), topics=(0, 0)
):
    cosines = np.array([to_definitions, shared_topic(np.array([topics]))[0], to_examples], "f")
    prior = log_prior(np.array(counts, float))
    return Evidence(*cosines, np.ones(2, bool), np.array(examples), prior, np.ones(2))


def weigh(calibration, one):
    return weigh_all(calibration, Evidence(*(each[None] for each in one)))[0]


def test_an_unlike_example_counts_against_its_sense():
    calibration = Calibration(example_similarity=0.3)
    like, unlike = (weigh(calibration, evidence([0.4, 0.4], [c, 0], [1, 0])) for c in (0.5, 0.1))
    assert like[0] > like[1]
    assert unlike[0] < unlike[1]
    assert unlike[2] == pytest.approx(weigh(calibration, evidence([0.4, 0.4]))[2]), "not for none"


def test_only_a_clear_topic_counts():
    calibration = Calibration(topic_weight=1)
    faint, clear = (weigh(calibration, evidence([0.4, 0.4], topics=[c, 0])) for c in (0.1, 0.4))
    assert faint[0] == faint[1]
    assert clear[0] > 10 * clear[1]


def test_counts_mean_the_same_as_shares_and_zero_rules_nothing_out():
    counts, shares = (log_prior(np.array(each)) for each in ([90.0, 10, 0], [0.9, 0.1, 0]))
    assert counts == pytest.approx(shares)
    assert np.isfinite(counts).all()


def test_the_fit_recovers_the_weights_that_made_the_answers():
    truth = Calibration(temperature=0.2, topic_weight=1, none_similarity=-9)
    generator, trials = np.random.default_rng(0), []
    for _ in range(3000):
        one = evidence(
            generator.random(2), counts=generator.integers(1, 20, 2), topics=generator.random(2)
        )
        is_first = generator.random() < weigh(truth, one)[0]
        trials.append(Trial(one, np.array([is_first, not is_first])))
    fitted = fit_calibration(trials, Calibration())
    assert fitted.temperature == pytest.approx(0.2, rel=0.25)
    assert fitted.topic_weight == pytest.approx(1, rel=0.25)
