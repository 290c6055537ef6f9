"""Untrained concept spaces, put together from public backbones."""

import copy
import logging
from collections.abc import Sequence

import torch
from torch.nn import functional

from amended.encoders import senses
from amended.encoders.backbone import Backbone
from amended.encoders.layout import Kind, Layout, Readout, Source, View
from amended.encoders.prompts import Text
from amended.encoders.space import ConceptSpace, inference_dtype
from amended.encoders.substitutes import Substitutes, language_model_head, whole_words
from amended.hardware import default_device

logger = logging.getLogger(__name__)

MAX_TOKENS = 128
PAPER_PROMPTS: dict[Kind, str] = {
    "name": "{text} means {mask}",
    "property": "{text} means {mask}",
    "mention": "{text}",
    "definition": "{mask}: {text}",
}


def paper_space(name: str, readout: Readout = "mask") -> ConceptSpace:
    """The paper's section 3.1: a copy of the backbone for each kind of text."""
    backbone = Backbone.load(name, torch.float32, MAX_TOKENS)
    prompts = PAPER_PROMPTS if readout == "mask" else dict.fromkeys(PAPER_PROMPTS, "{text}")
    layout = Layout(
        backbones={kind: Source() for kind in prompts},
        encoders={
            kind: [View(backbone=kind, prompt=prompt, readouts={readout: 1})]
            for kind, prompt in prompts.items()
        },
        dimension=backbone.width(readout),
        max_tokens=MAX_TOKENS,
    )
    copies: dict[str, Backbone] = {
        kind: Backbone(copy.deepcopy(backbone.model), backbone.tokenizer, MAX_TOKENS)
        for kind in prompts
    }
    return ConceptSpace(layout, copies, name)


def substitutes_space(sentence_encoder: Source, language_models: Sequence[Source]) -> ConceptSpace:
    """A space that is aligned from the start, because one sentence encoder gives every vector.

    A mention is the mean of its substitutes' name vectors, plus that encoder's state at the mask.
    """
    sources = {"sentence-encoder": sentence_encoder}
    backbones = {"sentence-encoder": _load(sentence_encoder, with_head=False)}
    mention = [View(backbone="sentence-encoder", readouts={"mask": 1})]
    for number, source in enumerate(language_models, start=1):
        name, backbone = f"language-model-{number}", _load(source, with_head=True)
        backbone.substitutes = _substitutes(backbone, backbones["sentence-encoder"])
        sources[name] = source.model_copy(update={"fillers": len(backbone.substitutes.tokens)})
        backbones[name] = backbone
        mention.append(View(backbone=name, readouts={"substitutes": 1 / len(language_models)}))
    plain = [View(backbone="sentence-encoder", readouts={"sentence": 1})]
    layout = Layout(
        backbones=sources,
        encoders={"name": plain, "property": plain, "definition": plain, "mention": mention},
        dimension=backbones["sentence-encoder"].width("sentence"),
        frozen=True,
        max_tokens=MAX_TOKENS,
    )
    space = ConceptSpace(layout, backbones, "untrained")
    _centre(space)
    return space


def _load(source: Source, with_head: bool) -> Backbone:
    return Backbone.load(
        str(source.name), inference_dtype(), MAX_TOKENS, source.revision, with_head
    ).to(default_device())


def _substitutes(language_model: Backbone, sentence_encoder: Backbone) -> Substitutes:
    language_model_head(language_model.model)  # Refuse an unknown family before the long part.
    words = whole_words(language_model.tokenizer)
    rows = {word: row for row, word in enumerate(dict.fromkeys(words.values()))}
    logger.info("Encoding the %d words that can fill a blank.", len(rows))
    anchors = functional.normalize(sentence_encoder.read(list(rows), "{text}", ["sentence"]), dim=1)
    substitutes = Substitutes(len(words), anchors.shape[1])
    substitutes.tokens.copy_(torch.tensor(list(words)))
    substitutes.anchors.copy_(anchors[[rows[word] for word in words.values()]])
    return substitutes


def _centre(space: ConceptSpace) -> None:
    reference = senses.reference()
    words = sorted(set(reference.words))
    texts: dict[Kind, Sequence[Text]] = {
        "name": words,
        "property": words,
        "mention": reference.mentions,
        "definition": reference.definitions,
    }
    for kind, encoder in space.encoders.items():
        assert encoder.head
        encoder.head.centre_on(encoder.read(texts[kind]))
