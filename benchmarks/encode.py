"""Mentions embedded per second, beside sentence-transformers and the AMenDeD authors' loop.

    python benchmarks/encode.py --data data [--onnx-python .venv-onnx/bin/python]

Every contender gets the same backbone, Wikipedia mentions and threads, and does its own masking and
tokenising inside the timing. The ONNX back end needs an older transformers, hence its own Python.
"""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from contest import DEVICE, compete, matrix_rate, referee, seconds

Encode = Callable[[list[list]], object]
WARM_UP_ROWS = 8
# The authors' loop takes as long for any 128 mentions, so a part of a batch stands for it.
AUTHORS_ROWS = 16


def masked(mentions: list[list], mask: str) -> list[str]:
    """Each text with its span replaced."""
    return [text[:start] + mask + text[end:] for text, start, end in mentions]


def ours(arguments: argparse.Namespace, precision: str) -> Encode:
    """`ConceptSpace.encode_mentions` on the paper's mention encoder."""
    from amended.data.records import Mention
    from amended.encoders.assembly import PAPER_PROMPTS
    from amended.encoders.layout import Layout, Source, View
    from amended.encoders.space import ConceptSpace

    folder = Path(tempfile.mkdtemp(dir=Path(arguments.mentions).parent))
    views = {
        kind: [View(backbone="shared", prompt=prompt, readouts={"mask": 1})]
        for kind, prompt in PAPER_PROMPTS.items()
    }
    backbones = {"shared": Source(name=arguments.backbone)}
    width = _config(arguments.backbone).hidden_size
    Layout(backbones=backbones, encoders=views, dimension=width, max_tokens=128).write(folder)
    space = ConceptSpace.open(folder, "benchmark", getattr(torch, precision))
    return lambda mentions: space.encode_mentions([Mention(*mention) for mention in mentions])


def sentence_transformers(arguments: argparse.Namespace, precision: str) -> Encode:
    """`SentenceTransformer.encode`, which sorts by length, at the batch size that suits it."""
    from sentence_transformers import SentenceTransformer

    if precision == "onnx":
        from onnxruntime import SessionOptions

        options = SessionOptions()
        options.intra_op_num_threads = arguments.threads
        settings = {"backend": "onnx", "model_kwargs": {"session_options": options, "export": True}}
    else:
        settings = {"model_kwargs": {"dtype": getattr(torch, precision)}}
    model = SentenceTransformer(arguments.backbone, device=DEVICE.type, **settings)
    mask = model.tokenizer.mask_token
    return lambda mentions: model.encode(masked(mentions, mask), batch_size=arguments.peer_batch)


def authors(arguments: argparse.Namespace, _precision: str) -> Encode:
    """File order, padded to 120 tokens, through the whole language model in float32."""
    from transformers import AutoModelForMaskedLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(arguments.backbone)
    model = AutoModelForMaskedLM.from_pretrained(arguments.backbone).to(DEVICE)

    @torch.no_grad()
    def encode(mentions: list[list]) -> None:
        for first in range(0, len(mentions), 128):
            texts = masked(mentions[first : first + 128], tokenizer.mask_token)
            batch = tokenizer(
                texts, padding="max_length", max_length=120, truncation=True, return_tensors="pt"
            ).to(DEVICE)
            states = model(**batch, output_hidden_states=True).hidden_states[-1]
            states[batch["input_ids"] == tokenizer.mask_token_id].cpu()

    return encode


CONTENDERS = {
    "amended, bfloat16": (ours, "bfloat16"),
    "amended, float32": (ours, "float32"),
    "sentence-transformers, bfloat16": (sentence_transformers, "bfloat16"),
    "sentence-transformers, float32": (sentence_transformers, "float32"),
    "sentence-transformers, ONNX": (sentence_transformers, "onnx"),
    "the authors' loop": (authors, "float32"),
}


def contend(arguments: argparse.Namespace) -> None:
    """Be one contender."""
    build, precision = CONTENDERS[arguments.contender]
    mentions = json.loads(Path(arguments.mentions).read_text())
    if build is authors and DEVICE.type == "cpu":
        mentions = mentions[:AUTHORS_ROWS]
    encode = build(arguments, precision)
    encode(mentions[: WARM_UP_ROWS if build is not authors else 1])
    compete(lambda: (len(mentions), seconds(lambda: encode(mentions))))


def report(arguments: argparse.Namespace) -> None:
    """Hold the contest, and print its table."""
    from transformers import AutoTokenizer

    from amended.data import catalogue
    from amended.hardware import has_bfloat16

    # Emulated bfloat16 is slower than float32, so nobody would choose it.
    precisions = ["bfloat16", "float32"] if has_bfloat16(DEVICE) else ["float32"]
    table = catalogue.load("wikipedia-mentions", "mentions", arguments.data).table
    sample = table.take(random.Random(0).sample(range(len(table)), arguments.rows)).to_pylist()
    mentions = [[row["text"], row["start"], row["end"]] for row in sample]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mentions.json")
        path.write_text(json.dumps(mentions))
        pythons = {n: arguments.onnx_python if "ONNX" in n else sys.executable for n in CONTENDERS}
        commands = {
            name: [python, *sys.argv, "--mentions", str(path), "--contender", name]
            for name, python in pythons.items()
            if python and CONTENDERS[name][1] in [*precisions, "onnx"]
        }
        results = referee(commands, arguments.rounds, arguments.threads)

    tokenizer, config = (
        AutoTokenizer.from_pretrained(arguments.backbone),
        _config(arguments.backbone),
    )
    tokens = sum(map(len, tokenizer(masked(mentions, tokenizer.mask_token))["input_ids"])) / len(
        mentions
    )
    weights = 4 * config.hidden_size**2 + 2 * config.hidden_size * config.intermediate_size
    whole = 2 * weights * config.num_hidden_layers * tokens
    # Our last layer computes keys and values for every token, and the rest for the mask alone.
    skipped = 2 * (weights - 2 * config.hidden_size**2) * (tokens - 1)
    torch.set_num_threads(arguments.threads)
    limits = {name: matrix_rate(getattr(torch, name)) for name in precisions}
    print(f"{len(mentions)} mentions of {tokens:.1f} tokens; GFLOP/s:", end=" ")
    print(", ".join(f"{rate / 1e9:.0f} in {name}" for name, rate in limits.items()))
    print(f"{'':32} per second  ours, same precision   ours, default    GB  matrix rate")
    for name, result in results.items():
        build, precision = CONTENDERS[name]
        precision = precision.replace("onnx", "float32")
        share = result.rate * (whole - skipped * (build is ours)) / limits[precision]
        same, best = (
            results[f"amended, {each}"].rate / result.rate for each in (precision, precisions[0])
        )
        ratios = f"{same:20.2f}x {best:14.2f}x"
        print(f"{name:32} {result.rate:10.1f} {ratios} {result.gigabytes:5.1f} {share:12.0%}")


def _config(backbone: str) -> object:
    from transformers import AutoConfig

    return AutoConfig.from_pretrained(backbone)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", default="data")
    parser.add_argument("--backbone", default="google-bert/bert-base-uncased")
    parser.add_argument("--rows", type=int, default=16384 if DEVICE.type == "cuda" else 256)
    parser.add_argument("--peer-batch", type=int, default=512 if DEVICE.type == "cuda" else 16)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--onnx-python")
    parser.add_argument("--contender", help=argparse.SUPPRESS)
    parser.add_argument("--mentions", help=argparse.SUPPRESS)
    given = parser.parse_args()
    (contend if given.contender else report)(given)
