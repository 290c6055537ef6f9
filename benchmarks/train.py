"""Pairs trained per second, beside sentence-transformers' trainer.

    python benchmarks/train.py --data data

Both align masked Wikipedia mentions with their concepts' names, by InfoNCE over the batch, with
every weight of the backbone, dropout, fused AdamW and mixed precision. The peer runs its model on
both sides at every step. Our time includes encoding the frozen names once, and validating twice.
"""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from contest import DEVICE, compete, referee, seconds

Round = Callable[[], tuple[int, float]]


def ours(arguments: argparse.Namespace, rows: list[dict]) -> Round:
    """The mention phase, through the training loop."""
    import pyarrow as pa

    from amended.fitting.loop import train
    from amended.fitting.space.plan import plan_training
    from amended.fitting.space.settings import SpaceSettings

    settings = SpaceSettings(
        backbone=arguments.backbone,
        epochs=1,
        batch_size=arguments.batch_size,
        negatives="batch",
        validation_share=0.02,
    )
    folder = str(Path(arguments.mentions).parent)
    plan = plan_training(settings, folder, mentions=[pa.Table.from_pylist(rows)])
    course = plan.build_course()
    return lambda: (len(plan.phases[0].train), seconds(lambda: train(course, plan.phases)))


def sentence_transformers(arguments: argparse.Namespace, rows: list[dict]) -> Round:
    """`SentenceTransformerTrainer` with `MultipleNegativesRankingLoss`."""
    import sentence_transformers as peer
    from datasets import Dataset
    from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

    from amended.hardware import has_bfloat16

    model = peer.SentenceTransformer(arguments.backbone, device=DEVICE.type)
    mask = model.tokenizer.mask_token
    pairs = {
        "anchor": [row["text"][: row["start"]] + mask + row["text"][row["end"] :] for row in rows],
        "positive": [f"{row['concept']} means {mask}" for row in rows],
    }
    settings = peer.SentenceTransformerTrainingArguments(
        output_dir=str(Path(arguments.mentions).parent),
        num_train_epochs=1,
        per_device_train_batch_size=arguments.batch_size,
        bf16=has_bfloat16(DEVICE),
        use_cpu=DEVICE.type == "cpu",
        optim="adamw_torch_fused",
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    loss = MultipleNegativesRankingLoss(model)
    trainer = peer.SentenceTransformerTrainer(model, settings, Dataset.from_dict(pairs), loss=loss)
    return lambda: (len(rows), seconds(trainer.train))


CONTENDERS = {"amended": ours, "sentence-transformers": sentence_transformers}


def report(arguments: argparse.Namespace) -> None:
    """Hold the contest, and print its table."""
    from amended import catalogue

    table = catalogue.load("wikipedia-mentions", "mentions", arguments.data).table
    count = arguments.steps * arguments.batch_size
    rows = table.take(random.Random(0).sample(range(len(table)), count)).to_pylist()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mentions.json")
        path.write_text(json.dumps(rows))
        command = [sys.executable, *sys.argv, "--mentions", str(path), "--contender"]
        commands = {name: [*command, name] for name in CONTENDERS}
        results = referee(commands, arguments.rounds, arguments.threads)
    for name, result in results.items():
        ratio = results["amended"].rate / result.rate
        print(f"{name:22} {result.rate:8.1f} pairs/s  ours {ratio:.2f}x  {result.gigabytes:.1f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", default="data")
    parser.add_argument("--backbone", default="google-bert/bert-base-uncased")
    parser.add_argument("--batch-size", type=int, default=256 if DEVICE.type == "cuda" else 32)
    parser.add_argument("--steps", type=int, default=50 if DEVICE.type == "cuda" else 5)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--contender", help=argparse.SUPPRESS)
    parser.add_argument("--mentions", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.contender:
        compete(CONTENDERS[given.contender](given, json.loads(Path(given.mentions).read_text())))
    else:
        report(given)
