"""Train a tiny tagger through the real loop, on words whose neighbours give their senses away."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import amended
from amended import InputError, Mention, Tagger
from amended.encoders import int8
from amended.encoders.backbone import Backbone
from amended.encoders.layout import Layout, Source
from amended.encoders.space import ConceptSpace
from amended.encoders.spans import SpanReader
from amended.fitting.loop import train
from amended.fitting.space.settings import SpaceSettings
from amended.fitting.tagger.plan import plan_tagging
from amended.hardware import default_device
from amended.senses import scoring
from amended.senses.glossary import Glossary
from amended.tables.reading import read_rows

GLOSSARY = [
    {"concept": "bank", "sense_id": "money", "definition": "a tool for money", "pos": "n"},
    {"concept": "bank", "sense_id": "river", "definition": "by the water", "pos": "n"},
    {"concept": "bank", "sense_id": "tilt", "definition": "as a bird", "pos": "v"},
]
CUES = {"money": "red", "river": "green", "tilt": "to"}
FILLERS = ["dog", "cat", "bird", "food", "apple", "tomato"]
EXAMPLES = [
    {"concept": "bank", "sense_id": sense, "text": f"{one} {cue} bank {other}"}
    for one, other in itertools.permutations(FILLERS, 2)
    for sense, cue in CUES.items()
]


def plan(backbone, examples=EXAMPLES, exclude=(), glossary=GLOSSARY, tagging=(), **changes):
    shape = {"layers": [1, 2], "hidden_size": 32, "tuned_layers": 1, "rank": 4}
    settings = SpaceSettings(
        backbone=str(backbone),
        temperature=0.2,
        tagging={"glossary": "-", "examples": "-"} | shape | dict(tagging),
        **{"epochs": 12, "batch_size": 16, "learning_rate": 1e-2, "validation_share": 0.1}
        | changes,
    )
    material = Glossary(glossary), read_rows(examples, "examples", "rows").table
    return plan_tagging(settings, [material], exclude)


def texts_of(cards):
    return [each["text"] for mentions in cards["mentions"].to_pylist() for each in mentions]


def fit(planned, folder):
    course = planned.build_course()
    train(course, [planned.phase])
    folder.mkdir(exist_ok=True)
    course.save(folder)
    return course


@pytest.fixture(scope="module", params=["alone", "with a language model"])
def trained(request, tiny_backbone, tmp_path_factory):
    models = [] if request.param == "alone" else [str(tiny_backbone)]
    folder = tmp_path_factory.mktemp("tagger")
    fit(plan(tiny_backbone, language_models=models), folder)
    return folder


def test_the_saved_model_has_learnt_senses_and_parts_of_speech(trained):
    texts = [f"{word} {cue} bank {word}" for word in FILLERS for cue in CUES.values()]
    tagger = Tagger(GLOSSARY, trained, threshold=0)
    given = np.array([tags[0].sense_id for tags in tagger.tag_all(texts)])
    assert np.mean(given == list(CUES) * len(FILLERS)) > 0.85


def test_it_is_an_ordinary_concept_space_in_a_newer_format(trained):
    space = ConceptSpace.open(trained, "tiny")
    vectors = np.vstack(
        [
            space.encode_names(["bank"]),
            space.encode_properties(["red"]),
            space.encode_definitions(["by the water"]),
            space.encode_mentions([Mention("a red bank", 6, 10), Mention("a red tool", 6, 10)]),
        ]
    )
    assert vectors.shape == (5, space.dimension)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-3)
    assert vectors[3] @ vectors[4] < 0.99, "it sees the word"
    assert space.encode_mentions([]).shape == (0, space.dimension)
    assert space.count_tokens("name", ["red bank"]) == 4
    assert json.loads((trained / "amended.json").read_text())["format_version"] == 3 + bool(
        space.encoders
    )


def test_training_goes_on_from_a_tagger_but_not_from_another_space(trained, tiny_space):
    course = plan("unused", start=str(trained)).build_course()
    assert course.space.spans.mention.output.weight.any()
    with pytest.raises(InputError, match="hides the word"):
        plan("unused", start=str(tiny_space)).build_course()


def test_the_last_layers_change_by_the_learnt_share_and_no_others(trained, tmp_path):
    def weights(folder):
        space = ConceptSpace.open(folder, "tiny", torch.float32)
        layers = space.backbones["sentence-encoder"].model.encoder.layer
        return [*(each.output.dense.weight for each in layers), space.spans.entry.hidden.weight]

    relabelled = [row | {"text": row["text"].replace("green", "small")} for row in EXAMPLES]
    for share in (1, 0.5):
        changes = {"start": str(trained), "epochs": 2, "tagging": {"learnt_share": share}}
        fit(plan("unused", relabelled, **changes), tmp_path / str(share))
    start, whole, half = map(weights, [trained, tmp_path / "1", tmp_path / "0.5"])
    assert torch.equal(start[0], whole[0])
    for first, last, between in list(zip(start, whole, half, strict=True))[1:]:
        assert (last - first).abs().max() > 0.01
        assert torch.allclose(between, (first + last) / 2, atol=2e-3)


def test_what_a_built_in_model_ships_gives_the_vectors_of_the_whole_one(tiny_backbone, tmp_path):
    whole, shipped, copy = (tmp_path / name for name in ("whole", "shipped", "copy"))
    fit(plan(tiny_backbone, epochs=2, tagging={"eight_bits": True, "window": 16}), whole)
    shutil.copytree(whole, shipped, ignore=shutil.ignore_patterns("sentence-encoder"))
    public = {"sentence-encoder": Source(name=str(tiny_backbone), is_tuned=True)}
    Layout.read(whole).model_copy(update={"backbones": public}).write(shipped)
    space = amended.load(shipped)
    space.save(copy)

    assert (space.precision == "int8") == int8.is_supported(default_device())
    assert json.loads((copy / "amended.json").read_text())["format_version"] == 4
    mentions = [Mention(f"{far * 20}{'a ' * 20}bank", 120, 124) for far in ("dog ", "cat ")]
    vectors = space.encode_mentions(mentions)
    assert vectors[0] == pytest.approx(vectors[1]), "only the window is read"
    for folder in (whole, copy):
        assert amended.load(folder).encode_mentions(mentions)[0] @ vectors[0] > 0.999


def test_the_part_that_hides_the_word_can_be_dropped(trained, tmp_path):
    plan("unused", start=str(trained), tagging={"masked_share": 0}).build_course().save(tmp_path)
    before, after = amended.load(trained), amended.load(tmp_path)
    vectors = [each.senses(each.encode_names(["bank"])) for each in (before, after)]
    assert list(after.backbones) == ["sentence-encoder"]
    assert vectors[0] == pytest.approx(vectors[1], abs=1e-2)


def test_benchmark_sentences_are_left_out_and_documents_are_held_out_whole():
    examples = [row | {"source": row["text"].split()[0]} for row in EXAMPLES]
    planned = plan("unused", examples, exclude=["Dog red bank, cat."])
    train, held_out = map(texts_of, (planned.phase.train, planned.phase.validation))
    assert "dog red bank cat" not in train + held_out
    assert planned.dropped["part of a benchmark"] == 1
    assert {text.split()[0] for text in train}.isdisjoint(text.split()[0] for text in held_out)


def test_a_glossarys_example_that_a_benchmark_quotes_is_left_out():
    examples = ["a red bank", "a green bank", "to bank a bird"]
    glossary = [row | {"example": text} for row, text in zip(GLOSSARY, examples, strict=True)]
    planned = plan("unused", exclude=["A red bank ; the bank of apples ."], glossary=glossary)
    texts = texts_of(planned.phase.train) + texts_of(planned.phase.validation)
    assert set(examples) & set(texts) == set(examples[1:])


def test_too_few_mentions_are_refused():
    with pytest.raises(InputError, match="Too few labelled mentions"):
        plan("unused", EXAMPLES[:1])


def test_a_span_is_the_mean_of_its_tokens_whatever_else_is_read(tiny_backbone):
    backbone = Backbone.load(str(tiny_backbone), torch.float32, 16)
    reader, long = SpanReader(backbone, [1], 16), "dog " * 40 + "red bank"
    mentions = [Mention("the xyz bank", 4, 7), Mention(long, 164, 168), Mention("a \u200b", 2, 3)]
    together = reader.read(mentions)
    assert torch.allclose(together, torch.cat([reader.read([m]) for m in mentions]), atol=1e-5)
    for row, text, span in [(0, "the xyz bank", slice(2, 5)), (1, long[-56:], slice(14, 15))]:
        inputs = backbone.tokenizer(text, return_tensors="pt")
        states = backbone.model(**inputs, output_hidden_states=True).hidden_states
        expected = torch.stack([states[1][0, span].mean(dim=0), states[2][0].mean(dim=0)])
        assert torch.allclose(together[row], expected, atol=1e-5)


def test_a_recipe_fits_the_weights_on_labelled_documents(trained, amended_command):
    Path("set", "docs").mkdir(parents=True)
    Path("set", "glossary.tsv").write_text("concept\tsense_id\tdefinition\nbank\tred\ta red tool\n")
    labels = []
    for number, word in enumerate(FILLERS * 3):
        text = f"The {word} is small. It is a red bank. It is a re-bank {word}."
        Path("set", "docs", f"{number}.txt").write_text(text)
        for start, sense in [(text.index("bank"), "red"), (text.rindex("bank"), None)]:
            place = {"file": f"{number}.txt", "document_start": start, "document_end": start + 4}
            labels.append(json.dumps(place | {"concept": "bank", "sense_id": sense}))
    Path("set", "labels.jsonl").write_text("\n".join(labels))
    train = {"start": str(trained), "weighing": {"sets": [{"folder": "set"}]}}
    Path("weights.yaml").write_text(json.dumps({"version": 1, "train": train}))
    amended_command("train", "weights.yaml", "--out", "run")

    tagger = Tagger("set/glossary.tsv", "run/model")
    weights = tagger.space.calibration.weights
    assert weights.fitting["hyphenated"] < 0
    assert bool(weights.at_a_glance) == bool(tagger.space.encoders)
    tags = tagger.tag("The cat is green. It is a red bank. It is a re-bank dog.")
    assert [tag.sense_id for tag in tags] == ["red", None]

    flags = ("--glossary", "set/glossary.tsv", "--model", "run/model", "--corpus", "set/docs")
    scores = amended_command("evaluate", "tags", "set/labels.jsonl", *flags)
    rates = ("accuracy", "right_uses_kept", "other_uses_rejected")
    assert [scores["metrics"][name] for name in rates] == [100, 100, 100]
    assert scores["baselines"] == {"every match": dict(zip(rates, [50, 100, 0], strict=True))}


@pytest.mark.slow
def test_a_recipe_of_several_sets_trains_on_two_workers(
    tiny_backbone, amended_command, ray_instance
):
    terms = {"red apple": "food", "red ant": "small", "tomato": "red food"}
    glossary = GLOSSARY + [{"concept": c, "definition": d} for c, d in terms.items()]
    corpus = [{"text": f"The {term} is by a {word}."} for term in terms for word in FILLERS[:3]]
    for name, rows in {"glossary": glossary, "examples": EXAMPLES, "corpus": corpus}.items():
        Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    tagging = {"glossary": "glossary.jsonl", "examples": "examples.jsonl", "layers": [1, 2]}
    tagging["more_sets"] = [{"glossary": "glossary.jsonl", "corpus": "corpus.jsonl"}]
    train = {"backbone": str(tiny_backbone), "tagging": tagging, "epochs": 12, "batch_size": 16}
    train |= {"learning_rate": 2e-3, "temperature": 0.2, "validation_share": 0.1}
    Path("tagger.yaml").write_text(json.dumps({"version": 1, "train": train}))
    amended_command("train", "tagger.yaml", "--out", "run", "--workers", "2")

    texts = [f"{word} {cue} bank {word}" for word in FILLERS for cue in CUES.values()]
    tags = Tagger(GLOSSARY, "run/model", threshold=0).tag_all(texts)
    assert np.mean(np.array([each[0].sense_id for each in tags]) == list(CUES) * 6) > 0.85


@pytest.mark.parametrize("trained", ["with a language model"], indirect=True)
def test_only_doubtful_mentions_get_a_second_look(trained, monkeypatch):
    space, guessed = ConceptSpace.open(trained, "tiny", torch.float32), []
    guess, weights = space.guess, space.calibration.weights
    monkeypatch.setattr(space, "guess", lambda some: guess(guessed.extend(some) or some))
    texts = [f"{word} {cue} bank" for word in FILLERS for cue in [*CUES.values(), "small", "the"]]
    mentions = [Mention(text, len(text) - 4, len(text)) for text in texts]

    def answers(weights, vectors=None):
        space.layout.calibration = space.calibration.model_copy(update={"weights": weights})
        verdicts = Tagger(GLOSSARY, space).weigh(mentions, ["bank"] * len(texts), vectors)
        return np.array([[*each.probabilities, each.none] for each in verdicts])

    first, whole = answers(weights, space.glance(mentions)), answers(weights)
    leads = first[:, :-1].max(axis=1) / first[:, :-1].sum(axis=1)
    monkeypatch.setattr(scoring, "SURE_OF_SENSE", sure := np.sort(leads)[14:16].mean())
    is_doubtful = (first[:, -1] < 0.65) & ((leads < sure) | (first[:, -1] > 0.35))
    in_turn = weights.model_copy(update={"at_a_glance": weights})
    expected = np.where(is_doubtful[:, None], whole, first)
    assert answers(in_turn) == pytest.approx(expected, abs=1e-5)
    assert guessed == list(itertools.compress(mentions, is_doubtful))
    assert abs(whole - first).max() > 1e-4, "the second look can be told from the first"
    assert answers(in_turn, space.encode_mentions(mentions)) == pytest.approx(expected, abs=1e-5)
