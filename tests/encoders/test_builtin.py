from pathlib import Path

import numpy as np
import pytest

import amended
from amended.encoders import builtin
from amended.encoders.layout import Layout
from amended.encoders.space import ConceptSpace
from amended.hardware import default_device, has_bfloat16
from amended.pipeline.inputs import Inputs, Model
from amended.pipeline.recipe import Recipe
from amended.pipeline.recipe_files import load_recipe

# Computed in float32 by the release that first had each.
# A version never changes, so never compute it again.
GOLDEN = Path(__file__).parents[1] / "fixtures" / "builtin-vectors.npz"
MENTIONS = [("Slice the tomato thinly.", 10, 16), ("She paid the cheque into the bank", 29, 33)]


# These take many minutes to assemble, by the same code as builtin:small@1 and builtin:tagger@1.
SLOWEST = ("builtin:base@1", "builtin:multilingual@1")


@pytest.mark.slow
@pytest.mark.parametrize(
    "version",
    [pytest.param(v, marks=[pytest.mark.released] * (v in SLOWEST)) for v in builtin.BUILTINS],
)
def test_a_version_gives_the_vectors_that_it_was_released_with(version):
    space = ConceptSpace.open(builtin.folder(version), version)
    vectors = [
        space.encode_names(["tomato", "ice cream"]),
        space.encode_properties(["red"]),
        space.encode_definitions(["the land beside a river"]),
        space.encode_mentions(MENTIONS),
    ]
    rounding = 0.02 if has_bfloat16(default_device()) else 1e-4
    np.testing.assert_allclose(np.concatenate(vectors), np.load(GOLDEN)[version], atol=rounding)


@pytest.mark.parametrize("name", ["tagger", "fast", "multilingual"])
def test_a_tuned_model_ships_small_and_whole_and_laid_out_as_its_recipe_says(name, monkeypatch):
    monkeypatch.setattr(builtin, "check_available", lambda version: None)
    version, train = builtin.pinned(f"builtin:{name}"), load_recipe(name).train
    layout = Layout.read(folder := builtin.folder(version))
    assert sum(file.stat().st_size for file in folder.iterdir()) < 25_000_000
    assert layout.spans == train.tagging.layout(bool(train.language_models))
    sources = [(each.name, each.revision) for each in layout.backbones.values()]
    assert sources == builtin.BUILTINS[version].backbones()
    assert [name for name, _ in sources[1:]] == train.language_models
    assert bool(layout.calibration.weights.at_a_glance) == bool(train.language_models)


@pytest.mark.parametrize(
    ("language", "model"), [("en", "tagger"), ("EN-gb", "tagger"), ("de", "multilingual")]
)
def test_the_language_chooses_the_model(language, model, monkeypatch):
    def refuse(version):
        raise amended.InputError(f"It chose {version}.")

    monkeypatch.setattr(builtin, "check_available", refuse)
    with pytest.raises(amended.InputError, match=f"It chose builtin:{model}@"):
        amended.Tagger({"bank": ["a lender"]}, language=language)
    values = {"name": "run", "inputs": {"corpus": "docs", "concepts": "c", "language": language}}
    assert Recipe.model_validate(values | {"discover": {}}).model == f"builtin:{model}"


@pytest.mark.slow
@pytest.mark.parametrize("model", ["builtin:fast", "builtin:tagger"])
def test_a_tagger_tells_senses_and_parts_of_speech_apart(model):
    glossary = [
        {"concept": "bank", "sense_id": sense_id, "definition": definition, "pos": pos}
        for sense_id, definition, pos in [
            ("money", "a business that keeps and lends money", "noun"),
            ("river", "the land along the edge of a river", "noun"),
            ("deposit", "to put money into an account", "verb"),
        ]
    ]
    text = "We fished from the bank. The bank refused her a loan. She banked the cheque."
    tags = amended.Tagger(glossary, model).tag(text)
    assert [tag.sense_id for tag in tags] == ["river", "money", "deposit"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "word", "definitions", "text"),
    [
        (
            "de",
            "Bank",
            ["ein Unternehmen, das Geld verleiht", "eine Sitzgelegenheit für mehrere Personen"],
            "Die Bank gab ihr keinen Kredit. Wir saßen im Park auf einer Bank.",
        ),
        (
            "zh",
            "苹果",
            ["a company that makes phones and computers", "a round sweet fruit"],
            "苹果发布了新款手机。我每天早上吃一个苹果。",
        ),
    ],
)
def test_the_multilingual_tagger_reads_definitions_in_either_language(
    language, word, definitions, text
):
    tagger = amended.Tagger({word: definitions}, "builtin:multilingual", language=language)
    assert [tag.definition for tag in tagger.tag(text)] == definitions


@pytest.mark.parametrize(
    ("model", "language", "advice"),
    [
        ("builtin:small", "en", None),
        ("builtin:small", "en-GB", None),
        ("builtin:small", "de", "Use --model builtin:multilingual."),
        ("builtin:tagger", "sw", "No built-in model was, but --model builtin:multilingual may"),
        ("builtin:multilingual", "zh_TW", None),
        ("builtin:multilingual", "sw", "Check some of its results by hand."),
    ],
)
def test_a_stage_warns_once_of_a_language_that_its_model_lacks(
    model, language, advice, caplog, monkeypatch
):
    monkeypatch.setattr(builtin, "check_available", lambda version: None)
    builtin.warn_unless_covered.cache_clear()
    for _ in range(2):
        Model(Inputs(language=language), model).read(model)
    assert [advice in message for message in caplog.messages] == [True] * bool(advice)
