"""The table of docs/results/tagging.md: accuracy on the test sets.

python benchmarks/tagger.py builtin:tagger --data data --glossary FOLDER --acronyms SCIAD

FOLDER holds a user's `glossary.tsv`, `examples.jsonl` and `test.jsonl`, and SCIAD a
`glossary.tsv` and `dev.jsonl`.
"""

import argparse
import random
from collections import Counter

import amended
from amended import catalogue
from amended.evaluation import tags, wic_tsv, wsd
from amended.evaluation.scores import Scores
from amended.senses.glossary import Glossary
from amended.senses.labels import read_labels

PARTS = ("all-words", "glossary", "wic-tsv", "acronyms")
EXAMPLES_PER_SENSE = 3


def show(model: str, benchmark: str, scores: Scores) -> None:
    """A Markdown row for the model, and one for each baseline."""
    for name, metrics in {model: scores.metrics, **scores.baselines}.items():
        cells = " | ".join(f"{metric} {value:.1f}" for metric, value in metrics.items())
        print(f"| {benchmark} | {name} | {cells} |", flush=True)


def users_glossary(model: str, folder: str) -> None:
    """With definitions alone, and then with each sense's first few examples."""
    tagger = amended.Tagger(f"{folder}/glossary.tsv", model)
    labels = read_labels(f"{folder}/test.jsonl", tagger.glossary)
    show(model, "glossary", tags.evaluate(tagger, labels))
    seen, examples = Counter[str](), []
    for row in catalogue.load(f"{folder}/examples.jsonl", "examples", None).table.to_pylist():
        seen[row["sense_id"]] += 1
        examples += [row] * (seen[row["sense_id"]] <= EXAMPLES_PER_SENSE)
    show(model, "glossary with examples", tags.evaluate(tagger.with_examples(examples), labels))


def acronyms(model: str, folder: str, rows: int | None) -> None:
    """SciAD's development set, or a seeded sample of it."""
    tagger = amended.Tagger(f"{folder}/glossary.tsv", model)
    labels = read_labels(f"{folder}/dev.jsonl", tagger.glossary)
    some = random.Random(0).sample(labels, rows or len(labels))
    show(model, "acronyms", tags.evaluate(tagger, some))


def main() -> None:
    """Print the parts that were asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--data", default="data")
    parser.add_argument("--glossary", default="data/senses/coarse")
    parser.add_argument("--acronyms", default="data/sciad")
    parser.add_argument("--acronym-rows", type=int)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    if "all-words" in options.only:
        wordnet = Glossary(catalogue.load("wordnet-database", "senses", options.data).table)
        instances = wsd.read(catalogue.locate("all-words", options.data)[0])
    for model in options.models:
        if "glossary" in options.only:
            users_glossary(model, options.glossary)
        if "wic-tsv" in options.only:
            development = wic_tsv.read(catalogue.locate("wic-tsv", options.data)[0])["dev"]
            show(model, "wic-tsv", wic_tsv.evaluate(amended.load(model), {"dev": development}))
        if "all-words" in options.only:
            show(model, "all words", wsd.evaluate(amended.Tagger(wordnet, model), instances))
        if "acronyms" in options.only:
            acronyms(model, options.acronyms, options.acronym_rows)


if __name__ == "__main__":
    main()
