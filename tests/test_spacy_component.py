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


@pytest.mark.parametrize(
    "definition", ["a note worth $5, or $$", "a ${variable}", "a ${", '100% [é]\\ "x" #1; a=b']
)
@pytest.mark.parametrize("as_rows", [True, False])
def test_an_inline_glossary_is_saved_exactly(make_pipeline, tmp_path, definition, as_rows):
    import spacy

    words = {word: [definition] for word in ("bill", "e.g.", "US$", "a: b = c", "[x]")}
    rows = [{"concept": word, "definition": definition} for word in words]
    nlp = make_pipeline(glossary=rows if as_rows else words)
    for _ in range(2):
        nlp.to_disk(tmp_path / "pipeline")
        nlp = spacy.load(tmp_path / "pipeline")
    senses = nlp.get_pipe("amended").tagger.glossary.senses
    assert {sense.concept: [sense.definition] for sense in senses} == words
