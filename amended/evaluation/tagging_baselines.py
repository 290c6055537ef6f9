"""What a tagger must beat: a plain sentence encoder, as anyone would use it in ten lines."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from amended.encoders.builtin import BUILTINS
from amended.encoders.layout import Source
from amended.encoders.vector_cache import cached_vectors
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.senses.evidence import Choices
    from amended.senses.glossary import Sense

SENTENCE_ENCODER = BUILTINS["builtin:small@1"].sentence_encoder
MAX_TOKENS = 256


def by_sentence(
    mentions: Sequence[Mention], choices: Sequence["Choices"], source: Source = SENTENCE_ENCODER
) -> list["Sense"]:
    """The sense whose "word: definition", or else first example, is nearest to each sentence."""
    import torch  # Slow to import.

    from amended.encoders.backbone import Backbone
    from amended.hardware import default_device

    backbone = Backbone.load(str(source.name), torch.float32, MAX_TOKENS, source.revision)
    backbone.to(default_device())

    def encode(texts: list[str]) -> np.ndarray:
        vectors = backbone.read(texts, "{text}", ["sentence"])
        return torch.nn.functional.normalize(vectors, dim=1).cpu().numpy()

    def describe(sense: "Sense") -> str:
        if sense.definition is None and sense.examples:
            return sense.examples[0].text
        return f"{sense.concept}: {sense.definition or ''}"

    described = {sense: describe(sense) for each in choices for sense in each}
    texts = list(dict.fromkeys([*described.values(), *(mention.text for mention in mentions)]))
    maker = backbone.identity and f"sentences {backbone.identity}"
    encoded = cached_vectors(maker, texts, encode, np.float32)
    vectors = dict(zip(texts, encoded, strict=True))
    return [
        max(senses, key=lambda sense: vectors[described[sense]] @ vectors[mention.text])
        for mention, senses in zip(mentions, choices, strict=True)
    ]
