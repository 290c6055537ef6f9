"""The ontology benchmark: one vector for each name, then the folds side by side."""

import functools
from typing import Any

import numpy as np

from amended.concepts.settings import ConceptSettings
from amended.errors import InputError
from amended.evaluation import ontology
from amended.ontology.folds import Fold
from amended.ontology.settings import BenchmarkSettings
from amended.pipeline.inputs import Inputs
from amended.pipeline.runtime.stage import Outcome, Stage, Work, pin_model
from amended.pipeline.runtime.tasks import call, run_tasks
from amended.pipeline.stages.evaluate import record_scores
from amended.pipeline.stages.ontology_mentions import MentionSource, mention_vectors

_Vectors = dict[str, np.ndarray]


def ontology_stage(
    inputs: Inputs,
    data: str,
    model: str,
    out: str | None,
    settings: BenchmarkSettings,
    strategy: ConceptSettings,
    source: MentionSource | None = None,
) -> Stage:
    """Score a MODEL's concept vectors on one ontology's folds, beside the baselines."""
    if source is None and (strategy.strategy != "name" or strategy.drop_idiosyncratic):
        raise InputError("Vectors from mentions need --corpus or --mentions.")
    model, files = pin_model(model), inputs.locate(data)
    folds = ontology.read(files[0], settings.folds)
    names = ontology.node_names(folds)
    source = None if strategy.strategy == "name" else source
    sources = {"data": files, "mentions": source.check(inputs) if source else []}

    def build(work: Work) -> Outcome:
        embeddings = source.embed(work, inputs, names, model) if source else None

        def encode() -> tuple[_Vectors, _Vectors]:
            from amended.models import load

            space = load(model)
            named = dict(zip(names, space.encode_names(names), strict=True))
            return named, mention_vectors(space, embeddings, strategy)

        named, mentioned = call(work, "names", encode)
        score = functools.partial(_score, settings.method, named | mentioned, named)
        tasks = {f"{f.number}-{seed}": (f, seed) for seed in range(settings.seeds) for f in folds}
        on_gpu = settings.method == "rgcn"
        results = run_tasks(work, "folds", lambda: score, tasks, runs_model=on_gpu)
        rows = [row for result in results.values() for row in result]
        work.log_points(
            [
                {
                    "phase": f"seed-{row['seed']}",
                    "metric": "f1",
                    "step": row["fold"],
                    "value": row["f1"],
                }
                for row in rows
                if row["method"] == settings.method
            ]
        )
        note = (
            f"{len(mentioned):,} of {len(names):,} concepts had mentions; the rest use their names."
        )
        outcome = record_scores(work, ontology.summarise(rows, settings.method, [note]))
        outcome.details.update(concepts=len(names), concepts_with_mentions=len(mentioned))
        return outcome

    described = settings.model_dump() | strategy.model_dump() | inputs.settings()
    if source:
        described["per_concept"] = source.mining.per_concept
        if not sources["mentions"]:  # A data set on the hub has no files here to fingerprint.
            described["corpus"] = source.uri
    return Stage("evaluate ontology", out, build, sources, described, model)


def _score(
    method: str, vectors: _Vectors, names: _Vectors, task: tuple[Fold, int]
) -> list[dict[str, Any]]:
    fold, seed = task
    return ontology.score_fold(fold, method, vectors, names, seed)
