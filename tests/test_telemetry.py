from amended.pipeline.runtime.resources import Allocation


def test_workers_get_telemetry_off_or_what_the_user_chose(monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "0")
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY")
    environment = Allocation(workers=1, threads=1, gpus=0).environment()
    assert environment["HF_HUB_DISABLE_TELEMETRY"] == "0"
    assert environment["MLFLOW_DISABLE_TELEMETRY"] == "true"
