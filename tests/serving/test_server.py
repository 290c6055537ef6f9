"""`amended serve` as a real process. One server answers every test, and the last one stops it."""

import contextlib
import http.client
import ipaddress
import json
import math
import os
import re
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed

import httpx2
import psutil
import pytest

from amended.serving.application import MAX_QUEUED_REQUESTS
from tests.servers import ROOT, free_port, kill_tree, wait_until
from tests.serving.hosts import TOKEN, Client, refusal
from tests.serving.test_api import *  # noqa: F403
from tests.serving.test_api import WORDS
from tests.serving.test_page import test_every_panel_opens_with_the_apis_answer  # noqa: F401

pytestmark = pytest.mark.slow

RAY_TOKEN = "a-token-for-the-metrics"
ENVIRONMENT = {
    "AMENDED_API_TOKEN": TOKEN,
    "RAY_AUTH_TOKEN": RAY_TOKEN,
    "RAY_metrics_report_interval_ms": "2000",
}


@pytest.fixture(scope="module")
def server(tiny_run, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    with Client(f"http://127.0.0.1:{port}") as client, (folder / "errors").open("w") as errors:
        client.errors = folder / "errors"
        client.process = process = subprocess.Popen(
            [sys.executable, "-m", "amended", "serve", tiny_run, "--port", str(port), "--json"],
            env=os.environ | ENVIRONMENT,
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=errors,
        )
        try:
            wait_until(lambda: process.poll() is not None or "Serving" in client.errors.read_text())
            assert process.poll() is None, client.errors.read_text()
            yield client
        finally:
            kill_tree(process)


def family(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def replica(server, deployment):
    for process in family(server):
        with contextlib.suppress(psutil.NoSuchProcess):
            if f"ServeReplica:amended:{deployment}" in " ".join(process.cmdline()):
                return process
    pytest.fail(f"No replica of {deployment}.")


def test_everything_listens_on_loopback(server):
    addresses = set()
    for process in family(server):
        with contextlib.suppress(psutil.NoSuchProcess):
            addresses |= {connection.laddr.ip for connection in process.net_connections()}
    assert addresses
    assert all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in addresses)


def test_overload_is_refused_at_once_and_spares_the_other_model(server):
    body, surplus = {"prompt": "We", "max_tokens": 1}, 40
    stalled = replica(server, "language-model")
    assert server.get("/healthz").status_code == 200
    with ThreadPoolExecutor(MAX_QUEUED_REQUESTS + 2 * surplus) as pool:
        stalled.suspend()
        try:
            sent = [
                pool.submit(server.post, "/v1/completions", json=body)
                for _ in range(MAX_QUEUED_REQUESTS + 2 * surplus)
            ]
            # These come back while the model still does nothing at all.
            for _, future in zip(range(surplus), as_completed(sent, timeout=20), strict=False):
                assert "overloaded" in refusal(future.result(), 503)
                assert future.result().headers["Retry-After"] == "1"
            assert server.ask("embeddings", input="dog")
            for path in ("/healthz", "/v1/models"):  # Being busy is not being dead.
                assert server.get(path).status_code == 200
        finally:
            stalled.resume()
    statuses = [future.result().status_code for future in sent]
    assert set(statuses) == {200, 503}
    assert statuses.count(200) >= MAX_QUEUED_REQUESTS


@pytest.mark.parametrize("stream", [False, True])
def test_long_requests_let_a_short_one_pass_and_stop_when_their_clients_hang_up(server, stream):
    model = replica(server, "language-model")

    def is_computing():
        return model.cpu_percent(interval=2) > 8  # Idle is about 2, and the machine may be busy.

    body = {"prompt": ["We"] * 8, "max_tokens": 250, "temperature": 0, "stream": stream}
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    with contextlib.ExitStack() as connections:
        for _ in range(15):  # Over a minute of work.
            connection = http.client.HTTPConnection(server.base_url.host, server.base_url.port)
            connections.callback(connection.close)
            connection.request("POST", "/v1/completions", json.dumps(body), headers)
        wait_until(is_computing, seconds=20)
        assert server.ask("completions", prompt="We", max_tokens=1)
        assert is_computing()
    wait_until(lambda: not is_computing(), seconds=15)


def test_the_documented_metrics_exist_and_show_batches(server):
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda _: server.ask("embeddings", input="dog"), range(64)))
        list(pool.map(lambda _: server.ask("cloze", text="A ___.", words=WORDS), range(64)))
    url = re.search(r"Metrics: (\S+)", server.errors.read_text())[1]
    documented = set(
        re.findall(r"`(ray_serve_\w+)`", (ROOT / "docs/reference/serving.md").read_text())
    )
    assert documented

    def scrape():
        headers = {"Authorization": f"Bearer {RAY_TOKEN}"}
        text = httpx2.get(url, headers=headers, timeout=30, trust_env=False).raise_for_status().text
        return re.findall(r"^(ray_serve_\w+)\{(.*)\} (\S+)$", text, re.MULTILINE)

    seen = set()  # A gauge is exported only for a while after each time that it is set.

    def missing():
        seen.update(name for name, _, _ in scrape())
        return {n for n in documented if not any(name.startswith(n) for name in seen)}

    with contextlib.suppress(AssertionError):
        wait_until(lambda: not missing(), seconds=60)
    assert missing() == set()

    def has_batched(deployment):
        # By buckets, because Ray only estimates a histogram's sum.
        up_to = Counter()
        for name, labels, value in scrape():
            if name == "ray_serve_actual_batch_size_bucket" and deployment in labels:
                up_to[float(re.search(r'\ble="(.*?)"', labels)[1])] += float(value)
        return up_to[math.inf] > up_to[1]

    wait_until(lambda: has_batched("concept-space") and has_batched("language-model"), seconds=60)


def test_a_killed_replica_comes_back(server):
    before = server.ask("embeddings", input="dog")
    victim = replica(server, "concept-space")
    victim.kill()
    assert "restarting" in refusal(server.get("/healthz"), 503)
    assert server.ask("completions", prompt="We")
    wait_until(lambda: server.get("/healthz").status_code == 200)
    assert server.ask("embeddings", input="dog") == before
    assert replica(server, "concept-space").pid != victim.pid


def test_sigterm_leaves_no_process_behind(server, tiny_run):
    processes = family(server)
    server.process.send_signal(signal.SIGTERM)
    output, _ = server.process.communicate(timeout=60)
    errors = server.errors.read_text()
    assert server.process.returncode == 0, errors
    assert json.loads(output)["model"] == str(tiny_run / "model")
    assert errors.endswith("Stopping.\n")
    assert TOKEN not in errors

    def is_alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    wait_until(lambda: not any(map(is_alive, processes)), seconds=20)
