"""The one way to open a Hugging Face model or tokenizer: a hub name, a folder or a folder on S3.

Only weights and settings are taken from the hub. Code that a model names there is never run.
"""

import contextlib
import functools
import gc
import logging
import os
import pickle
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import huggingface_hub
from safetensors import SafetensorError

from amended.errors import AmendedError, InputError
from amended.storage import uris
from amended.storage.models import backbone_location

logger = logging.getLogger(__name__)

HUB_SECONDS = 4
HUB_RETRIES = 4
WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
TOKENIZER_FILES = ("tokenizer.json", "vocab.txt", "vocab.json", "tokenizer.model")


def load_tokenizer(name: str, revision: str | None = None) -> Any:
    """A model's tokenizer."""
    import_libraries()
    from transformers import AutoTokenizer

    return _load(AutoTokenizer, name, revision, TOKENIZER_FILES)


def load_model(loader: Any, name: str, revision: str | None = None, dtype: Any = "float32") -> Any:
    """A model's weights, through a class of transformers such as `AutoModelForMaskedLM`."""
    # A model's config.json can name kernels on the hub for these two; None overrules it.
    kernels = {"use_kernels": False, "attn_implementation": None, "experts_implementation": None}
    return _load(loader, name, revision, WEIGHT_FILES, dtype=dtype, **kernels)


def check_available(name: str, revision: str | None = None) -> None:
    """Refuse a hub model that is neither cached nor within reach, without importing PyTorch."""
    _local_folder(name, revision, WEIGHT_FILES)


def check_backbone(backbone: str) -> None:
    """Refuse a BACKBONE that no worker could load, without downloading its weights."""
    if uris.is_remote(backbone) or uris.exists(backbone):
        if not uris.exists(uris.join(backbone, "config.json")):
            raise InputError(f"{backbone} is not a Hugging Face model: it has no config.json.")
    elif not _local_folder(backbone, None, WEIGHT_FILES):
        try:
            huggingface_hub.hf_hub_download(backbone, "config.json")
        except (OSError, ValueError) as error:
            raise InputError(
                f"{backbone} is not a folder, and the Hugging Face hub did not provide it: "
                f"{str(error).splitlines()[0]}"
            ) from None


@functools.cache
def import_libraries() -> None:
    """Import PyTorch and transformers, without the garbage collector's passes over their objects.

    Those passes, during the imports and at exit, are a large part of a short program's time.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        import transformers.modeling_utils
        import transformers.models.auto.tokenization_auto  # noqa: F401

        gc.freeze()
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def quiet(progress: bool = False) -> Iterator[None]:
    """Silence the report on heads that we leave out on purpose, and the bars unless `progress`."""
    from transformers.utils import logging as transformers_logging

    verbosity = transformers_logging.get_verbosity()
    hides_bars = transformers_logging.is_progress_bar_enabled() and not progress
    transformers_logging.set_verbosity_error()
    if hides_bars:
        transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if hides_bars:
            transformers_logging.enable_progress_bar()


def _load(loader: Any, name: str, revision: str | None, files: tuple, **options: Any) -> Any:
    # Some layers fetch kernels whatever `use_kernels` says, and pickled weights make transformers
    # ask a service on the hub to convert them.
    os.environ.setdefault("USE_HUB_KERNELS", "0")
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    location = backbone_location(name)
    folder = _local_folder(location, revision, files)
    downloads = files is WEIGHT_FILES and not (folder or _cached(location, revision, files))
    if downloads:
        logger.info("Downloading %s from the Hugging Face hub.", name)
    try:
        with quiet(progress=downloads):
            return loader.from_pretrained(
                folder or location, revision=revision, trust_remote_code=False, **options
            )
    except (SafetensorError, pickle.UnpicklingError, EOFError) as error:
        cure = "Restore the folder from a whole copy"
        if not Path(location).is_dir():
            cure = f"Delete it with `hf cache rm model/{name}`, and it is downloaded again"
        raise InputError(f"The weights of {name} are damaged ({error}). {cure}.") from error
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error)
        if "trust_remote_code" in cause:
            cause = "it needs code of its own, and amended runs no code that comes with a model."
        raise InputError(f"Cannot load {name}: {cause}") from error


def _local_folder(location: str, revision: str | None, files: tuple) -> str | None:
    """The folder to read, unless there is something to ask the hub and it answers.

    Given a name, the hub's client makes a request even when it is told to use its cache alone.
    """
    if Path(location).is_dir():
        return location
    cached = _cached(location, revision, files)
    if cached and revision:
        return cached
    trouble = _trouble_with_hub(HUB_SECONDS)
    # With a copy in the cache, there is nothing worth waiting for.
    for retry in range(0 if cached or huggingface_hub.is_offline_mode() else HUB_RETRIES):
        if trouble:
            logger.info("The Hugging Face hub cannot be reached (%s). Trying again.", trouble)
            time.sleep(HUB_SECONDS / 4 * 2**retry)
            trouble = _trouble_with_hub(HUB_SECONDS * (retry + 2))
    if trouble and not cached:
        raise AmendedError(
            f"{location} is not on this machine, and the Hugging Face hub cannot be reached "
            f"({trouble}). Connect once to download it, or copy the hub's cache "
            f"({huggingface_hub.constants.HF_HUB_CACHE}) from a machine that has it."
        )
    return cached if trouble else None


def _cached(name: str, revision: str | None, files: tuple) -> str | None:
    """The folder in the hub's cache, if it has the model's settings and one of the files."""

    def find(file: str) -> str | None:
        found = huggingface_hub.try_to_load_from_cache(name, file, revision=revision)
        return str(Path(found).parent) if isinstance(found, str) else None

    try:
        return find("config.json") if any(map(find, files)) else None
    except ValueError:
        raise InputError(f"{name} is neither a folder nor the name of a hub model.") from None


def _trouble_with_hub(seconds: float) -> str | None:
    """Why the hub does not answer. Its own client would retry for minutes before saying so."""
    trouble: Future[str | None] = Future()

    def ask() -> None:
        try:
            huggingface_hub.get_session().head(
                huggingface_hub.constants.ENDPOINT, follow_redirects=False
            )
            trouble.set_result(None)
        except Exception as error:
            trouble.set_result(str(error) or type(error).__name__)

    # On a thread, since no timeout of the client's covers looking up the host's name.
    threading.Thread(target=ask, daemon=True).start()
    try:
        return trouble.result(seconds)
    except TimeoutError:
        return f"no answer in {seconds:g} seconds"
