import pytest
import yaml
from pyarrow import csv

from amended.pipeline.recipe_files import load_recipe, variants_of
from amended.teaching.model import load_language_model
from tests.tiny_language_model import make_causal_backbone, make_dictionary, make_language_model


@pytest.mark.ray
def test_a_recipe_trains_on_two_workers_and_compares_methods(
    ray_instance, amended_command, tiny_backbone, tmp_path
):
    csv.write_csv(make_dictionary(1500), tmp_path / "words.csv")
    make_causal_backbone(tmp_path / "causal")
    teach = {"backbone": "causal", "encoder": str(tiny_backbone), "add_words": False}
    recipe = {
        "inputs": {"dictionary": "words.csv"},
        "teach": teach | {"split": {"test_share": 0.1}, "training": {"max_steps": 4}},
        "evaluate": {"cloze": {"data": "words.csv", "questions": 100, "method": "token"}},
        "variants": {"gaussian": {"teach": {"method": "gaussian"}}},
    }
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(recipe))
    reply = amended_command("run", "tiny.yaml", "--out", "run", "--workers", 2)
    assert reply["metrics"]["cloze/accuracy_2"] > 75
    assert reply["variants"]["gaussian"]["metrics"]["cloze/accuracy_2"] < 70
    comparison = reply["stages"]["evaluation/cloze-comparison"]
    assert comparison["methods"] == ["generator", "gaussian"]
    assert (tmp_path / "run/report.html").read_text().count("data:image/png") >= 2


@pytest.mark.ray
def test_teach_adds_filtered_words_to_a_taught_model(ray_instance, amended_command, tmp_path):
    make_language_model(tmp_path / "base")
    (tmp_path / "words.csv").write_text(
        "word,definition,votes\nglorp,to [eat],9\nfleem,to repair,1\nsnerd,a rude word,9\n"
        "ghost,to vanish,9\nGlorp,a hat,5\n"
    )
    (tmp_path / "blocked.txt").write_text("rude\n")
    filters = ["--min-votes", 5, "--block-list", "blocked.txt"]
    reply = amended_command("teach", "words.csv", "--model", "base", "--out", "taught", *filters)
    assert load_language_model(tmp_path / "taught").words == {"glorp": "to eat"}
    reasons = [
        "too few votes",
        "on the block list",
        "duplicate word",
        "the model already has the word",
    ]
    assert reply["rows"] == {"read": 5, "written": 1, "dropped": dict.fromkeys(reasons, 1)}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("teach words.csv --out o --method magic", "'generator', 'token-mean'"),
        ("teach words.csv --out o --model base --method noise", "has its own method"),
        ("teach words.csv --out o --model builtin:small", "not a language model"),
        ("teach words.csv --out o --backbone base", "no config.json"),
        ("teach missing.csv --out o", "missing.csv"),
        ("evaluate cloze words.csv --model base", "has no examples"),
    ],
)
def test_bad_input_is_refused_before_ray_starts(amended_command, tmp_path, arguments, message):
    (tmp_path / "words.csv").write_text("word,definition\nglorp,to eat\n")
    (tmp_path / "base").mkdir()
    (tmp_path / "base/amended.json").write_text('{"kind": "language-model", "method": "noise"}')
    assert message in amended_command(*arguments.split(), exit_code=2)


def test_each_variant_of_the_report_gets_its_own_methods_settings():
    variants = variants_of(load_recipe("slang-paper"))
    tuned, clipped = (
        variants[name].teach.schedule for name in ("noise-tuned", "in-context-clipping")
    )
    assert (tuned.learning_rate, tuned.weight_decay) == (3e-4, 0.1)
    assert (clipped.learning_rate, clipped.weight_decay, clipped.max_gradient_norm) == (5e-5, 0, 1)
    assert variants["in-context"].teach.schedule.max_gradient_norm is None
