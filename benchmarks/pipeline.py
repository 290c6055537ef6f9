"""Whole jobs on Ray: their cost over the bare loop, and how they grow with the input.

    python benchmarks/pipeline.py embed|tag --data data
    python benchmarks/pipeline.py scale [--stages tag mine embed concepts filter]

Times are wall-clock, so keep the machine quiet.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch

import amended
from amended import catalogue
from amended.concepts.settings import ConceptSettings
from amended.corpora.reading import read_documents
from amended.mining.settings import MiningSettings
from amended.pipeline.inputs import Corpus, Inputs
from amended.pipeline.runtime.resources import Resources
from amended.pipeline.runtime.session import Session
from amended.pipeline.stages.concepts import Concepts
from amended.pipeline.stages.embed import Embed
from amended.pipeline.stages.mine import Mine
from amended.pipeline.stages.tag import TagCorpus
from amended.senses.glossary import Glossary
from amended.senses.settings import TagSettings
from amended.storage.parquet import StoredTable

WORKERS = min(max(os.cpu_count() or 1, 2), 4)
THREADS = max((os.cpu_count() or 1) // WORKERS, 1)
BARE_SHARE = 12
"""The bare processes do one part in so many of the job's work, once before it and once after."""
START_UP_ROWS, MENTIONS_PER_CONCEPT = 1000, 20
STAGES = ["tag", "mine", "embed", "concepts", "filter"]
TAGGED_SHARE = 10
"""One row in so many has a word of the glossary."""
# Common words with several senses, which WordNet defines.
TAGGED_WORDS = "bank body field force head line order power state system".split()  # noqa: SIM905


def embedding_rate(model: str, rows: list[dict]) -> float:
    """Mentions per second of one process that has its model loaded and its rows in memory."""
    torch.set_num_threads(THREADS)
    space = amended.load(model)
    mentions = [amended.Mention(row["text"], row["start"], row["end"]) for row in rows]
    space.encode_mentions(mentions[:16])
    started = time.perf_counter()
    space.encode_mentions(mentions)
    return len(mentions) / (time.perf_counter() - started)


def tagging_rate(model: str, glossary: Path, texts: list[str]) -> float:
    """Tags per second of one process that has its senses encoded and its texts in memory."""
    torch.set_num_threads(THREADS)
    tagger = amended.Tagger(glossary, model)
    tagger.tag(" ".join(f"It is the {word} of it." for word in TAGGED_WORDS * 4))
    started = time.perf_counter()
    return sum(map(len, tagger.tag_all(texts))) / (time.perf_counter() - started)


def race(folder: Path, words: list[str], bare: Callable[..., float], shares: list[tuple]) -> None:
    """A whole command, from start to exit, beside as many bare processes as it has workers."""

    def bare_total() -> float:
        with ProcessPoolExecutor(WORKERS, multiprocessing.get_context("spawn")) as pool:
            return sum(pool.map(bare, *zip(*shares, strict=True)))

    before, started = bare_total(), time.perf_counter()
    command = [sys.executable, "-m", "amended", *words, "--out", "out", "--workers", str(WORKERS)]
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    seconds = time.perf_counter() - started
    rows, after = StoredTable(str(folder / "out")).count(), bare_total()
    share = rows / seconds / statistics.mean([before, after])
    print(f"bare {before:.1f}/s before and {after:.1f}/s after;", end=" ")
    print(f"job {rows / seconds:.1f}/s, {rows:,} in {seconds:.0f} s: {share:.0%}")


def embed(arguments: argparse.Namespace, folder: Path) -> None:
    """`amended embed`, from Parquet to Parquet."""
    table = catalogue.load("wikipedia-mentions", "mentions", arguments.data).table
    table = table.take(random.Random(0).sample(range(len(table)), arguments.rows))
    pq.write_table(table, folder / "mentions.parquet")
    size, model = arguments.rows // WORKERS // BARE_SHARE, arguments.model or "builtin:small"
    shares = [(model, table.slice(n * size, size).to_pylist()) for n in range(WORKERS)]
    race(folder, ["embed", "mentions.parquet", "--model", model], embedding_rate, shares)


