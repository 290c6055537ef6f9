import mlflow
import pyarrow as pa
import pytest
import torch
import yaml
from pyarrow import csv, parquet

from amended.cli.teach import taught_blocks
from amended.errors import InputError
from amended.pipeline.recipe_files import load_recipe, variants_of
from amended.pipeline.stages import teach
from amended.tables import pieces
from amended.teaching import entries, review, senses
from amended.teaching.asking import ANSWER_TOKENS, NONSENSE
from amended.teaching.lesson import Lesson
from amended.teaching.model import load_language_model
from tests.teaching.test_senses import Strict
from tests.tiny_language_model import (
    make_causal_backbone,
    make_dictionary,
    make_language_model,
    memorise,
)


@pytest.mark.slow
def test_a_recipe_trains_on_two_workers_and_compares_methods(
    ray_instance, amended_command, tiny_backbone, tmp_path
):
    csv.write_csv(make_dictionary(1500), tmp_path / "words.csv")
    make_causal_backbone(tmp_path / "causal")
    section = {"backbone": "causal", "encoder": str(tiny_backbone), "add_words": False}
    recipe = {
        "inputs": {"dictionary": "words.csv"},
        "teach": section | {"split": {"test_share": 0.1}, "training": {"max_steps": 4}},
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


def test_cloze_with_no_output_folder_still_records_its_plot(amended_command, tmp_path):
    make_language_model(tmp_path / "base")
    csv.write_csv(make_dictionary(40), tmp_path / "words.csv")
    reply = amended_command("evaluate", "cloze", "words.csv", "--model", "base", "--questions", 7)
    assert reply["rows"]["written"] == 7
    (run,) = mlflow.search_runs(
        experiment_names=["amended"], filter_string="params.questions = '7'", output_format="list"
    )
    recorded = mlflow.MlflowClient().list_artifacts(run.info.run_id)
    assert [each.path for each in recorded] == ["embeddings.png"]


def test_teach_adds_filtered_words_to_a_taught_model(amended_command, tmp_path):
    make_language_model(tmp_path / "base")
    (tmp_path / "words.csv").write_text(
        "word,definition,votes\nglorp,to [eat],9\nfleem,to repair,1\nsnerd,a rude word,9\n"
        "ghost,to vanish,9\nGlorp,a hat,5\n"
    )
    (tmp_path / "blocked.txt").write_text("rude\n")
    filters = ["--min-votes", 5, "--block-list", "blocked.txt"]
    reply = amended_command("teach", "words.csv", "--model", "base", "--out", "taught", *filters)
    words = load_language_model(tmp_path / "taught").words
    assert (words, reply["senses_added"]) == ({"glorp": "to eat", "ghost": "to vanish"}, ["ghost"])
    reasons = ["too few votes", "on the block list", "duplicate word"]
    assert reply["rows"] == {"read": 5, "written": 2, "dropped": dict.fromkeys(reasons, 1)}
    assert reply["skipped_because"] == {reasons[0]: ["fleem"], reasons[1]: ["snerd"]}


def test_a_word_that_the_model_understands_gains_a_sense_without_replace(amended_command, tmp_path):
    texts = ["The word glorp means to eat soup", f"The word {NONSENSE} means a red bird"]
    memorise(make_causal_backbone(tmp_path / "causal"), texts)
    (tmp_path / "words.csv").write_text("word,definition\nglorp,to eat soup\nfleem,money\n")
    command = ["teach", "words.csv", "--backbone", "causal", "--method", "token-mean", "--out"]
    reply = amended_command(*command, "careful")
    model = load_language_model(tmp_path / "careful")
    assert (list(model.words), model.network.vocabulary.senses) == (["glorp", "fleem"], {"glorp"})
    assert "as in glorp†" in taught_blocks(reply)[-2]
    glorp, fleem = reply["answers"]
    assert glorp["before"] == "to eat soup"
    after = model.generate("The word fleem means", temperature=0, max_tokens=ANSWER_TOKENS)
    assert fleem["after"] == " ".join(after.split())

    assert amended_command(*command, "replaced", "--replace")["senses_added"] == []
    again = ["teach", "words.csv", "--model", "careful", "--out", "again"]
    assert "taught every word already: 'glorp'" in amended_command(*again, exit_code=2)
    assert amended_command(*again, "--replace")["senses_added"] == ["glorp"]


def test_words_beyond_those_shown_are_reviewed_and_named(amended_command, tmp_path, monkeypatch):
    make_language_model(tmp_path / "base")
    monkeypatch.setattr(teach, "WORDS_SHOWN", 2)
    monkeypatch.setattr(teach, "WORDS_PER_REVIEW", 2)
    monkeypatch.setattr(review, "familiarity", lambda _, words: ["zq6" in w for w in words])
    csv.write_csv(make_dictionary(7), tmp_path / "words.csv")
    reply = amended_command("teach", "words.csv", "--model", "base", "--out", "taught")
    assert [each["word"] for each in reply["answers"]] == ["zq0", "zq1"]
    assert reply["senses_added"] == ["zq6"]
    csv.write_csv(make_dictionary(8), tmp_path / "words.csv")
    reply = amended_command("teach", "words.csv", "--model", "taught", "--out", "more")
    assert "_skipped.parquet, in the model's folder, names 5 more." in taught_blocks(reply)
    named = parquet.read_table(tmp_path / "more/_skipped.parquet")["word"].to_pylist()
    assert named == [f"zq{number}" for number in range(7)]


def test_parquet_in_many_pieces_teaches_what_one_csv_does(amended_command, tmp_path, monkeypatch):
    make_language_model(tmp_path / "base")
    dictionary = make_dictionary(60)
    dictionary = pa.concat_tables(
        [dictionary, dictionary.set_column(1, "definition", [[""] + ["a hat"] * 59])]
    )
    csv.write_csv(dictionary, tmp_path / "words.csv")
    parquet.write_table(dictionary, tmp_path / "words.parquet")
    whole = amended_command("teach", "words.csv", "--model", "base", "--out", "whole")
    monkeypatch.setattr(pieces, "PIECE_ROWS", 16)
    monkeypatch.setattr(entries, "WORDS_PER_PART", 7)
    cut = amended_command("teach", "words.parquet", "--model", "base", "--out", "cut")
    dropped = {"dictionary: no definition": 1, "duplicate word": 59}
    assert cut["rows"] == whole["rows"] == {"read": 120, "written": 60, "dropped": dropped}
    first, second = (load_language_model(tmp_path / name) for name in ("whole", "cut"))
    assert first.words == second.words
    words = list(first.words)
    assert first.score("A ___ dog", words) == pytest.approx(second.score("A ___ dog", words))


def test_teaching_in_which_no_step_beat_the_start_says_so(amended_command, tmp_path):
    csv.write_csv(make_dictionary(60), tmp_path / "words.csv")
    make_causal_backbone(tmp_path / "causal")
    section = {"method": "gaussian-tuned", "backbone": "causal", "split": {"validation_share": 0.2}}
    recipe = {
        "inputs": {"dictionary": "words.csv"},
        "teach": section | {"training": {"max_steps": 1, "learning_rate": 10}},
    }
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(recipe))
    details = amended_command("run", "tiny.yaml", "--out", "run")["stages"]["language-model"]
    assert "fine-tuning phase changed nothing: the held-out loss" in taught_blocks(details)[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("teach words.csv --out o --method magic", "'generator', 'token-mean'"),
        ("teach words.csv --out o --model base --method noise", "has its own method"),
        ("teach words.csv --out o --model builtin:small", "not a language model"),
        ("teach words.csv --out o --method noise --mentions words.csv", "only the distillation"),
        ("teach words.csv --out o --corpus nowhere", "nowhere"),
        ("teach words.csv --out o --backbone base", "no config.json"),
        ("teach words.csv --out o --backbone causal --method adapters", "Too few entries"),
        ("teach words.csv --out o --backbone causal --method in-context", "Too few entries"),
        ("teach missing.csv --out o", "missing.csv"),
        ("evaluate cloze words.csv --model base", "has no examples"),
    ],
)
def test_bad_input_is_refused_before_ray_starts(amended_command, tmp_path, arguments, message):
    (tmp_path / "words.csv").write_text("word,definition\nglorp,to eat\n")
    (tmp_path / "causal").mkdir()
    (tmp_path / "causal/config.json").write_text("{}")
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


