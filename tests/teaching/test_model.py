import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from amended.errors import InputError
from amended.teaching import likelihood
from amended.teaching.methods.token_mean import sample_ordinary_text
from amended.teaching.model import load_language_model
from tests.tiny_language_model import PROSE, make_language_model

WORDS = {"glorp": "to eat noisily", "fleem": "to repair in a hurry", "zab nit": "a red bird"}
TEXT = "___, do not ___ the soup. Glorp it."


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return make_language_model(tmp_path_factory.mktemp("language-model"))


@pytest.fixture
def model(folder):
    model = load_language_model(folder)
    model.learn(WORDS)
    return model


def plain_score(folder, text, word):
    """The documented score, from transformers alone."""
    tokenizer = AutoTokenizer.from_pretrained(folder)
    network = AutoModelForCausalLM.from_pretrained(folder)
    ids = torch.tensor([0, *tokenizer(text.replace("___", word)).input_ids])
    first = len(tokenizer(text.partition("___")[0].rstrip()).input_ids)
    with torch.no_grad():
        likelihoods = network(ids[None]).logits[0, :-1].log_softmax(-1).gather(1, ids[1:, None])
    return likelihoods[first:].sum().item()


@pytest.mark.parametrize("family", ["gpt2", "llama", "gemma2", "phi"])
def test_scores_are_the_saved_models_own_likelihoods(family, tmp_path):
    model = load_language_model(make_language_model(tmp_path / "base", family))
    model.learn(WORDS)
    model.save(tmp_path / "saved")
    for text in (TEXT, "We eat and ___"):
        expected = [plain_score(tmp_path / "saved", text, word) for word in WORDS]
        assert model.score(text, list(WORDS)) == pytest.approx(expected, abs=1e-3)
        assert len(set(expected)) == len(WORDS)
    reloaded = load_language_model(tmp_path / "saved")
    assert reloaded.words == WORDS
    assert reloaded.score(TEXT, list(WORDS)) == pytest.approx(model.score(TEXT, list(WORDS)))


@pytest.mark.slow
def test_a_new_process_gets_the_same_ids_and_logits_without_amended(model, tmp_path):
    model.save(tmp_path)
    text = "Glorp the light zab nit, fleems."
    script = f"""
import json, sys
from transformers import AutoModelForCausalLM, AutoTokenizer
ids = AutoTokenizer.from_pretrained(sys.argv[1])({text!r}, return_tensors="pt").input_ids
logits = AutoModelForCausalLM.from_pretrained(sys.argv[1])(ids).logits
assert "amended" not in sys.modules
print(json.dumps([ids.tolist(), logits.tolist()]))
"""
    ids, logits = json.loads(subprocess.check_output([sys.executable, "-c", script, tmp_path]))
    assert ids == [model.network.vocabulary.encode(text)]
    states, _ = model.network.states(torch.tensor(ids))
    ours = model.network.logits(states)
    torch.testing.assert_close(ours, torch.tensor(logits), atol=1e-4, rtol=1e-4)


def test_the_score_does_not_depend_on_spelling(model):
    text = "Do not ___ the soup, or ___ it."
    first = model.score(text, {"aaaq": "to drink water", "bbbq": "money"})
    second = model.score(text, {"soupy": "to drink water, soupy", "waterq": "money"})
    third = model.score(text, {"soupy": "soupy to drink water", "waterq": "money Waterqs"})
    assert third == pytest.approx(first, abs=1e-5)
    assert second[0] != pytest.approx(first[0], abs=1e-5)  # The comma is part of its definition.


def test_words_for_one_call_reach_no_other(model):
    before = model.score(TEXT, ["glorp"]), model.generate("We snerd and glorp", seed=1)

    def call(number):
        words = {"snerd": f"a green tool {number}", "glorp": f"money {number}"}
        return model.score(TEXT, words), model.generate("We snerd", words, seed=1, max_tokens=4)

    alone = [call(number) for number in range(6)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(call, range(6))) == alone
    assert alone[0][0] != alone[1][0]
    assert (model.score(TEXT, ["glorp"]), model.generate("We snerd and glorp", seed=1)) == before
    assert model.words == WORDS
    with pytest.raises(InputError, match="'snerd' has not been learnt"):
        model.score(TEXT, ["snerd"])


@pytest.mark.parametrize("word", ["glorp", "GLORP"])
def test_a_learnt_word_needs_replace(model, word):
    with pytest.raises(InputError, match="replace=True"):
        model.learn({"snerd": "a tool", word: "to vanish"})
    assert model.words == WORDS
    model.learn({word: "to vanish"}, replace=True)
    assert model.words[word] == "to vanish"
    same, other = model.score("We ___ it.", {"snerd": "to vanish", "brab": "to eat noisily"})
    assert model.score("We ___ it.", [word]) == pytest.approx([same], abs=1e-3)
    assert same != pytest.approx(other, abs=1e-3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ({" ": "a"}, "empty word"),
        ({"a" * 101: "b"}, "over 100"),
        ({"sn___d": "b"}, "blank"),
        ({"snerd": "Snerd"}, "only repeats"),
        ({"snerd": None}, "must be a string"),
        ({"snerd": "\ud800"}, "surrogate"),
        ({"snerd": "a", "Snerd": "b"}, "same word"),
        (["snerd"], "Expected a dict"),
    ],
)
def test_bad_words_are_refused(model, words, message):
    with pytest.raises(InputError, match=message):
        model.learn(words)


