"""Real S3 and MLflow servers on loopback, which tests can kill and bring back."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
import uuid
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
ACCESS_KEY, SECRET_KEY = "test-access-key", "test-secret-key-0123456789"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def kill_tree(process):
    """End a process that a test started, and all of its descendants."""
    if process.poll() is None:
        family = [psutil.Process(process.pid)]
        family += family[0].children(recursive=True)
        for member in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


class Server:
    def __init__(self, folder):
        self.folder, self.port = Path(folder), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.extra_environment = {}

    def start(self):
        with (self.folder / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                self.command(),
                env=os.environ | self.extra_environment,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        wait_until(self._answers)
        return self

    def kill(self):
        kill_tree(self.process)

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "server.log").read_text()
        try:
            with urllib.request.urlopen(self.url + self.health, timeout=30):
                return True
        except OSError:
            return False


class S3Server(Server):
    is_minio = shutil.which("minio") is not None
    health = "/minio/health/cluster" if is_minio else "/moto-api/"

    def command(self):
        if not self.is_minio:
            return [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(self.port)]
        self.extra_environment = {
            "MINIO_ROOT_USER": ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": SECRET_KEY,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        return ["minio", "server", "objects", "--address", f"127.0.0.1:{self.port}"]

    def environment(self):
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def new_bucket(self):
        import boto3

        name = f"test-{uuid.uuid4().hex[:12]}"
        client = boto3.Session(ACCESS_KEY, SECRET_KEY, region_name="us-east-1").client(
            "s3", endpoint_url=self.url
        )
        client.create_bucket(Bucket=name)
        return f"s3://{name}"


class MlflowServer(Server):
    health = "/health"

    def __init__(self, folder, s3_server):
        super().__init__(folder)
        self.artifacts = s3_server.new_bucket()
        self.extra_environment = s3_server.environment() | {
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"
        }

    def runs(self, output):
        """The runs of the outputs below a URI."""
        import mlflow

        client = mlflow.MlflowClient(self.url)
        experiment = client.get_experiment_by_name("amended")
        wanted = f"tags.`amended.output` LIKE '{output}%'"
        return client.search_runs([experiment.experiment_id], wanted) if experiment else []

    def command(self):
        return [
            *[sys.executable, "-m", "mlflow", "server", "--workers", "1"],
            *["--host", "127.0.0.1", "--port", str(self.port)],
            *["--backend-store-uri", f"sqlite:///{self.folder}/mlflow.db"],
            *["--artifacts-destination", self.artifacts],
        ]


def limit_to_prefix(folder, monkeypatch):
    """Give this process credentials, from MinIO's own STS, that reach nothing outside a folder."""
    import boto3

    from amended.storage import s3

    bucket, _, prefix = folder.removeprefix("s3://").partition("/")
    listing = {"Action": "s3:ListBucket", "Resource": f"arn:aws:s3:::{bucket}"}
    listing["Condition"] = {"StringLike": {"s3:prefix": f"{prefix}/*"}}
    objects = {"Action": "s3:*", "Resource": f"arn:aws:s3:::{bucket}/{prefix}/*"}
    statements = [each | {"Effect": "Allow"} for each in (listing, objects)]
    role = (
        boto3.Session()
        .client("sts")
        .assume_role(
            RoleArn="arn:aws:iam::000000000000:role/limited",
            RoleSessionName="limited",
            Policy=json.dumps({"Version": "2012-10-17", "Statement": statements}),
        )["Credentials"]
    )
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", role["AccessKeyId"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", role["SecretAccessKey"])
    monkeypatch.setenv("AWS_SESSION_TOKEN", role["SessionToken"])
    monkeypatch.setattr(s3, "_filesystems", {})
    s3._client.cache_clear()
