"""The Ray that a command starts for itself."""

import contextlib
import ipaddress
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import mlflow
import psutil
import pyarrow.parquet as pq
import pytest

from amended import telemetry
from tests.recipes import tiny_recipe
from tests.servers import wait_until

pytestmark = pytest.mark.slow


def test_it_stays_on_loopback_and_ctrl_c_leaves_nothing_behind(
    start, tmp_path, tiny_space, mentions
):
    pq.write_table(mentions, tmp_path / "mentions.parquet")
    # More workers than this machine may have cores: that must not hang.
    arguments = ["embed", "mentions.parquet", "--model", tiny_space, "--out", "out", "--workers", 3]
    # Without the settings that an outer wrapper or the shared Ray instance may have made.
    command = start(*arguments, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="1", RAY_USAGE_STATS_ENABLED="1")
    wait_until(lambda: command.running() and list(tmp_path.glob("out/**/done/embed/*.json")))
    family, titles, addresses = processes_of(command)
    assert not any("dashboard.py" in title for title in titles)
    assert addresses
    assert {ip for ip in addresses if not is_loopback(ip)} == set()
    command.process.send_signal(signal.SIGINT)

    assert command.finish(130).endswith("Stopped. Run the same command to go on.\n")
    wait_until(lambda: not any(map(is_alive, family)), seconds=30)
    runs = mlflow.search_runs(experiment_names=["amended"], output_format="list")
    mine = [run for run in runs if run.data.tags["amended.output"] == str(tmp_path / "out")]
    assert [run.info.status for run in mine] == ["KILLED"]

    reply = start(*arguments[:-1], 2).finish()
    assert reply["workers"] >= 3  # At least one before Ctrl-C, and both after it.
    assert pq.read_table(tmp_path / "out")["id"].equals(mentions["id"])


def test_training_workers_open_no_port_beyond_loopback(start, tmp_path, tiny_backbone):
    sections = {"mine": None, "embed": None, "concepts": None}
    train = {"backbone": str(tiny_backbone), "epochs": 1000, "patience": 1000, "batch_size": 16}
    recipe = tiny_recipe(None, inputs={"pairs": "example-pairs"}, train=train, **sections)
    (tmp_path / "tiny.yaml").write_text(recipe)
    arguments = ["train", "tiny.yaml", "--out", "out", "--workers", 2]
    command = start(*arguments, AMENDED_CHECKPOINT_SECONDS="0")
    wait_until(lambda: command.running() and list(tmp_path.glob("out/**/checkpoint_at-*")))
    _, titles, addresses = processes_of(command)
    assert sum("RayTrainWorker" in title for title in titles) == 2
    assert {ip for ip in addresses if not is_loopback(ip)} == set()


def processes_of(command):
    family = psutil.Process(command.process.pid).children(recursive=True)
    titles, addresses = [], []
    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            titles.append(" ".join(process.cmdline()))
            for connection in process.net_connections():
                addresses += [end.ip for end in (connection.laddr, connection.raddr) if end]
    return family, titles, addresses


def is_loopback(ip):
    return ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_on_a_mac_it_uses_the_processor_and_no_process_reports_to_anybody():
    switches = (*telemetry.OFF, "DO_NOT_TRACK", "DISABLE_TELEMETRY", "AMENDED_DEVICE")
    environment = {name: value for name, value in os.environ.items() if name not in switches}
    driver = [sys.executable, Path(__file__).with_name("laptop.py")]
    said = subprocess.check_output(driver, env=environment, text=True, timeout=300)
    found = json.loads(said.partition("found ")[2].splitlines()[0])
    assert found == ["cpu", [True, True], [True, True]]
