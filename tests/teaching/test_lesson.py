"""Every method, from a dictionary through the training loop to cloze scores."""

import shutil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import torch
from safetensors.torch import load_file

from amended.errors import InputError
from amended.evaluation import cloze
from amended.fitting import stored
from amended.fitting.loop import Monitor, train
from amended.teaching import entries, headwords, packing
from amended.teaching.lesson import Lesson
from amended.teaching.methods import generator
from amended.teaching.model import load_language_model
from amended.teaching.network import Network
from amended.teaching.settings import TeachingSettings
from tests.tiny_language_model import PROSE, make_causal_backbone, make_dictionary

SPLIT = {"validation_share": 0.1, "test_share": 0.2}


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return str(make_causal_backbone(tmp_path_factory.mktemp("causal")))


@pytest.fixture
def plan(backbone, tiny_backbone, tmp_path_factory):
    def make(dictionary, **changes):
        defaults = {"backbone": backbone, "encoder": str(tiny_backbone), "split": SPLIT}
        settings = TeachingSettings(**defaults | changes)
        cleaned = entries.Cleaner(settings.split)(dictionary)[0]
        return Lesson(settings, [cleaned], str(tmp_path_factory.mktemp("rows")))

    return make


def taught(lesson, folder):
    """The saved model, and the last phase's validation losses."""
    curve = train(lesson.start(), lesson.phases).progress.curve
    lesson.save(folder)
    last = lesson.phases[-1].name if lesson.phases else None
    losses = [p.value for p in curve if p.metric == "validation_loss" and p.phase == last]
    return load_language_model(folder), losses


def scores_of(model, dictionary, only=None):
    quiz = cloze.make_quiz(model, [dictionary], 1000)
    return cloze.evaluate(model, quiz, cloze.network_for(model, quiz.words), only)


def positions(words):
    return np.array([headwords.place(word, 0) / 2**64 for word in words.to_pylist()])


def with_known_words(dictionary):
    known = sorted({word for word in PROSE.lower().split() if word.isalpha()})
    words = known + dictionary["concept"].to_pylist()[len(known) :]
    return dictionary.set_column(0, "concept", [words])


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_the_generator_teaches_unseen_words_and_the_control_is_at_chance(plan, family, tmp_path):
    dictionary = make_dictionary(1600)
    backbone = str(make_causal_backbone(tmp_path / "base", family))
    made = plan(dictionary, backbone=backbone, add_words=False, training={"max_steps": 15})
    model, losses = taught(made, tmp_path)
    assert (made.method_name, model.words) == ("generator", {})
    assert losses[-1] < losses[0]
    for saved, original in zip(model.network.tables, Network.read(backbone).tables, strict=True):
        assert torch.equal(saved, original)

    scores = scores_of(model, dictionary, "token")
    # One distractor in eleven has the right topic too, so 95 is the most to expect.
    assert scores.metrics["accuracy_2"] > 75
    assert 40 < scores.baselines["shuffled definitions"]["accuracy_2"] < 60
    places = positions(scores.predictions["word"])
    assert len(places) > 250
    assert places.max() < SPLIT["test_share"]


@pytest.mark.parametrize(
    "method", ["generator", "noise-tuned", "adapters", "predictor", "in-context"]
)
def test_no_phase_has_a_test_words_example(plan, method):
    dictionary = with_known_words(make_dictionary(1600))
    is_test = positions(dictionary["concept"]) < SPLIT["test_share"]
    is_test[:60] = False  # Words that are tokens already are never asked about.
    for name, mark in [("example", "EXAMPLE"), ("definition", "DEFINITION")]:
        marked = pc.binary_join_element_wise(dictionary[name], np.where(is_test, mark, ""), " ")
        dictionary = dictionary.set_column(dictionary.column_names.index(name), name, marked)
    made = plan(dictionary, method=method)
    rows = str([block.to_pylist() for p in made.phases for block in [*p.train, p.validation]])
    assert "EXAMPLE" not in rows
    assert ("DEFINITION" in rows) == (method in ("noise-tuned", "adapters"))


