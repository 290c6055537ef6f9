"""Time contenders in turn, each in a process of its own so that its peak memory is its own."""

import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Result(NamedTuple):
    """A contender's median rate in rows per second, and its peak memory."""

    rate: float
    gigabytes: float


def seconds(work: Callable[[], object]) -> float:
    """Wall time on a GPU; on a CPU, core-seconds, which other programs disturb far less."""
    clock = time.perf_counter if DEVICE.type == "cuda" else time.process_time
    started = clock()
    work()
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return clock() - started


def matrix_rate(dtype: torch.dtype) -> float:
    """Floating-point operations per second in a large matrix product: the best of several."""
    from amended.private_torch import onednn_layers  # A peer's own Python may not have it.

    size = 8192 if DEVICE.type == "cuda" else 2048
    left, right = torch.randn(2, size, size, dtype=dtype, device=DEVICE)
    with onednn_layers(DEVICE, dtype):
        taken = min(seconds(lambda: torch.nn.functional.linear(left, right)) for _ in range(5))
    return 2 * size**3 / taken


def compete(run_round: Callable[[], tuple[int, float]]) -> None:
    """In a contender's process: run a round, which gives rows and seconds, whenever asked."""
    print("contest", json.dumps(None), flush=True)
    for _ in sys.stdin:
        rows, taken = run_round()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        if DEVICE.type == "cuda":
            peak = torch.cuda.max_memory_allocated()
        print("contest", json.dumps([rows / taken, peak / 1e9]), flush=True)


def referee(commands: Mapping[str, Sequence[str]], rounds: int, threads: int) -> dict[str, Result]:
    """Start every contender, then give each one round at a time, so that all meet any drift."""
    limits = dict.fromkeys(["OMP_NUM_THREADS", "RAYON_NUM_THREADS"], str(threads))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes, loaded = {}, set()

    def wait_until_loaded() -> None:
        for name in processes.keys() - loaded:
            _reply(name, processes[name])
            loaded.add(name)

    try:
        for name, command in commands.items():
            processes[name] = subprocess.Popen(command, env=os.environ | limits, **pipes)
            if len(processes) % max(os.cpu_count() // threads, 1) == 0:  # A few load at a time.
                wait_until_loaded()
        wait_until_loaded()
        measured = {name: [] for name in commands}
        for _ in range(rounds):
            for name, process in processes.items():
                print(file=process.stdin, flush=True)
                measured[name].append(_reply(name, process))
    finally:
        for process in processes.values():
            process.kill()
    return {
        name: Result(statistics.median(rate for rate, _ in each), each[-1][1])
        for name, each in measured.items()
    }


def _reply(name: str, process: subprocess.Popen) -> list[float]:
    for line in process.stdout:
        if line.startswith("contest "):
            return json.loads(line.removeprefix("contest "))
    raise SystemExit(f"{name} failed.")
