"""One tiny recipe in this process, with real MLflow."""

import json
import re
import shutil

import lxml.html
import mlflow
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import amended
from amended.pipeline.recipe_files import load_recipe
from amended.pipeline.run import run_recipe
from amended.pipeline.runtime.session import Session
from amended.storage.parquet import to_matrix
from tests.recipes import coda21_text, tiny_recipe

STAGES = ["mine", "train", "embed", "properties", "concepts", "senses", "evaluate coda21"]


@pytest.fixture(scope="module")
def recipe(tmp_path_factory, tiny_backbone):
    folder = tmp_path_factory.mktemp("recipe")
    (folder / "coda.json").write_text(coda21_text())
    text = tiny_recipe(
        tiny_backbone,
        senses={},
        evaluate={"coda21": str(folder / "coda.json")},
        variants={
            "filtered": {
                "concepts": {"strategy": "mean", "drop_idiosyncratic": True},
                "senses": None,
            }
        },
    )
    (folder / "tiny.yaml").write_text(text)
    return folder / "tiny.yaml"


@pytest.fixture(scope="module")
def run(recipe):
    loaded = load_recipe(str(recipe))
    with Session(loaded.resources) as session:
        run_recipe(session, loaded, None, str(recipe.parent / "run"))
    return recipe.parent / "run"


def tracked(run):
    runs = mlflow.search_runs(experiment_names=["amended"], output_format="list")
    return [each for each in runs if each.data.tags["amended.output"].startswith(str(run))]


def test_stored_vectors_are_the_models(run):
    mentions, embeddings = pq.read_table(run / "mentions"), pq.read_table(run / "embeddings")
    assert embeddings.drop_columns("embedding").equals(mentions)
    assert pa.types.is_fixed_size_list(embeddings.schema.field("embedding").type)
    spans = [amended.Mention(row["text"], row["start"], row["end"]) for row in mentions.to_pylist()]
    expected = amended.load(run / "model").encode_mentions(spans)
    np.testing.assert_allclose(to_matrix(embeddings["embedding"]), expected, atol=0.02)
    assert pq.read_table(run / "senses")["id"].sort().equals(mentions["id"].sort())


def test_a_listed_concept_without_mentions_has_its_name_vector(run):
    concepts = {row["concept"]: row for row in pq.read_table(run / "concepts").to_pylist()}
    assert (concepts["bank"]["mention_count"], concepts["walrus"]["mention_count"]) == (5, 0)
    name = amended.load(run / "model").encode_names(["walrus"])[0]
    np.testing.assert_allclose(concepts["walrus"]["embedding"], name, atol=0.02)
    assert "walrus" in (run / "mentions" / "_not_found.txt").read_text().split("\n")


def test_the_report_opens_with_what_was_run_and_shows_every_word(run):
    report = lxml.html.parse(run / "report.html").getroot()

    def text(path):
        return [" ".join(" ".join(each.itertext()).split()) for each in report.xpath(path)]

    what, when, data, models, scores = text("//section[1]//dd")
    assert what.startswith("The recipe tiny found the words in the corpus, trained a concept space")
    assert what.endswith("and scored the model on CoDA21.")
    assert re.search(r"20\d\d-\d\d-\d\d \d\d:\d\d UTC", when)
    assert "Corpus: example-corpus" in data
    assert "coda.json" in data
    assert load_recipe(str(run / "recipe.yaml")).train.backbone in models
    measured = json.loads((run / "evaluation/coda21/_manifest.json").read_text())["metrics"]
    assert f"{measured['accuracy_nouns']:.1f}% , where chance gives 20.0%" in scores
    assert text("//*[@id='words']/details[1]//li") == ["cello", "walrus"]
    found = text("//*[@id='words']/details[2]//li")
    assert len(found) == 42
    assert "bank 8" in found
    assert len(text("//*[@id='senses']//article")) == 12
    assert re.match(r"mentions \d+ sentences \d+ mentions", text("//*[@id='data']//tbody/tr")[0])


def test_mlflow_has_one_child_per_stage(run):
    runs = tracked(run)
    (parent,) = [each for each in runs if each.info.run_name == "tiny"]
    children = {
        each.info.run_name: each
        for each in runs
        if each.data.tags.get("mlflow.parentRunId") == parent.info.run_id
    }
    assert sorted(children) == sorted(STAGES)
    assert {each.info.status for each in runs} == {"FINISHED"}
    assert parent.data.params["train.epochs"] == "2"
    score = children["evaluate coda21"].data.metrics["accuracy_nouns"]
    assert parent.data.metrics["coda21/accuracy_nouns"] == score
    client, train = mlflow.MlflowClient(), children["train"]
    assert len(client.get_metric_history(train.info.run_id, "mentions/validation_loss")) == 3
    assert train.data.metrics["rows_per_second"] > 0
    assert {"data.pairs", "data.mentions"} <= train.data.params.keys()
    artifacts = {artifact.path for artifact in client.list_artifacts(parent.info.run_id)}
    assert artifacts == {"recipe.yaml", "report.html"}


def test_the_registered_model_loads_by_alias_and_as_a_pyfunc(run):
    expected = amended.load(run / "model").encode_definitions(["a wading bird"])
    by_alias = amended.load("models:/tiny@newest").encode_definitions(["a wading bird"])
    function = mlflow.pyfunc.load_model("models:/tiny@newest")
    np.testing.assert_array_equal(by_alias, expected)
    predicted = function.predict(pd.DataFrame({"definition": ["a wading bird"]}))
    np.testing.assert_array_equal(predicted, expected)
    with pytest.raises(amended.InputError, match="champion"):
        amended.load("models:/tiny@champion")


def test_running_again_skips_everything_even_with_other_workers(run, recipe, amended_command):
    before = len(tracked(run))
    reply = amended_command("run", recipe, "--out", run, "--workers", 2)
    assert [stage["skipped"] for stage in reply["stages"].values()] == [True] * len(STAGES)
    assert len(tracked(run)) == before
    assert len(mlflow.MlflowClient().search_model_versions("name = 'tiny'")) == 1
    again = amended_command("run", run / "recipe.yaml", "--out", run)
    assert again["metrics"] == reply["metrics"]


def test_a_variant_builds_only_what_it_changes(run):
    variant = run / "variants" / "filtered"
    assert sorted(path.name for path in variant.iterdir()) == [
        "concepts",
        "evaluation",
        "recipe.yaml",
    ]
    assert max(pq.read_table(variant / "concepts")["mention_count"].to_pylist()) > 5
    assert "filtered" in (run / "report.html").read_text()


def test_changed_settings_are_refused_and_leave_the_run_as_it_was(run, recipe, amended_command):
    before = (run / "recipe.yaml").read_text()
    message = amended_command("run", recipe, "--out", run, "--set", "concepts.k=2", exit_code=2)
    assert "k was 5, now 2" in message
    assert (run / "recipe.yaml").read_text() == before
    assert {each.info.status for each in tracked(run)} == {"FINISHED"}


def test_embeddings_whose_model_was_replaced_are_refused(run, tmp_path, amended_command):
    shutil.copytree(run / "embeddings", tmp_path / "embeddings")
    path = tmp_path / "embeddings" / "_manifest.json"
    manifest = json.loads(path.read_text())
    manifest["inputs"]["model"] = "the model before"
    path.write_text(json.dumps(manifest))
    message = amended_command("concepts", "embeddings", "--out", "concepts", exit_code=2)
    assert "made by a model that is no longer at" in message