@pytest.mark.parametrize("method", ["noise-tuned", "gaussian-tuned", "adapters"])
def test_fine_tuning_lowers_perplexity_and_survives_saving(plan, backbone, method, tmp_path):
    dictionary = make_dictionary(80)
    made = plan(dictionary, method=method, training={"epochs": 2, "learning_rate": 3e-3})
    course = made.start()
    curve = train(course, made.phases).progress.curve
    losses = [point.value for point in curve if point.metric == "validation_loss"]
    assert min(losses) < losses[0] - 0.1
    course.save(tmp_path)
    model = load_language_model(tmp_path)
    assert len(model.words) == 80
    torch.testing.assert_close(model.network.vectors_of(model.words), course.model.method.tuned)
    ids = torch.tensor([[0, 40, 50, 60]])
    trained, saved, base = (
        network.states(ids)[0]
        for network in (course.model.network, model.network, Network.read(backbone))
    )
    torch.testing.assert_close(saved, trained)
    assert not torch.allclose(saved, base, atol=1e-3)

    before, after = (
        load_file(f"{backbone}/model.safetensors"),
        load_file(tmp_path / "model.safetensors"),
    )
    blocks_frozen = all(torch.equal(before[name], after[name]) for name in before if ".h." in name)
    assert blocks_frozen == (method == "adapters") == (tmp_path / "adapters.safetensors").exists()
    assert "shuffled definitions" not in scores_of(model, dictionary).baselines


def test_the_predictor_fits_the_rows_of_known_words(plan, tmp_path):
    dictionary = with_known_words(make_dictionary(100))
    made = plan(dictionary, method="predictor", training={"epochs": 2})
    course = made.start()
    objective, rows = course.objective("predictor").eval(), pa.concat_tables(made.phases[0].train)
    optimizer, first = torch.optim.Adam(objective.parameters(), 3e-3), objective(rows).item()
    for _ in range(20):
        optimizer.zero_grad()
        objective(rows).backward()
        optimizer.step()
    assert objective(rows).item() < 0.9 * first
    course.save(tmp_path)
    saved, definitions = load_language_model(tmp_path).method, ["is soup", "is a dog"]
    torch.testing.assert_close(saved(definitions), course.model.method(definitions))
    assert not torch.allclose(*saved(definitions).inputs)


def test_in_context_training_is_scored_on_unseen_words_with_two_choices(plan, tmp_path):
    dictionary = make_dictionary(100)
    training = {
        "epochs": 2,
        "learning_rate": 3e-3,
        "gradient_accumulation": 2,
        "max_gradient_norm": 1,
    }
    made = plan(dictionary, method="in-context", add_words=False, training=training)
    echoes, rows = (pa.concat_tables(phase.train) for phase in made.phases)
    assert set(rows["answer"].to_pylist()) == {0, 1}
    for row in echoes.to_pylist():
        assert row["listed"][row["answer"]][1].endswith(row["text"].removeprefix("___ "))
    meanings = {
        row["word"]: row["definition"] for row in pa.concat_tables(made.entries).to_pylist()
    }
    is_own = [meanings[w] == d for pair in rows["listed"].to_pylist() for w, d in pair]
    assert 0.1 < np.mean(is_own) < 0.5
    model, losses = taught(made, tmp_path)
    assert losses[-1] < losses[0]
    scores = scores_of(model, dictionary)
    assert list(scores.metrics) == ["prompt_accuracy_2"]
    trained_on = {word for pair in rows["listed"].to_pylist() for word, _ in pair}
    assert trained_on.isdisjoint(scores.predictions["word"].to_pylist())

    quiz = cloze.make_quiz(model, [dictionary], 1000)
    wrong = dict(zip(quiz.words, np.roll(list(quiz.words.values()), -1).tolist(), strict=True))
    misled = cloze.evaluate(model, quiz, cloze.network_for(model, wrong))
    assert scores.baselines["shuffled definitions"] == pytest.approx(misled.metrics)


def test_the_generator_fits_the_same_from_many_blocks_as_from_one(plan, monkeypatch):
    def fitted():
        lesson = plan(make_dictionary(1600), add_words=False).start()
        phase = lesson.phases[0]
        lesson.objective(phase.name).prepare(phase.train, phase.validation)
        return len(phase.train.blocks), lesson.model.method.to_topic

    _, expected = fitted()
    monkeypatch.setattr(stored, "BLOCK_ROWS", 400)
    blocks, found = fitted()
    assert blocks == 3
    assert expected.abs().max() > 1e-3
    torch.testing.assert_close(found, expected, atol=1e-6, rtol=1e-3)


def test_the_closed_form_fit_reports_its_progress(plan, monkeypatch):
    monkeypatch.setattr(generator, "ROWS_PER_CHUNK", 300)
    lesson, monitor, heard = plan(make_dictionary(1600), add_words=False), Monitor(), []
    monitor.on_preparing = lambda phase, done, total: heard.append((phase, done / total))
    train(lesson.start(), lesson.phases[:1], monitor)
    phases, shares = zip(*heard, strict=True)
    assert phases == ("outputs",) * 4
    assert 0 == shares[0] < shares[1] < shares[2] < shares[3] == 1


