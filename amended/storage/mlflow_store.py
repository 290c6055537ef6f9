"""Which MLflow store holds the runs and the registered models."""

import os
from pathlib import Path

DATABASE = "mlflow.db"


def tracking_uri() -> str:
    """The store that the user named, a database in the working directory, or the default one.

    `mlflow.set_tracking_uri` sets the variable too.
    """
    if named := os.environ.get("MLFLOW_TRACKING_URI"):
        return named
    return _database_in(Path.cwd() if Path(DATABASE).is_file() else _default_folder())


def artifact_location(uri: str) -> str | None:
    """Where a new experiment of the default store keeps its files. Other stores have their rule."""
    folder = _default_folder()
    return (folder / "mlruns").as_uri() if uri == _database_in(folder) else None


def _default_folder() -> Path:
    """Not the cache, since that can be deleted at any time."""
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "amended").expanduser()


def _database_in(folder: Path) -> str:
    return f"sqlite:///{(folder / DATABASE).as_posix()}"
