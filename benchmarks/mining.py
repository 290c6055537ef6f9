"""The speed and memory of the mining stage, through Ray.

    pip install wikiextractor  # The peer. It is AGPL, and no dependency of amended.
    python benchmarks/mining.py --data ROOT --dump DUMP.xml.bz2 [text] [scale] [dump]

Times are CPU seconds of the driver and of every Ray process. From each is subtracted the same
stage on a corpus of one sentence: starting the actors and building the vocabulary's trie.
"""

import argparse
import bz2
import itertools
import re
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from amended.corpora.planning import MIN_SHARD_BYTES
from amended.corpora.reading import read_documents
from amended.mining.settings import MiningSettings
from amended.pipeline.inputs import Corpus, Inputs
from amended.pipeline.runtime.resources import Resources
from amended.pipeline.runtime.session import Session
from amended.pipeline.stages.mine import Mine

MEGABYTE = 10**6
DUMP_COPIES = 10
PAGES_PER_STREAM = 100
SECONDS_BETWEEN_SAMPLES = 0.4


@dataclass(frozen=True)
class Cost:
    """What one run took, and what it wrote."""

    cpu_seconds: float
    wall_seconds: float
    worker_megabytes: float
    mentions: int

    def __str__(self) -> str:
        return (
            f"{self.cpu_seconds:.1f} core-s, {self.wall_seconds:.1f} s, "
            f"{self.mentions:,} mentions, largest worker {self.worker_megabytes:.0f} MB"
        )


class Meter(threading.Thread):
    """Samples the process tree, because actors take their CPU times with them when they end."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.stopped = threading.Event()
        self.cpu_seconds: dict[int, float] = {}
        self.peaks: dict[int, int] = {}
        self._sample()
        self.before = sum(self.cpu_seconds.values())
        self.peaks.clear()

    def run(self) -> None:
        while not self.stopped.wait(SECONDS_BETWEEN_SAMPLES):
            self._sample()
        self._sample()
        self.before += time.thread_time()

    def _sample(self) -> None:
        for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
            with suppress(psutil.Error), process.oneshot():
                self.cpu_seconds[process.pid] = sum(process.cpu_times()[:2])
                if "_Actor" in "".join(process.cmdline()[:1]):
                    memory = process.memory_info().rss
                    self.peaks[process.pid] = max(self.peaks.get(process.pid, 0), memory)


class Bench:
    """Runs the stage again and again on one Ray."""

    def __init__(self, session: Session, inputs: Inputs, folder: Path) -> None:
        self.session, self.inputs, self.folder = session, inputs, folder
        self.numbers = itertools.count()
        self.start_up: dict[str, Cost] = {}
        self.tiny = folder / "tiny.txt"
        # Padded with blank lines to a shard for each core, so that as many workers start.
        blank = " " * 1023 + "\n"
        padding = blank * (len(psutil.Process().cpu_affinity()) * MIN_SHARD_BYTES // len(blank))
        self.tiny.write_text(f"The cat sat on the mat.\n{padding}")
        self.gross(self.tiny, "paper-vocabulary")  # Starts Ray and MLflow.

    def gross(self, corpus: Path, concepts: str) -> Cost:
        out = str(self.folder / f"out-{next(self.numbers)}")
        stage = Mine(self.inputs, [str(corpus)], concepts, MiningSettings())
        stage.concepts.combined()
        meter, started = Meter(), time.monotonic()
        meter.start()
        written = self.session.run(stage, out).manifest.rows.written
        seconds = time.monotonic() - started
        meter.stopped.set()
        meter.join()
        peak = max(meter.peaks.values()) / MEGABYTE
        return Cost(sum(meter.cpu_seconds.values()) - meter.before, seconds, peak, written)

    def net(self, corpus: Path, concepts: str = "paper-vocabulary") -> Cost:
        if concepts not in self.start_up:
            # The cheaper of two, since a start-up that was disturbed would flatter the rest.
            tries = [self.gross(self.tiny, concepts) for _ in range(2)]
            self.start_up[concepts] = min(tries, key=lambda cost: cost.cpu_seconds)
            print(f"start-up with {concepts}: {self.start_up[concepts]}", flush=True)
        cost, start_up = self.gross(corpus, concepts), self.start_up[concepts]
        return Cost(
            cost.cpu_seconds - start_up.cpu_seconds,
            cost.wall_seconds - start_up.wall_seconds,
            cost.worker_megabytes,
            cost.mentions,
        )


def distinct(text: str, copy: int) -> str:
    """The text with a word added to each sentence, so that no copy repeats another."""
    return re.sub(r"(?<=[^ ]{3})\.(?=\s)", f" q{copy}.", text)


def write_text(inputs: Inputs, path: Path, megabytes: int) -> Path:
    """One plain file of about this size, from copies of the `wikipedia` data set."""
    shards = Corpus(inputs, "wikipedia", "en").shards()
    documents = (each for shard in shards for each in read_documents(shard, Counter()))
    text = "\n".join(document.text for document in itertools.islice(documents, 2000))
    with path.open("w", encoding="utf-8") as file:
        for copy in itertools.count():
            if (missing := megabytes * MEGABYTE - file.tell()) <= 0:
                return path
            file.write(distinct(text, copy)[:missing] + "\n")
    raise AssertionError


def write_dump(sample: Path, folder: Path) -> tuple[Path, float]:
    """A multistream dump and its index from copies of a small dump, and the XML's megabytes."""
    xml = bz2.decompress(sample.read_bytes()).decode()
    pages = re.findall(r" *<page>.*?</page>\n", xml, re.DOTALL)
    # Each copy has its own ids too, or the peer would take it for another revision.
    pages = [
        distinct(page, copy).replace("<id>", f"<id>{copy + 1}0", 1)
        for copy in range(DUMP_COPIES)
        for page in pages
    ]
    dump = folder / "copies-multistream.xml.bz2"
    with (
        dump.open("wb") as file,
        bz2.open(folder / "copies-multistream-index.txt.bz2", "wt") as index,
    ):
        file.write(bz2.compress(xml[: xml.index("<page>")].rstrip(" ").encode()))
        for first in range(0, len(pages), PAGES_PER_STREAM):
            index.write(f"{file.tell()}:{first}:Title\n")
            file.write(bz2.compress("".join(pages[first : first + PAGES_PER_STREAM]).encode()))
        file.write(bz2.compress(b"</mediawiki>\n"))
    return dump, sum(len(page.encode()) for page in pages) / MEGABYTE