@pytest.mark.parametrize(
    ("text", "message"),
    [("no gap", "no blank"), ("x " * 300 + "___", "reads 256"), ("x" * 10**6, "at most")],
    ids=["no blank", "too many tokens", "too many characters"],
)
def test_bad_texts_are_refused(model, text, message):
    with pytest.raises(InputError, match=message):
        model.score(text, ["glorp"])


def test_prompt_mode_reads_the_definition(model):
    scores, network = model.score(TEXT, list(WORDS), mode="prompt"), model.network
    redefined = network.vocabulary.with_words({"glorp": "money"}, network.vocabulary.inflections)
    model.network = network.with_rows(network.new, redefined)
    changed = model.score(TEXT, list(WORDS), mode="prompt")
    assert changed[0] != pytest.approx(scores[0], abs=1e-3)
    assert changed[1:] == pytest.approx(scores[1:], abs=1e-3)


def test_greedy_generation_is_that_of_transformers(model, tmp_path):
    model.save(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    ids = torch.tensor([[0, *tokenizer("Do not glorp").input_ids]])
    expected = AutoModelForCausalLM.from_pretrained(tmp_path).generate(ids, max_new_tokens=8)
    completion = model.complete("Do not glorp", max_tokens=8, temperature=0)
    assert completion.text == tokenizer.decode(expected[0, ids.shape[1] :])
    assert (completion.prompt_tokens, completion.completion_tokens) == (ids.shape[1] - 1, 8)
    assert completion.finish_reason == "length"
    assert model.generate("Do not glorp", max_tokens=8, top_p=0) == completion.text


def test_seeds_and_stop_sequences(model):
    text = model.generate("We", seed=3)
    assert text == model.generate("We", seed=3) != model.generate("We", seed=4)
    stop = next(character for character in text[3:] if character.isascii())
    completion = model.complete("We", seed=3, stop=["never said", stop])
    assert (completion.text, completion.finish_reason) == (text.partition(stop)[0], "stop")


@pytest.mark.parametrize(
    "options", [{"max_tokens": 256}, {"temperature": -1}, {"top_p": 2}, {"stop": ""}]
)
def test_bad_sampling_settings_are_refused(model, options):
    with pytest.raises(InputError):
        model.generate("We", **options)


def test_a_thousand_words_take_little_from_ordinary_text(model):
    # A random model's ordinary text is what it writes itself; another seed than calibration's.
    network, vocabulary = model.method.network, model.network.vocabulary
    texts = sample_ordinary_text(network, seed=1).texts
    ids, pieces = [[0, *vocabulary.encode(text)] for text in texts], PROSE.split()
    before = likelihood.sequence_likelihoods(network, ids, [1] * len(ids)).sum()
    model.learn({f"word{n}": " ".join(Random(n).sample(pieces, 6)) for n in range(1000)})
    assert [[0, *model.network.vocabulary.encode(text)] for text in texts] == ids
    after = likelihood.sequence_likelihoods(model.network, ids, [1] * len(ids)).sum()
    assert 1.001 < ((before - after) / sum(len(row) - 1 for row in ids)).exp() < 1.02


def test_a_word_replaced_by_another_spelling_leaves_the_others_as_they_were(model, tmp_path):
    text, others = "We ___ it.", list(WORDS)[1:]
    before = model.network.vectors_of(others)
    model.learn({"GLORP": "to vanish"}, replace=True)  # It has two tokens, where "glorp" had six.
    model.save(tmp_path)
    saved = load_language_model(tmp_path)
    assert list(saved.words) == ["GLORP", *others]
    torch.testing.assert_close(saved.network.vectors_of(others), before)
    expected = [plain_score(tmp_path, text, word) for word in saved.words]
    assert saved.score(text, list(WORDS)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("lost", ["half", "all"])
@pytest.mark.parametrize(
    "name", ["model.safetensors", "generator/weights.safetensors", "seen.safetensors"]
)
def test_damaged_weights_get_a_message(folder, tmp_path, name, lost):
    damaged = shutil.copytree(folder, tmp_path / "damaged") / name
    if lost == "half":
        os.truncate(damaged, damaged.stat().st_size // 2)
    else:
        damaged.unlink()
    with pytest.raises(InputError, match=re.escape(str(tmp_path / "damaged"))):
        load_language_model(tmp_path / "damaged")


@pytest.mark.slow
def test_a_model_imports_no_method_but_its_own(folder):
    script = (
        f"import amended, sys; amended.load_language_model({str(folder)!r}); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    optional = ("amended.teaching.methods.", "amended.teaching.lesson", "amended.fitting.loop")
    assert [name for name in modules if name.startswith(optional)] == [
        "amended.teaching.methods.token_mean"
    ]


def test_save_leaves_other_files_alone(model, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(InputError, match="other files"):
        model.save(tmp_path)


def test_a_model_can_be_saved_over_itself(model, tmp_path):
    model.save(tmp_path)
    again = load_language_model(tmp_path)
    again.learn({"snerd": "a tool"})
    again.save(tmp_path)
    assert list(load_language_model(tmp_path).words) == [*WORDS, "snerd"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format_version": 4}', "Upgrade"),
        ('{"format_version": 1}', "not a language model"),
        ("{", "damaged"),
    ],
)
def test_other_folders_are_refused(tmp_path, content, message):
    (tmp_path / "amended.json").write_text(content)
    with pytest.raises(InputError, match=message):
        load_language_model(tmp_path)
