"""The cluster path, and what must hold when a part of it is killed."""

import contextlib
import re
import time

import mlflow
import numpy as np
import psutil
import pytest

import amended
from amended.storage import uris
from amended.storage.manifest import find_manifest, read_manifest
from amended.storage.parquet import read_table, to_matrix
from tests.recipes import tiny_recipe
from tests.servers import S3Server, wait_until

pytestmark = pytest.mark.slow


def receipts(bucket):
    return [file for file in uris.list_files(f"{bucket}/out") if "/done/" in file.uri]


def wait_for_some_work(command, bucket):
    wait_until(lambda: command.running() and len(receipts(bucket)) >= 2)


def assert_embedded_once(bucket, mentions, model):
    table = read_table(f"{bucket}/out")
    assert table.drop_columns("embedding").equals(mentions)
    sample = table.take(np.arange(0, len(table), 97))
    spans = [amended.Mention(row["text"], row["start"], row["end"]) for row in sample.to_pylist()]
    expected = amended.load(model).encode_mentions(spans)
    np.testing.assert_allclose(to_matrix(sample["embedding"]), expected, atol=0.02)


def test_what_cannot_work_on_a_cluster_is_refused_before_starting(submit, embed, bucket, tmp_path):
    sqlite = f"sqlite:///{tmp_path}/mlflow.db"
    assert "is a local path" in submit(*embed[:-1], "local-folder").finish(2)
    assert "MLFLOW_TRACKING_URI" in submit(*embed, MLFLOW_TRACKING_URI=sqlite).finish(2)
    assert "there is room for 2" in submit(*embed, "--workers", 3).finish(2)
    assert "no such bucket" in submit(*embed[:-1], f"{bucket}-absent/out").finish(2)
    assert not uris.exists(f"{bucket}/out")


def test_embedding_survives_a_killed_driver_and_then_a_killed_actor(
    submit, embed, bucket, cluster, mlflow_server, mentions, tiny_space
):
    first = submit(*embed)
    wait_for_some_work(first, bucket)
    first.kill()
    wait_until(lambda: not cluster.workers("MapWorker"))
    before = len(receipts(bucket))
    assert find_manifest(f"{bucket}/out") is None

    second = submit(*embed)
    wait_until(lambda: second.running() and len(receipts(bucket)) > before)
    cluster.workers("MapWorker")[0].kill()
    second.finish()

    assert f"embed: {before} of 16 parts are already done" in second.log.read_text()
    assert "Lost a worker" in second.log.read_text()
    assert_embedded_once(bucket, mentions, tiny_space)
    assert [each.info.status for each in mlflow_server.runs(bucket)] == ["FINISHED"]


def test_training_goes_on_after_its_driver_is_killed(submit, bucket, tiny_backbone, mlflow_server):
    """That a resumed run equals an unbroken one is tested in `pipeline/test_fit.py`."""
    uris.copy_folder(str(tiny_backbone), f"{bucket}/backbone")
    train = {"backbone": f"{bucket}/backbone", "epochs": 2, "batch_size": 16}
    inputs = {"pairs": "example-pairs", "definitions": "example-glossary"}
    sections = {"mine": None, "embed": None, "concepts": None, "name": "resumed"}
    recipe = tiny_recipe(None, inputs=inputs, train=train, **sections)
    uris.write_bytes(f"{bucket}/tiny.yaml", recipe.encode())
    command = ["train", f"{bucket}/tiny.yaml", "--out"]

    def checkpointed():
        files = [file.uri for file in uris.list_files(f"{bucket}/broken")]
        return any(re.search(r"checkpoint_at-\d+-0*[2-9]/progress", uri) for uri in files)

    first = submit(*command, f"{bucket}/broken", AMENDED_CHECKPOINT_SECONDS="0")
    wait_until(lambda: first.running() and checkpointed())
    first.kill()
    second = submit(*command, f"{bucket}/broken")
    second.finish()

    assert re.search(r"going on from step [1-9]", second.log.read_text())
    curve = read_manifest(f"{bucket}/broken/model").details["curve"]
    points = [(point["phase"], point["metric"], point["step"]) for point in curve]
    assert len(points) == len(set(points))
    assert {phase for phase, _, _ in points} == {"names", "definitions"}
    runs = mlflow_server.runs(f"{bucket}/broken")
    assert sorted((each.info.run_name, each.info.status) for each in runs) == [
        ("resumed", "FINISHED"),
        ("train", "FINISHED"),
    ]


