from types import SimpleNamespace

import numpy as np
import pytest

from amended.encoders.layout import Calibration
from amended.errors import InputError
from amended.evaluation import sense_choice
from amended.fitting.space import sense_examples
from amended.text.mentions import Mention
from tests.training_data import CONCEPTS, tables


def test_only_reserved_words_are_asked_about():
    mentions = tables()[1]
    words = set(sense_choice.read(mentions, "glossary").words)
    assert words == set(filter(sense_examples.is_reserved, CONCEPTS))
    with pytest.raises(InputError, match="glossary: none of the held-out words"):
        sense_choice.read(mentions.drop_columns("definition"), "glossary")


def test_scores_worked_by_hand():
    # Right and sure; wrong; right but too faint to beat none; right with a close rival.
    vectors = np.array([[0.9, 0.1], [0.8, 0.1], [0.3, 0.1], [0.6, 0.7]])
    space = SimpleNamespace(
        encode_mentions=lambda rows: vectors,
        encode_definitions=lambda rows, words: np.eye(2)[list(map(int, rows))],
        calibration=Calibration(temperature=0.001, none_similarity=0.5),
    )
    examples = sense_examples.SenseExamples(list("aabb"), [Mention("a", 0, 1)] * 4, list("0101"))
    scores = sense_choice.evaluate(space, examples)
    assert scores.metrics == pytest.approx(
        {"accuracy": 75, "none_when_missing": 50, "none_when_present": 25, "calibration_error": 50}
    )
    assert scores.baselines == {"chance": {"accuracy": 50}}
    assert scores.intervals["accuracy"] == (50, 100)
