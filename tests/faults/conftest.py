"""A two-node Ray cluster with S3 and an MLflow server, and commands as real processes."""

import contextlib
import json
import os
import secrets
import subprocess
import sys

import psutil
import pyarrow as pa
import pytest

from amended.storage import uris
from amended.storage.parquet import write_table
from tests.faults.autoscaler import cluster_environment
from tests.servers import ROOT, MlflowServer, kill_tree


class Command:
    def __init__(self, arguments, environment, folder):
        self.log = folder / f"command-{secrets.token_hex(4)}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "amended", *map(str, arguments), "--json"],
                env=os.environ | environment,
                cwd=folder,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def running(self):
        """True, or a failure that shows why the command has ended."""
        assert self.process.poll() is None, self.log.read_text()
        return True

    def finish(self, exit_code=0):
        output, _ = self.process.communicate(timeout=400)
        assert self.process.returncode == exit_code, self.log.read_text()
        return self.log.read_text() if exit_code else json.loads(output)

    def kill(self):
        self.process.kill()
        self.process.communicate()


class TwoNodes:
    def __init__(self, folder, environment):
        self.folder, self.environment = folder, cluster_environment(folder)
        with (folder / "cluster.log").open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, ROOT / "tests/faults/two_nodes.py", folder],
                env=os.environ | self.environment | environment,
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.environment["RAY_ADDRESS"] = self._reply()
        self.add_node()

    def add_node(self):
        print(file=self.process.stdin, flush=True)
        self.raylet = psutil.Process(int(self._reply()))

    def workers(self, title, parent=None):
        family = (parent or psutil.Process(self.process.pid)).children(recursive=True)
        found = []
        for process in family:
            with contextlib.suppress(psutil.Error):
                found += [process] if title in " ".join(process.cmdline()) else []
        return found

    def _reply(self):
        for line in self.process.stdout:
            if line.startswith("reply "):
                return line.split()[1]
        pytest.fail((self.folder / "cluster.log").read_text())


@pytest.fixture(scope="package")
def mlflow_server(tmp_path_factory, s3_server):
    server = MlflowServer(tmp_path_factory.mktemp("mlflow"), s3_server).start()
    yield server
    server.kill()


@pytest.fixture(scope="package")
def cluster(tmp_path_factory, s3_server):
    # The nodes hold the credentials, as they would hold an instance role.
    nodes = TwoNodes(tmp_path_factory.mktemp("cluster"), s3_server.environment())
    yield nodes
    kill_tree(nodes.process)


@pytest.fixture
def start(tmp_path):
    """Start a command in the background; whatever is left of it ends with the test."""
    started = []

    def start(*arguments, **environment):
        started.append(Command(arguments, environment, tmp_path))
        return started[-1]

    yield start
    for command in started:
        kill_tree(command.process)


@pytest.fixture
def submit(start, cluster, mlflow_server, bucket):
    """Start a command against the cluster and its servers."""
    settings = cluster.environment | {"MLFLOW_TRACKING_URI": mlflow_server.url}
    return lambda *arguments, **changes: start(*arguments, **settings | changes)


@pytest.fixture(scope="session")
def mentions():
    texts = [
        f"Sample {number} says that the crane {'stood still ' * 12}" for number in range(12_000)
    ]
    starts = [text.index("crane") for text in texts]
    return pa.table(
        {
            "id": [f"{number:05d}" for number in range(len(texts))],
            "concept": ["crane"] * len(texts),
            "text": texts,
            "start": starts,
            "end": [start + 5 for start in starts],
        }
    )


@pytest.fixture
def embed(bucket, tiny_space, mentions):
    """The arguments that embed one Parquet file from S3 to S3."""
    uris.copy_folder(str(tiny_space), f"{bucket}/model")
    write_table(f"{bucket}/mentions.parquet", mentions)
    source, model, out = (f"{bucket}/{name}" for name in ("mentions.parquet", "model", "out"))
    return ["embed", source, "--model", model, "--out", out]
