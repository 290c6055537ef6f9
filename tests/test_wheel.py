"""The package, installed outside the checkout from a wheel or a git URL, runs the quickstart."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from transformers import AutoTokenizer

from tests.servers import ROOT, free_port, kill_tree, wait_until
from tests.serving.hosts import Client
from tests.tiny import make_backbone
from tests.tiny_language_model import make_causal_backbone

pytestmark = pytest.mark.slow


def install(folder, from_git):
    source, target = folder / "source", folder / "installed"
    shutil.copytree(ROOT / "amended", source / "amended")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    if from_git:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for words in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message=All"]):
            subprocess.run([*git, *words], cwd=source, check=True)
    else:
        subprocess.run([*pip, "wheel", *offline, "."], cwd=source, check=True)
    (package,) = [f"git+{source.as_uri()}"] if from_git else source.glob("*.whl")
    subprocess.run([*pip, "install", *offline, "--target", target, package], check=True)
    return target


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return install(tmp_path_factory.mktemp("wheel"), from_git=False)


def test_a_wheel_and_a_git_url_give_every_file_of_the_package(installed, tmp_path):
    def files(root):
        paths = (path for path in (root / "amended").rglob("*.*") if path.suffix != ".pyc")
        return {path.relative_to(root): hash(path.read_bytes()) for path in paths}

    assert files(installed) == files(install(tmp_path, from_git=True)) == files(ROOT)


def test_the_readme_s_loop_does_what_it_says_with_the_shipped_weights(installed, tmp_path):
    def commands(name, prefix):
        return re.findall(rf"^{prefix}amended (.* example-.*)", (ROOT / name).read_text(), re.M)

    def rows(name):
        with (tmp_path / "runs" / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    loop = commands("README.md", "") + commands("docs/guides/tour.md", "")
    assert loop == commands("Makefile", r"\t\$\(BIN\)/")
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(installed)}}
    for command in loop:
        words = [installed / "bin" / "amended", *command.split()]
        assert b"p-values too small" not in subprocess.check_output(words, **outside)
    assert {bool(row["sense_id"]) for row in rows("handbook.csv")} == {True, False}
    assert [row["sense_id"] for row in rows("better.csv") if "hole in the ice" in row["text"]] == [
        "seal.animal"
    ]
    assert "mouse.new1" in (tmp_path / "runs/missing/glossary.tsv").read_text()
    assert [
        row["concept"] for row in rows("changes/changes.csv") if row["status"] == "changed"
    ] == ["mouse"]
    assert len(AutoTokenizer.from_pretrained(tmp_path / "runs/my-gpt2")(" glorp").input_ids) == 1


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
