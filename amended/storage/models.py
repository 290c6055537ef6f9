"""A stored model as a local folder, wherever it is kept."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from amended.errors import AmendedError, InputError
from amended.storage import uris
from amended.storage.cache import cached_folder
from amended.storage.manifest import digest, fingerprint
from amended.storage.mlflow_store import tracking_uri

REGISTRY_SCHEME = "models:/"
# Where MLflow's pyfunc format keeps the folder that it was given.
REGISTERED_FOLDER = "data/model"


def stored_folder(model: str) -> Path:
    """A local folder, or a copy of a remote one that is downloaded once per machine."""
    if not uris.is_folder(model):
        raise InputError(f"{model}: no such model folder.")
    if not uris.is_remote(model):
        return Path(uris.resolve(model))
    key = f"models/{fingerprint([model])}"
    return cached_folder(key, lambda folder: uris.copy_folder(model, str(folder)))


def backbone_location(backbone: str) -> str:
    """What transformers should open for a hub name, a local folder or a folder on S3."""
    return str(stored_folder(backbone)) if uris.is_remote(backbone) else backbone


def pin_version(model: str) -> str:
    """`models:/NAME/VERSION` for an alias, which may move tomorrow."""
    version = _registered_version(model)
    return f"{REGISTRY_SCHEME}{version.name}/{version.version}"


def _registered_version(model: str) -> Any:
    reference = model.removeprefix(REGISTRY_SCHEME)
    with _registry(model) as client:
        if "@" in reference:
            return client.get_model_version_by_alias(*reference.split("@", 1))
        if reference.count("/") != 1:
            raise InputError(f"{model}: expected models:/NAME@ALIAS or models:/NAME/VERSION.")
        return client.get_model_version(*reference.split("/"))


def registered_folder(model: str) -> Path:
    """The folder of a version in the MLflow registry, downloaded once per machine."""
    version = _registered_version(model)

    def download(folder: Path) -> None:
        from mlflow.artifacts import download_artifacts

        with _registry(model) as client, tempfile.TemporaryDirectory(dir=folder.parent) as work:
            source = client.get_model_version_download_uri(version.name, version.version)
            content = Path(download_artifacts(source, dst_path=work, tracking_uri=tracking_uri()))
            if not (content / REGISTERED_FOLDER).is_dir():
                raise InputError(f"{model} was not registered by amended.")
            for path in (content / REGISTERED_FOLDER).iterdir():
                shutil.move(path, folder)

    key = digest([version.source, version.creation_timestamp])
    return cached_folder(f"models/{key}", download)


@contextmanager
def _registry(model: str) -> Iterator[Any]:
    import mlflow

    try:
        yield mlflow.MlflowClient(tracking_uri())
    except mlflow.MlflowException as error:
        kind = InputError if error.get_http_status_code() < 500 else AmendedError
        raise kind(f"{model}: {error.message}") from None
