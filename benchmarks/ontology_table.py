"""Rows of the ontology table, as `amended evaluate ontology` scores them, from one set of vectors.

python benchmarks/ontology_table.py wine.tar.xz --mentions wine_mention.tsv.gz --cache CACHE

Vectors and finished folds are kept in CACHE, which must be new for another model or ontology.
"""

import argparse
import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from amended.concepts.settings import ConceptSettings
from amended.evaluation import ontology
from amended.ontology.folds import Fold

STRATEGIES = {
    "Men": ConceptSettings(strategy="mean"),
    "Men + filt.": ConceptSettings(strategy="mean", drop_idiosyncratic=True),
    "Men_k": ConceptSettings(strategy="nearest"),
    "Men_k + filt.": ConceptSettings(strategy="nearest", drop_idiosyncratic=True),
}


def encode(names: list[str], arguments: argparse.Namespace) -> dict[str, np.ndarray]:
    """The names' vectors under each strategy."""
    from amended.concepts.vectors import concept_vectors
    from amended.encoders.models import load
    from amended.pipeline.name_mentions import sample_mentions
    from amended.storage.parquet import to_column, to_matrix
    from amended.tables.reading import read_table
    from amended.text.mentions import Mention

    space = load(arguments.model)
    vectors = {"Name": space.encode_names(names)}
    if arguments.mentions:
        table = read_table(arguments.mentions, "mentions").table
        table = sample_mentions(table, names, arguments.per_concept)
        print(f"{len(table)} mentions of {len(table['concept'].unique())} of {len(names)} names")
        spans = [Mention(**row) for row in table.select(Mention._fields).to_pylist()]
        table = table.append_column("embedding", to_column(space.encode_mentions(spans)))
        for label, settings in STRATEGIES.items():
            vectors[label] = to_matrix(concept_vectors(space, table, names, settings)["embedding"])
    return vectors


def score(path: Path, fold: Fold, method: str, vectors: dict, names: dict, seed: int) -> list[dict]:
    """One fold's rows, computed once."""
    if not path.exists():
        path.write_text(json.dumps(ontology.score_fold(fold, method, vectors, names, seed)))
    return json.loads(path.read_text())


def main() -> None:
    """Print one line for each strategy."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--model", default="builtin:base")
    parser.add_argument("--method", choices=list(ontology.METHODS), default="ranker")
    parser.add_argument("--mentions")
    parser.add_argument("--per-concept", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--folds", type=int)
    arguments = parser.parse_args()

    folds = ontology.read(arguments.data, arguments.folds)
    names, stored = ontology.node_names(folds), arguments.cache / "vectors.npz"
    arguments.cache.mkdir(parents=True, exist_ok=True)
    if not stored.exists():
        np.savez(stored, **encode(names, arguments))
    vectors = {key: dict(zip(names, rows, strict=True)) for key, rows in np.load(stored).items()}

    runs = [(fold, seed) for seed in range(arguments.seeds) for fold in folds]
    cores = os.cpu_count() or 1
    workers = min(cores, len(runs))
    os.environ["OMP_NUM_THREADS"] = str(cores // workers)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        for label in vectors if arguments.mentions else ["Name"]:
            futures = [
                pool.submit(
                    score,
                    arguments.cache / f"{arguments.method} {label} {fold.number} {seed}.json",
                    *(fold, arguments.method, vectors[label], vectors["Name"], seed),
                )
                for fold, seed in runs
            ]
            rows = [row for future in futures for row in future.result()]
            scores = ontology.summarise(rows, arguments.method)
            results = {label: scores.metrics, **scores.baselines}
            print(
                *(f"{name} {metrics['f1']:.1f}" for name, metrics in results.items()),
                *(f"interval {low:.1f} to {high:.1f}" for low, high in scores.intervals.values()),
                *scores.notes,
                sep=" | ",
                flush=True,
            )


if __name__ == "__main__":
    main()
