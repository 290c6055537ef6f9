"""Whole commands on Ray: their cost over the bare loop, and how they grow with the input.

    python benchmarks/pipeline.py overhead --data data
    python benchmarks/pipeline.py scale

Times are wall-clock, from the command's start to its exit, so keep the machine quiet.
"""

import argparse
import contextlib
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import torch

import amended
from amended.data import catalogue
from amended.encoders.assembly import paper_space

WORKERS = min(os.cpu_count() or 1, 4)
THREADS = (os.cpu_count() or 1) // WORKERS
START_UP_ROWS = 1000
# The two small jobs differ by seconds, so each is timed several times.
SMALL_ROUNDS = 3
ON_RAY = ("--workers", max(WORKERS, 2))  # The smallest sizes too, since they measure its start-up.


def command(folder: Path, *arguments: object) -> tuple[float, float]:
    """The seconds that a command takes, and its driver's peak memory in gigabytes."""
    started, peak = time.perf_counter(), 0
    words = [sys.executable, "-m", "amended", *map(str, arguments)]
    with psutil.Popen(words, cwd=folder, stdout=subprocess.DEVNULL) as driver:
        while driver.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, driver.memory_info().rss)
            time.sleep(0.2)
    if driver.returncode:
        raise SystemExit(driver.returncode)
    return time.perf_counter() - started, peak / 1e9


def bare_rate(model: Path, rows: list[dict]) -> float:
    """Mentions per second of one process that has its model loaded and its rows in memory."""
    torch.set_num_threads(THREADS)
    space = amended.load(model)
    mentions = [amended.Mention(row["text"], row["start"], row["end"]) for row in rows]
    space.encode_mentions(mentions[:16])
    started = time.perf_counter()
    space.encode_mentions(mentions)
    return len(mentions) / (time.perf_counter() - started)


def overhead(arguments: argparse.Namespace, folder: Path) -> None:
    """`amended embed`, Parquet to Parquet, beside as many bare processes as it has workers."""
    paper_space(arguments.backbone).save(folder / "model")
    table = catalogue.load("wikipedia-mentions", "mentions", arguments.data).table
    table = table.take(random.Random(0).sample(range(len(table)), arguments.rows))
    pq.write_table(table, folder / "mentions.parquet")
    share = arguments.rows // WORKERS // 8
    shares = [table.slice(worker * share, share).to_pylist() for worker in range(WORKERS)]

    def bare_total() -> float:
        with ProcessPoolExecutor(WORKERS, multiprocessing.get_context("spawn")) as pool:
            return sum(pool.map(bare_rate, [folder / "model"] * WORKERS, shares))

    before = bare_total()
    seconds, _ = command(folder, "embed", "mentions.parquet", "--model", "model", "--out", "out")
    rate, after = arguments.rows / seconds, bare_total()
    print(f"bare {before:.1f}/s before and {after:.1f}/s after;", end=" ")
    print(f"job {rate:.1f}/s over {seconds:.0f} s: {rate / statistics.mean([before, after]):.0%}")


def scale(arguments: argparse.Namespace, folder: Path) -> None:
    """Each stage on a tenth of the rows and on all of them, less what it takes on next to none."""
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.tiny import WORDS, make_space

    make_space(folder / "model")
    sizes, measured = [START_UP_ROWS, arguments.rows // 10, arguments.rows], {}
    for size in sizes:
        choose = random.Random(size).choices
        texts = [f"x {' '.join(choose(WORDS.split(), k=6))}" for _ in range(size)]
        concepts = [f"c{row % (size // 100)}" for row in range(size)]
        table = pa.table(
            {"concept": concepts, "text": texts, "start": [0] * size, "end": [1] * size}
        )
        pq.write_table(table, folder / f"{size}.parquet", row_group_size=50_000)
        stages = {
            "embed": ["embed", f"{size}.parquet", "--model", "model"],
            "concepts": ["concepts", f"embed-{size}-0"],
            "filter": ["concepts", f"embed-{size}-0", "--drop-idiosyncratic"],
        }
        for name, words in stages.items():
            rounds = range(1 if size == arguments.rows else SMALL_ROUNDS)
            runs = [command(folder, *words, "--out", f"{name}-{size}-{n}", *ON_RAY) for n in rounds]
            measured[name, size] = statistics.median_low(runs)
    for name in stages:
        (fixed, _), (small, small_peak), (large, large_peak) = (measured[name, n] for n in sizes)
        print(
            f"{name:9} {fixed:.1f} s, {small:.1f} s and {large:.1f} s at {sizes} rows: "
            f"{(large - fixed) / (small - fixed):.1f}x; "
            f"driver {small_peak:.2f} to {large_peak:.2f} GB"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark", choices=["overhead", "scale"])
    parser.add_argument("--data", default="data")
    parser.add_argument("--backbone", default="google-bert/bert-base-uncased")
    parser.add_argument("--rows", type=int)
    given = parser.parse_args()
    given.rows = given.rows or {"overhead": 32_000, "scale": 1_000_000}[given.benchmark]
    with tempfile.TemporaryDirectory() as work:
        {"overhead": overhead, "scale": scale}[given.benchmark](given, Path(work))
