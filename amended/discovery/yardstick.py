"""How alike a model finds mentions of one sense. Each model has its own scale of cosines."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from amended.senses.groups import spread_of
from amended.storage.embeddings import unit
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

TOPIC_SHARE, MASKED_SHARE = 0.15, 0.25
"""With more of the hidden word, a sense falls apart by the grammar of its sentences."""
_NARROWEST = 0.05

# Model-written. Each word has one sense in its sentences, which are about different things.
_SENTENCES = {
    "bridge": [
        "The old stone bridge was swept away by the flood of 1927.",
        "Traffic on the bridge is limited to one lane until the repairs are finished.",
        "Retreating troops blew up every bridge between the town and the coast.",
        "Engineers proposed a suspension bridge with a span of two kilometres.",
    ],
    "doctor": [
        "She worked as a doctor in a rural clinic before entering politics.",
        "Ask your doctor before taking this with other medicines.",
        "The ship's doctor recorded eleven cases of scurvy that winter.",
        "The country has one doctor for every four thousand inhabitants.",
    ],
    "tax": [
        "The king imposed a new tax on salt to pay for the war.",
        "Prices in the catalogue do not include tax or delivery.",
        "Economists disagree about who bears the burden of such a tax.",
        "He was jailed for failing to pay tax on his foreign earnings.",
    ],
    "language": [
        "Portuguese is the official language, though few speak it at home.",
        "Children acquire the sounds of their language within the first year.",
        "The poem has been translated into almost every European language.",
        "Applicants must pass a language test before they are given a visa.",
    ],
    "storm": [
        "A violent storm scattered the fleet three days out of port.",
        "The storm is expected to weaken as it moves inland on Tuesday.",
        "We sheltered in a barn until the storm had passed.",
        "Insurers paid out billions for damage caused by the storm.",
    ],
    "acid": [
        "The metal dissolves slowly in dilute acid, giving off hydrogen.",
        "Cells in the stomach wall secrete acid in response to food.",
        "The design is etched into the copper plate with acid.",
        "A tanker spilled several tonnes of acid onto the motorway.",
    ],
    "buy": [
        "The company agreed to buy its largest rival for cash.",
        "Most families could not afford to buy meat more than once a week.",
        "You can buy tickets at the door or on the website.",
        "The government plans to buy twelve more helicopters.",
    ],
    "song": [
        "The song reached number two in the charts that summer.",
        "Her grandmother taught her a song about the harvest.",
        "Each song on the album was recorded in a single take.",
        "The film ends with a song performed by the whole cast.",
    ],
}

_DEFINITIONS = {
    "bridge": "a structure that carries a road or path over a river or other obstacle",
    "doctor": "a person who is qualified to treat the sick",
    "tax": "money that must be paid to the government",
    "language": "the system of words and grammar that a people uses",
    "storm": "violent weather with strong wind and rain",
    "acid": "a sour or corrosive chemical that neutralises a base",
    "buy": "to get something by paying for it",
    "song": "a short piece of music with words",
}


@dataclass(frozen=True)
class Yardstick:
    """What a model's vectors say about senses."""

    spread: float
    """The usual cosine distance between the views of two mentions of one word in one sense."""
    right_fit: float = 1
    wrong_fit: float = 0
    """The usual cosines between the views of a mention and of a definition, right or unrelated."""
    temperature: float = 0.1
    weights: np.ndarray | float = 1.0
    """For each dimension."""

    @classmethod
    def of(cls, space: "ConceptSpace") -> Self:
        """Measured on a few sentences, so that a model which a user trained needs no setting."""
        mentions = [
            Mention(text, start := text.index(word), start + len(word))
            for word, texts in _SENTENCES.items()
            for text in texts
        ]
        weights, words = _weights(space), list(_SENTENCES)
        by_word = np.split(unit(space.encode_mentions(mentions) * weights), len(words))
        spread = float(np.mean([spread_of(vectors) for vectors in by_word]))
        centres = np.mean(by_word, axis=1)

        def fit(shift: int) -> float:
            definitions = [_DEFINITIONS[word] for word in words[shift:] + words[:shift]]
            views = unit(space.encode_definitions(definitions, words) * weights)
            return float((centres * views).sum(axis=1).mean())

        wrong_fit = float(np.mean([fit(shift) for shift in (1, 2, 3)]))
        return cls(spread, fit(0), wrong_fit, space.calibration.temperature, weights)

    def view(self, vectors: np.ndarray) -> np.ndarray:
        """Unit vectors whose parts have the shares that tell senses apart best."""
        return unit(vectors * self.weights)

    def fit(self, cosines: np.ndarray) -> np.ndarray:
        """Cosines of views to definitions, from 0 for an unrelated one to 1 for a right one."""
        return (cosines - self.wrong_fit) / max(self.right_fit - self.wrong_fit, _NARROWEST)

    def toward_views(self, vectors: np.ndarray) -> np.ndarray:
        """Their dot product with any other vector of the model is the cosine of the two views."""
        return vectors * np.square(self.weights)


def _weights(space: "ConceptSpace") -> np.ndarray | float:
    """Gives the three parts of a tagger's vectors the shares that suit discovery."""
    if not ((layout := space.layout.spans) and layout.masked_share):
        return 1.0
    stored = [1 - layout.topic_share - layout.masked_share, layout.topic_share, layout.masked_share]
    shares = [1 - TOPIC_SHARE - MASKED_SHARE, TOPIC_SHARE, MASKED_SHARE]
    return np.repeat(np.sqrt(np.divide(shares, stored, dtype=np.float32)), space.dimension // 3)
