import argparse
import shlex
import subprocess
import sys

import pytest

from amended.cli.main import build_parser
from amended.pipeline.runtime.cluster import Cluster
from tests.recipes import tiny_recipe
from tests.servers import ROOT


def commands(parser, path=()):
    groups = [a for a in parser._actions if isinstance(a, argparse._SubParsersAction)]
    if not groups:
        yield " ".join(path), parser
    for group in groups:
        for name, child in group.choices.items():
            yield from commands(child, (*path, name))


COMMANDS = dict(commands(build_parser()))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_an_example_that_parses(name):
    lines = COMMANDS[name].epilog.replace("\\\n", "").splitlines()
    examples = [line.strip() for line in lines if f"amended {name}" in line]
    assert examples
    for example in examples:
        assert build_parser().parse_args(shlex.split(example)[1:]).run


@pytest.mark.parametrize("job", sorted(path.stem for path in (ROOT / "jobs").glob("*.py")))
def test_a_job_is_its_command(job):
    command = [sys.executable, ROOT / "jobs" / f"{job}.py", "--help"]
    assert subprocess.check_output(command, text=True).startswith(f"usage: amended {job}")


def test_help_and_import_load_nothing_heavy():
    script = (
        "import sys, amended, amended.cli.main as m; m.build_parser();"
        "print(*{'ray', 'mlflow', 'torch', 'pyarrow', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run tiny.yaml --set train.epocs=1", "Did you mean epochs?"),
        ("run tiny.yaml --set train.epochs", "expected an ="),
        ("run tiny.yaml --set inputs.glossary=absent.csv --set senses={}", "absent.csv: no such"),
        ("run tiny.yaml --set inputs.corpus=absent/", "absent: no such"),
        ("run tiny.yaml --set inputs.pairs=conceptnet", "amended fetch conceptnet"),
        ("run tiny.yaml --set train.backbone=./absent", "./absent is neither a folder"),
        ("run tiny.yaml --out .", "such as tiny.yaml"),
        ("mine example-corpus --concepts example-concepts --out .", "such as tiny.yaml"),
        ("mine example-corpus --concepts example-concepts --out o --workers 0", "workers:"),
        ("embed example-concepts --kind name --model builtin:huge --out o", "no such built-in"),
        ("embed example-concepts --kind name --model absent --out o", "no such model folder"),
        ("concepts . --out o", "has no _manifest.json"),
    ],
)
def test_a_mistake_gets_one_message_before_ray_starts(
    command, message, tmp_path, tiny_backbone, amended_command, monkeypatch
):
    import ray

    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(Cluster, "connect", lambda self: pytest.fail("Ray was started"))
    (tmp_path / "tiny.yaml").write_text(tiny_recipe(tiny_backbone))
    errors = amended_command(*command.split(), exit_code=2)
    assert message in errors.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["tiny.yaml"]


@pytest.mark.ray
def test_gpus_that_are_not_there_are_refused_before_any_work(
    ray_instance, amended_command, tmp_path, tiny_backbone
):
    (tmp_path / "tiny.yaml").write_text(tiny_recipe(tiny_backbone))
    errors = amended_command("run", "tiny.yaml", "--gpus-per-worker", 64, exit_code=2)
    assert "Cannot place 64 workers" in errors
    assert [path.name for path in tmp_path.iterdir()] == ["tiny.yaml"]
