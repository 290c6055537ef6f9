"""The built-in models: public backbones at fixed revisions, and at most a few weights of ours.

A version never changes, so that stored vectors stay comparable; a better model gets a new number.
"""

import functools
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from amended import pretrained
from amended.encoders.layout import Calibration, Layout, Readout, Source, SpanLayout, Weights
from amended.errors import AmendedError, InputError
from amended.storage.cache import cached_folder

logger = logging.getLogger(__name__)


class Builtin(NamedTuple):
    """The parts of a built-in model."""

    sentence_encoder: Source
    language_models: list[Source]
    context_weights: Mapping[Readout, float] = {}
    calibration: Calibration | None = None
    """Fitted once, on the examples that `to_calibrate_on` takes from `oxford-examples`.

    A model with `spans` has fitted weights too, beside its heads. One with neither needs no
    assembly: it ships as a model folder that lacks only its backbones.
    """
    spans: SpanLayout | None = None
    """If it sees the word."""
    languages: frozenset[str] = frozenset({"en"})

    def backbones(self) -> list[tuple[str, str | None]]:
        """The name and revision of each."""
        return [(str(s.name), s.revision) for s in [self.sentence_encoder, *self.language_models]]


TAGGER, MULTILINGUAL = "builtin:tagger", "builtin:multilingual"
GPT2 = "builtin:gpt2@2"
GPT2_VERSIONS = ("builtin:gpt2@1", GPT2)
"""The one built-in model that is no concept space. `teaching/` assembles it."""
GPT2_BACKBONES = (
    ("openai-community/gpt2", "607a30d783dfa663caf39e06633721c8d4cfcd7e"),
    ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
)
HEADS = Path(__file__).with_name("heads")
_MINILM_L6 = Source(
    name="sentence-transformers/all-MiniLM-L6-v2",
    revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
)
_MULTILINGUAL_MINILM = Source(
    name="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
)
_DISTILBERT = Source(
    name="distilbert/distilbert-base-uncased", revision="12040accade4e8a0f71eabdb258fecc2e7e948be"
)
_MINILM_L12 = Source(
    name="sentence-transformers/all-MiniLM-L12-v2",
    revision="a50ef00143b4d5391434df20ae11632588ac25be",
)
_MPNET = Source(
    name="sentence-transformers/all-mpnet-base-v2",
    revision="e8c3b32edf5434bc2275fc9bab85f82640a19130",
)
# Those that the multilingual sentence encoder was aligned on.
_MANY_CODES = (
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr "
    "ms my nb nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh"
)
_MANY_LANGUAGES = frozenset(_MANY_CODES.split())

BUILTINS = {
    "builtin:small@1": Builtin(
        _MINILM_L6,
        [_DISTILBERT],
        {"mask": 0.5, "sentence": 0.5},
        Calibration(temperature=0.101, none_similarity=0.116),
    ),
    "builtin:base@1": Builtin(
        _MPNET,
        [
            Source(
                name="answerdotai/ModernBERT-base",
                revision="8949b909ec900327062f0ebf497f51aef5e6f0c8",
            )
        ],
        {"mask": 1},
        Calibration(temperature=0.093, none_similarity=0.143),
    ),
    "builtin:tagger@1": Builtin(
        _MPNET,
        [
            Source(
                name="google-bert/bert-base-uncased",
                revision="86b5e0934494bd15c9632b12f734a8a67f723594",
            )
        ],
        {},
        Calibration(temperature=0.054, none_similarity=0.29),
        SpanLayout(
            layers=[4, 7, 10, 12],
            hidden_size=512,
            topic_share=0.15,
            masked_share=0.25,
        ),
    ),
    "builtin:fast@1": Builtin(
        _MINILM_L12,
        [],
        {},
        Calibration(temperature=0.07, none_similarity=0.35),
        SpanLayout(layers=[4, 7, 10, 12], hidden_size=512, topic_share=0.15),
    ),
    "builtin:multilingual@1": Builtin(
        _MULTILINGUAL_MINILM,
        [
            Source(
                name="FacebookAI/xlm-roberta-base",
                revision="e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
            )
        ],
        {},
        Calibration(temperature=0.06, none_similarity=0.17),
        SpanLayout(layers=[4, 7, 10, 12], hidden_size=512, topic_share=0.2, masked_share=0.4),
        _MANY_LANGUAGES,
    ),
    "builtin:tagger@2": Builtin(_MPNET, [_DISTILBERT]),
    "builtin:fast@2": Builtin(_MINILM_L6, []),
    "builtin:multilingual@2": Builtin(_MULTILINGUAL_MINILM, [], languages=_MANY_LANGUAGES),
}
_LATEST = {version.partition("@")[0]: version for version in BUILTINS}


