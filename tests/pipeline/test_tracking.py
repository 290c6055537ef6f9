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
