"""The ontology benchmark: one vector for each name, then the folds side by side."""

from functools import partial
from typing import Any

import numpy as np

from amended.concepts.settings import ConceptSettings
from amended.encoders.models import ModelReference
from amended.errors import InputError
from amended.evaluation import ontology
from amended.ontology.folds import Fold
from amended.ontology.settings import BenchmarkSettings
from amended.pipeline.inputs import Inputs, Model, Parsed
from amended.pipeline.name_mentions import NameMentions, mention_vectors
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.pipeline.runtime.work import Work, load_space
from amended.pipeline.stages.evaluate import record_scores

Vectors = dict[str, np.ndarray]
SMALL_NAMES_TIMES_FOLDS = 1000


class EvaluateOntology(Stage):
    """Score a MODEL's concept vectors on one ontology's folds, beside the baselines."""

    name = "evaluate ontology"

    def __init__(
        self,
        inputs: Inputs,
        data: str,
        model: str,
        benchmark: BenchmarkSettings,
        strategy: ConceptSettings,
        mentions: NameMentions,
    ) -> None:
        if not mentions.source and (strategy.strategy != "name" or strategy.drop_idiosyncratic):
            raise InputError("Vectors from mentions need --corpus or --mentions.")
        self.model = Model(inputs, model)
        self.data = Parsed(inputs, data, lambda uri: ontology.read(uri, benchmark.folds))
        self.mentions = None if strategy.strategy == "name" else mentions.source
        self.inputs, self.benchmark, self.strategy, self.finder = (
            inputs,
            benchmark,
            strategy,
            mentions,
        )

    def settings(self) -> dict[str, Any]:
        described = self.benchmark.model_dump() | self.strategy.model_dump()
        if self.mentions:
            described["per_concept"] = self.finder.mining.per_concept
            if not self.mentions.uris:  # A data set on the hub has no files here to fingerprint.
                described["corpus"] = self.mentions.sources[0]
        return described | self.inputs.settings()

    def is_small(self) -> bool:
        folds = self.data.content()
        count = len(ontology.node_names(folds)) * len(folds) * self.benchmark.seeds
        return count <= SMALL_NAMES_TIMES_FOLDS

    def build(self, work: Work) -> Outcome:
        folds, model, method = self.data.content(), self.model.reference, self.benchmark.method
        names = ontology.node_names(folds)
        embeddings = self.finder.embed(work, names, model) if self.mentions else None
        encode = partial(_encode, model, names, embeddings, self.strategy)
        named, mentioned = work.call("names", encode)

        seeds = range(self.benchmark.seeds)
        tasks = {f"{fold.number}-{seed}": (fold, seed) for seed in seeds for fold in folds}
        scorer = partial(FoldScorer, method, named | mentioned, named)
        results = work.map("folds", scorer, tasks, "model" if method == "rgcn" else "core")
        rows = [row for result in results.values() for row in result]
        work.log_points(
            [
                {"phase": f"seed-{r['seed']}", "metric": "f1", "step": r["fold"], "value": r["f1"]}
                for r in rows
                if r["method"] == method
            ]
        )
        note = (
            f"{len(mentioned):,} of {len(names):,} concepts had mentions; the rest use their names."
        )
        outcome = record_scores(work, ontology.summarise(rows, method, [note]))
        outcome.details.update(concepts=len(names), concepts_with_mentions=len(mentioned))
        return outcome


class FoldScorer:
    """Scores the method and the baselines on one fold, with one seed."""

    def __init__(self, method: str, vectors: Vectors, names: Vectors) -> None:
        self.method, self.vectors, self.names = method, vectors, names

    def __call__(self, task: tuple[Fold, int]) -> list[dict[str, Any]]:
        fold, seed = task
        return ontology.score_fold(fold, self.method, self.vectors, self.names, seed)


def _encode(
    model: ModelReference, names: list[str], embeddings: str | None, strategy: ConceptSettings
) -> tuple[Vectors, Vectors]:
    space = load_space(model)
    named = dict(zip(names, space.encode_names(names), strict=True))
    return named, mention_vectors(space, embeddings, strategy)
