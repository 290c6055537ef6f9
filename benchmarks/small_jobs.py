"""Small jobs, from the command's start to its exit, each beside its peer.

    python benchmarks/small_jobs.py embed
    python benchmarks/small_jobs.py quickstart tests --against CHECKOUT

CHECKOUT is another checkout of amended, such as an earlier release. Times are wall-clock, so keep
the machine quiet, and run the quickstart once beforehand to download its models.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
BARE = (
    "import amended; amended.load('builtin:small').encode_names(open('names.txt').read().split())"
)
AMENDED = sys.executable, "-m", "amended"
# Each checkout's own `make test`, in this environment.
MAKE_TEST = "make", "test", "--old-file=install", f"BIN={Path(sys.executable).parent}"


def seconds(checkout: Path, folder: Path | str, *command: str) -> float:
    """How long the command takes, with amended from the checkout."""
    started, environment = time.perf_counter(), os.environ | {"PYTHONPATH": str(checkout)}
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def embed(rounds: int) -> None:
    """`embed` of 50 names, beside a script that loads the model and encodes them."""
    pairs = (ROOT / "amended/recipes/example/pairs.tsv").read_text().split()
    command = [*AMENDED, "embed", "names.txt", "--kind=name", "--model=builtin:small"]
    with tempfile.TemporaryDirectory() as folder:
        names = list(dict.fromkeys(word for word in pairs[2:] if word.isalpha()))[:50]
        Path(folder, "names.txt").write_text("\n".join(names))
        bare, ours = [], []
        for number in range(rounds + 1):
            bare.append(seconds(ROOT, folder, sys.executable, "-c", BARE))
            ours.append(seconds(ROOT, folder, *command, f"--out=out-{number}"))
    peer, first, later = statistics.median(bare), ours[0], statistics.median(ours[1:])
    print(f"embed: {later:.1f} s against {peer:.1f} s, {later / peer:.2f} times as long")
    print(f"  the first in a folder, which creates MLflow's database: {first / peer:.2f} times")


def against(other: Path, name: str) -> None:
    """The quickstart or the quick tests, here and in another checkout."""
    taken = []
    for checkout in (ROOT, other.resolve()):
        with tempfile.TemporaryDirectory() as folder:
            if name == "quickstart":
                taken.append(seconds(checkout, folder, *AMENDED, "run", "quickstart"))
            else:
                taken.append(seconds(checkout, checkout, *MAKE_TEST))
    ours, theirs = taken
    print(f"{name}: {ours:.0f} s against {theirs:.0f} s, {theirs / ours:.2f} times as fast")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmarks", nargs="+", choices=["embed", "quickstart", "tests"])
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", default=ROOT)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    for benchmark in given.benchmarks:
        embed(given.rounds) if benchmark == "embed" else against(given.against, benchmark)
