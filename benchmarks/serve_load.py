"""Throughput and latency of /v1/embeddings on loopback, with batching and without.

    python benchmarks/serve_load.py [--model builtin:small] [--seconds 10] [--rounds 2]

It starts a private Ray with one replica on one thread, and measures that same replica at both
batch sizes, in turns. Each client sends one name, waits for the reply and sends another. No name is
sent twice, because a batch encodes equal texts once.
"""

import argparse
import asyncio
import itertools
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.resources import files

import aiohttp
import numpy as np
import ray
from ray import serve

from amended.cli.printing import Reply, show, table
from amended.cli.stages import noise_to_log_file
from amended.pipeline.runtime.cluster import start_local_ray
from amended.serving.application import MAX_BATCH_SIZE, SPACE, Scale, bind
from amended.serving.contents import Contents, resolve

CLIENTS = (1, 8, 32)
BATCH_SIZES = (MAX_BATCH_SIZE[SPACE], 1)


@dataclass
class Tally:
    """What the rounds of one setting add up to."""

    seconds: float = 0
    errors: int = 0
    latencies: list[float] = field(default_factory=list)

    @property
    def throughput(self) -> float:
        return len(self.latencies) / self.seconds


def distinct_names() -> Iterator[str]:
    """Three of the example's concepts at a time, in an order that mixes their lengths."""
    words = files("amended").joinpath("recipes/example/concepts.txt").read_text().splitlines()
    names = list(map(" ".join, itertools.permutations(words, 3)))
    return itertools.cycle(np.random.default_rng(0).permutation(names).tolist())


async def load(url: str, names: Iterator[str], clients: int, seconds: float, tally: Tally) -> None:
    """Keep this many requests in flight, then wait for the last of them."""

    async def client(session: aiohttp.ClientSession) -> None:
        while (sent := time.perf_counter()) < started + seconds:
            body = {"input": next(names), "encoding_format": "base64"}
            async with session.post(url, json=body) as response:
                await response.read()
            if response.ok:
                tally.latencies.append(time.perf_counter() - sent)
            else:
                tally.errors += 1

    started = time.perf_counter()
    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    tally.seconds += time.perf_counter() - started


def measure(model: str, port: int, seconds: float, rounds: int) -> dict[tuple[int, int], Tally]:
    """A tally for each number of clients and batch size."""
    serve.start(http_options={"host": "127.0.0.1", "port": port})
    serve.run(bind(resolve(Contents(model=model)), Scale(max_replicas=1, threads=1)), name="load")
    replica = serve.get_deployment_handle(SPACE, "load")
    url, names = f"http://127.0.0.1:{port}/v1/embeddings", distinct_names()
    for clients in CLIENTS:  # Each new shape of batch makes PyTorch prepare a kernel.
        asyncio.run(load(url, names, clients, 2, Tally()))
    tallies: dict[tuple[int, int], Tally] = defaultdict(Tally)
    for _, clients, size in itertools.product(range(rounds), CLIENTS, BATCH_SIZES):
        replica.reconfigure.remote({"max_batch_size": size}).result()
        asyncio.run(load(url, names, clients, seconds, tallies[clients, size]))
    return tallies


def main() -> None:
    """Print one row for each number of clients and batch size."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="builtin:small")
    parser.add_argument("--port", type=int, default=8765)
    parser.add_argument("--seconds", type=float, default=10, help="of each setting in each round")
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    with noise_to_log_file():
        start_local_ray(cpus=1, metrics=True)
        try:
            tallies = measure(arguments.model, arguments.port, arguments.seconds, arguments.rounds)
        finally:
            ray.shutdown(wait_for_processes=True)
    header = ["clients", "batching", "requests/s", "ratio", "median, ms", "p99, ms", "ok", "errors"]
    rows = [
        [
            clients,
            "on" if size > 1 else "off",
            f"{tally.throughput:.1f}",
            f"{tally.throughput / tallies[clients, 1].throughput:.2f}",
            *(f"{1000 * value:.0f}" for value in np.percentile(tally.latencies, [50, 99])),
            len(tally.latencies),
            tally.errors,
        ]
        for (clients, size), tally in tallies.items()
    ]
    show(Reply(blocks=[table(arguments.model, header, rows)]), as_json=False)


if __name__ == "__main__":
    main()
