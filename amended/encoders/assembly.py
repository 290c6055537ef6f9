"""Untrained concept spaces, put together from public backbones."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch.nn import functional

from amended.encoders import senses
from amended.encoders.backbone import Backbone
from amended.encoders.layout import FORMAT_VERSION, Kind, Layout, Readout, Source, SpanLayout, View
from amended.encoders.prompts import Text
from amended.encoders.space import ConceptSpace, inference_dtype
from amended.encoders.substitutes import Substitutes, language_model_head, whole_words
from amended.encoders.vector_cache import cached_vectors
from amended.hardware import default_device
from amended.training import distributed

MAX_TOKENS = 128
PAPER_PROMPTS: dict[Kind, str] = {
    "name": "{text} means {mask}",
    "property": "{text} means {mask}",
    "mention": "{text}",
    "definition": "{mask}: {text}",
}


def paper_space(name: str, readout: Readout = "mask") -> ConceptSpace:
    """The paper's section 3.1: a copy of the backbone for each kind of text."""
    prompts = PAPER_PROMPTS if readout == "mask" else dict.fromkeys(PAPER_PROMPTS, "{text}")
    # Each maps the same file, so on a processor a copy takes no memory until it is trained.
    copies: dict[str, Backbone] = {
        kind: Backbone.load(name, torch.float32, MAX_TOKENS) for kind in prompts
    }
    layout = Layout(
        backbones={kind: Source() for kind in prompts},
        encoders={
            kind: [View(backbone=kind, prompt=prompt, readouts={readout: 1})]
            for kind, prompt in prompts.items()
        },
        dimension=copies["name"].width(readout),
        max_tokens=MAX_TOKENS,
    )
    return ConceptSpace(layout, copies, name)


def substitutes_space(
    sentence_encoder: Source,
    language_models: Sequence[Source],
    to_train: bool = False,
    context_weights: Mapping[Readout, float] | None = None,
) -> ConceptSpace:
    """A space that is aligned from the start, because one sentence encoder gives every vector.

    A mention is the mean of its substitutes' name vectors, plus that encoder's view of the context:
    its state at the mask, or the readouts in `context_weights`.
    With `to_train`, every training worker must call this, and they share the work.
    """
    encoder = _load(sentence_encoder, with_head=False)
    named = {f"language-model-{n}": source for n, source in enumerate(language_models, start=1)}
    backbones = {name: _load(source, with_head=True) for name, source in named.items()}
    fillers = _add_substitutes(list(backbones.values()), encoder, to_train)
    backbones = {"sentence-encoder": encoder} | backbones
    sources = {"sentence-encoder": sentence_encoder} | {
        name: source.model_copy(update={"fillers": count})
        for (name, source), count in zip(named.items(), fillers, strict=True)
    }
    context: dict[Readout, float] = dict(context_weights or {"mask": 1})
    guesses: dict[Readout, float] = {"substitutes": 1 / len(language_models)}
    if to_train:  # The same passes give these too. They start with no weight; a head can use them.
        context.setdefault("sentence", 0)
        guesses["mask"] = 0
    mention = [View(backbone="sentence-encoder", readouts=context)]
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
        masked = substitutes_space(sources[0], sources[1:], context_weights={"mask": 0.5})
        layout, backbones = masked.layout, masked.backbones
    else:
        backbones = {"sentence-encoder": _load(sources[0], with_head=False)}
        layout = Layout(
            backbones={"sentence-encoder": sources[0]}, encoders={}, dimension=0, frozen=True
        )
    dimension = backbones["sentence-encoder"].width("sentence") * (3 if layout.encoders else 2)
    changes = {"format_version": FORMAT_VERSION, "spans": spans, "dimension": dimension}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        space = ConceptSpace(layout.model_copy(update=changes), backbones, "untrained")
    _centre(space)
    return space


def _load(source: Source, with_head: bool) -> Backbone:
    return Backbone.load(
        str(source.name), inference_dtype(), MAX_TOKENS, source.revision, with_head
    ).to(default_device())


def _add_substitutes(language_models: list[Backbone], encoder: Backbone, shared: bool) -> list[int]:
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

    anchors = distributed.share_out(encode, words) if shared else encode(words)
    rows = {word: row for row, word in enumerate(words)}
    for each, vocabulary in zip(language_models, vocabularies, strict=True):
        each.substitutes = Substitutes(len(vocabulary), anchors.shape[1])
        each.substitutes.tokens.copy_(torch.tensor(list(vocabulary)))
        each.substitutes.anchors.copy_(anchors[[rows[word] for word in vocabulary.values()]])
    return list(map(len, vocabularies))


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
