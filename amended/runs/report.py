"""`report.html`: what a run folder holds, as one page that needs nothing else."""

import base64
import json
import mimetypes
import operator
from datetime import UTC, datetime
from importlib import resources
from typing import Any

import jinja2
import numpy as np
import pyarrow.compute as pc
import yaml

from amended.runs import report_discovery
from amended.runs import report_overview as overview
from amended.runs.report_charts import loss_charts
from amended.runs.run import Loader, Run
from amended.senses.settings import GLOSSARY_USED
from amended.senses.summary import EXAMPLES, SUMMARY
from amended.storage import uris
from amended.storage.embeddings import count_mentions
from amended.storage.manifest import MANIFEST, Manifest, read_manifest
from amended.storage.parquet import StoredTable, read_table
from amended.teaching import card
from amended.text.mentions import Mention

STAGE_ORDER = ["mentions", "model", "embeddings", "concepts", "properties", "senses"]
NOT_FOUND = "mentions/_not_found.txt"
# Beyond these, the page would take a browser too long to open.
WORDS_IN_DETAIL, WORDS_LISTED = 1000, 50_000


def render(run_uri: str, sampled: list[dict[str, Any]] | None = None) -> str:
    """The page. Every part of a run is optional, and an unfinished stage is passed over."""
    run = uris.resolve(run_uri)
    manifests = _manifests(run)
    stages = {name: each for name, each in manifests.items() if not name.startswith("variants/")}
    stored = uris.join(run, "recipe.yaml")
    recipe = overview.recipe_in_force(uris.read_bytes(stored)) if uris.exists(stored) else {}
    discovery = report_discovery.variables(run)
    words = _words(run) if "senses" in stages and not discovery["discovered"] else []
    _add_stray_examples(run, words[:WORDS_IN_DETAIL])
    counts = _mention_counts(run, stages)
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_resource),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(label=overview.label, meaning=overview.meaning, terms=overview.terms)
    environment.tests["has"] = operator.contains
    return environment.from_string(_resource("report.html")).render(
        style=_resource("report.css"),
        name=run.rpartition("/")[2],
        stages=stages,
        recipe_name=recipe.get("name"),
        finished=_finished(run, manifests),
        data=overview.data_used(recipe),
        models=overview.models_used(stages),
        counts=counts,
        not_found=_not_found(run, stages, counts),
        most_listed=WORDS_LISTED,
        scored={name: each for name, each in stages.items() if _is_scored(name, each)},
        comparison=_comparison(manifests),
        charts=[
            (name, chart)
            for name, each in stages.items()
            for chart in loss_charts(each.details.get("curve", []))
        ],
        samples=samples(run) if sampled is None else sampled,
        words=words[:WORDS_IN_DETAIL],
        word_count=len(words),
        taught=stages["language-model"].details.get("samples", [])
        if "language-model" in stages
        else [],
        taught_words=_taught_words(run, stages),
        plots=_plots(run, stages),
        recipe=recipe and yaml.safe_dump(recipe, sort_keys=False, allow_unicode=True),
        **discovery,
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


def _finished(run: str, manifests: dict[str, Manifest]) -> list[str]:
    """When the first and the last stage wrote their manifests; one time if that is the same."""
    files = [file for name in manifests for file in uris.list_files(uris.join(run, name, MANIFEST))]
    times = sorted(datetime.fromtimestamp(file.modified, UTC) for file in files)
    return list(dict.fromkeys(f"{each:%Y-%m-%d %H:%M} UTC" for each in times[:1] + times[-1:]))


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


def _add_stray_examples(run: str, words: list[dict[str, Any]]) -> None:
    """Give each word a few `others`: sentences that fit no definition and are shown in no group."""
    wanted = {}
    for word in words:
        unexplained = word["unexplained"]
        unexplained["others"] = []
        if unexplained["count"] > sum(group["count"] for group in unexplained["groups"]):
            wanted[word["concept"]] = unexplained
    if not wanted:
        return
    is_wanted = pc.field("sense_id").is_null() & pc.field("concept").isin(list(wanted))
    table = StoredTable(uris.join(run, "senses"))
    for batch in table.batches(["concept", "sense_id", *Mention._fields]):
        for row in batch.filter(is_wanted).to_pylist():
            groups, others = (wanted[row["concept"]][key] for key in ("groups", "others"))
            shown = (each for some in [others, *(g["examples"] for g in groups)] for each in some)
            if len(others) < EXAMPLES and all(each["text"] != row["text"] for each in shown):
                others.append(row)


def _mention_counts(run: str, stages: dict[str, Manifest]) -> dict[str, int]:
    """Every word that the run found, in alphabetical order."""
    counts: dict[str, int] = {}
    sampled = "mentions" if "mentions" in stages else "embeddings"
    for name in (sampled, "tags"):  # Tags come last, since they are not a sample.
        if name in stages and stages[name].files:
            table = StoredTable(uris.join(run, name))
            if "concept" in table.schema.names:
                counts.update(zip(*count_mentions(table).to_pydict().values(), strict=True))
    return dict(sorted(counts.items(), key=lambda item: item[0].casefold()))


def _not_found(run: str, stages: dict[str, Manifest], counts: dict[str, int]) -> list[str]:
    """The words that were looked for in vain, whether to be mined or to be tagged."""
    words = set()
    if "mentions" in stages and uris.exists(listed := uris.join(run, NOT_FOUND)):
        words.update(uris.read_bytes(listed).decode().splitlines())
    if "tags" in stages and GLOSSARY_USED in stages["tags"].files:
        glossary = read_table(uris.join(run, "tags", GLOSSARY_USED), ["concept"])
        words.update(glossary["concept"].to_pylist())
    return sorted(words - counts.keys(), key=str.casefold)


def _taught_words(run: str, stages: dict[str, Manifest]) -> list[str]:
    if "language-model" not in stages or card.FILE not in stages["language-model"].files:
        return []
    stored = uris.read_bytes(uris.join(run, "language-model", card.FILE))
    return sorted(card.ModelCard.model_validate_json(stored).words, key=str.casefold)


def _plots(run: str, stages: dict[str, Manifest]) -> dict[str, str]:
    """Pictures as data URIs. Shown through <img>, an SVG cannot run a script."""
    plots = {}
    for stage, manifest in stages.items():
        for name in manifest.files:
            if name.endswith((".png", ".svg")):
                content = base64.b64encode(uris.read_bytes(uris.join(run, stage, name))).decode()
                plots[f"{stage}/{name}"] = f"data:{mimetypes.guess_type(name)[0]};base64,{content}"
    return plots


def _resource(name: str) -> str:
    return resources.files("amended.runs").joinpath(name).read_text(encoding="utf-8")
