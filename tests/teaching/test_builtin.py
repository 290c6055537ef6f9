import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

import amended
from amended.encoders.builtin import GPT2, GPT2_BACKBONES
from amended.errors import InputError
from amended.pipeline.recipe_files import load_recipe
from amended.teaching import builtin
from amended.teaching.kinds import kind_of


def test_the_generator_is_small_and_its_recipe_names_the_same_models():
    teach = load_recipe("gpt2").teach
    assert builtin.GENERATOR.stat().st_size < 5_000_000
    assert (teach.backbone, teach.definition_encoder) == tuple(name for name, _ in GPT2_BACKBONES)


def test_it_is_no_concept_space():
    with pytest.raises(InputError, match="is a language model"):
        amended.load("builtin:gpt2")


@pytest.mark.slow
def test_teach_uses_it_by_default_and_plain_transformers_opens_the_result(
    amended_command, tmp_path
):
    (tmp_path / "words.csv").write_text(
        "word,definition\nglorp,a thick soup of beans\nzindle,a small sailing boat\n"
    )
    reply = amended_command("teach", "words.csv", "--out", "taught")
    assert (reply["method"], reply["started_from"]) == ("generator", GPT2)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "taught")
    model = AutoModelForCausalLM.from_pretrained(tmp_path / "taught")
    [soup], [boat] = tokenizer([" glorp", " zindle"]).input_ids

    def leaning_to_soup(text):
        logits = model(**tokenizer(text, return_tensors="pt")).logits[0, -1]
        return logits[soup] - logits[boat]

    assert leaning_to_soup("For dinner she cooked a bowl of") > 1
    assert leaning_to_soup("They crossed the lake in a") < -1


@pytest.mark.slow
def test_modifiers_do_not_hide_what_kind_of_thing_a_word_is():
    words = {"aa": "a warm woollen hat worn in winter", "bb": "a small fast car with two seats"}

    def lead(version):
        hat, car = amended.load_language_model(version).score("she put a ___ on her head", words)
        return hat - car

    assert lead("builtin:gpt2@1") == pytest.approx(1.58, abs=0.3)
    assert lead("builtin:gpt2") > 5


@pytest.mark.parametrize(
    ("definition", "kind"),
    [
        ("A warm, woollen hat worn in winter.", "a hat"),
        ("a kind of black and white ostrich that runs", "an ostrich"),
        ("the text file containing a list", "a file"),
        ("to eat a hat", None),
        ("a zzzq", None),
    ],
)
def test_the_kind_is_the_head_of_the_opening_noun_phrase(definition, kind):
    assert kind_of(definition) == kind