def wikiextractor(dump: Path, out: Path) -> tuple[float, float]:
    """The peer's CPU and wall seconds, in its fastest mode: text only, with no templates."""
    command = [sys.executable, "-m", "wikiextractor.WikiExtractor", "--no-templates", "--quiet"]
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    cores = str(len(psutil.Process().cpu_affinity()))
    subprocess.run([*command, "--processes", cores, "--output", out, dump], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), time.monotonic() - started


def main() -> None:
    """Run the benchmarks that are asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["text", "scale", "dump"])
    parser.add_argument("--data", default="data", help="holds wikipedia, paper-vocabulary, wordnet")
    parser.add_argument("--dump", type=Path, help="a MediaWiki dump of a few megabytes")
    parser.add_argument("--megabytes", type=int, default=300, help="the size of the text")
    arguments = parser.parse_args()
    inputs, size = Inputs(arguments.data), arguments.megabytes

    cores = len(psutil.Process().cpu_affinity())
    with tempfile.TemporaryDirectory() as scratch, Session(Resources(workers=cores)) as session:
        folder = Path(scratch)
        bench = Bench(session, inputs, folder)
        if {"text", "scale"} & set(arguments.parts):
            text = write_text(inputs, folder / "text.txt", size)
            whole = bench.net(text)
            print(f"{size} MB: {size / whole.cpu_seconds:.1f} MB per core-second; {whole}")
        if "text" in arguments.parts:
            cost = bench.net(text, "wordnet")
            print(f"{size} MB, WordNet: {size / cost.cpu_seconds:.1f} MB per core-second; {cost}")
            print(f"  {whole.cpu_seconds / cost.cpu_seconds:.2f} of the speed", flush=True)
        if "scale" in arguments.parts:
            cost = bench.net(write_text(inputs, folder / "tenth.txt", size // 10))
            print(f"{size // 10} MB: {cost}")
            print(f"  ten times as much takes {whole.cpu_seconds / cost.cpu_seconds:.1f} times")
        if "dump" in arguments.parts and arguments.dump:
            dump, megabytes = write_dump(arguments.dump, folder)
            cost = bench.net(dump)
            print(
                f"dump to mentions: {megabytes / cost.cpu_seconds:.1f} MB per core-second; {cost}"
            )
            cpu, wall = wikiextractor(dump, folder / "extracted")
            print(f"wikiextractor to text: {megabytes / cpu:.1f} MB per core-second; {wall:.1f} s")
            print(
                f"  {cpu / cost.cpu_seconds:.2f} of the peer's speed on {megabytes:.0f} MB of XML"
            )


if __name__ == "__main__":
    main()