@pytest.mark.skipif(not S3Server.is_minio, reason="moto forgets its objects when it is killed")
def test_a_lasting_s3_outage_is_a_clear_error_and_a_short_one_is_ridden_out(
    start, embed, bucket, s3_server, mlflow_server, mentions, tiny_space
):
    first = start(*embed, AWS_MAX_ATTEMPTS="3", MLFLOW_TRACKING_URI=mlflow_server.url)
    wait_for_some_work(first, bucket)
    s3_server.kill()
    try:
        message = first.finish(1)
    finally:
        s3_server.start()
    assert "Run the same command again" in message
    assert "Traceback" not in message
    assert [each.info.status for each in mlflow_server.runs(bucket)] == ["FAILED"]

    before = len(receipts(bucket))
    second = start(*embed, MLFLOW_TRACKING_URI=mlflow_server.url)
    wait_until(lambda: second.running() and len(receipts(bucket)) > before)
    s3_server.kill()
    time.sleep(3)
    s3_server.start()
    second.finish()
    assert_embedded_once(bucket, mentions, tiny_space)
    assert [each.info.status for each in mlflow_server.runs(bucket)] == ["FINISHED"]


def test_training_outlives_the_mlflow_server_and_is_recorded_later(
    start, bucket, tiny_backbone, mlflow_server
):
    uris.copy_folder(str(tiny_backbone), f"{bucket}/backbone")
    sections = {"mine": None, "embed": None, "concepts": None, "name": "outage"}
    recipe = tiny_recipe(f"{bucket}/backbone", inputs={"pairs": "example-pairs"}, **sections)
    uris.write_bytes(f"{bucket}/tiny.yaml", recipe.encode())
    command = ["train", f"{bucket}/tiny.yaml", "--out", f"{bucket}/run"]

    first = start(
        *command, MLFLOW_TRACKING_URI=mlflow_server.url, MLFLOW_HTTP_REQUEST_MAX_RETRIES="1"
    )
    wait_until(lambda: first.running() and len(mlflow_server.runs(bucket)) == 2)
    mlflow_server.kill()
    try:
        assert "The results are complete" in first.finish(1)
        # MLflow's own retries carry this one over the server's start-up.
        second = start(*command, MLFLOW_TRACKING_URI=mlflow_server.url)
        wait_until(lambda: second.running() and "already finished" in second.log.read_text())
    finally:
        mlflow_server.start()
    second.finish()

    runs = {each.info.run_name: each for each in mlflow_server.runs(bucket)}
    assert [each.info.status for each in runs.values()] == ["FINISHED"] * 2
    client = mlflow.MlflowClient(mlflow_server.url)
    assert len(client.get_metric_history(runs["train"].info.run_id, "names/validation_loss")) == 3
    assert client.get_model_version_by_alias("outage", "newest").run_id == runs["train"].info.run_id


def test_embedding_survives_the_loss_of_a_node(
    submit, embed, bucket, cluster, mentions, tiny_space
):
    command = submit(*embed)
    wait_for_some_work(command, bucket)
    # The head could finish alone while the other worker still starts, and then nothing is lost.
    others = {*cluster.workers("MapWorker")} - {*cluster.workers("MapWorker", cluster.raylet)}
    for process in others:
        process.suspend()
    try:
        wait_until(lambda: command.running() and cluster.workers(").submit", cluster.raylet))
        for process in [cluster.raylet, *cluster.raylet.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
    finally:
        for process in others:
            process.resume()
    try:
        command.finish()
    finally:
        cluster.add_node()
    assert "Lost a worker" in command.log.read_text()
    assert_embedded_once(bucket, mentions, tiny_space)
