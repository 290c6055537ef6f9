"""The words that could stand in a sense's place, according to the model's own language model."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import torch

from amended.encoders.substitutes import language_model_head
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

SHOWN = 6
# Below 1, so that a word which fits every sentence beats one that a single sentence demands.
_FLATTENING = 0.25


@torch.no_grad()
def guess(space: "ConceptSpace", mentions: Sequence[Mention]) -> list[str]:
    """The likeliest fillers with the word hidden; none if the model has no language model."""
    views = space.layout.encoders.get("mention", [])
    view = next((each for each in views if "substitutes" in each.readouts), None)
    if not (view and mentions):
        return []
    backbone = space.backbones[view.backbone]
    assert backbone.substitutes
    states, tokens = backbone.read(mentions, view.prompt, ["mask"]), backbone.substitutes.tokens
    logits = language_model_head(backbone.model)(states.to(backbone.model.dtype))[:, tokens]
    scores = (logits.float().softmax(dim=1) ** _FLATTENING).sum(dim=0)
    best = tokens[scores.topk(min(8 * SHOWN, len(tokens))).indices].tolist()
    return [backbone.tokenizer.decode([token]).strip().lower() for token in best]


def shown(words: Sequence[str], unwanted: Collection[str], lemmas: Mapping[str, str]) -> list[str]:
    """The first few, less the unwanted ones and further forms of one word."""
    distinct: dict[str, str] = {}
    for word in words:
        if word not in unwanted and lemmas.get(word, word) not in unwanted:
            distinct.setdefault(lemmas.get(word, word), word)
    return list(distinct.values())[:SHOWN]
