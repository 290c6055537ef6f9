import json
import os
from pathlib import Path

import pytest

from tests.servers import ROOT, S3Server

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In a parallel run, one process has the only Ray, and a file's tests stay together."""
    for item in items:
        uses_ray = item.get_closest_marker("ray") or "ray_instance" in item.fixturenames
        item.add_marker(pytest.mark.xdist_group("ray" if uses_ray else item.nodeid.split("::")[0]))


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    """Keep the tests, and every process that they start, off the user's cluster and files."""
    folder = tmp_path_factory.mktemp("environment")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "MLFLOW_"))]:
            patch.delenv(name)
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.setenv("AMENDED_CACHE", str(folder / "cache"))
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        patch.setenv("_MLFLOW_SERVER_ARTIFACT_ROOT", str(folder / "artifacts"))
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def ray_instance(environment):
    import ray

    from amended.pipeline.runtime.cluster import start_local_ray

    start_local_ray(cpus=2)
    yield
    ray.shutdown()


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    server = S3Server(tmp_path_factory.mktemp("s3")).start()
    yield server
    server.kill()


@pytest.fixture
def bucket(s3_server, monkeypatch):
    """The URI of a new bucket, with this process pointed at its server."""
    from amended.storage import s3

    for name, value in s3_server.environment().items():
        monkeypatch.setenv(name, value)
    s3._client.cache_clear()
    return s3_server.new_bucket()


@pytest.fixture(params=["disk", "s3"])
def storage(request, tmp_path):
    """The URI of an empty folder on each kind of storage."""
    return str(tmp_path) if request.param == "disk" else request.getfixturevalue("bucket")


@pytest.fixture
def amended_command(capfd, tmp_path, monkeypatch):
    """Run a command in this process: its JSON reply, or its message if it is to fail.

    `log` has what the last one wrote to standard error.
    """
    from amended.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, exit_code=0):
        capfd.readouterr()
        code = main([*map(str, arguments), "--json"])
        output, errors = capfd.readouterr()
        run.log = errors
        assert code == exit_code, errors
        return errors if exit_code else json.loads(output)

    return run


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real data sets in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    from tests.tiny import make_backbone

    return make_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture(scope="session")
def tiny_space(tmp_path_factory):
    from tests.tiny import make_space

    return make_space(tmp_path_factory.mktemp("space"))


@pytest.fixture(scope="session")
def tiny_substitutes(tmp_path_factory):
    from tests.tiny import make_substitutes_space

    return make_substitutes_space(tmp_path_factory.mktemp("substitutes"))
