"""Accuracy and speed of concept spaces, as the rows of a Markdown table.

python benchmarks/spaces.py builtin:small runs/best/model mask:BACKBONE sentence:BACKBONE

`mask:` is an untrained backbone with the paper's prompts. `sentence:` is mean pooling, which is
what sentence-transformers computes; there too the target is hidden. `substitutes:` takes a
sentence encoder and language models, joined by commas, and is the space that training starts from.
"""

import argparse
import random

import torch
from contest import seconds

import amended
from amended.encoders.assembly import substitutes_space
from amended.encoders.layout import Source
from amended.encoders.space import inference_dtype
from amended.evaluation.scores import Scores
from amended.fitting.space.course import WITH_SPARE_READOUTS
from amended.fitting.space.paper import paper_space
from amended.pipeline.inputs import Inputs, Table
from amended.pipeline.stages.evaluate import BENCHMARKS, Evaluate

DATA = {"coda21": "coda21", "wic-tsv": "wic-tsv", "sense-choice": "oxford-examples"}
TIMED_MENTIONS = 512


def open_space(model: str) -> amended.ConceptSpace:
    """A MODEL, or an untrained backbone with its readout."""
    readout, _, backbone = model.partition(":")
    if readout == "substitutes":
        encoder, *language_models = (Source(name=name) for name in backbone.split(","))
        return substitutes_space(encoder, language_models, WITH_SPARE_READOUTS)
    if readout not in ("mask", "sentence"):
        return amended.load(model)
    space = paper_space(backbone, readout)
    for each in space.backbones.values():
        each.to(inference_dtype())
    return space


def cells(scores: Scores) -> list[str]:
    """Each metric, with its 95% interval if it has one."""
    intervals = {name: f" ({low:.0f}-{high:.0f})" for name, (low, high) in scores.intervals.items()}
    return [
        f"{name} {value:.1f}{intervals.get(name, '')}" for name, value in scores.metrics.items()
    ]


def main() -> None:
    """Print a row for each model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--data", default="data")
    parser.add_argument("--benchmarks", nargs="*", choices=DATA, default=list(DATA))
    arguments = parser.parse_args()

    inputs = Inputs(arguments.data)
    questions = {
        name: Evaluate(inputs, name, DATA[name], "").data.content() for name in arguments.benchmarks
    }
    table = Table(inputs, "wikipedia-mentions", "mentions").combined()
    sample = table.take(random.Random(0).sample(range(len(table)), TIMED_MENTIONS)).to_pylist()
    mentions = [amended.Mention(row["text"], row["start"], row["end"]) for row in sample]
    threads = torch.get_num_threads()
    for model in arguments.models:
        space, row = open_space(model), [model]
        torch.set_num_threads(threads)
        for name, each in questions.items():
            row += cells(BENCHMARKS[name].evaluate(space, each))
        torch.set_num_threads(1)
        taken = seconds(lambda space=space: space.encode_mentions(mentions))
        row.append(f"{len(mentions) / taken:.0f} mentions a core-second")
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
