"""`builtin:gpt2`: GPT-2 and a sentence encoder at fixed revisions, and a generator that ships here.

A version never changes. Both have the same weights, and version 1 does not read for the kind.
"""

import logging
from pathlib import Path

from amended.encoders.builtin import GPT2, GPT2_BACKBONES
from amended.encoders.models import ModelReference
from amended.storage.cache import cached_folder

logger = logging.getLogger(__name__)

GENERATOR = Path(__file__).with_name("generators") / "gpt2-1.safetensors"


def taught_folder(model: ModelReference) -> Path:
    """A language model's local folder. GPT-2's own weights stay in the hub's cache."""
    if not model.is_builtin_gpt2 or model.suffix:
        return model.folder()
    model.check()

    def assemble(target: Path) -> None:
        from amended.teaching.methods.generator import KIND_SHARE  # Imports PyTorch.
        from amended.teaching.packing import unpack

        logger.info("Assembling %s, which is done once on each machine.", model.uri)
        unpack(GENERATOR, *GPT2_BACKBONES, target, KIND_SHARE * (model.uri == GPT2))

    return cached_folder(model.uri.replace(":", "/"), assemble)
