"""Models of word meaning from words, definitions and a corpus.

>>> space = amended.load("builtin:small")
>>> space.encode_mentions([amended.Mention("Slice the tomato thinly.", 10, 16)])
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from amended import telemetry
from amended.errors import AmendedError, InputError

if TYPE_CHECKING:
    from amended.encoders.models import load
    from amended.encoders.space import ConceptSpace
    from amended.senses.tagger import Tag, Tagger
    from amended.teaching.model import LanguageModel, load_language_model
    from amended.text.mentions import Mention

__all__ = [
    "AmendedError",
    "ConceptSpace",
    "InputError",
    "LanguageModel",
    "Mention",
    "Tag",
    "Tagger",
    "load",
    "load_language_model",
]

os.environ.update(telemetry.environment())

# Imported on first use, because PyTorch takes seconds and `amended --help` needs none of it.
_HOMES = {
    "ConceptSpace": "amended.encoders.space",
    "LanguageModel": "amended.teaching.model",
    "Mention": "amended.text.mentions",
    "Tag": "amended.senses.tagger",
    "Tagger": "amended.senses.tagger",
    "load": "amended.encoders.models",
    "load_language_model": "amended.teaching.model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'amended' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
