import subprocess
import sys
import time

from amended.pipeline.runtime import tracking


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
