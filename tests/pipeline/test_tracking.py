import shutil
import subprocess
import sys
import time

from amended.pipeline.registry import register_model
from amended.pipeline.runtime import tracking
from amended.storage.manifest import read_manifest
from amended.storage.models import pin_version, registered_folder


def test_a_run_whose_driver_fell_silent_is_marked_killed(monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "silent-drivers")
    first = tracking.Tracker()
    heartbeats = [
        {tracking.HEARTBEAT: time.time() - tracking.PRESUMED_DEAD_SECONDS - 1},
        {tracking.HEARTBEAT: time.time()},
        {},  # Not one of ours.
    ]
    runs = [first.client.create_run(first.experiment, tags=tags) for tags in heartbeats]

    assert tracking.Tracker().experiment == first.experiment
    statuses = [first.client.get_run(run.info.run_id).info.status for run in runs]
    assert statuses == ["KILLED", "RUNNING", "RUNNING"]


def test_commands_that_start_together_share_a_new_database(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    script = (
        "from amended.pipeline.runtime.tracking import Tracker\n"
        "print(flush=True); input(); print(Tracker().experiment)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": tmp_path}
    commands = [subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(2)]
    for each in commands:
        each.stdout.readline()
    for each in commands:
        print(file=each.stdin, flush=True)
    assert [each.communicate(timeout=120)[0] for each in commands] == ["1\n", "1\n"]


def test_runs_go_on_beside_a_deleted_experiment_which_stays_deleted(monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "unwanted")
    for expected in ("unwanted", "unwanted-2", "unwanted-3"):
        tracker = tracking.Tracker()
        assert tracker.client.get_experiment(tracker.experiment).name == expected
        assert tracking.Tracker().experiment == tracker.experiment
        tracker.client.create_run(tracker.experiment)
        tracker.client.delete_experiment(tracker.experiment)


def test_the_default_store_is_in_one_place_whatever_the_folder_holds(
    amended_command, tmp_path, tmp_path_factory, monkeypatch
):
    home = tmp_path_factory.mktemp("a home")
    monkeypatch.setenv("XDG_DATA_HOME", str(home))
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    monkeypatch.delenv("_MLFLOW_SERVER_ARTIFACT_ROOT")
    mine = ["mine", "example-later", "--concepts", "example-concepts", "--out"]
    amended_command(*mine, "first")
    assert [path.name for path in tmp_path.iterdir()] == ["first"]

    (tmp_path / "mlruns/0").mkdir(parents=True)  # The store of an older MLflow.
    (tmp_path / "mlruns/0/meta.yaml").write_text("name: Default")
    amended_command(*mine, "second")
    tracker = tracking.Tracker()
    assert tracker.uri == f"sqlite:///{home}/amended/mlflow.db"
    first, _ = tracker.client.search_runs([tracker.experiment])

    manifest = read_manifest("first")
    model = register_model(tracker.client, first.info.run_id, "kept", "first", manifest)
    assert read_manifest(str(registered_folder(model))) == manifest
    assert list((home / "amended/mlruns").rglob("MLmodel"))
    assert {path.name for path in tmp_path.rglob("ml*")} == {"mlruns"}

    shutil.copy(home / "amended/mlflow.db", tmp_path)
    assert tracking.Tracker().uri == f"sqlite:///{tmp_path}/mlflow.db"
    assert pin_version(model) == "models:/kept/1"
