"""The time and peak memory of `compare` on Ray, as the words grow tenfold.

    python benchmarks/discovery_scale.py [--words 5000] [--mentions 200] [--command discover]

The encoder is tiny and random, so that its cost hides no other stage's.
Memory is each process's resident set, read once a second.
"""

import argparse
import contextlib
import itertools
import json
import random
import string
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from transformers import BertConfig, BertForMaskedLM, BertTokenizer

from amended.fitting.space.paper import paper_space

MENTIONS_IN_A_DOCUMENT = 2
DIMENSION = 128
"""Wide enough that the smaller job, too, all but fills a bucket of vectors."""
FILLERS = ["".join(each) for each in itertools.product("bdfgklmnp", "aeiou", "rst")]


def make_model(folder: Path) -> None:
    """One random layer."""
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *FILLERS]
    BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(folder / "b")
    sizes = {"hidden_size": DIMENSION, "intermediate_size": 32, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(tokens), num_hidden_layers=1, initializer_range=0.2, **sizes)
    BertForMaskedLM(config).save_pretrained(folder / "b")
    paper_space(str(folder / "b")).save(folder / "model")


def make_corpora(folder: Path, count: int, mentions: int) -> None:
    """Two sides. Each word has three topics, of which a side has two."""
    spellings = itertools.product(string.ascii_lowercase, repeat=3)
    words = [f"zq{''.join(letters)}o" for letters in itertools.islice(spellings, count)]
    (folder / "words.txt").write_text("\n".join(words))
    chance = random.Random(0)

    def document(word: str, topic: int) -> str:
        own = FILLERS[4 * topic :][:8]
        sentences = (" ".join(chance.choices(own, k=4)) for _ in range(MENTIONS_IN_A_DOCUMENT))
        return " ".join(f"{sentence.capitalize()} {word}." for sentence in sentences)

    for side in (0, 1):
        texts = [
            document(word, 3 * (number % 10) + 2 * (side + each % 2))
            for each in range(mentions // 2 // MENTIONS_IN_A_DOCUMENT)
            for number, word in enumerate(words)
        ]
        pq.write_table(pa.table({"text": texts}), folder / f"{side}.parquet", row_group_size=20_000)


def measure(folder: Path, command: str, out: str) -> dict[str, float]:
    """Seconds, and the gigabytes of the driver and of the largest worker."""
    flags = ["--concepts", "words.txt", "--model", "model", "--workers", "2", "--out", out]
    flags += ["--per-concept", "1000"]
    line = [sys.executable, "-m", "amended", command, "0.parquet", "1.parquet", *flags]
    highest, used, started = Counter[str](), Counter[int](), time.monotonic()
    with psutil.Popen(line, cwd=folder, stdout=subprocess.DEVNULL) as driver:
        while driver.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [driver, *driver.children(recursive=True)]
                used |= Counter({each.pid: sum(each.cpu_times()[:2]) for each in family})
                workers = [each for each in family if each.name().startswith("ray:")]
                largest = max((each.memory_info().rss for each in workers), default=0)
                highest |= Counter(driver=driver.memory_info().rss, worker=largest)
            time.sleep(1)
    if driver.returncode:
        raise SystemExit(driver.returncode)
    figures = {"seconds in all": time.monotonic() - started, "core-seconds": used.total()}
    for stage in ("mentions", "embeddings", "senses"):
        manifest = json.loads((folder / out / stage / "_manifest.json").read_text())
        figures[f"seconds for {stage}"] = manifest["details"]["seconds"]
    figures["mentions"] = manifest["rows"]["written"]
    return figures | {f"gigabytes, {name}": size / 1e9 for name, size in highest.items()}


def main() -> None:
    """Print each figure for both sizes, and their ratio."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--words", type=int, default=5000)
    parser.add_argument("--mentions", type=int, default=200, help="of each word")
    parser.add_argument("--command", choices=["compare", "discover"], default="compare")
    options, measured = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as work:
        make_model(folder := Path(work))
        for count in (options.words // 10, options.words):
            make_corpora(folder, count, options.mentions)
            measured.append(measure(folder, options.command, f"run-{count}"))
            print(f"{count:,} words: {measured[-1]}", flush=True)
    for name, small in measured[0].items():
        large = measured[1][name]
        print(f"| {name} | {small:,.2f} | {large:,.2f} | {large / small:.1f}x |")


if __name__ == "__main__":
    main()
