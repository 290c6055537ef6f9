import numpy as np
import pytest

from amended import InputError, Tagger
from amended.encoders.layout import Source
from amended.evaluation import tags, wsd
from amended.senses.labels import read_labels
from tests.bag_of_words import BagOfWords

GLOSSARY = [
    {"concept": "bank", "sense_id": "money", "definition": "lends money", "pos": "n"},
    {"concept": "bank", "sense_id": "river", "definition": "edge of a river", "pos": "n"},
    {"concept": "bank", "sense_id": "tilt", "definition": "tilt a plane", "pos": "v"},
]
LABELLED = [
    {"concept": "bank", "sense_id": sense, "text": text}
    for sense, text in [
        ("money", "The bank lends money."),
        ("river", "The bank of a river."),
        ("river", "It lends money by the bank."),
        ("tilt", "Bank the plane."),
    ]
]
XML = """<corpus><text><sentence>
<wf>The</wf><wf>river</wf><wf>'s</wf><instance id="a" lemma="bank" pos="NOUN">banks</instance>
</sentence><sentence>
<wf>A</wf><wf>plane</wf><instance id="b" lemma="bank" pos="NOUN">bank</instance>
</sentence></text></corpus>"""


@pytest.fixture
def encoder(tiny_backbone):
    return Source(name=str(tiny_backbone))


def test_accuracy_confusions_and_coverage(encoder):
    tagger = Tagger(GLOSSARY, BagOfWords())
    scores = tags.evaluate(tagger, read_labels(LABELLED, tagger.glossary), encoder)
    assert (scores.metrics["accuracy"], scores.baselines["first sense"]["accuracy"]) == (75, 25)
    assert scores.confusions == [
        {"concept": "bank", "sense_id": "river", "tagged_as": "money", "count": 1}
    ]
    assert scores.thresholds[0] == {"threshold": 0, "coverage": 100, "accuracy": 75}
    assert scores.metrics["missing_sense_noticed"] == scores.metrics["missing_sense_withheld"] == 75


def test_examples_are_not_scored(encoder):
    tagger = Tagger(GLOSSARY, BagOfWords(), LABELLED[2:3])
    scores = tags.evaluate(tagger, read_labels(LABELLED, tagger.glossary), encoder)
    assert len(scores.predictions) == 3
    with pytest.raises(InputError, match="none is left"):
        tags.evaluate(tagger, read_labels(LABELLED[2:3], tagger.glossary), encoder)


def test_calibration_error_is_the_gap_within_bins():
    confidence, is_right = np.array([0.5, 0.5, 1, 1]), np.array([True, False, True, False])
    assert tags.calibration_error(confidence, is_right) == 25


def test_all_words_f1_counts_a_withheld_tag_against_recall_only(encoder, tmp_path):
    (tmp_path / "x.data.xml").write_text(XML)
    (tmp_path / "x.gold.key.txt").write_text("a other river\nb money\n")
    instances = wsd.read(str(tmp_path))
    assert instances[0].mention == ("The river's banks", 12, 17)
    scores = wsd.evaluate(Tagger(GLOSSARY, BagOfWords(), threshold=0.9), instances, encoder)
    assert scores.metrics["f1"] == pytest.approx(200 / 3)
    assert scores.metrics["f1_always_choosing"] == scores.metrics["f1_first_sense_wrong"] == 100
    assert scores.baselines["first sense"]["f1"] == 50
    assert wsd.key_file(scores.predictions) == "a river\n"
    (tmp_path / "x.gold.key.txt").write_text("a river\n")
    with pytest.raises(InputError, match="no answer for b"):
        wsd.read(str(tmp_path))
