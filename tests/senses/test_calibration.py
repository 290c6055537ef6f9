import numpy as np
import pytest

from amended.encoders.layout import Calibration
from amended.fitting.space.calibrating import fit_to_definitions
from amended.senses.calibration import probabilities, without


def test_probabilities_worked_by_hand():
    calibration = Calibration(temperature=0.5, none_similarity=0)
    similarities = np.array([[np.log(3) / 2, 0, -np.inf], [-np.inf] * 3])
    np.testing.assert_allclose(
        probabilities(calibration, similarities), [[0.6, 0.2, 0, 0.2], [0, 0, 0, 1]]
    )


def test_fitted_probabilities_match_frequencies():
    generator = np.random.default_rng(0)
    answers = generator.integers(3, size=4000)
    similarities = generator.normal(0.1, 0.1, (4000, 3)) + 0.2 * np.eye(3)[answers]
    calibration = fit_to_definitions(similarities, answers)
    # For normal scores, the exact temperature is their variance over the gap between the means.
    assert calibration.temperature == pytest.approx(0.1**2 / 0.2, rel=0.1)
    present = probabilities(calibration, similarities)[:, -1].mean()
    missing = probabilities(calibration, without(similarities, answers))[:, -1].mean()
    assert 0.8 * present + 0.2 * missing == pytest.approx(0.2, abs=0.01)
    assert missing > 3 * present
