import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import huggingface_hub
import pytest
import torch
from transformers import AutoModel

from amended import pretrained
from amended.errors import AmendedError, InputError
from tests.servers import ROOT

REVISION = "1" * 40


@pytest.fixture
def folder(tiny_backbone, tmp_path):
    return shutil.copytree(tiny_backbone, tmp_path / "backbone")


@pytest.fixture
def silent_hub(monkeypatch, tmp_path):
    """An empty cache, and a hub that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        endpoint = f"http://127.0.0.1:{server.getsockname()[1]}"
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", endpoint)
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(pretrained, "HUB_SECONDS", 0.05)
        yield server


@pytest.fixture
def cached(folder, tmp_path):
    repository = tmp_path / "hub" / "models--tests--tiny"
    shutil.copytree(folder, repository / "snapshots" / REVISION)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(REVISION)
    return "tests/tiny"


def configure(folder, **values):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | values))


def test_a_cached_revision_makes_no_request(silent_hub, cached):
    assert pretrained.load_tokenizer(cached, REVISION).tokenize("red dog") == ["red", "dog"]
    assert pretrained.load_model(AutoModel, cached, REVISION).dtype == torch.float32
    with pytest.raises(BlockingIOError):
        silent_hub.accept()


def test_the_cache_serves_when_the_hub_does_not_answer(silent_hub, cached):
    assert pretrained.load_model(AutoModel, cached).config.hidden_size == 32
    with pytest.raises(AmendedError, match=r"tests/other is not on this machine.*no answer"):
        pretrained.load_tokenizer("tests/other")


@pytest.mark.parametrize("failures", [1, pretrained.HUB_RETRIES])
def test_a_hub_that_is_away_for_a_moment_is_asked_again(silent_hub, monkeypatch, failures):
    asked = []

    class Flaky(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            if len(asked) > failures:
                self.send_response(200)
                self.end_headers()

    monkeypatch.setattr(pretrained, "HUB_SECONDS", 60)
    monkeypatch.setattr(pretrained, "time", SimpleNamespace(sleep=lambda _: None))
    with HTTPServer(("127.0.0.1", 0), Flaky) as server:
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", endpoint)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            pretrained.check_available("tests/other")
        finally:
            server.shutdown()
    assert len(asked) == failures + 1


def test_a_built_in_model_without_a_network_fails_before_pytorch_is_imported(tmp_path):
    program = (
        "import sys, amended.pretrained\n"
        "amended.pretrained.HUB_RETRIES = 0\n"
        "try: amended.load('builtin:base')\n"
        "except amended.AmendedError as error: print(error, 'torch' in sys.modules)"
    )
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        environment = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_OFFLINE": "0",
        }
        said = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert said.startswith("Cannot load builtin:base@1: sentence-transformers/all-mpnet-base-v2")
    assert said.endswith("False\n")


def test_kernels_from_the_hub_are_never_used(folder, silent_hub, monkeypatch):
    monkeypatch.setenv("USE_HUB_KERNELS", "1")
    configure(folder, attn_implementation="kernels-community/flash-attn2")
    model = pretrained.load_model(AutoModel, str(folder)).train()
    assert not model.use_kernels
    assert model.config._attn_implementation == "sdpa"


def test_a_model_s_own_code_is_never_run(folder):
    (folder / "own.py").write_text("raise SystemExit('ran')")
    configure(folder, model_type="own", auto_map={"AutoConfig": "own.A", "AutoModel": "own.B"})
    with pytest.raises(InputError, match="runs no code that comes with a model"):
        pretrained.load_model(AutoModel, str(folder))


def test_nothing_else_opens_models():
    sources = (ROOT / "amended").rglob("*.py")
    assert [p.name for p in sources if "from_pretrained(" in p.read_text()] == ["pretrained.py"]


@pytest.mark.parametrize("share", [0, 0.001, 0.9])
def test_truncated_weights_get_a_message(folder, share):
    weights = folder / "model.safetensors"
    os.truncate(weights, int(weights.stat().st_size * share))
    with pytest.raises(InputError, match=f"The weights of {folder} are damaged"):
        pretrained.load_model(AutoModel, str(folder))


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="missing is neither a folder nor the name of a hub"):
        pretrained.load_tokenizer(str(tmp_path / "missing"))
