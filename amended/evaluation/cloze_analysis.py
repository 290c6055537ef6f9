"""Section 6 of the Urban Dictionary report: where new vectors lie, and how methods agree."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

PCA_COMPONENTS = 50
PLOTTED_WORDS = 1000
AGREEMENT_COLUMN = "choice_5"


def perplexity(predictions: pa.Table) -> float:
    """Of the examples from their first blank on, with the right word's token in every blank."""
    likelihood = predictions["log_likelihood"].to_numpy().astype(float).sum()
    return float(np.exp(-likelihood / predictions["tokens"].to_numpy().sum()))


def spread(new: np.ndarray, existing: np.ndarray) -> dict[str, float]:
    """Mean standard deviations of a dimension, and the distance between the two sets' means."""
    return {
        "new_deviation": float(new.std(axis=0).mean()),
        "existing_deviation": float(existing.std(axis=0).mean()),
        "distance_of_means": float(np.linalg.norm(new.mean(axis=0) - existing.mean(axis=0))),
    }


def density_plot(new: np.ndarray, existing: np.ndarray, title: str) -> bytes:
    """Figure 3 as a PNG: PCA, then t-SNE, then how many embeddings fall in each cell.

    Both sets are mapped together, so that the two panels can be compared.
    """
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    new = new[:PLOTTED_WORDS]
    sample = np.random.default_rng(0).permutation(len(existing))[: len(new)]
    both = np.concatenate([new, existing[sample]])
    reduced = PCA(min(PCA_COMPONENTS, *both.shape), random_state=0).fit_transform(both)
    points = TSNE(perplexity=min(30, len(both) / 4), random_state=0).fit_transform(reduced)
    extent = list(zip(points.min(axis=0), points.max(axis=0), strict=True))
    figure = Figure(figsize=(9, 4), layout="constrained")
    figure.suptitle(title, parse_math=False)
    panels = zip(
        figure.subplots(1, 2), np.split(points, [len(new)]), ("New", "Existing"), strict=True
    )
    for axes, part, name in panels:
        image = axes.hist2d(*part.T, bins=min(30, 2 + int(len(new) ** 0.5)), range=extent)[3]
        axes.set(title=f"{name} input embeddings ({len(part):,})", xticks=[], yticks=[])
        figure.colorbar(image, label="words")
    return _png(figure)


def same_questions(predictions: pa.Table, others: pa.Table) -> bool:
    """Whether two methods' answers can be compared."""
    return bool(predictions.select(["word", "text"]).equals(others.select(["word", "text"])))


def agreement(predictions: Mapping[str, pa.Table]) -> tuple[dict[str, Any], bytes]:
    """Compare methods on the same five-choice questions: percentages, and Figure 4 as a PNG.

    `same_answer` has each pair of methods, and `methods_right[n]` is where exactly n are right.
    """
    methods, words = list(predictions), next(iter(predictions.values()))["word"].to_pylist()
    answers = np.array([table[AGREEMENT_COLUMN].to_pylist() for table in predictions.values()])
    same = 100 * (answers[:, None] == answers[None]).mean(axis=2)
    counted = np.bincount((answers == words).sum(axis=0), minlength=len(methods) + 1)
    right = 100 * counted / len(words)

    figure = Figure(figsize=(11, 4.5), layout="constrained")
    pairs, counts = figure.subplots(1, 2)
    pairs.imshow(same, vmin=0, vmax=100, cmap="Blues")
    pairs.set_xticks(range(len(methods)), methods, rotation=40, ha="right")
    pairs.set_yticks(range(len(methods)), methods)
    pairs.set_title(f"Same answer, % of {len(words):,} five-choice questions")
    for (row, column), share in np.ndenumerate(same):
        colour = "white" if share > 60 else "black"
        pairs.text(column, row, f"{share:.0f}", ha="center", va="center", color=colour)
    counts.bar(range(len(right)), right)
    counts.set(xlabel="methods that are right", ylabel="% of questions", xticks=range(len(right)))
    found = {"methods": methods, "same_answer": same.tolist(), "methods_right": right.tolist()}
    return found, _png(figure)


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110)
    return file.getvalue()
