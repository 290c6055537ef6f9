import shutil
import socket

import pytest

from amended.errors import InputError
from amended.pipeline.runtime.resources import Node, Resources, allocate
from amended.serving.contents import Contents, describe, resolve
from amended.storage import uris


def test_a_run_brings_its_models_from_any_storage(tiny_run, storage):
    run = f"{storage}/moved"
    uris.copy_folder(str(tiny_run), run)
    found = resolve(Contents(run=run))
    assert found == Contents(run=run, model=f"{run}/model", language_model=f"{run}/language-model")
    assert describe(found.model, "space").id == describe(str(tiny_run / "model"), "space").id


def test_a_built_in_model_is_enough_and_is_named_with_its_version():
    found = resolve(Contents(model="builtin:small"))
    assert (found.run, found.language_model) == (None, None)
    assert describe(found.model, "space").id == found.model == "builtin:small@1"


def test_other_weights_are_another_version(tiny_space, tmp_path):
    changed = shutil.copytree(tiny_space, tmp_path / "model")
    weights = next(changed.glob("*/*.safetensors"))
    weights.write_bytes(weights.read_bytes()[:-4] + b"\1\2\3\4")
    assert describe(str(changed), "space").id != describe(str(tiny_space), "space").id


@pytest.mark.slow
def test_an_alias_is_pinned_to_its_version_and_served(tiny_run):
    import mlflow

    from amended.pipeline.registry import register_model
    from amended.serving.concept_space import ConceptSpaceService
    from amended.serving.requests import Search
    from amended.storage.manifest import Manifest

    client = mlflow.MlflowClient()
    run_id = client.create_run(client.create_experiment("serving")).info.run_id
    folder = tiny_run / "model"
    files = [str(path.relative_to(folder)) for path in folder.rglob("*.*")]
    manifest = Manifest(stage="train", fingerprint="0", files=files)
    alias = register_model(client, run_id, "served", str(folder), manifest)
    found = resolve(Contents(run=str(tiny_run), model=alias))
    (reply,) = ConceptSpaceService(found.model, found.run).answer([Search(name="dog")])
    assert reply.model == "models:/served/1"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Nothing to serve"),
        (["{run}/missing"], "no such run folder"),
        (["{run}/model"], "holds no model/"),
        (["--model", "builtin:huge"], "no such built-in model"),
        (["--model", "{run}/language-model"], "concept space"),
        (["--language-model", "{run}/model"], "not a language model"),
        (["{run}", "--model", "builtin:small"], "made by another model"),
        (["{run}", "--port", "{port}"], "Give another --host or --port"),
    ],
)
def test_the_command_refuses_before_ray_starts(
    amended_command, tiny_run, monkeypatch, arguments, cause
):
    monkeypatch.setattr("amended.pipeline.runtime.cluster.Cluster.connect", pytest.fail)
    monkeypatch.setattr("ray.is_initialized", lambda: False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        given = [each.format(run=tiny_run, port=taken.getsockname()[1]) for each in arguments]
        assert cause in amended_command("serve", *given, exit_code=2)


@pytest.mark.parametrize(
    ("host", "token", "warns"),
    [
        ("127.0.0.1", "", False),
        ("localhost", "", False),
        ("::1", "", False),
        ("0.0.0.0", "", True),
        ("example.com", " ", True),
        ("0.0.0.0", "secret", False),
    ],
)
def test_an_open_address_without_a_token_is_warned_of(
    amended_command, monkeypatch, host, token, warns
):
    def stop(cluster, metrics):
        raise InputError("Stopped before anything listens.")

    monkeypatch.setenv("AMENDED_API_TOKEN", token)
    monkeypatch.setattr("amended.serving.server._check_free", lambda host, port: None)
    monkeypatch.setattr("amended.pipeline.runtime.cluster.Cluster.connect", stop)
    errors = amended_command("serve", "--model", "builtin:small", "--host", host, exit_code=2)
    assert ("Warning: Anyone who can reach" in errors) == warns


@pytest.mark.parametrize("models", [1, 2])
@pytest.mark.parametrize("node", [Node(1), Node(2), Node(12), Node(8, gpus=1), Node(64, gpus=4)])
def test_the_most_replicas_of_all_models_fit_the_machine_at_once(node, models):
    from amended.serving.server import share

    scale = share(allocate(Resources(), [node]), models, is_fixed=False)
    assert 0 < models * scale.max_replicas * scale.cpus <= node.cpus
    assert models * scale.max_replicas * scale.gpus == node.gpus
