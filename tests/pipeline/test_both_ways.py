"""Every stage gives the same output in the command's own process as on Ray."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from pyarrow import csv

from amended.encoders import models
from amended.pipeline.runtime import buckets
from amended.storage.manifest import read_manifest
from amended.storage.parquet import to_matrix
from tests.recipes import coda21_text, tiny_recipe
from tests.tiny_language_model import make_causal_backbone, make_dictionary

TABLES = ["mentions", "embeddings", "properties", "concepts", "senses", "tags"]


def assert_same_rows(first, second):
    tables = [pq.read_table(sorted(folder.glob("p*.parquet"))) for folder in (first, second)]
    assert tables[0].num_rows
    assert tables[0].schema == tables[1].schema
    for name in tables[0].column_names:
        columns = [table[name] for table in tables]
        if name == "embedding":
            np.testing.assert_allclose(*map(to_matrix, columns), atol=0.02)
        elif str(columns[0].type) in ("float", "double"):
            np.testing.assert_allclose(*columns, atol=0.02)
        else:
            assert columns[0].equals(columns[1]), name


@pytest.mark.ray
def test_a_recipe(ray_instance, amended_command, tiny_space, tmp_path, monkeypatch):
    """Training on one worker and on two is compared in `test_fit.py`."""
    (tmp_path / "coda.json").write_text(coda21_text())
    csv.write_csv(make_dictionary(200), tmp_path / "words.csv")
    make_causal_backbone(tmp_path / "causal")
    recipe = yaml.safe_load(tiny_recipe(None, train=None, model=str(tiny_space), senses={}))
    recipe["tag"] = {}
    recipe["inputs"]["dictionary"] = "words.csv"
    recipe |= {
        "concepts": {"drop_idiosyncratic": True},
        "teach": {"backbone": "causal", "method": "token-mean", "add_words": False},
        "evaluate": {"coda21": "coda.json", "cloze": {"data": "words.csv", "questions": 30}},
    }
    (tmp_path / "tiny.yaml").write_text(json.dumps(recipe))
    loads, load = [], models.load
    monkeypatch.setattr(models, "load", lambda model: loads.append(model) or load(model))

    here = amended_command("run", "tiny.yaml", "--out", "here")
    assert loads == [str(tiny_space)]
    assert amended_command.log.count("started in this process") == len(here["stages"]) == 9
    on_ray = amended_command("run", "tiny.yaml", "--out", "ray", "--workers", 2)
    assert len(loads) == 2  # For the report's samples.
    assert amended_command.log.count("started on Ray") == 9

    assert here["metrics"] == pytest.approx(on_ray["metrics"], abs=4)
    for name, stage in here["stages"].items():
        assert stage["rows"] == on_ray["stages"][name]["rows"]
        manifests = [read_manifest(f"{way}/{name}") for way in ("here", "ray")]
        assert manifests[0].settings == manifests[1].settings
    for name in TABLES:
        assert_same_rows(tmp_path / "here" / name, tmp_path / "ray" / name)
    weights = [tmp_path / way / "language-model/model.safetensors" for way in ("here", "ray")]
    assert weights[0].read_bytes() == weights[1].read_bytes()


@pytest.mark.slow
def test_a_shuffle_into_several_buckets(ray_instance, amended_command, tiny_space, tmp_path):
    amended_command("mine", "example-corpus", "--concepts", "example-concepts", "--out", "mentions")
    amended_command("embed", "mentions", "--model", tiny_space, "--out", "embeddings")
    amended_command("concepts", "embeddings", "--out", "whole")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(buckets, "BYTES_PER_BUCKET", 30_000)
        amended_command("concepts", "embeddings", "--out", "here")
        amended_command("concepts", "embeddings", "--out", "ray", "--workers", 2)

    assert len(read_manifest("ray").files) > 1
    assert_same_rows(tmp_path / "here", tmp_path / "ray")
    whole, split = (pq.read_table(name).sort_by("concept") for name in ("whole", "ray"))
    assert whole.drop_columns("embedding").equals(split.drop_columns("embedding"))