def pinned(model: str) -> str:
    """`builtin:small` with its version, as `builtin:small@1`."""
    model = _LATEST.get(model, model)
    if model not in BUILTINS:
        raise InputError(f"{model}: no such built-in model. There are {', '.join(_LATEST)}.")
    return model


def default_model(language: str = "en") -> str:
    """The model that tags and discovers senses, where the user names none."""
    return TAGGER if _code(language) == "en" else MULTILINGUAL


def _code(language: str) -> str:
    return re.split("[-_]", language.lower())[0]


@functools.cache  # Once is enough, however many stages use the model.
def warn_unless_covered(version: str, language: str) -> None:
    """Say so if a built-in model's vectors will mean little for text in this language."""
    code = _code(language)
    if version not in BUILTINS or code in BUILTINS[version].languages:
        return
    if version.startswith(MULTILINGUAL):
        advice = "Check some of its results by hand"
    elif code in BUILTINS[_LATEST[MULTILINGUAL]].languages:
        advice = f"Use --model {MULTILINGUAL}"
    else:
        advice = f"No built-in model was, but --model {MULTILINGUAL} may do better"
    logger.warning("%s was not made for the language %r. %s.", version, language, advice)


def calibration(version: str) -> Calibration:
    """A version's vectors never change, but how a tagger weighs them can improve."""
    if not (scale := BUILTINS[version].calibration):
        return Layout.read(_shipped(version, "")).calibration
    if not BUILTINS[version].spans:
        return scale
    weights = Weights.model_validate_json(_shipped(version, ".json").read_bytes())
    return scale.model_copy(update={"weights": weights})


def _shipped(version: str, suffix: str) -> Path:
    return HEADS / f"{version.partition(':')[2].replace('@', '-')}{suffix}"


def check_available(version: str) -> None:
    """Refuse at once a model whose backbones are neither cached nor within reach."""
    backbones = GPT2_BACKBONES if version in GPT2_VERSIONS else BUILTINS[version].backbones()
    for name, revision in backbones:
        try:
            pretrained.check_available(name, revision)
        except AmendedError as error:
            raise AmendedError(f"Cannot load {version}: {error}") from None


def folder(version: str) -> Path:
    """The folder of a built-in model. Its backbones stay in the hub's own cache."""
    check_available(version)
    parts = BUILTINS[version]
    if not parts.calibration:
        return _shipped(version, "")

    def assemble(target: Path) -> None:
        from amended.encoders.assembly import (  # Imports PyTorch.
            Readouts,
            span_space,
            substitutes_space,
        )

        logger.info("Assembling %s, which is done once on each machine.", version)
        if parts.spans:
            space = span_space([parts.sentence_encoder, *parts.language_models], parts.spans)
            assert space.spans
            space.spans.load(_shipped(version, ".safetensors"))
        else:
            space = substitutes_space(
                parts.sentence_encoder, parts.language_models, Readouts(parts.context_weights)
            )
        space.save_heads(target)
        space.layout.model_copy(update={"calibration": parts.calibration}).write(target)

    return cached_folder(version.replace(":", "/"), assemble)
