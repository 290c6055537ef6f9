"""The built-in models: public backbones at fixed revisions, assembled with no training.

A version never changes, so that stored vectors stay comparable; a better model gets a new number.
"""

import logging
from pathlib import Path
from typing import NamedTuple

from amended import pretrained
from amended.encoders.calibration import Calibration
from amended.encoders.layout import Readout, Source
from amended.errors import AmendedError, InputError
from amended.storage.cache import cached_folder

logger = logging.getLogger(__name__)


class Builtin(NamedTuple):
    """The parts of a built-in model."""

    sentence_encoder: Source
    language_models: list[Source]
    context_weights: dict[Readout, float]
    calibration: Calibration
    """Fitted once, on the examples that `senses.to_calibrate_on` takes from `oxford-examples`."""


BUILTINS = {
    "builtin:small@1": Builtin(
        Source(
            name="sentence-transformers/all-MiniLM-L6-v2",
            revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        ),
        [
            Source(
                name="distilbert/distilbert-base-uncased",
                revision="12040accade4e8a0f71eabdb258fecc2e7e948be",
            )
        ],
        {"mask": 0.5, "sentence": 0.5},
        Calibration(temperature=0.101, none_similarity=0.116),
    ),
    "builtin:base@1": Builtin(
        Source(
            name="sentence-transformers/all-mpnet-base-v2",
            revision="e8c3b32edf5434bc2275fc9bab85f82640a19130",
        ),
        [
            Source(
                name="answerdotai/ModernBERT-base",
                revision="8949b909ec900327062f0ebf497f51aef5e6f0c8",
            )
        ],
        {"mask": 1},
        Calibration(temperature=0.093, none_similarity=0.143),
    ),
}
_LATEST = {version.partition("@")[0]: version for version in BUILTINS}


def pinned(model: str) -> str:
    """`builtin:small` with its version, as `builtin:small@1`."""
    model = _LATEST.get(model, model)
    if model not in BUILTINS:
        raise InputError(f"{model}: no such built-in model. There are {' and '.join(_LATEST)}.")
    return model


def check_available(version: str) -> None:
    """Refuse at once a model whose backbones are neither cached nor within reach."""
    parts = BUILTINS[version]
    for source in [parts.sentence_encoder, *parts.language_models]:
        try:
            pretrained.check_available(str(source.name), source.revision)
        except AmendedError as error:
            raise AmendedError(f"Cannot load {version}: {error}") from None


def folder(version: str) -> Path:
    """The cached folder of a built-in model. Its backbones stay in the hub's own cache."""
    check_available(version)
    parts = BUILTINS[version]

    def assemble(target: Path) -> None:
        from amended.encoders.assembly import substitutes_space  # Imports PyTorch.

        logger.info("Assembling %s, which is done once on each machine.", version)
        space = substitutes_space(
            parts.sentence_encoder, parts.language_models, context_weights=parts.context_weights
        )
        space.save_heads(target)
        space.layout.model_copy(update={"calibration": parts.calibration}).write(target)

    return cached_folder(version.replace(":", "/"), assemble)
