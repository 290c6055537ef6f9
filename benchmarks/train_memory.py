"""The peak memory of training: as its rows grow tenfold, and in the papers' recipes.

    python benchmarks/train_memory.py rows
    python benchmarks/train_memory.py paper|slang-paper --data data

Memory is each process's resident set, read five times a second. Their sum counts shared pages
more than once, so it errs on the high side.
"""

import argparse
import contextlib
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from importlib import resources
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from amended import catalogue
from amended.evaluation import coda21


def peaks(folder: Path, recipe: dict, *arguments: str) -> dict[str, float]:
    """Run a recipe: the gigabytes of its driver, of its largest training worker, and of all."""
    (folder / "recipe.yaml").write_text(json.dumps(recipe))
    command = [sys.executable, "-m", "amended", "run", "recipe.yaml", *arguments]
    highest: Counter[str] = Counter()
    seen: set[psutil.Process] = set()
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as driver:
        while driver.poll() is None:
            with contextlib.suppress(psutil.Error):
                sizes = {each: each.memory_info().rss for each in driver.children(recursive=True)}
                seen.update(sizes)
                workers = [n for each, n in sizes.items() if "TrainWorker" in str(each.cmdline())]
                own = driver.memory_info().rss
                highest |= Counter(
                    driver=own, worker=max(workers, default=0), all=own + sum(sizes.values())
                )
            time.sleep(0.2)
    if driver.returncode:
        raise SystemExit(driver.returncode)
    _, alive = psutil.wait_procs(seen, timeout=2)
    if alive := [each for each in alive if each.status() != psutil.STATUS_ZOMBIE]:
        raise SystemExit(f"These outlived the command: {alive}")
    return {name: size / 1e9 for name, size in highest.items()}


def rows(arguments: argparse.Namespace, folder: Path) -> None:
    """One epoch of a tiny model on two workers, with 100 mentions of each concept."""
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.tiny import WORDS, make_backbone

    backbone, measured = make_backbone(folder / "backbone"), []
    train = {"backbone": str(backbone), "epochs": 1, "batch_size": 512, "negatives": "batch"}
    train |= {"trained_layers": 1, "dropout": False, "max_steps": arguments.max_steps}
    for size in (arguments.rows // 10, arguments.rows):
        choose, words = random.Random(size).choices, WORDS.split()
        columns = {
            "concept": [f"c{row // 100}" for row in range(size)],
            "text": [f"x {' '.join(choose(words, k=6))}" for _ in range(size)],
        }
        table = pa.table(columns | {"start": [0] * size, "end": [1] * size})
        pq.write_table(table, folder / f"{size}.parquet")
        recipe = {"name": f"rows-{size}", "inputs": {"mentions": f"{size}.parquet"}, "train": train}
        measured.append(peaks(folder, {"version": 1} | recipe, "--workers", "2"))
        print(f"{size:,} rows: {measured[-1]}", flush=True)
    for name, small in measured[0].items():
        large = measured[1][name]
        print(f"{name:7} {small:.2f} to {large:.2f} GB: {large / small - 1:+.0%}")


def paper(arguments: argparse.Namespace, folder: Path) -> None:
    """Every stage, with two steps of 32 rows in each phase, 30 concepts and cut benchmarks."""
    data = str(Path(arguments.data).resolve())
    concepts = catalogue.load("paper-vocabulary", "concepts", data).table["concept"].to_pylist()
    (folder / "concepts.txt").write_text("\n".join(random.Random(0).sample(concepts, 30)))
    groups = json.loads(Path(catalogue.locate("coda21", data)[0], coda21.DEFAULT_FILE).read_text())
    (folder / "coda21.json").write_text(json.dumps(groups | {"n": groups["n"][:1], "v": []}))
    (folder / "wic-tsv").mkdir()
    for file in Path(catalogue.locate("wic-tsv", data)[0]).rglob("dev_*.txt"):
        (folder / "wic-tsv" / file.name).write_text("\n".join(file.read_text().splitlines()[:12]))
    phases = {name: {"max_rows": 35} for name in ("names", "mentions", "definitions")}
    recipe = {
        "version": 1,
        "extends": "paper",
        "inputs": {"concepts": "concepts.txt"},
        "mine": {"per_concept": 4},
        "train": {"backbone": arguments.backbone, "max_steps": 2, **phases},
        "embed": {"properties": 20},
        "evaluate": {"coda21": "coda21.json", "wic_tsv": "./wic-tsv"},
    }
    for name, size in peaks(folder, recipe, "--data", data).items():
        print(f"{name:7} {size:.1f} GB")


def slang_paper(arguments: argparse.Namespace, folder: Path) -> None:
    """Every variant, with one step of the report's 32 rows, 80 words and two questions."""
    capped = {
        "teach": {"max_words": 80, "training": {"max_steps": 1}},
        "evaluate": {"cloze": {"questions": 2}},
    }
    bundled = yaml.safe_load((resources.files("amended") / "recipes/slang-paper.yaml").read_text())
    recipe = {"version": 1, "extends": "slang-paper", **capped}
    recipe["variants"] = dict.fromkeys(bundled["variants"], capped)
    for name, size in peaks(folder, recipe, "--data", str(Path(arguments.data).resolve())).items():
        print(f"{name:7} {size:.1f} GB")


if __name__ == "__main__":
    benchmarks = {"rows": rows, "paper": paper, "slang-paper": slang_paper}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--max-steps", type=int, help="cut the epoch short")
    parser.add_argument("--data", default="data")
    parser.add_argument("--backbone", default="google-bert/bert-large-uncased")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        benchmarks[given.benchmark](given, Path(work))