def test_the_baselines_draw_from_their_distributions(plan, tmp_path):
    dictionary = make_dictionary(600)
    noise, gaussian = (
        taught(plan(dictionary, method=name), tmp_path / name)[0] for name in ("noise", "gaussian")
    )
    definitions = [f"meaning {number}" for number in range(5000)]
    assert noise.method(definitions).inputs.std() == pytest.approx(0.02, rel=0.02)
    drawn, table = gaussian.method(definitions).inputs, gaussian.network.tables.inputs
    torch.testing.assert_close(drawn.mean(dim=0), table.mean(dim=0), atol=0.012, rtol=0)
    torch.testing.assert_close(drawn.T.cov(), table.T.cov(), atol=0.003, rtol=0)


def test_a_few_words_need_no_examples_and_more_can_be_added(plan, tmp_path):
    dictionary = make_dictionary(20).set_column(2, "example", [[None] * 20])
    made = plan(dictionary[:10], method="token-mean")
    first, _ = taught(made, tmp_path / "first")
    settings = TeachingSettings(model=str(tmp_path / "first"))
    cleaned = entries.Cleaner(settings.split)(dictionary)[0]
    more = Lesson(settings, [cleaned[:15], cleaned[15:]], str(tmp_path / "rows"))
    assert (more.words_added, more.rows_kept) == (10, 10)
    second, _ = taught(more, tmp_path / "second")
    assert list(second.words) == dictionary["concept"].to_pylist()
    assert torch.equal(
        second.network.vectors_of(first.words)[1], first.network.vectors_of(first.words)[1]
    )
    with pytest.raises(InputError, match="--replace"):
        Lesson(settings, [cleaned[:10]], str(tmp_path / "fewer"))


def test_a_small_dictionary_is_distilled_on_a_schedule_of_that_method(plan):
    made = plan(make_dictionary(20), training={"max_steps": 300, "seed": 3})
    assert (made.method_name, made.phases) == ("distillation", [])
    usual = TeachingSettings(method="distillation", training={"seed": 3})
    assert made.settings.schedule == usual.schedule


def test_a_large_dictionary_without_examples_is_distilled_too(plan):
    dictionary = make_dictionary(1200).set_column(2, "example", [[None] * 1200])
    assert plan(dictionary).method_name == "distillation"


@pytest.mark.parametrize(
    ("given", "model", "method"),
    [
        ({}, "builtin:gpt2@2", "generator"),
        ({"backbone": "gpt2"}, "builtin:gpt2@2", "generator"),
        ({"mentions": "uses.csv"}, None, "distillation"),
        ({"corpus": ["docs"]}, None, "distillation"),
        ({"encoder": "another"}, None, "distillation"),
        ({"backbone": "openai-community/gpt2-large"}, None, "distillation"),
    ],
)
def test_only_plain_gpt2_starts_from_the_built_in_generator(given, model, method):
    settings = TeachingSettings(**given).without_training()
    assert (settings.model, settings.method) == (model, method)


def test_a_packed_generator_gives_the_vectors_that_it_gave(plan, backbone, tiny_backbone, tmp_path):
    made = plan(
        make_dictionary(1600), add_words=False, word_map_share=0.5, training={"max_steps": 2}
    )
    model, _ = taught(made, tmp_path)
    packed, folder = tmp_path / "packed.safetensors", tmp_path / "unpacked"
    packing.pack(tmp_path, packed)
    packing.unpack(
        packed, (backbone, None), (str(tiny_backbone), None), folder, generator.KIND_SHARE
    )
    for name in ("config.json", "model.safetensors"):
        shutil.copy(tmp_path / name, folder)
    unpacked, definitions = load_language_model(folder), ["is soup", "is a dog"]
    torch.testing.assert_close(
        unpacked.method(definitions), model.method(definitions), atol=0.05, rtol=0
    )
    assert np.array_equal(unpacked.seen, model.seen)


def test_the_word_map_moves_the_input_vectors_of_a_tied_model(plan, tmp_path):
    made = plan(
        make_dictionary(1600), add_words=False, word_map_share=0.5, training={"max_steps": 2}
    )
    method, definitions = taught(made, tmp_path)[0].method, ["is soup", "is a dog"]
    blended = method(definitions).inputs
    method.word_map_share.zero_()
    moved = (blended - method(definitions).inputs).norm(dim=1) / method.input_radius
    assert moved.tolist() == pytest.approx([0.5 * generator.WORD_MAP_STEP] * 2, rel=1e-3)


def test_a_trained_method_refuses_too_few_entries(plan):
    with pytest.raises(InputError, match="Too few entries for the predictor"):
        plan(make_dictionary(20), method="predictor")
