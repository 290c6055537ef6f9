"""How alike a model finds mentions of one sense. Each model has its own scale of cosines."""

from typing import TYPE_CHECKING

import numpy as np

from amended.concepts.groups import spread_of
from amended.data.records import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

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


def usual_spread(space: "ConceptSpace") -> float:
    """The mean cosine distance between two mentions of one word in one sense."""
    mentions = [
        Mention(text, start := text.index(word), start + len(word))
        for word, texts in _SENTENCES.items()
        for text in texts
    ]
    by_word = np.split(space.encode_mentions(mentions), len(_SENTENCES))
    return float(np.mean([spread_of(vectors) for vectors in by_word]))
