"""Untrained concept spaces, put together from public backbones."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from amended.encoders.backbone import Backbone
from amended.encoders.layout import Kind, Layout, Readout, Source, SpanLayout, View
from amended.encoders.prompts import Text
from amended.encoders.reference import reference
from amended.encoders.space import ConceptSpace, inference_dtype
from amended.encoders.substitutes import (
    MappedSubstitutes,
    Substitutes,
    language_model_head,
    whole_words,
)
from amended.encoders.vector_cache import cached_vectors
from amended.hardware import default_device

MAX_TOKENS = 128
BLANK_WINDOW = 32
"""The words that could fill a blank depend on those nearest to it."""

Encode = Callable[[list[str]], torch.Tensor]
Spread = Callable[[Encode, Sequence[str]], torch.Tensor]
"""Encodes some words, perhaps with the help of other processes."""


class Readouts(NamedTuple):
    """What is read from a mention whose word is hidden, with its weight in the vector."""

    context: Mapping[Readout, float]
    """From the sentence encoder."""
    guesses: Mapping[Readout, float] = {"substitutes": 1}
    """From the language models, which share these weights."""


def substitutes_space(
    sentence_encoder: Source,
    language_models: Sequence[Source],
    readouts: Readouts,
    spread: Spread | None = None,
) -> ConceptSpace:
    """A space that is aligned from the start, because one sentence encoder gives every vector.

    A mention is the mean of its substitutes' name vectors, plus that encoder's view of the context.
    """
    encoder = _load(sentence_encoder, with_head=False)
    named = {f"language-model-{n}": source for n, source in enumerate(language_models, start=1)}
    backbones = {name: _load(source, with_head=True) for name, source in named.items()}
    fillers = _add_substitutes(list(backbones.values()), encoder, spread)
    backbones = {"sentence-encoder": encoder} | backbones
    sources = {"sentence-encoder": sentence_encoder} | {
        name: source.model_copy(update={"fillers": count})
        for (name, source), count in zip(named.items(), fillers, strict=True)
    }
    guesses = {name: each / len(language_models) for name, each in readouts.guesses.items()}
    mention = [View(backbone="sentence-encoder", readouts=dict(readouts.context))]
    mention += [View(backbone=name, readouts=guesses) for name in named]
    plain = [View(backbone="sentence-encoder", readouts={"sentence": 1})]
    layout = Layout(
        backbones=sources,
        encoders={"name": plain, "property": plain, "definition": plain, "mention": mention},
        dimension=encoder.width("sentence"),
        frozen=True,
        max_tokens=MAX_TOKENS,
    )
    space = ConceptSpace(layout, backbones, "untrained")
    _centre(space)
    return space


def span_space(sources: Sequence[Source], spans: SpanLayout) -> ConceptSpace:
    """A space that sees the word, with untrained heads, on a sentence encoder and language models.

    With language models, a mention is also read with its word hidden, as in `substitutes_space`.
    """
    backbones: Mapping[str, Backbone]
    if len(sources) > 1:
        masked = substitutes_space(sources[0], sources[1:], Readouts({"mask": 0.5}))
        layout, backbones = masked.layout, masked.backbones
    else:
        backbones = {"sentence-encoder": _load(sources[0], with_head=False)}
        layout = Layout(
            backbones={"sentence-encoder": sources[0]}, encoders={}, dimension=0, frozen=True
        )
    dimension = backbones["sentence-encoder"].width("sentence") * (3 if layout.encoders else 2)
    changes = {"spans": spans, "dimension": dimension}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        space = ConceptSpace(layout.model_copy(update=changes), backbones, "untrained")
    _centre(space)
    return space


def with_blank(
    space: ConceptSpace, language_models: Sequence[str], spans: SpanLayout
) -> ConceptSpace:
    """A space that sees the word, with a third part from what these models put in its place."""
    encoder = space.backbones["sentence-encoder"]
    backbones, sources = {"sentence-encoder": encoder}, dict(space.layout.backbones)
    for number, name in enumerate(language_models, start=1):
        backbone = Backbone.load(name, inference_dtype(), BLANK_WINDOW, with_head=True)
        (count,) = _add_substitutes([backbone], encoder, None)
        assert isinstance(backbone.substitutes, Substitutes)
        backbone.substitutes = MappedSubstitutes.fitted(backbone.substitutes, backbone.embeddings)
        key = f"language-model-{number}"
        backbones[key] = backbone.requires_grad_(False)
        sources[key] = Source(name=name, fillers=count, is_mapped=True, window=BLANK_WINDOW)
    plain = [View(backbone="sentence-encoder", readouts={"sentence": 1})]
    mention = [View(backbone=name, readouts={"substitutes": 1}) for name in list(backbones)[1:]]
    changes = {
        "backbones": sources,
        "encoders": {"name": plain, "property": plain, "definition": plain, "mention": mention},
        "dimension": 3 * encoder.width("sentence"),
        "spans": spans,
    }
    space = space.with_layout(space.layout.model_copy(update=changes), backbones)
    _centre(space)
    return space


def _load(source: Source, with_head: bool) -> Backbone:
    return Backbone.load(
        str(source.name), inference_dtype(), MAX_TOKENS, source.revision, with_head
    ).to(default_device())


def _add_substitutes(
    language_models: list[Backbone], encoder: Backbone, spread: Spread | None
) -> list[int]:
    for each in language_models:
        language_model_head(each.model)  # Refuse an unknown family before the long part.
    vocabularies = [whole_words(each.tokenizer) for each in language_models]
    words = list(dict.fromkeys(word for each in vocabularies for word in each.values()))

    maker = encoder.identity and f"fillers {encoder.identity} {encoder.model.dtype}"

    def read(names: list[str]) -> np.ndarray:
        return encoder.read(names, "{text}", ["sentence"]).cpu().numpy()

    def encode(names: list[str]) -> torch.Tensor:
        label = "Encoding the words that can fill a blank"
        vectors = cached_vectors(maker, names, read, np.float32, label)
        return functional.normalize(torch.from_numpy(vectors), dim=1).to(default_device())

    anchors = spread(encode, words) if spread else encode(words)
    rows = {word: row for row, word in enumerate(words)}
    for each, vocabulary in zip(language_models, vocabularies, strict=True):
        each.substitutes = Substitutes(len(vocabulary), anchors.shape[1])
        each.substitutes.tokens.copy_(torch.tensor(list(vocabulary)))
        each.substitutes.anchors.copy_(anchors[[rows[word] for word in vocabulary.values()]])
    return list(map(len, vocabularies))


def _centre(space: ConceptSpace) -> None:
    examples = reference()
    words = sorted(set(examples.words))
    texts: dict[Kind, Sequence[Text]] = {
        "name": words,
        "property": words,
        "mention": examples.mentions,
        "definition": examples.definitions,
    }
    for kind, encoder in space.encoders.items():
        assert encoder.head
        encoder.head.centre_on(encoder.read(texts[kind]))
