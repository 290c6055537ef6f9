"""Jobs on a head with no CPU, whose workers Ray's own autoscaler brings up from zero."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
import torch

import amended
from amended.catalogue import EXAMPLE
from amended.storage import uris
from amended.storage.parquet import read_table
from tests.faults.autoscaler import AutoscalingHead
from tests.recipes import tiny_recipe
from tests.servers import ROOT, SECRET_KEY

pytestmark = pytest.mark.slow

CPUS_AND_GPUS = {"cpu": ({"CPU": 2}, 1), "gpu": ({"CPU": 2, "GPU": 1}, 3)}


@pytest.fixture
def head(request, tmp_path_factory, s3_server):
    # The nodes hold the credentials, as they would hold an instance role.
    folder, (node_types, idle_minutes) = tmp_path_factory.mktemp("head"), request.param
    head = AutoscalingHead(folder, node_types, s3_server.environment(), idle_minutes)
    try:
        yield head.start()
    finally:
        head.kill()


@pytest.mark.parametrize("head", [({"cpu": ({"CPU": 2}, 1)}, 60)], indirect=True)
def test_a_submitted_recipe_brings_its_workers_up_and_keeps_every_row(
    head, start, mlflow_server, bucket, tiny_backbone, monkeypatch, amended_command
):
    uris.copy_folder(str(tiny_backbone), f"{bucket}/backbone")
    uris.copy_folder(str(EXAMPLE), f"{bucket}/inputs")
    names = {"corpus": "corpus.txt", "concepts": "concepts.txt", "definitions": "glossary.tsv"}
    inputs = {role: f"{bucket}/inputs/{name}" for role, name in names.items()}
    recipe = tiny_recipe(f"{bucket}/backbone", inputs=inputs, concepts=None)
    uris.write_bytes(f"{bucket}/tiny.yaml", recipe.encode())
    mine = ["mine", inputs["corpus"], "--concepts", inputs["concepts"], "--per-concept", 8, "--out"]

    # The head is alone, but the work will not run on it.
    assert "is a local path" in start(*mine, "local", **head.environment).finish(2)
    assert "MLFLOW_TRACKING_URI" in start(*mine, f"{bucket}/out", **head.environment).finish(2)

    entrypoint = ["python", "jobs/run.py", f"{bucket}/tiny.yaml", "--out", f"{bucket}/run"]
    settings = json.dumps({"env_vars": {"MLFLOW_TRACKING_URI": mlflow_server.url}})
    assert head.submit(*entrypoint, cwd=ROOT, RAY_AUTH_TOKEN="wrong").returncode != 0
    job = head.submit(*entrypoint, cwd=ROOT, runtime_env=settings)
    assert job.returncode == 0, job.stdout + job.stderr
    assert "Waiting for 1 worker" in job.stdout
    assert "Using 2 workers, each with 1 thread." in job.stdout
    # The machine's threads are used, although Ray sets OMP_NUM_THREADS=1 for a job's driver.
    assert "Using 1 worker, each with 2 threads." in job.stdout

    amended_command(*mine, "expected")
    embedded = read_table(f"{bucket}/run/embeddings")
    assert embedded.drop_columns("embedding").equals(read_table("expected"))
    runs = mlflow_server.runs(bucket)
    assert sorted(each.info.run_name for each in runs) == ["embed", "mine", "tiny", "train"]
    assert {each.info.status for each in runs} == {"FINISHED"}
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server.url)
    models = [amended.load(each) for each in (f"{bucket}/run/model", "models:/tiny@newest")]
    np.testing.assert_array_equal(*(model.encode_names(["crane"]) for model in models))

    written = [job.stdout, job.stderr, str(runs)]
    written += [str(uris.read_bytes(file.uri)) for file in uris.list_files(f"{bucket}/run")]
    for secret in (SECRET_KEY, head.environment["RAY_AUTH_TOKEN"]):
        assert not any(secret in text for text in written)


@pytest.mark.parametrize("head", [(CPUS_AND_GPUS, 0.4)], indirect=True)
def test_tag_with_no_flags_grows_the_cluster_outlives_a_node_and_lets_it_shrink(
    head, mlflow_server, bucket, tmp_path
):
    rows = "".join(f"The bank lent money to number {number}.\n" for number in range(400))
    uris.write_bytes(f"{bucket}/texts/a.csv", f"text\n{rows}".encode())
    uris.write_bytes(f"{bucket}/model/amended.json", b"{}")
    command = [f"{bucket}/texts", "--glossary", "example-glossary", "--model", f"{bucket}/model"]
    driver = subprocess.run(
        [sys.executable, ROOT / "tests/faults/growth.py", *command, "--out", f"{bucket}/out"],
        env=os.environ | head.environment | {"MLFLOW_TRACKING_URI": mlflow_server.url},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert driver.returncode == 0, driver.stderr
    assert re.search("Using 2 workers, each with .* and 1 GPU", driver.stderr)
    assert "Lost a worker" in driver.stderr
    seen = [path.name.split() for path in tmp_path.glob("seen *")]
    assert {(role, kind) for _, role, kind, _ in seen} == {("reader", "cpu"), ("model", "gpu")}
    assert len({node for _, role, _, node in seen if role == "model"}) >= 2
    assert read_table(f"{bucket}/out")["line"].to_pylist() == list(range(2, 402))


@pytest.mark.parametrize("head", [({"gpu": CPUS_AND_GPUS["gpu"]}, 60)], indirect=True)
def test_placement_on_logical_gpus(head, tmp_path):
    driver = subprocess.run(
        [sys.executable, ROOT / "tests/faults/placement.py", tmp_path],
        env=os.environ | head.environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert driver.returncode == 0, driver.stderr
    found = json.loads(driver.stdout.rpartition("found ")[2].splitlines()[0])

    def shares(places):
        return {(each["gpus"], each["device"], each["visible"], each["threads"]) for each in places}

    assert "Waiting for 2 workers, each with 1 thread and 1 GPU" in driver.stderr
    # Threads are sized on the machines that came, and no third machine is asked for.
    assert shares([*found["model"].values(), *found["call"]]) == {(1, "cuda", "0", 2)}
    assert len({each["process"] for each in found["model"].values()}) == found["gpus"] == 2
    assert shares(found["core"].values()) == {(0, "cpu", "", 1)}
    # A process that ends keeps no GPU memory.
    assert found["call"][0]["process"] != found["call"][1]["process"]
    assert "even by autoscaling" in found["too many"]
    assert "Gave up after 0.15 minutes of waiting for 1 worker" in found["busy"]
    assert torch.cuda.is_available() or "GPU" in found["device"]
