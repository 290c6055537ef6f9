"""A model folder as a version in the MLflow registry, which also loads as a pyfunc."""

import re
import tempfile
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any

import mlflow

import amended
from amended.errors import InputError
from amended.storage.manifest import MANIFEST, Manifest, read_manifest
from amended.storage.models import REGISTERED_FOLDER, stored_folder
from amended.text.mentions import Mention

ALIAS = "newest"
# amended is not on PyPI, so naming it here would install somebody else's package.
REQUIREMENTS = ("torch", "transformers", "pyarrow", "pydantic", "safetensors")


def register_model(
    client: mlflow.MlflowClient, run_id: str, name: str, folder: str, manifest: Manifest
) -> str:
    """Upload the folder, add it as a version and point the alias at it. Returns its MODEL."""
    name = re.sub(r"[^\w.-]+", "-", name)
    versions = client.search_model_versions(f"run_id = '{run_id}'")
    # An outage may have cut an earlier try short after the version was made.
    found = [each for each in versions if each.tags.get("amended.build") == manifest.build]
    if not found:
        path = f"model-{manifest.build[:8]}"
        _upload(client, run_id, stored_folder(folder), manifest, path)
        if not client.search_registered_models(f"name = '{name}'"):
            client.create_registered_model(name)
        source = f"{client.get_run(run_id).info.artifact_uri}/{path}"
        tags = {"amended.build": manifest.build}
        found = [client.create_model_version(name, source, run_id=run_id, tags=tags)]
    client.set_registered_model_alias(name, ALIAS, found[0].version)
    return f"models:/{name}@{ALIAS}"


def _upload(
    client: mlflow.MlflowClient, run_id: str, folder: Path, manifest: Manifest, path: str
) -> None:
    with tempfile.TemporaryDirectory() as work:
        # MLflow would copy the weights once more, so it wraps an empty folder of the same name.
        placeholder = Path(work, Path(REGISTERED_FOLDER).name)
        placeholder.mkdir()
        mlflow.pyfunc.save_model(
            f"{work}/wrapper",
            loader_module=__name__,
            data_path=str(placeholder),
            pip_requirements=[f"{name}=={version(name).split('+')[0]}" for name in REQUIREMENTS],
        )
        client.log_artifacts(run_id, f"{work}/wrapper", path)
    for name in [*manifest.files, MANIFEST]:
        target = PurePosixPath(path, REGISTERED_FOLDER, name).parent
        client.log_artifact(run_id, str(folder / name), str(target))


class _SpaceFunction:
    """Embeds a list of names, or a table with `name`, `property`, `definition` or mentions."""

    def __init__(self, folder: str) -> None:
        self.space = amended.load(folder)

    def predict(self, rows: Any) -> Any:
        if isinstance(rows, list):
            return self.space.encode_names(rows)
        if {"text", "start", "end"} <= set(rows):
            spans = zip(rows["text"], map(int, rows["start"]), map(int, rows["end"]), strict=True)
            return self.space.encode_mentions([Mention(*span) for span in spans])
        for column, encode in (
            ("definition", self.space.encode_definitions),
            ("property", self.space.encode_properties),
            ("name", self.space.encode_names),
        ):
            if column in rows:
                return encode(list(rows[column]))
        raise InputError("Expected a column name, property or definition, or text, start and end.")


class _LanguageModelFunction:
    """Continues a list of prompts, or a table's `prompt` column."""

    def __init__(self, folder: str) -> None:
        self.model = amended.load_language_model(folder)

    def predict(self, rows: Any) -> list[str]:
        prompts = rows if isinstance(rows, list) else rows["prompt"]
        return [self.model.generate(prompt) for prompt in prompts]


def _load_pyfunc(folder: str) -> _SpaceFunction | _LanguageModelFunction:
    """MLflow calls this by name, for every version that was ever registered."""
    stage = read_manifest(folder).stage
    return _LanguageModelFunction(folder) if stage == "teach" else _SpaceFunction(folder)
