"""Mentions embedded per second, beside sentence-transformers and the AMenDeD authors' loop.

    python benchmarks/encode.py --data data [--peers-python .venv-peers/bin/python]

Every contender gets the same backbone, Wikipedia mentions and threads, and does its own masking and
tokenising inside the timing. The ONNX and OpenVINO back ends need an older transformers, hence a
Python of their own, with `sentence-transformers[onnx,openvino]`.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import encode_peers
import numpy as np
import torch
from contest import DEVICE, compete, matrix_rate, referee, seconds
from encode_peers import FILES, Encode

# The built-in models read a sentence encoder's every state, and a language model's mask.
BACKBONES = {
    "google-bert/bert-base-uncased": "mask",
    "sentence-transformers/all-mpnet-base-v2": "sentence",
    "answerdotai/ModernBERT-base": "mask",
}
PRECISIONS = {
    "amended": ["float32", "bfloat16", "int8"],
    "torch": ["float32", "bfloat16"],
    **FILES,
    "authors": ["float32"],
}
WARM_UP_ROWS = 32
# The authors' loop takes as long for any 128 mentions, so a part of a batch stands for it.
AUTHORS_ROWS = 8


def ours(backbone: str, precision: str, folder: Path) -> Encode:
    """`ConceptSpace.encode_mentions` on the paper's mention encoder."""
    from transformers import AutoConfig

    from amended.encoders.layout import Layout, Source, View
    from amended.encoders.space import ConceptSpace
    from amended.fitting.space.paper import PAPER_PROMPTS
    from amended.text.mentions import Mention

    readouts = {BACKBONES.get(backbone, "mask"): 1}
    views = {
        kind: [View(backbone="shared", prompt=prompt, readouts=readouts)]
        for kind, prompt in PAPER_PROMPTS.items()
    }
    backbones, folder = {"shared": Source(name=backbone)}, Path(tempfile.mkdtemp(dir=folder))
    width = AutoConfig.from_pretrained(backbone).hidden_size
    Layout(backbones=backbones, encoders=views, dimension=width, max_tokens=128).write(folder)
    dtype = None if precision == "int8" else getattr(torch, precision)
    space = ConceptSpace.open(folder, "benchmark", dtype)
    if precision == "int8":
        space.quantise()
    return lambda mentions: space.encode_mentions([Mention(*mention) for mention in mentions])


def exported(arguments: argparse.Namespace, backbone: str, backend: str) -> Path:
    """The folder of a backbone as a back end needs it."""
    return arguments.exports / backend / backbone.rpartition("/")[2]


def contend(arguments: argparse.Namespace) -> None:
    """Be one contender, and leave the vectors of a few mentions."""
    (runtime, precision), (backbone,) = arguments.contender.split(), arguments.backbones
    mentions = json.loads((arguments.work / "mentions.json").read_text())
    if runtime == "amended":
        encode = ours(backbone, precision, arguments.work)
    elif runtime == "authors":
        encode = encode_peers.authors(backbone)
        mentions = mentions[:AUTHORS_ROWS] if DEVICE.type == "cpu" else mentions
    else:
        model = backbone if runtime == "torch" else str(exported(arguments, backbone, runtime))
        encode = encode_peers.sentence_transformers(model, runtime, precision, arguments.peer_batch)
    np.save(arguments.work / f"{arguments.contender}.npy", encode(mentions[:WARM_UP_ROWS]))
    compete(lambda: (len(mentions), seconds(lambda: encode(mentions))))


def export(arguments: argparse.Namespace, backbone: str, work: Path) -> None:
    """Have the peers' Python convert the backbone, unless an earlier run did."""
    folders = {backend: exported(arguments, backbone, backend) for backend in FILES}
    command = [arguments.peers_python, encode_peers.__file__, backbone]
    processes = [
        subprocess.Popen([*command, backend, folder, work / "texts.json"], stdout=sys.stderr)
        for backend, folder in folders.items()
        if not (folder / FILES[backend]["int8"]).exists()
    ]
    if any([process.wait() for process in processes]):  # noqa: C419
        raise SystemExit(f"{backbone} could not be exported.")


def agreement(vectors: np.ndarray, exact: np.ndarray) -> float:
    """The mean cosine, without the large direction that all of a model's vectors share."""
    ours, theirs = (torch.tensor(each - exact.mean(axis=0)) for each in (vectors, exact))
    return float(torch.cosine_similarity(ours, theirs).mean())


def report(arguments: argparse.Namespace, backbone: str, work: Path) -> None:
    """Hold the contest for one backbone, and print its table."""
    from amended.hardware import has_bfloat16

    pythons = dict.fromkeys(["amended", "torch"], sys.executable)
    if arguments.peers_python and DEVICE.type == "cpu":
        export(arguments, backbone, work)
        pythons |= dict.fromkeys(FILES, arguments.peers_python)
    if backbone == next(iter(BACKBONES)):
        pythons["authors"] = sys.executable
    # Emulated bfloat16 is slower than float32, so nobody would choose it.
    usable = {"float32": True, "bfloat16": has_bfloat16(DEVICE), "int8": DEVICE.type == "cpu"}
    shared = [*sys.argv, "--backbones", backbone, "--work", str(work), "--contender"]
    commands = {
        f"{runtime} {precision}": [python, *shared, f"{runtime} {precision}"]
        for runtime, python in pythons.items()
        for precision in PRECISIONS[runtime]
        if usable[precision]
    }
    results = referee(commands, arguments.rounds, arguments.threads)
    print(f"\n{backbone:40} per second  ours, same precision    GB  cosine to its float32")
    for name, result in results.items():
        runtime, precision = name.split()
        cosine = agreement(*(np.load(work / f"{n}.npy") for n in (name, f"{runtime} float32")))
        ratio = results[f"amended {precision}"].rate / result.rate
        print(
            f"{name:40} {result.rate:10.1f} {ratio:20.2f}x {result.gigabytes:5.1f} {cosine:22.3f}"
        )
    sys.stdout.flush()


def main(arguments: argparse.Namespace) -> None:
    """Draw the mentions, and hold each contest."""
    from amended import catalogue

    table = catalogue.load("wikipedia-mentions", "mentions", arguments.data).table
    rows = random.Random(0).sample(range(len(table)), arguments.rows + WARM_UP_ROWS)
    sample = table.take(rows).to_pylist()
    torch.set_num_threads(arguments.threads)
    print(f"Matrix rate in float32: {matrix_rate(torch.float32) / 1e9:.0f} GFLOP/s")
    with tempfile.TemporaryDirectory() as folder:
        mentions = [[row["text"], row["start"], row["end"]] for row in sample[: arguments.rows]]
        Path(folder, "mentions.json").write_text(json.dumps(mentions))
        others = [row["text"] for row in sample[arguments.rows :]]
        Path(folder, "texts.json").write_text(json.dumps(others))
        for backbone in arguments.backbones:
            report(arguments, backbone, Path(folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", default="data")
    parser.add_argument("--backbones", nargs="+", default=list(BACKBONES))
    parser.add_argument("--rows", type=int, default=16384 if DEVICE.type == "cuda" else 128)
    parser.add_argument("--peer-batch", type=int, default=512 if DEVICE.type == "cuda" else 16)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--peers-python")
    parser.add_argument("--exports", type=Path, default="runs/exports", help="kept between runs")
    parser.add_argument("--contender", help=argparse.SUPPRESS)
    parser.add_argument("--work", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    (contend if given.contender else main)(given)
