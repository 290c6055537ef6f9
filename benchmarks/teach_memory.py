"""The peak memory of each process of `amended teach`, as a Parquet dictionary grows tenfold.

PYTHONPATH=. python benchmarks/teach_memory.py --rows 200000 2000000

The model is tiny and takes two steps, so that what is measured is the path of the rows.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from tests.tiny import make_backbone
from tests.tiny_language_model import TOPICS, make_causal_backbone

PROCESSES = {"amended run": "driver", "RayTrainWorker": "training", "ReadSource": "cleaning"}


def write_dictionary(path: Path, rows: int) -> None:
    """Distinct words, definitions and examples."""
    topics = [(n, TOPICS[n % len(TOPICS)]) for n in range(rows)]
    columns = {
        "word": [f"zq{n}" for n, _ in topics],
        "definition": [f"a {topic} of kind {n}" for n, topic in topics],
        "example": [f"the {topic} zq{n} is in {n}" for n, topic in topics],
    }
    pq.write_table(pa.table(columns), path)


def peaks(command: list[str], folder: Path) -> Counter[str]:
    """Run a command, and give the most megabytes that any one process of each kind held."""
    found, root = Counter[str](), psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    while root.poll() is None:
        with contextlib.suppress(psutil.Error):
            for process in [root, *root.children(recursive=True)]:
                title, size = " ".join(process.cmdline()), process.memory_info().rss // 10**6
                found |= Counter({kind: size for name, kind in PROCESSES.items() if name in title})
        time.sleep(0.1)
    if root.returncode:
        raise SystemExit(root.returncode)
    return found


def main() -> None:
    """Print the peaks for each size."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[200_000, 2_000_000])
    parser.add_argument("--method", default="in-context")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        teach = {
            "method": arguments.method,
            "backbone": str(make_causal_backbone(folder / "causal")),
            "encoder": str(make_backbone(folder / "encoder")),
            "add_words": False,
            "split": {"validation_share": 0.001},  # Validating would take most of the time.
            "training": {"max_steps": 2},
        }
        recipe = {"inputs": {"dictionary": "words.parquet"}, "teach": teach}
        (folder / "scale.yaml").write_text(yaml.safe_dump(recipe))
        for rows in arguments.rows:
            write_dictionary(folder / "words.parquet", rows)
            command = [sys.executable, "-m", "amended", "run", "scale.yaml", "--workers", "2"]
            found = peaks([*command, "--out", f"run-{rows}"], folder)
            print(f"{rows:,} rows, in MB: {dict(found)}", flush=True)


if __name__ == "__main__":
    main()
