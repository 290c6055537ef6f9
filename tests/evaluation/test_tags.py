import numpy as np
import pytest

from amended import InputError, Tagger
from amended.encoders.layout import Source
from amended.evaluation import tags, wsd
from amended.senses.labels import read_labels
from amended.senses.places import place_labels
from amended.text.documents import Document
from tests.bag_of_words import BagOfWords, Reader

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
    assert (scores.metrics["accuracy"], scores.baselines["every match"]["accuracy"]) == (75, 25)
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


def test_labels_are_found_in_their_documents_and_other_uses_are_scored():
    tagger = Tagger(
        [GLOSSARY[1], {"concept": "blood bank", "definition": "a store"}],
        Reader(always=-1, like_nearby=20),
    )
    texts = {
        "a": "The river rose. See the bank.",
        "b": "Prices rose. See the bank.",
        "c": "A blood bank.",
    }
    documents = [Document(text, name, file=name) for name, text in texts.items()]
    rows = [
        {"concept": "bank", "sense_id": sense, "file": name}
        | {"document_start": texts[name].index("bank"), "document_end": len(texts[name]) - 1}
        for name, sense in zip("abc", ["river", None, "river"], strict=True)
    ]
    scores = tags.evaluate_in_documents(tagger, place_labels(rows, documents, tagger.glossary, "x"))
    assert scores.predictions["tagged_as"].to_pylist() == ["river", None, None]
    assert (scores.metrics["right_uses_kept"], scores.metrics["other_uses_rejected"]) == (50, 100)
    assert scores.baselines["every match"]["other_uses_rejected"] == 0
    with pytest.raises(InputError, match=r"1 rows name no place of the corpus. The first is c, "):
        place_labels(rows, documents[:2], tagger.glossary, "x")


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
