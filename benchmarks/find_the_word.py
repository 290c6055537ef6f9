"""How often `amended query word` finds the word that was described, as rows of a Markdown table.

python benchmarks/find_the_word.py runs/wordnet benchmarks/descriptions*.tsv data_desc_c.json

docs/results/concept-spaces.md says how to make the run.
The descriptions are a table with the columns `word` and
`description`, or Hill et al.'s JSON. A word that the run lacks counts as not found.
"""

import argparse
import csv
import gzip
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from spaces import open_space

from amended.encoders.vector_cache import cached_vectors
from amended.evaluation.intervals import bootstrap
from amended.runs.run import Run
from amended.storage.embeddings import best_first

BASELINE = "sentence:sentence-transformers/all-MiniLM-L6-v2"
RANKS = (1, 10, 100)
SENSES_LISTED = 1000


def read_descriptions(path: Path) -> list[tuple[str, str]]:
    """Each word, with its description."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        if ".json" in path.suffixes:
            return [(row["word"], row["definitions"]) for row in json.load(file)]
        return [(row["word"], row["description"]) for row in csv.DictReader(file, delimiter="\t")]


def plain_vectors(texts: list[str]) -> np.ndarray:
    """What sentence-transformers computes. WordNet takes minutes, so the vectors are kept."""
    encode = open_space(BASELINE).encode_definitions
    return cached_vectors(BASELINE, texts, encode, np.float16).astype(np.float32)


def by_definitions(run: Run, descriptions: list[str]) -> Iterator[list[str]]:
    """The baseline: the run's words, by the cosine of their nearest definition."""
    senses = run.concepts.labels.filter(pc.field("definition").is_valid())
    definitions = senses["definition"].combine_chunks().dictionary_encode()
    vectors = plain_vectors(definitions.dictionary.to_pylist())
    for vector in plain_vectors(descriptions):
        best = best_first((vectors @ vector)[definitions.indices], SENSES_LISTED)
        yield senses["concept"].take(best).to_pylist()


def by_stored_vectors(run: Run, descriptions: list[str]) -> Iterator[list[str]]:
    """The run's words by their rows of `concepts/` alone."""
    for vector in run.space.encode_definitions(descriptions):
        yield [hit["concept"] for hit in run.search(vector, SENSES_LISTED)]


def by_default(run: Run, descriptions: list[str]) -> Iterator[list[str]]:
    """What a user is shown."""
    for description in descriptions:
        yield [hit["concept"] for hit in run.word(description, max(RANKS))]


def cells(words: list[str], answers: Iterable[list[str]]) -> Iterator[str]:
    """How often the word is among the first few distinct ones, with a 95% interval."""
    lists = [list(dict.fromkeys(map(str.lower, answer))) for answer in answers]
    for rank in RANKS:
        found = np.array([w.lower() in each[:rank] for w, each in zip(words, lists, strict=True)])
        low, high = bootstrap(found)
        yield f"{100 * found.mean():.1f} ({low:.0f}-{high:.0f})"


def main() -> None:
    """Print a row for each set of descriptions and each method."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("descriptions", nargs="+", type=Path)
    arguments = parser.parse_args()
    run = Run(arguments.run)
    for path in arguments.descriptions:
        words, descriptions = map(list, zip(*read_descriptions(path), strict=True))
        for method in (by_definitions, by_stored_vectors, by_default):
            row = [path.name, method.__name__, *cells(words, method(run, descriptions))]
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
