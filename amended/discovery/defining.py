"""Which of a word's senses each of the corpus's own definitions belongs to."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from amended.senses import groups
from amended.terms import defining
from amended.terms.survey import Findings, Quoted
from amended.text.mentions import Mention


def quotes_in(rows: Sequence[dict[str, Any]], language: str) -> list[Quoted]:
    """The definitions among ready-made mentions, which have no corpus behind them."""
    findings = Findings()
    for row in rows:
        mention = Mention(row["text"], row["start"], row["end"])
        if quote := defining.quote(mention, language):
            source = row["source"] or f"mention {row['id']}"
            given = Quoted(strength=quote.strength, text=quote.text, source=source, mention=mention)
            findings.keep([given], [])
    return findings.quotes


def assign(
    quotes: Sequence[Quoted], views: np.ndarray, senses: Sequence[np.ndarray], spread: float
) -> dict[int, Quoted]:
    """By each sense's number, the clearest definition that is nearer to it than to any other.

    `views` has a row for each quote, and `senses` the views of each one's mentions. A definition
    that is like none of them is of a sense that the sample missed.
    """
    used = [number for number, members in enumerate(senses) if len(members)]
    if not (used and quotes):
        return {}
    centres = np.stack([senses[number].mean(axis=0) for number in used])
    lengths = np.linalg.norm(centres, axis=1)
    likeness = views @ centres.T
    given: dict[int, Quoted] = {}
    for quote, own in zip(quotes, likeness, strict=True):
        best = int((own / lengths).argmax())
        members = senses[used[best]]
        within = 1 - (groups.spread_of(members) if len(members) > 1 else spread)
        if own[best] >= (1 - groups.OUTLIER * spread) * min(within, 1 - spread):
            given.setdefault(used[best], quote)
    return given