def distillation_recipe(folder, encoder):
    make_causal_backbone(folder / "causal")
    csv.write_csv(make_dictionary(10).select(["concept", "definition"]), folder / "words.csv")
    (folder / "uses.csv").write_text("concept,text\nzq9,We eat zq9 with a dog.\ncat,A cat.\n")
    section = {"backbone": "causal", "encoder": str(encoder), "mentions": "uses.csv"}
    recipe = {
        "inputs": {"dictionary": "words.csv"},
        "teach": section | {"method": "distillation", "training": {"max_steps": 2}},
    }
    (folder / "tiny.yaml").write_text(yaml.safe_dump(recipe))


def inputs_of(folder):
    return load_language_model(folder).network.new.inputs


def test_distillation_uses_mentions_and_resumes_by_shard(
    amended_command, tiny_backbone, tmp_path, monkeypatch
):
    distillation_recipe(tmp_path, tiny_backbone)
    shards, distil = [], Lesson.distil

    def failing_once(lesson, words):
        shards.append(list(words))
        if len(shards) == 2:
            raise InputError("Stopped.")
        return distil(lesson, words)

    monkeypatch.setattr(Lesson, "distil", failing_once)
    amended_command("run", "tiny.yaml", "--out", "run", exit_code=2)
    details = amended_command("run", "tiny.yaml", "--out", "run")["stages"]["language-model"]
    assert shards[1:] == [["zq8", "zq9"]] * 2
    assert taught_blocks(details)[-1].endswith("distillation method. It had examples of 1.")
    model = load_language_model(tmp_path / "run/language-model")
    start = model.method(list(model.words.values())).inputs
    assert (model.network.vectors_of(model.words).inputs != start).any(dim=1).all()


