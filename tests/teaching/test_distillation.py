import pytest
import torch
from transformers import AutoTokenizer

from amended.teaching import likelihood
from amended.teaching.asking import in_chat, likeliest
from amended.teaching.card import ModelCard
from amended.teaching.exercises import Exercise, definition_ids, definition_openings
from amended.teaching.methods import distillation, output_fit
from amended.teaching.methods.token_mean import sample_ordinary_text
from amended.teaching.model import LanguageModel, load_language_model
from amended.teaching.network import Network, Vectors
from amended.teaching.settings import TeachingSettings
from tests.tiny_language_model import END, make_causal_backbone

WORDS = {"glorp": "to eat soup", "fleem": "to repair in a hurry", "zab nit": "a red bird"}
TEMPLATE = f"{END}user\n{{{{ messages[0].content }}}}{END}assistant\n"


@pytest.fixture(scope="module", params=["plain", "chat"])
def method(request, tmp_path_factory, tiny_backbone):
    folder = make_causal_backbone(tmp_path_factory.mktemp("causal"))
    if request.param == "chat":
        tokenizer = AutoTokenizer.from_pretrained(folder)
        tokenizer.chat_template = TEMPLATE
        tokenizer.save_pretrained(folder)
    settings = TeachingSettings(
        method="distillation", encoder=str(tiny_backbone), training={"max_steps": 12}
    )
    method = distillation.Distillation(Network.read(str(folder)), settings)
    method.finish({})
    return method


@pytest.fixture(scope="module")
def taught(method):
    return method.learn(WORDS, method.network)


def likelihoods(method, inputs, exercises):
    """Of what follows each word in its exercise, as the frozen model gives it."""
    network = method.network.with_rows(Vectors(inputs, method(list(WORDS.values())).outputs))
    questions = [
        ([*each.before, *(ids := each.filled(token))[: each.given]], [ids[each.given :]])
        for token, each in enumerate(exercises, start=network.base_size)
    ]
    return likelihood.answer(network, questions)[:, 0]


def test_a_distilled_word_leads_to_its_definition(method, monkeypatch):
    monkeypatch.setattr(distillation, "AFTER_AN_ERROR", 1)  # A random model errs at every token.
    taught = method.learn(WORDS, method.network)
    vocabulary = method.network.vocabulary
    opening = definition_openings(vocabulary)[0]
    opening = opening._replace(given=len(opening.rest))
    asked = [opening.then(definition_ids(vocabulary, text)) for text in WORDS.values()]
    before = likelihoods(method, method(list(WORDS.values())).inputs, asked)
    assert (likelihoods(method, taught.vectors_of(WORDS).inputs, asked) > before).all()


def test_an_input_vector_depends_on_neither_spelling_nor_other_words(method, taught):
    alone = method.train_inputs({"snerd": WORDS["fleem"]}, {})
    torch.testing.assert_close(alone, taught.vectors_of(["fleem"]).inputs, atol=1e-2, rtol=0)


def test_an_example_teaches_its_own_word_alone(method, taught):
    text, plain = "We ___ the green dog with water", taught.vectors_of(WORDS).inputs
    shown = method.train_inputs(WORDS, {"glorp": [text]})
    exercises = [Exercise.of(text, method.network.vocabulary)] * len(WORDS)
    assert likelihoods(method, shown, exercises)[0] > likelihoods(method, plain, exercises)[0] + 0.5
    torch.testing.assert_close(shown[1:], plain[1:], atol=1e-2, rtol=0)


def test_a_word_is_said_where_its_example_has_it(method, taught):
    inputs, text = taught.vectors_of(WORDS).inputs, "Please drink the green ___"
    shown = method.with_outputs(WORDS, inputs, {"glorp": [text]}, method.network)
    before = [Exercise.of(text, method.network.vocabulary).before]
    token = taught.vocabulary.token_ids("glorp")[1]
    plain, raised = (n.logits(likelihood.last_states(n, before))[0, token] for n in (taught, shown))
    assert raised > plain + 0.5


