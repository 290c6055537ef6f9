"""What `make` would install, without installing it."""

import shutil
import subprocess

import pytest

from tests.servers import ROOT


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.delenv("MAKEFLAGS", raising=False)  # Those of the make that runs the tests.
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    return lambda *words: subprocess.run(
        ["make", *words], cwd=tmp_path, capture_output=True, text=True
    )


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def test_an_unsuitable_python_is_named_and_leaves_no_environment(make, tmp_path):
    done = make("install", "PYTHON=false")
    assert done.returncode and "needs Python 3.11" in done.stderr
    assert not (tmp_path / ".venv").exists()


def test_an_environment_of_an_unsuitable_python_is_made_again(make, tmp_path):
    script(tmp_path / ".venv/bin/python", "exit 1")
    script(tmp_path / ".venv/bin/pip", "")
    script(tmp_path / "suitable", 'echo "$@" >asked')
    assert make(".venv/.created", "PYTHON=./suitable").returncode == 0
    assert (tmp_path / "asked").read_text() == "-m venv --clear .venv\n"


def test_only_development_installs_its_tools(make):
    assert "[dev]" not in make("--dry-run", "quickstart", "tour").stdout
    assert "[dev]" in make("--dry-run", "test").stdout
