"""A stored model as a local folder, wherever it is kept."""

import os
from pathlib import Path

from amended.errors import InputError
from amended.storage import uris
from amended.storage.cache import cached_folder


def model_folder(model: str | os.PathLike[str]) -> Path:
    """The local folder of a path, an s3:// URI or `models:/NAME@ALIAS`."""
    return Path(uris.resolve(model))