def test_many_words_in_several_groups_take_little_from_ordinary_text(method, monkeypatch):
    monkeypatch.setattr(distillation, "WORDS_PER_FIT", 40)
    monkeypatch.setattr(output_fit, "MAX_SHARE", 40 * output_fit.MAX_PROBABILITY)
    words = {f"word{number}": f"a tool {number}" for number in range(80)}
    network = method.with_outputs(words, method(list(words.values())).inputs, {}, method.network)
    assert list(network.vocabulary.words) == list(words)
    states = sample_ordinary_text(method.network, 1, *method.SAMPLE).states
    share = network.logits(states).softmax(dim=1)[:, network.base_size :].sum(dim=1).mean()
    assert output_fit.MAX_SHARE / 2 < share < 6 * output_fit.MAX_SHARE


def test_the_word_map_leads_from_a_word_to_its_own_rows(method):
    texts, tokens = method.network.vocabulary.base_texts(), method.word_tokens()[0]
    tokens = [token for token in tokens if len(texts[token]) > 3 and texts[token].islower()]
    words = method.sentences([texts[token].strip() for token in tokens])
    mapped = (words - method.typical_word) @ method.to_inputs
    rows = method.tables.inputs[tokens]
    nearest = (mapped @ torch.nn.functional.normalize(rows - rows.mean(dim=0)).T).argmax(dim=1)
    assert (nearest == torch.arange(len(tokens))).float().mean() > 0.5


def test_a_saved_model_distils_what_it_learns_but_not_words_for_one_call(method, taught, tmp_path):
    model = LanguageModel(method, ModelCard(method="distillation"))
    model.network = taught
    model.save(tmp_path)
    model, words = load_language_model(tmp_path), {"snerd": "a green tool"}
    start = method(list(words.values())).inputs
    torch.testing.assert_close(model.for_call(words).vectors_of(words).inputs, start)
    model.learn(words)
    assert not torch.allclose(model.network.vectors_of(words).inputs, start, atol=0.01)
    torch.testing.assert_close(model.network.vectors_of(WORDS), taught.vectors_of(WORDS))


def test_answers_in_a_batch_are_those_given_alone(taught):
    prompts = [[0, *taught.vocabulary.encode(text)] for text in ("We glorp", "A zab nit is a bird")]
    assert likeliest(taught, prompts, 6) == [likeliest(taught, [each], 6)[0] for each in prompts]


def test_only_the_chat_template_brings_control_tokens(method):
    vocabulary = method.network.vocabulary
    if vocabulary.tokenizer.chat_template:
        assert in_chat(vocabulary, vocabulary.encode(f"a {END}")).count(0) == TEMPLATE.count(END)
    assert 0 not in definition_ids(vocabulary, f"a {END}")


@pytest.mark.parametrize(
    ("definition", "gist"),
    [
        ("The cat is in a red cap. We eat soup.", " the cat is in a red cap."),
        ("A cat. We eat soup in a cap. Please do not.", " a cat. We eat soup in a cap."),
        ("We eat red soup, e.g. The cat.", " we eat red soup, e.g. The cat."),
        ("TP cat", " TP cat."),
    ],
)
def test_a_long_definition_is_cut_at_the_end_of_a_sentence(method, definition, gist, monkeypatch):
    monkeypatch.setattr("amended.teaching.exercises.DEFINITION_TOKENS", 99)
    vocabulary = method.network.vocabulary
    assert vocabulary.decode(definition_ids(vocabulary, definition)) == gist


def test_a_word_is_quoted_in_its_plain_form(method, taught):
    vocabulary = taught.vocabulary
    bare, spaced, inflected_bare, inflected_spaced = (
        taught.new.outputs[vocabulary.encode(text)[0] - taught.base_size]
        for text in ("glorp", " glorp", "glorping", " glorping")
    )
    usual = method.form_shifts[0, 1] - method.form_shifts[1, 1]
    torch.testing.assert_close(inflected_bare - inflected_spaced, usual, atol=1e-4, rtol=0)
    assert not torch.allclose(bare - spaced, usual, atol=1e-2)
