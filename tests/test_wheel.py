"""A wheel, installed outside the checkout, runs the quickstart on tiny models and serves it."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.servers import ROOT, free_port, kill_tree, wait_until
from tests.serving.hosts import Client
from tests.tiny import make_backbone
from tests.tiny_language_model import make_causal_backbone

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("installed")
    shutil.copytree(ROOT / "amended", source / "amended")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip, offline = [sys.executable, "-m", "pip", "--quiet"], ["--no-deps", "--no-index"]
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", "."], cwd=source, check=True)
    (wheel,) = source.glob("*.whl")
    subprocess.run([*pip, "install", *offline, "--target", target, wheel], check=True)
    return target


def test_the_wheel_has_every_file_of_the_package(installed):
    def files(root):
        paths = (root / "amended").rglob("*.*")
        return {path.relative_to(root) for path in paths if "__pycache__" not in path.parts}

    assert files(installed) == files(ROOT)


def test_it_runs_queries_and_serves(installed, tmp_path):
    program = installed / "bin" / "amended"
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(installed)}}

    def output(*words):
        return subprocess.run(
            words, stdout=subprocess.PIPE, text=True, check=True, **outside
        ).stdout

    assert str(installed) in output(sys.executable, "-c", "import amended; print(amended.__file__)")
    make_backbone(tmp_path / "masked")
    make_causal_backbone(tmp_path / "causal")
    # Relative, because training workers have a working directory of their own.
    keys = ["start=null", "readout=substitutes", "backbone=masked", "language_models=[masked]"]
    settings = [f"--set=train.{key}" for key in keys] + ["--set=teach.backbone=causal"]
    assert "runs/quickstart" in output(program, "run", "quickstart", *settings)
    examples = output(program, "query", "examples", "crane", "--run", "runs/quickstart", "--json")
    assert "crane" in json.loads(examples)["examples"][0]["text"].lower()

    port, log = free_port(), tmp_path / "server.log"
    with log.open("w") as errors, Client(f"http://127.0.0.1:{port}", token=None) as client:
        serve = [program, "serve", "runs/quickstart", "--port", str(port)]
        server = subprocess.Popen(serve, stderr=errors, **outside)
        try:
            wait_until(lambda: server.poll() is not None or "Serving" in log.read_text())
            assert "page.js" in client.get("/").text
            assert len(client.ask("search", name="crane", k=3)["concepts"]) == 3
        finally:
            kill_tree(server)
