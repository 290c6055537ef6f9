"""What `+int8` gains in speed, and costs on the tagger's development sets.

python benchmarks/int8.py builtin:tagger semeval2007.data.xml --data data --glossary FOLDER

FOLDER holds a user's `glossary.tsv` and `examples.jsonl`. The precisions take turns, on one thread.
"""

import argparse
import statistics

import numpy as np
import torch
from contest import seconds

import amended
from amended import catalogue
from amended.encoders.models import ModelReference
from amended.encoders.space import ConceptSpace, inference_dtype
from amended.evaluation import wsd
from amended.senses.glossary import Glossary
from amended.senses.labels import read_labels

TIMED_MENTIONS, ROUNDS = 96, 3


def open_spaces(model: str, dtype: torch.dtype) -> list[ConceptSpace]:
    """The model as it is, and in int8."""
    spaces = [ConceptSpace.open(ModelReference.pin(model).folder(), model, dtype) for _ in range(2)]
    spaces[1].quantise()
    return spaces


def accuracy(tagger: amended.Tagger, mentions: list, choices: list, answers: list[set]) -> float:
    """The percentage of right tags, with default settings."""
    tags = map(tagger.decide, mentions, tagger.weigh_among(mentions, choices))
    return 100 * np.mean([tag.sense_id in own for tag, own in zip(tags, answers, strict=True)])


def main() -> None:
    """Print the speed beside each precision that this processor has, and then the accuracies."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("semeval")
    parser.add_argument("--data", default="data")
    parser.add_argument("--glossary", default="data/senses/coarse")
    options, threads = parser.parse_args(), torch.get_num_threads()
    glossary = Glossary(f"{options.glossary}/glossary.tsv")
    labels = read_labels(f"{options.glossary}/examples.jsonl", glossary)
    mentions = [label.mention for label in labels]

    torch.set_num_threads(1)
    for dtype in dict.fromkeys([torch.float32, inference_dtype()]):
        spaces, some = open_spaces(options.model, dtype), mentions[:TIMED_MENTIONS]
        rounds = [[seconds(lambda: s.encode_mentions(some)) for s in spaces] for _ in range(ROUNDS)]  # noqa: B023
        plain, int8 = (len(some) / statistics.median(each) for each in zip(*rounds, strict=True))
        print(f"{dtype}: {plain:.1f} mentions a core-second; int8 {int8:.1f}, {int8 / plain:.2f}x")
    torch.set_num_threads(threads)

    wordnet = Glossary(catalogue.load("wordnet-database", "senses", options.data).table)
    instances = wsd.read(options.semeval)
    for space in spaces:
        choices = [tuple(glossary.senses_of(label.concept)) for label in labels]
        answers = [{label.sense.sense_id} for label in labels]
        own = accuracy(amended.Tagger(glossary, space), mentions, choices, answers)
        every = accuracy(
            amended.Tagger(wordnet, space),
            [each.mention for each in instances],
            wsd.choices(wordnet, instances),
            [each.keys for each in instances],
        )
        print(f"{space.precision}: glossary {own:.1f}, SemEval-2007 {every:.1f}", flush=True)


if __name__ == "__main__":
    main()
