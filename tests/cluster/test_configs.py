import re
import shlex
from importlib.metadata import version
from pathlib import Path

import botocore.session
import jsonschema
import pytest
import yaml
from botocore.validate import ParamValidator
from ray.autoscaler._private.util import validate_config
from ray.dashboard.consts import RAY_JOB_START_TIMEOUT_SECONDS_ENV_VAR
from ray.runtime_env import RuntimeEnv

ROOT = Path(__file__).parents[2]


def text(name):
    return (ROOT / "cluster" / name).read_text()


def read(name, misspell=None):
    content = text(name)
    return yaml.safe_load(content.replace(f"{misspell}:", "typo:") if misspell else content)


def ec2_errors(launcher):
    """Ray passes `node_config` to RunInstances unread, so EC2's own schema has to check it."""
    service = botocore.session.get_session().get_service_model("ec2")
    shape = service.operation_model("RunInstances").input_shape
    nodes = launcher["available_node_types"].values()
    requests = [node["node_config"] | {"MinCount": 1, "MaxCount": 1} for node in nodes]
    errors = [ParamValidator().validate(request, shape).generate_report() for request in requests]
    known = shape.members["InstanceType"].enum
    errors += [each["InstanceType"] for each in requests if each["InstanceType"] not in known]
    return [error for error in errors if error]


def test_the_launcher_config_is_valid_for_ray_and_for_ec2():
    validate_config(read("aws.yaml"))
    assert ec2_errors(read("aws.yaml")) == []


def test_a_typo_in_the_launcher_config_is_caught():
    with pytest.raises(jsonschema.ValidationError):
        validate_config(read("aws.yaml", misspell="min_workers"))
    assert ec2_errors(read("aws.yaml", misspell="MarketType"))


def test_the_launcher_wants_a_token_and_its_workers_scale_from_zero():
    launcher = read("aws.yaml")
    workers = launcher["available_node_types"]
    assert "InstanceMarketOptions" not in workers.pop(launcher["head_node_type"])["node_config"]
    assert {worker["min_workers"] for worker in workers.values()} == {0}
    assert sum(worker["max_workers"] for worker in workers.values()) <= launcher["max_workers"]
    assert launcher["auth_mode"] == "token"


def test_the_rayjob_is_valid(kuberay_errors):
    assert kuberay_errors(read("rayjob.yaml")) == []


@pytest.mark.parametrize("key", ["backoffLimit", "maxReplicas", "optional", "  name"])
def test_a_typo_in_the_rayjob_is_caught_at_any_depth(kuberay_errors, key):
    job = yaml.safe_load(text("rayjob.yaml").replace(f"{key}:", f"{key}s:"))
    assert any("Additional properties" in error for error in kuberay_errors(job))


def test_the_rayjob_runs_a_real_command_on_gpus_that_it_can_get():
    from amended.cli.main import build_parser

    spec = read("rayjob.yaml")["spec"]
    _, script, *arguments = shlex.split(spec["entrypoint"])
    script = Path(script).relative_to(re.search(r"^WORKDIR (.+)", text("Dockerfile"), re.M)[1])
    assert (ROOT / script).is_file()
    parsed = build_parser().parse_args([script.stem, *arguments])
    groups = {group["groupName"]: group for group in spec["rayClusterSpec"]["workerGroupSpecs"]}
    assert parsed.workers * parsed.gpus_per_worker <= groups["gpu"]["maxReplicas"]
    assert spec["rayClusterSpec"]["authOptions"] == {"mode": "token"}


def test_runtime_environments_are_valid_and_hold_no_secret(monkeypatch):
    monkeypatch.chdir(ROOT)
    submitted = read("runtime-env.yaml")
    assert f"ray=={version('ray')}" in RuntimeEnv(**submitted).pip_config()["packages"]
    head = read("aws.yaml")["head_start_ray_commands"][-1]
    limit = re.search(rf"{RAY_JOB_START_TIMEOUT_SECONDS_ENV_VAR}=(\d+) ray start", head)[1]
    assert int(limit) > submitted["config"]["setup_timeout_seconds"]
    for environment in (submitted, yaml.safe_load(read("rayjob.yaml")["spec"]["runtimeEnvYAML"])):
        assert set(RuntimeEnv(**environment)) <= RuntimeEnv.known_fields
        assert not re.search("KEY|SECRET|TOKEN|PASSWORD|@", str(environment["env_vars"]))


def test_a_changed_pin_gives_a_running_node_a_new_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = set()
    for pin in ("numpy==2.4.5", "numpy==2.4.6"):
        Path("constraints.txt").write_text(pin)
        names.add(RuntimeEnv(**read("runtime-env.yaml")).pip_uri())
    assert len(names) == 2


def test_every_file_names_the_tested_ray():
    named = [
        re.search(r"^FROM rayproject/ray:([\d.]+)-", text("Dockerfile"), re.M)[1],
        re.search(r":([\d.]+)-", read("aws.yaml")["docker"]["image"])[1],
        read("rayjob.yaml")["spec"]["rayClusterSpec"]["rayVersion"],
    ]
    assert set(named) == {version("ray")}


def test_the_build_context_is_exactly_what_the_dockerfile_copies():
    copies = re.findall(r"^COPY --chown=ray (.+) \S+$", text("Dockerfile"), re.M)
    sources = set(" ".join(copies).split())
    assert sources == set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M))
    assert [source for source in sources if not (ROOT / source).exists()] == []
