import tomllib
from importlib.metadata import EntryPoint

import pytest

from amended.encoders import models
from tests.bag_of_words import BagOfWords
from tests.servers import ROOT

GLOSSARY = [
    {"concept": "bank", "sense_id": "money", "definition": "a lender of money"},
    {"concept": "bank", "sense_id": "river", "definition": "the edge of a river"},
]
TEXTS = ["🦦  The bank lent money.\nTwo river banks.", "", "Nothing.", "A money|bank|x."]


@pytest.fixture
def make_pipeline(tmp_path, monkeypatch):
    import spacy

    points = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    EntryPoint("amended", points["spacy_factories"]["amended"], "spacy_factories").load()
    (tmp_path / "amended.json").write_text('{"bag": "of words"}')
    monkeypatch.setattr(models, "load", lambda _: BagOfWords())

    def make(**config):
        nlp = spacy.blank("en")
        nlp.add_pipe("amended", config={"glossary": GLOSSARY, "model": str(tmp_path)} | config)
        return nlp

    return make


def spans(doc):
    return [(span.text, span.label_, span._.sense["runner_up"]) for span in doc.spans["senses"]]


def test_each_occurrence_is_a_span_of_whole_tokens(make_pipeline):
    nlp = make_pipeline()
    expected = [
        [("bank", "money", "river"), ("banks", "river", "money")],
        [],
        [],
        [("money|bank|x", "money", "river")],
    ]
    assert [spans(nlp(text)) for text in TEXTS] == list(map(spans, nlp.pipe(TEXTS))) == expected
    assert spans(make_pipeline(threshold=1)("A river bank.")) == [("bank", "", "river")]


def test_a_pipeline_and_its_documents_can_be_saved(make_pipeline, tmp_path):
    import spacy

    make_pipeline().to_disk(tmp_path / "pipeline")
    doc = spacy.load(tmp_path / "pipeline")(TEXTS[0])
    again = spacy.tokens.Doc(doc.vocab).from_bytes(doc.to_bytes())
    assert spans(again) == spans(doc) != []
