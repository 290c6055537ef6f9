"""Ontology completion on the folds of Li, Bouraoui and Schockaert (2019): AMenDeD's Table 3."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import stats

from amended.errors import InputError
from amended.evaluation.scores import Scores
from amended.ontology import methods
from amended.ontology.blocks import Block, Score
from amended.ontology.folds import Fold, read_folds
from amended.tables.rdf.names import phrase

METHODS = {"ranker": methods.ranker, "rgcn": methods.rgcn}
BASELINES = {"every candidate": methods.every_candidate, "similar names": methods.similar_names}
FEW_RULES = 10


def read(uri: str, limit: int | None = None) -> list[Fold]:
    """The first folds, less those with nothing to score, which the protocol skips."""
    folds = [fold for fold in read_folds(uri)[:limit] if len(fold.test_pairs)]
    if not folds:
        raise InputError(f"{uri}: no test label joins a training node to a training template.")
    return folds


def node_names(folds: Sequence[Fold]) -> list[str]:
    """The distinct phrases that the folds' nodes need vectors for."""
    return sorted({phrase(node) for fold in folds for node in fold.training.labels.nodes})


def score_fold(
    fold: Fold, method: str, vectors: dict[str, np.ndarray], names: dict[str, np.ndarray], seed: int
) -> list[dict[str, Any]]:
    """A row of percentages for the method, given `vectors`, and for each baseline, given `names`.

    Both hold a vector for each phrase of `node_names`.
    """
    block = Block(fold.training.labels, fold.test_pairs)
    phrases = [phrase(node) for node in fold.training.labels.nodes]
    rows = []
    for name, fit in {method: METHODS[method], **BASELINES}.items():
        features = names if name in BASELINES else vectors
        predict = fit(fold.training, np.array([features[each] for each in phrases]), seed)
        score = block.score(predict(block.nodes, block.templates))
        percentages = {metric: 100 * value for metric, value in score._asdict().items()}
        run = {"method": name, "fold": fold.number, "seed": seed, "test_rules": block.gold_count}
        rows.append(run | percentages)
    return rows


def summarise(rows: Sequence[dict[str, Any]], method: str, notes: Sequence[str] = ()) -> Scores:
    """Means over folds and seeds. The interval is Student's, over the folds."""

    def means(name: str) -> dict[str, float]:
        runs = [row for row in rows if row["method"] == name]
        return {metric: float(np.mean([run[metric] for run in runs])) for metric in Score._fields}

    def f1_by(key: str) -> list[float]:
        values = sorted({row[key] for row in own})
        return [float(np.mean([r["f1"] for r in own if r[key] == value])) for value in values]

    own = [row for row in rows if row["method"] == method]
    folds, seeds, notes = f1_by("fold"), f1_by("seed"), list(notes)
    intervals = {}
    if len(folds) > 1:
        margin = stats.t.ppf(0.975, len(folds) - 1) * stats.sem(folds)
        low, high = np.clip(np.mean(folds) + np.array([-margin, margin]), 0, 100).tolist()
        intervals["f1"] = (low, high)
    spread = f" F1 by seed: {', '.join(f'{f1:.1f}' for f1 in seeds)}." if len(seeds) > 1 else ""
    notes.append(f"Method: {method}. Folds: {len(folds)}.{spread}")
    if (rules := np.mean([row["test_rules"] for row in own])) < FEW_RULES:
        notes.append(f"A fold has {rules:.1f} test rules on average, so F1 is mostly noise.")
    baselines = {name: means(name) for name in BASELINES}
    return Scores(means(method), intervals, baselines, notes, pa.Table.from_pylist(list(rows)))
