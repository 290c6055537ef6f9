"""Concept vectors: the Name, Men and Men_k strategies of AMenDeD's section 3.3."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from amended.concepts import idiosyncratic
from amended.concepts.settings import ConceptSettings
from amended.senses import summary
from amended.senses.glossary import SENSE_COLUMNS, Sense
from amended.senses.vectors import encode_senses
from amended.storage.embeddings import Repeats, best_first, rows_by_concept, unit, vectors_of
from amended.storage.parquet import to_column

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace
    from amended.senses.tagger import Tagger


def concept_vectors(
    space: "ConceptSpace",
    mentions: pa.Table,
    concepts: Sequence[str],
    settings: ConceptSettings,
    tagger: "Tagger | None" = None,
) -> pa.Table:
    """One unit vector for each concept that is mentioned or listed, or for each of its senses.

    `mentions` holds every embedded mention of these concepts. To filter a part of a corpus, mark
    it with the whole corpus's `MentionPool` first; unmarked mentions are their own pool.

    A sense of the tagger's glossary uses only the mentions that are tagged with it, so a sense
    that the corpus lacks does not borrow from the rest. `mention_count` is how many mentions were
    averaged: at 0, the vector is the name's or the definition's.
    """
    vectors = vectors_of(mentions, space.dimension)
    rows = rows_by_concept(mentions)
    if settings.drop_idiosyncratic and settings.strategy != "name" and rows:
        rows = _typical_rows(mentions, rows)
    words = {
        word: (tagger and tagger.glossary.senses_of(word)) or [Sense(word)]
        for word in sorted({*rows, *concepts})
    }
    senses = [sense for word_senses in words.values() for sense in word_senses]

    embeddings = encode_senses(space, senses)
    counts = np.zeros(len(senses), np.int64)
    first = 0
    for word, word_senses in words.items():
        if word in rows and settings.strategy != "name":
            own, used = rows[word], np.full(len(rows[word]), "", object)
            if tagger and word_senses[0].sense_id:
                used = np.array(summary.tag(tagger, mentions.take(own))["sense_id"], object)
            for row, sense in enumerate(word_senses, first):
                chosen = vectors[own[used == sense.sense_id]]
                if settings.strategy == "nearest":
                    chosen = chosen[best_first(chosen @ embeddings[row], settings.k)]
                if len(chosen):
                    embeddings[row], counts[row] = unit(chosen.mean(0)), len(chosen)
        first += len(word_senses)

    labels = [sense.row() | {"concept": word} for word, each in words.items() for sense in each]
    return vector_table(labels, counts, embeddings)


def vector_table(labels: list[dict], counts: np.ndarray, embeddings: np.ndarray) -> pa.Table:
    """The rows of `concepts/`, given the `Sense.row` of each."""
    table = pa.Table.from_pylist(labels, SENSE_COLUMNS).append_column("mention_count", [counts])
    return table.append_column("embedding", to_column(embeddings))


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
