"""Concept vectors: the Name, Men and Men_k strategies of AMenDeD's section 3.3."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from amended.concepts import idiosyncratic
from amended.concepts.embeddings import Repeats, best_first, rows_by_concept, unit, vectors_of
from amended.concepts.glossary import Sense, encode_senses, senses_of
from amended.concepts.settings import ConceptSettings
from amended.storage.parquet import to_column

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace


def concept_vectors(
    space: "ConceptSpace",
    mentions: pa.Table,
    concepts: Sequence[str],
    settings: ConceptSettings,
    glossary: pa.Table | None = None,
) -> pa.Table:
    """One unit vector for each concept that is mentioned or listed, or for each of its senses.

    `mentions` holds every embedded mention of these concepts. To filter a part of a corpus, mark
    it with the whole corpus's `MentionPool` first; unmarked mentions are their own pool.

    A sense uses only the mentions that are closer to its definition than to the word's others, so
    a sense that the corpus lacks does not borrow from the rest. `mention_count` is how many
    mentions were averaged: at 0, the vector is the name's or the definition's.
    """
    vectors = vectors_of(mentions, space.dimension)
    rows = rows_by_concept(mentions)
    if settings.drop_idiosyncratic and settings.strategy != "name" and rows:
        rows = _typical_rows(mentions, rows)
    defined = senses_of(sorted({*rows, *concepts}), glossary)
    words = {word: senses or [Sense(word)] for word, senses in defined.items()}
    senses = [sense for word_senses in words.values() for sense in word_senses]

    embeddings = encode_senses(space, senses)
    counts = np.zeros(len(senses), np.int64)
    first = 0
    for word, word_senses in words.items():
        if word in rows and settings.strategy != "name":
            mentioned = vectors[rows[word]]
            anchors = embeddings[first : first + len(word_senses)]
            for row, chosen in enumerate(_select(mentioned @ anchors.T, settings), first):
                if len(chosen):
                    embeddings[row], counts[row] = unit(mentioned[chosen].mean(0)), len(chosen)
        first += len(word_senses)

    labels = {
        name: pa.array([getattr(sense, name) for sense in senses], pa.string())
        for name in Sense._fields
    }
    return pa.table({**labels, "mention_count": counts, "embedding": to_column(embeddings)})


def _select(similarities: np.ndarray, settings: ConceptSettings) -> list[np.ndarray]:
    """From (mentions, senses) similarities, the mentions that each sense averages."""
    closest = similarities.argmax(axis=1)
    selections = []
    for sense, scores in enumerate(similarities.T):
        own = np.flatnonzero(closest == sense)
        nearest = settings.strategy == "nearest"
        selections.append(own[best_first(scores[own], settings.k)] if nearest else own)
    return selections


def _typical_rows(mentions: pa.Table, rows: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each concept's distinct mentions less the idiosyncratic ones, unless that leaves none."""
    if idiosyncratic.COLUMN not in mentions.column_names:
        mentions = idiosyncratic.MentionPool([mentions]).mark(mentions)
    marked = mentions[idiosyncratic.COLUMN].to_numpy()
    order = np.concatenate(list(rows.values()))
    repeated = np.empty(len(order), bool)
    repeated[order] = Repeats().mark(mentions.take(order))
    typical = {}
    for concept, own in rows.items():
        distinct = own[~repeated[own]]
        typical[concept] = distinct if marked[distinct].all() else distinct[~marked[distinct]]
    return typical
