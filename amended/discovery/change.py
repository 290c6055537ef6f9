"""How a word's use differs between sides: by how much, how surely, and in which senses."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from scipy import special, stats

from amended.discovery import significance
from amended.discovery.examples import choose_examples
from amended.discovery.results import SenseChange, Trend, WordChange
from amended.discovery.sides import SIDE
from amended.storage.embeddings import rows_by_concept, vectors_of
from amended.text.mentions import MENTIONS

if TYPE_CHECKING:
    from amended.discovery.discoverer import Discovery
    from amended.discovery.yardstick import Yardstick

FEWEST_MENTIONS = 10
"""A side with fewer mentions of a word is left out of that word's figures."""
MOST_COMPARED = 3000
BANDWIDTH = 0.4
"""How far a mention's neighbours reach, in units of the usual spread of a sense."""
OWN_WEIGHT = 1 / 40
"""What a mention counts for among its own neighbours, as a share of its side."""
EXAMPLES = 2
COMMON_SHARE, RARE_FRACTION = 0.05, 0.125
NO_SENSE = "no sense"


def divergence(vectors: np.ndarray, sides: np.ndarray, yardstick: "Yardstick") -> float:
    """A Jensen-Shannon distance between the sides' uses, from 0 to 1, that needs no senses.

    That distance asks how well a mention's sense tells its side. Here a mention's neighbours stand
    in for its sense, so that shifts too fine to make a sense count too.
    """
    names, sides = np.unique(sides, return_inverse=True)
    most = MOST_COMPARED // len(names)
    rows = np.concatenate([np.flatnonzero(sides == side)[:most] for side in range(len(names))])
    members = np.eye(len(names))[sides[rows]]
    weights = members / members.sum(axis=0)  # (mentions, sides); every side counts alike.
    view = yardstick.view(vectors[rows])
    nearness = np.exp((view @ view.T - 1) / (BANDWIDTH * yardstick.spread))
    np.fill_diagonal(nearness, 0)
    # Were its own weight one over its side's size, a word with few mentions would seem to change.
    around = nearness @ members / (members.sum(axis=0) - members).clip(min=1) + OWN_WEIGHT * members
    doubt = special.entr(around / around.sum(axis=1, keepdims=True)).sum(axis=1)
    return float(np.sqrt(max(0, 1 - (doubt @ weights).mean() / np.log(len(names)))))


def measure_all(
    found: "Discovery", yardstick: "Yardstick", sides: Sequence[str], few_documents: Collection[str]
) -> list[WordChange]:
    """The change of each word. On the sides with `few_documents`, each mention counts as one."""
    rows, vectors = rows_by_concept(found.mentions), vectors_of(found.mentions)
    table = found.mentions.select([*MENTIONS.names, SIDE, "sense_id", "probability"])
    changes = []
    for word in found.words:
        own, labels = rows[word.concept], {each.sense_id: each.label for each in word.senses}
        changes.append(
            measure(table.take(own), vectors[own], yardstick, labels, sides, few_documents)
        )
    return changes


def measure(
    mentions: pa.Table,
    vectors: np.ndarray,
    yardstick: "Yardstick",
    labels: Mapping[str, str],
    sides: Sequence[str],
    few_documents: Collection[str],
) -> WordChange:
    """One word's change, from its tagged mentions and its senses' labels by id.

    Its status and trends are provisional until `rank` has seen every word.
    """
    rows = mentions.to_pylist()
    word, ids = rows[0]["concept"], [*labels, None]
    side = np.array([sides.index(row[SIDE]) for row in rows])
    sense = np.array([ids.index(row["sense_id"]) for row in rows])
    counts = np.zeros((len(ids), len(sides)), int)
    np.add.at(counts, (sense, side), 1)
    totals = counts.sum(axis=0)
    tested = np.flatnonzero(totals >= FEWEST_MENTIONS)

    documents: dict[tuple[int, str | int], np.ndarray] = {}
    for number in np.flatnonzero(np.isin(side, tested)).tolist():
        source = rows[number][SIDE] not in few_documents and rows[number]["source"]
        key = (side[number], source or number)
        documents.setdefault(key, np.zeros(len(ids), int))[sense[number]] += 1
    homes = np.array([home for home, _ in documents], int)
    change = p_value = None
    if len(tested) > 1 and significance.can_be_significant(homes):
        change = divergence(vectors[np.isin(side, tested)], side[np.isin(side, tested)], yardstick)
        # Noise is no sense, so it cannot make a word's senses differ.
        by_document = np.stack(list(documents.values()))[:, :-1]
        p_value = significance.permutation_p(by_document, homes, zlib.crc32(word.encode()))

    senses = []
    for number in np.flatnonzero(counts.any(axis=1)).tolist():
        own = np.flatnonzero(sense == number)
        centrality = vectors[own] @ vectors[own].mean(axis=0)
        own = own[np.argsort(-centrality * [rows[n]["probability"] for n in own], kind="stable")]
        sense_id = ids[number]
        senses.append(
            SenseChange(
                sense_id=sense_id,
                label=labels[sense_id] if sense_id else NO_SENSE,
                counts=counts[number].tolist(),
                shares=(counts[number] / totals.clip(min=1)).tolist(),
                trend=_trend(counts[number, tested], totals[tested]) if sense_id else None,
                examples=[
                    choose_examples([rows[n] for n in own[side[own] == each]], EXAMPLES)
                    for each in range(len(sides))
                ],
            )
        )
    return WordChange(
        concept=word,
        status="too few mentions" if change is None else "stable",
        change=change,
        p_value=p_value,
        q_value=None,
        mentions=totals.tolist(),
        senses=senses,
    )


def rank(words: Sequence[WordChange]) -> list[WordChange]:
    """Correct for the number of words. Those that changed come first, each kind by its change."""
    tested = [word for word in words if word.p_value is not None]
    q_values = significance.corrected([word.p_value or 0 for word in tested])
    for word, q_value in zip(tested, q_values, strict=True):
        word.q_value = q_value
        word.status = "changed" if q_value <= significance.LEVEL else "stable"
    for word in words:
        for sense in word.senses:
            sense.trend = sense.trend if word.status == "changed" else None
    order = ["changed", "stable", "too few mentions"]
    return sorted(words, key=lambda w: (order.index(w.status), -(w.change or 0), w.concept))


def _trend(counts: np.ndarray, totals: np.ndarray) -> Trend | None:
    """Gained if it is all but absent from the first side, and else lost if so from the last."""
    if len(counts) < 2:
        return None
    shares = counts / totals

    def is_absent(end: int) -> bool:
        peak = shares.argmax()
        if not shares[end] <= min(COMMON_SHARE, RARE_FRACTION * shares[peak]):
            return False
        # A small side lacks a rare sense by chance.
        table = [[counts[each], totals[each] - counts[each]] for each in (peak, end)]
        return stats.fisher_exact(table, "greater").pvalue <= significance.LEVEL

    return "gained" if is_absent(0) else "lost" if is_absent(-1) else None
