"""How a word's use differs between sides: by how much, how surely, and in which senses."""

import itertools
import zlib
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import special, stats

from amended.discovery import significance
from amended.discovery.census import place_key
from amended.discovery.examples import choose_examples
from amended.discovery.results import Frequency, SenseChange, Trend, WordChange
from amended.discovery.sides import SIDE
from amended.discovery.units import runs_of, runs_to_join
from amended.storage.embeddings import rows_by_concept, vectors_of
from amended.text.mentions import MENTIONS, Mention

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


class Layout(NamedTuple):
    """The sides, and how their mentions hang together."""

    sides: Sequence[str]
    few_documents: Collection[str] = ()
    """The sides that are dealt in long runs of text."""
    positions: Mapping[str, float] = {}
    """Where their mentions lie, by `place_key`. Ready-made ones are taken to be in order."""


def measure_all(found: "Discovery", yardstick: "Yardstick", layout: Layout) -> list[WordChange]:
    """The change of each word."""
    rows, vectors = rows_by_concept(found.mentions), vectors_of(found.mentions)
    table = found.mentions.select([*MENTIONS.names, SIDE, "sense_id", "probability"])
    changes = []
    for word in found.words:
        own, labels = rows[word.concept], {each.sense_id: each.label for each in word.senses}
        changes.append(measure(table.take(own), vectors[own], yardstick, labels, layout))
    return changes


def measure(
    mentions: pa.Table,
    vectors: np.ndarray,
    yardstick: "Yardstick",
    labels: Mapping[str, str],
    layout: Layout,
) -> WordChange:
    """One word's change of sense, from its tagged mentions and its senses' labels by id.

    Its status and trends are provisional until `rank` has seen every word.
    """
    sides = layout.sides
    rows = mentions.to_pylist()
    word, ids = rows[0]["concept"], [*labels, None]
    side = np.array([sides.index(row[SIDE]) for row in rows])
    sense = np.array([ids.index(row["sense_id"]) for row in rows])
    counts = np.zeros((len(ids), len(sides)), int)
    np.add.at(counts, (sense, side), 1)
    totals = counts.sum(axis=0)
    tested = np.flatnonzero(totals >= FEWEST_MENTIONS)

    change = p_value = None
    if len(tested) > 1:
        is_tested = np.isin(side, tested)
        change = divergence(vectors[is_tested], side[is_tested], yardstick)
        p_value = p_of_senses([*itertools.compress(rows, is_tested)], sense[is_tested], layout)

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
        status="too few mentions",
        change=change,
        p_value=p_value,
        q_value=None,
        mentions=totals.tolist(),
        senses=senses,
    )


def p_of_senses(rows: list[dict[str, Any]], senses: np.ndarray, layout: Layout) -> float | None:
    """None if the mentions lie in too few documents or runs for any deal to be significant."""
    tables, names = [], np.array([row[SIDE] for row in rows])
    members = {side: np.flatnonzero(names == side) for side in dict.fromkeys(names.tolist())}
    runs = {}
    for side in members.keys() & layout.few_documents:
        own = members[side]
        mentions = (Mention(*(rows[n][name] for name in Mention._fields)) for n in own)
        keys = enumerate(place_key(side, each) for each in mentions)
        runs[side] = runs_of(np.array([layout.positions.get(k, n / len(own)) for n, k in keys]))
    # The same on every side, or a long run would stand out among short ones.
    joined = max((runs_to_join(runs[side], senses[members[side]]) for side in runs), default=1)
    for side, own in members.items():
        documents = [rows[n]["source"] or f"#{n}" for n in own]
        units = runs[side] // joined if side in runs else np.array(documents)
        distinct, numbers = np.unique(units, return_inverse=True)
        tables.append(np.zeros((len(distinct), senses.max() + 1), int))
        # Noise is no sense, so it cannot make a word's senses differ.
        np.add.at(tables[-1], (numbers, senses[own]), [bool(rows[n]["sense_id"]) for n in own])
    counts, homes = np.vstack(tables), np.repeat(range(len(tables)), [*map(len, tables)])
    if not significance.can_be_significant(homes):
        return None
    return significance.permutation_p(counts, homes, zlib.crc32(rows[0]["concept"].encode()))


def rank(words: Sequence[WordChange], chosen_from: int = 0) -> list[WordChange]:
    """Give the verdicts, allowing for the number of tests, and put the words that differ first.

    Words that were picked for their frequencies pay for all that they were `chosen_from`.
    """
    senses = [word for word in words if word.p_value is not None]
    counted = [word.frequency for word in words if word.frequency and any(word.frequency.uses)]
    price = max(chosen_from / max(len(counted), 1), 1)
    p_values = [w.p_value or 0 for w in senses] + [min(price * f.p_value, 1) for f in counted]
    tests: list[WordChange | Frequency] = [*senses, *counted]
    for test, q_value in zip(tests, significance.corrected(p_values), strict=True):
        test.q_value = q_value
    for word in words:
        _judge(word)
    return sorted(words, key=_place)


def _judge(word: WordChange) -> None:
    def is_sure(q_value: float | None) -> bool:
        return q_value is not None and q_value <= significance.LEVEL

    shift = word.frequency.shift if word.frequency else None
    if word.frequency and is_sure(word.frequency.q_value) and shift:
        word.status = "changed" if is_sure(word.q_value) and "common" in shift else shift
    elif is_sure(word.q_value):
        word.status = "changed"
    elif word.p_value is not None:
        word.status = "stable"
    elif word.change is not None or (shift and max(word.mentions) >= FEWEST_MENTIONS):
        word.status = "no verdict"
    if word.frequency and not is_sure(word.frequency.q_value):
        word.frequency.shift = None
    for sense in word.senses:
        sense.trend = sense.trend if is_sure(word.q_value) else None


def _place(word: WordChange) -> tuple[int, float, str]:
    groups = [("new", "gone"), ("changed",), ("more common", "less common"), ("no verdict",)]
    groups += [("stable",), ("too few mentions",)]
    size = word.change or 0
    if word.frequency and word.status not in ("changed", "stable", "too few mentions"):
        size = abs(np.log(word.frequency.factor))
    return next(n for n, each in enumerate(groups) if word.status in each), -size, word.concept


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
