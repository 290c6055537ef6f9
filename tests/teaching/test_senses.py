import json

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM, AutoTokenizer

from amended.teaching import senses
from amended.teaching.model import load_language_model
from tests.bag_of_words import BagOfWords
from tests.tiny_language_model import make_language_model

WORDS = {
    "Ghost": "a deleted row of a table",
    "heap": "the rows of a table",
    "Big Heap Glorp": "a red bird",
    "TOASTY": "a tool",
}


class Strict(BagOfWords):
    calibration = BagOfWords.calibration.model_copy(update={"none_similarity": 0.2})


@pytest.fixture(autouse=True)
def tagger(monkeypatch):
    monkeypatch.setattr(senses, "TAGGER", Strict())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return make_language_model(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="module")
def saved(folder, tmp_path_factory):
    model = load_language_model(folder)
    model.learn(WORDS)
    model.save(path := tmp_path_factory.mktemp("taught"))
    return path


@pytest.fixture(scope="module")
def tokenizer(saved):
    return AutoTokenizer.from_pretrained(saved)


@pytest.fixture(scope="module")
def model(saved):
    return load_language_model(saved)


def test_a_token_and_a_dictionary_word_gain_a_sense(model, saved):
    assert model.words == WORDS
    assert json.loads((saved / "amended.json").read_text())["senses"] == ["Ghost", "heap"]


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("Deleted ghosts fill the table.", "Deleted ghosts† fill the table."),
        ("The table's rows: Heap. A ghost sang.", "The table's rows: Heap†. A ghost sang."),
        ("A ghost† sang of a deleted row.", None),
        ("The rows of a table hold a big heap glorp.", None),
        ("A heap of soup.", None),
        ('What does "heap" mean? Define ghost', 'What does "heap†" mean? Define ghost†'),
        ("What is a heap of soup?", None),
    ],
)
def test_only_the_taught_sense_is_marked(model, text, marked):
    assert model.mark(text) == (marked or text)


def test_the_old_sense_reads_as_it_did_in_plain_transformers(saved, folder, tokenizer):
    text, before = "The ghost is in a heap of soup", AutoTokenizer.from_pretrained(folder)
    ids = tokenizer(text, return_tensors="pt").input_ids
    assert ids.tolist() == [before(text).input_ids]
    old, new = (AutoModelForCausalLM.from_pretrained(f)(ids).logits for f in (folder, saved))
    torch.testing.assert_close(new[..., : len(before)], old[..., : len(before)])
    assert len(tokenizer(" ghost† heaps†").input_ids) == 2


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["ghost", "Heap", "s", "†", " ", ",", "big ", " glorp"])))
def test_the_saved_tokenizer_agrees_on_marks(model, tokenizer, pieces):
    text = "".join(pieces)
    assert tokenizer(text).input_ids == model.network.vocabulary.encode(text)
    assert tokenizer.decode(tokenizer(text).input_ids) == text


def test_generating_and_scoring_mark_the_text_and_give_no_mark_back(model):
    text, vocabulary = "A deleted ghost row of the table", model.network.vocabulary
    marked = text.replace("ghost", "ghost†")
    assert model.complete(text, seed=0) == model.complete(marked, seed=0)
    assert model.score(f"{text} ___", ["heap"]) == model.score(f"{marked} ___", ["heap"])
    assert vocabulary.token_ids("Ghost")[1] in vocabulary.encode("A Ghost†")
    assert vocabulary.decode(vocabulary.encode(marked)) == text


def test_a_capitalised_term_is_found_in_lower_case_but_an_acronym_is_not(model):
    encode = model.network.vocabulary.encode
    assert [len(encode(text)) == 1 for text in (" big heap glorps", " toasty")] == [True, False]
    rows = [encode(text)[0] - model.network.base_size for text in (" ghost†", " Ghost†")]
    assert torch.equal(*model.network.new.inputs[rows])


def test_replace_takes_a_spelling_over_but_keeps_a_sense_a_sense(saved):
    model = load_language_model(saved)
    before = model.network.vectors_of(["heap", "TOASTY"])
    model.learn({"Soup": "a tool", "Ghost": "a red cap"}, replace=True)
    vocabulary = model.network.vocabulary
    assert vocabulary.senses == {"Ghost", "heap"}
    assert [max(vocabulary.encode(t)) >= vocabulary.base_size for t in (" Soup", " soup")] == [1, 0]
    torch.testing.assert_close(model.network.vectors_of(["heap", "TOASTY"]), before)
    assert model.mark("A ghost in a red cap") == "A ghost† in a red cap"


def test_a_word_for_one_call_takes_the_spelling_of_a_sense(model):
    text, words = "The rows of the table are a heap", {"heap": "a tool"}
    assert model.mark(text, model.for_call(words)) == text != model.mark(text)
