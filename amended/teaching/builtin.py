"""`builtin:gpt2`: GPT-2 and a sentence encoder at fixed revisions, and a generator that ships here.

A version never changes; a better generator gets a new number.
"""

import logging
from pathlib import Path

from amended import pretrained
from amended.errors import AmendedError
from amended.storage.cache import cached_folder

logger = logging.getLogger(__name__)

NAME, VERSION = "builtin:gpt2", "builtin:gpt2@1"
BACKBONE = "openai-community/gpt2", "607a30d783dfa663caf39e06633721c8d4cfcd7e"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
GENERATOR = Path(__file__).with_name("generators") / "gpt2-1.safetensors"


def check_available() -> None:
    """Refuse at once if a backbone is neither cached nor within reach."""
    for source in (BACKBONE, ENCODER):
        try:
            pretrained.check_available(*source)
        except AmendedError as error:
            raise AmendedError(f"Cannot load {VERSION}: {error}") from None


def folder() -> Path:
    """A taught model's folder, less GPT-2's weights, which stay in the hub's own cache."""
    check_available()

    def assemble(target: Path) -> None:
        from amended.teaching.packing import unpack  # Imports PyTorch.

        logger.info("Assembling %s, which is done once on each machine.", VERSION)
        unpack(GENERATOR, BACKBONE, ENCODER, target)

    return cached_folder(VERSION.replace(":", "/"), assemble)