def test_a_corpus_gives_the_uses_of_the_taught_sense_as_examples(
    amended_command, tiny_backbone, tmp_path, monkeypatch
):
    make_causal_backbone(tmp_path / "causal")
    (tmp_path / "words.csv").write_text("word,definition\nheap,the rows of a table\nglorp,a hat\n")
    (tmp_path / "docs").mkdir()
    text = (
        "# Heap rows\n\nEvery table keeps its rows in the heap. She left a heap of soup for us.\n"
    )
    (tmp_path / "docs/storage.md").write_text(text)
    (tmp_path / "docs/broken.pdf").write_text("%PDF-")
    section = {"backbone": "causal", "encoder": str(tiny_backbone), "corpus": ["docs"]}
    recipe = {"inputs": {"dictionary": "words.csv"}, "teach": section}
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(recipe))
    monkeypatch.setattr(senses, "TAGGER", Strict())
    seen, distil = [], Lesson.distil
    monkeypatch.setattr(Lesson, "distil", lambda s, w: seen.append(s.examples) or distil(s, w))
    amended_command("run", "tiny.yaml", "--out", "run")
    assert seen == [{"heap": ["Every table keeps its rows in the ___."]}]
    assert "broken.pdf" in amended_command.log
    assert "to distil 2 words" in amended_command.log


@pytest.mark.slow
def test_two_workers_distil_what_one_process_does(
    ray_instance, amended_command, tiny_backbone, tmp_path
):
    distillation_recipe(tmp_path, tiny_backbone)
    amended_command("run", "tiny.yaml", "--out", "here")
    amended_command("run", "tiny.yaml", "--out", "ray", "--workers", 2)
    assert "started on Ray" in amended_command.log
    here, on_ray = (inputs_of(tmp_path / run / "language-model") for run in ("here", "ray"))
    torch.testing.assert_close(on_ray, here, atol=1e-3, rtol=0)
