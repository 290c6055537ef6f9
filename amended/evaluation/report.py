"""`report.html`: what a run folder holds, as one page that needs nothing else."""

import base64
import json
import mimetypes
import operator
from importlib import resources
from typing import Any

import jinja2
import numpy as np

from amended.concepts.run import Loader, Run
from amended.concepts.senses import SUMMARY
from amended.evaluation.report_charts import loss_charts
from amended.storage import uris
from amended.storage.manifest import MANIFEST, Manifest, read_manifest

STAGE_ORDER = ["mentions", "model", "embeddings", "concepts", "properties", "senses"]
BENCHMARKS = {"coda21": "CoDA21", "wic-tsv": "WiC-TSV"}
WORDS_SHOWN = 9


def render(run_uri: str, sampled: list[dict[str, Any]] | None = None) -> str:
    """The page. Every part of a run is optional, and an unfinished stage is passed over."""
    run = uris.resolve(run_uri)
    manifests = _manifests(run)
    stages = {name: each for name, each in manifests.items() if not name.startswith("variants/")}
    recipe = uris.join(run, "recipe.yaml")
    words = _words(run) if "senses" in stages else []
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["label"] = _label
    environment.tests["has"] = operator.contains
    return environment.from_string(_resource("report.html")).render(
        style=_resource("report.css"),
        name=run.rpartition("/")[2],
        stages=stages,
        scored={name: each for name, each in stages.items() if _is_scored(name, each)},
        comparison=_comparison(manifests),
        charts=[
            (name, chart)
            for name, each in stages.items()
            for chart in loss_charts(each.details.get("curve", []))
        ],
        samples=samples(run) if sampled is None else sampled,
        words=words[:WORDS_SHOWN],
        word_count=len(words),
        taught=stages["language-model"].details.get("samples", [])
        if "language-model" in stages
        else [],
        plots=_plots(run, stages),
        recipe=uris.read_bytes(recipe).decode() if uris.exists(recipe) else None,
    )


def samples(run_uri: str, count: int = 6, load: Loader | None = None) -> list[dict[str, Any]]:
    """Concepts taken at even steps through the run, so not chosen for looking good.

    Each has its `neighbours` and `properties` as `Run` gives them, and its best `example` or None.
    """
    run = Run(run_uri, load=load)
    if not run.has("concepts"):
        return []
    labels = run.concepts.labels
    rows = np.flatnonzero(labels["mention_count"].to_numpy())
    rows = rows if len(rows) else np.arange(labels.num_rows)
    labels = labels.take(rows).sort_by([("concept", "ascending"), ("sense_id", "ascending")])
    steps = np.linspace(0, len(rows) - 1, min(count, len(rows))).round().astype(int)
    sampled = labels.take(steps).to_pylist()
    for row in sampled:
        concept, sense_id = row["concept"], row["sense_id"]
        examples = run.examples(concept, 1, sense_id) if run.has("embeddings") else []
        row["example"] = examples[0] if examples else None
        row["neighbours"] = run.similar(concept, 5, sense_id)
        row["properties"] = run.properties(concept, 4, sense_id) if run.has("properties") else []
    return sampled


def _manifests(run: str) -> dict[str, Manifest]:
    """Every finished output by its path in the run, in the order of the pipeline."""
    paths = [uris.relative(file.uri, run).rpartition("/") for file in uris.list_files(run)]
    folders = [folder for folder, _, name in paths if name == MANIFEST and folder]
    finished = [folder for folder in folders if "/_" not in f"/{folder}"]
    finished.sort(
        key=lambda name: (
            name.startswith("evaluation/"),
            STAGE_ORDER.index(name) if name in STAGE_ORDER else len(STAGE_ORDER),
        )
    )
    return {name: read_manifest(uris.join(run, name)) for name in finished}


def _is_scored(name: str, manifest: Manifest) -> bool:
    return bool(manifest.metrics) and (
        name.startswith("evaluation/") or "baselines" in manifest.details
    )


def _comparison(manifests: dict[str, Manifest]) -> dict[str, Any] | None:
    """One row for each variant, and one column for each benchmark's metric."""
    rows: dict[str, dict[tuple[str, str], tuple[float, Any]]] = {}
    notes: dict[str, None] = {}
    for path, manifest in manifests.items():
        run, found, benchmark = f"/{path}".rpartition("/evaluation/")
        if found:
            cells = rows.setdefault(run.removeprefix("/variants/") or "(the recipe itself)", {})
            intervals = manifest.details.get("intervals", {})
            for metric, value in manifest.metrics.items():
                cells[benchmark, metric] = value, intervals.get(metric)
            notes |= dict.fromkeys(manifest.details.get("notes", []))
    if not rows or not any(path.startswith("variants/") for path in manifests):
        return None
    columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
    return {"columns": columns, "rows": rows, "notes": list(notes)}


def _words(run: str) -> list[dict[str, Any]]:
    """The glossary's words, those with the largest unexplained group or most senses first."""
    uri = uris.join(run, "senses", SUMMARY)
    words = json.loads(uris.read_bytes(uri)) if uris.exists(uri) else []

    def interest(word: dict[str, Any]) -> tuple[int, int]:
        largest = max((group["count"] for group in word["unexplained"]["groups"]), default=0)
        return -largest, -sum(sense["count"] > 0 for sense in word["senses"])

    return sorted((word for word in words if word["senses"]), key=interest)


def _plots(run: str, stages: dict[str, Manifest]) -> dict[str, str]:
    """Pictures as data URIs. Shown through <img>, an SVG cannot run a script."""
    plots = {}
    for stage, manifest in stages.items():
        for name in manifest.files:
            if name.endswith((".png", ".svg")):
                content = base64.b64encode(uris.read_bytes(uris.join(run, stage, name))).decode()
                plots[f"{stage}/{name}"] = f"data:{mimetypes.guess_type(name)[0]};base64,{content}"
    return plots


def _label(name: str) -> str:
    """`evaluation/wic-tsv` as "WiC-TSV", and `accuracy_nouns` as "Accuracy nouns"."""
    name = name.removeprefix("evaluation/")
    words = name.replace("_", " ").replace("-", " ")
    return BENCHMARKS.get(name, words[:1].upper() + words[1:])


def _resource(name: str) -> str:
    return resources.files("amended.evaluation").joinpath(name).read_text(encoding="utf-8")
