import json

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from amended.teaching.inflections import ending_shifts, inflections_of
from amended.teaching.model import load_language_model
from tests.tiny_language_model import make_language_model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return make_language_model(tmp_path_factory.mktemp("language-model"))


@pytest.fixture(scope="module")
def untaught(folder):
    return load_language_model(folder).method


def input_of(network, text):
    (token,) = network.vocabulary.encode(text)
    return network.new.inputs[token - network.base_size]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("doomscroll", "doomscrolls, doomscrolled, doomscrolling"),
        ("snerdle", "snerdles, snerdled, snerdling"),
        ("stan", "stans, stanned, stanning"),
        ("unblog", "unblogs, unblogged, unblogging, unbloged, unbloging"),
        ("rizz", "rizzes, rizzed, rizzing"),
        ("nepo baby", "nepo babies, nepo babied, nepo babying"),
        ("slay", "slays, slayed, slaying"),
        ("glee", "glees, gleed, gleeing"),
        ("ghosting", "ghostings"),
        ("LLM", "LLMs, LLMed, LLMing"),
        ("ht", ""),
        ("C++", ""),
        ("躺平了", ""),
    ],
)
def test_regular_spellings(word, expected):
    assert ", ".join(inflections_of(word)) == expected


def test_an_ending_moves_a_word_as_it_moves_the_models_own():
    stems = [f" {letter}alk" for letter in "abcdefghijklmnopqrstuvw"]
    texts = [*stems, *(f"{stem}ing" for stem in stems), " aalks"]
    rows, step = torch.randn(len(stems), 4), torch.tensor([1.0, 2, 3, 4])
    plural, past, going = ending_shifts(texts, torch.cat([rows, rows + step, torch.ones(1, 4)]))
    torch.testing.assert_close(going, step)
    assert not plural.any()  # One pair says nothing of the ending.
    assert not past.any()


def test_inflections_carry_the_meaning_into_plain_transformers(folder, tmp_path):
    model = load_language_model(folder)
    model.learn({"snerdle": "to stay in bed", "stan": "to admire"})
    model.save(tmp_path)
    network, text = load_language_model(tmp_path).network, "Snerdling stans stanned, standing"
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    ids = tokenizer(text).input_ids
    assert ids == network.vocabulary.encode(text)
    new = [tokenizer.decode(token) for token in ids if token >= network.base_size]
    assert new == ["Snerdling", " stans", " stanned"]
    assert torch.equal(input_of(network, "Snerdling"), input_of(network, "snerdle"))
    assert not torch.equal(input_of(network, "stans"), input_of(network, "snerdle"))


def test_a_token_is_taken_as_an_inflection_only_of_a_redefined_token(untaught, monkeypatch):
    tokens = {"evening": 1, "ghost": 2, "ghosts": 3}
    monkeypatch.setattr(untaught.network.vocabulary, "base_token", tokens.get)
    network = untaught.teach({"evene": "a tool", "ghost": "to vanish"}, untaught.network)
    expected = {"evene": ["evenes", "evened"], "ghost": ["ghosts", "ghosted", "ghosting"]}
    assert network.vocabulary.inflections == expected


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(["glorp", "Glorp", "glorps", "glorpe", "glorped"]), max_size=5))
def test_a_spelling_has_one_token_whatever_the_order_of_teaching(untaught, words):
    network, latest = untaught.network, {}
    for number, word in enumerate(words):
        network = untaught.teach({word: f"tool {number}"}, network)
        latest[word.lower()] = word, untaught([f"tool {number}"]).inputs[0]
    vocabulary = network.vocabulary
    assert len(set(vocabulary.forms)) == len(vocabulary.forms) == len(network.new.inputs)
    for word, vector in latest.values():
        for spelling in [word, *vocabulary.inflections[word]]:
            assert torch.equal(input_of(network, spelling), vector)
    reopened = untaught.network.vocabulary.with_words(vocabulary.words, vocabulary.inflections)
    assert reopened.forms == vocabulary.forms


def test_a_model_of_the_first_format_learns_inflected_words(request, tmp_path):
    model = load_language_model(
        request.config.rootpath / "tests/fixtures/version-1/run/language-model"
    )
    forms = model.network.vocabulary.forms
    model.learn({"zindle": "to walk slowly"})
    model.save(tmp_path)
    assert json.loads((tmp_path / "amended.json").read_text())["format_version"] == 3
    vocabulary = load_language_model(tmp_path).network.vocabulary
    assert vocabulary.forms[: len(forms)] == forms
    assert " zindling" in vocabulary.forms