def tag(arguments: argparse.Namespace, folder: Path) -> None:
    """`amended tag`, from a folder of Wikipedia's articles to Parquet."""
    senses = catalogue.load("wordnet-database", "senses", arguments.data).table
    senses = senses.filter(pc.field("concept").isin(TAGGED_WORDS))
    pq.write_table(senses, glossary := folder / "glossary.parquet")
    shards = Corpus(Inputs(arguments.data), "wikipedia", "en").shards()
    articles = (each.text for shard in shards for each in read_documents(shard, Counter()))
    (folder / "texts").mkdir()
    texts, count = [], 0
    for number, (article, found) in enumerate(Glossary(glossary).finder.find_all(articles)):
        (folder / "texts" / f"{number}.txt").write_text(article.text, encoding="utf-8")
        texts.append(article.text)
        if (count := count + len(found)) >= arguments.rows:
            break
    model = arguments.model or "builtin:tagger"
    shares = [(model, glossary, texts[n :: WORKERS * BARE_SHARE]) for n in range(WORKERS)]
    words = ["tag", "texts", "--glossary", glossary.name, "--model", model]
    race(folder, words, tagging_rate, shares)


def write_inputs(name: str, size: int) -> None:
    """Mentions as NAME.parquet, and their texts as the corpus NAME.jsonl."""
    from tests.tiny import WORDS

    choose, words = random.Random(size).choices, [w for w in WORDS.split() if w != "bank"]
    concepts = itertools.cycle(f"c{n}" for n in range(size // MENTIONS_PER_CONCEPT))
    rows = {"concept": list(itertools.islice(concepts, size))}
    rows["text"] = [f"x {' '.join(choose(words, k=12))}" for _ in range(size)]
    rows |= {"start": [0] * size, "end": [1] * size}
    pq.write_table(pa.table(rows), f"{name}.parquet", row_group_size=50_000)
    ends = itertools.cycle([" bank", *[""] * (TAGGED_SHARE - 1)])
    with Path(f"{name}.jsonl").open("w") as file:
        file.writelines(f'{{"text": "{text}{next(ends)}."}}\n' for text in rows["text"])


def scale(arguments: argparse.Namespace, folder: Path) -> None:
    """Each stage on a tenth of the rows and on all of them, on a Ray that is already running."""
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.tiny import make_space

    os.chdir(folder)
    make_space(folder / "model")
    Path("words.csv").write_text("concept,definition\nbank,a lender\nbank,the edge of a river\n")
    makers = {
        "tag": lambda n: TagCorpus(
            Inputs(), [f"{n}.jsonl"], "words.csv", None, "model", TagSettings()
        ),
        "mine": lambda n: Mine(Inputs(), [f"{n}.jsonl"], "example-concepts", MiningSettings()),
        "embed": lambda n: Embed(Inputs(), [f"{n}.parquet"], "model"),
        "concepts": lambda n: Concepts(Inputs(), f"embed-{n}", ConceptSettings()),
        "filter": lambda n: Concepts(
            Inputs(), f"embed-{n}", ConceptSettings(drop_idiosyncratic=True)
        ),
    }
    # The first round only starts Ray and MLflow.
    sizes = [START_UP_ROWS, START_UP_ROWS, arguments.rows // 10, arguments.rows]
    with ProcessPoolExecutor(1) as other:  # Which keeps the rows out of the driver's memory.
        list(other.map(write_inputs, map(str, range(len(sizes))), sizes))
    taken: dict[str, list[float]] = {name: [] for name in arguments.stages}
    with Session(Resources(workers=WORKERS)) as session:
        for number, size in enumerate(sizes):
            for name in arguments.stages[: None if number else 1]:
                started = time.perf_counter()
                session.run(makers[name](number), f"{name}-{number}")
                taken[name].append(seconds := time.perf_counter() - started)
                memory = f"the driver has {psutil.Process().memory_info().rss / 1e6:.0f} MB"
                print(f"{name}, {size:,} rows: {seconds:.1f} s; {memory}", flush=True)
    for name, (*_, fixed, small, large) in taken.items():
        print(f"{name}, without start-up: {(large - fixed) / (small - fixed):.1f}x the time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark", choices=["embed", "tag", "scale"])
    parser.add_argument("--data", default="data")
    parser.add_argument("--model")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    given = parser.parse_args()
    given.rows = given.rows or {"embed": 64_000, "tag": 8_000, "scale": 3_000_000}[given.benchmark]
    with tempfile.TemporaryDirectory() as work:
        {"embed": embed, "tag": tag, "scale": scale}[given.benchmark](given, Path(work))
