"""Which sense each mention uses, and what the mentions that fit no sense have in common."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from amended.senses.glossary import Sense
from amended.senses.groups import find_groups
from amended.storage.embeddings import best_first, rows_by_concept, vectors_of
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.senses.glossary import Glossary
    from amended.senses.tagger import Tagger

SUMMARY = "_summary.json"
EXAMPLE_COLUMNS = ("id", "text", "start", "end")
EXAMPLES = 3


def tag(tagger: "Tagger", mentions: pa.Table) -> pa.Table:
    """Add `sense_id`, `definition` and `probability` to embedded mentions, in their order.

    Where no sense fits, the first two are null and `probability` is that of none fitting:
    1 for a word that the glossary lacks. An input column with one of these names is kept as
    `input_NAME`.
    """
    concepts = mentions["concept"].to_pylist()
    known = [row for row, concept in enumerate(concepts) if tagger.glossary.senses_of(concept)]
    spans = [Mention(**row) for row in mentions.select(Mention._fields).to_pylist()]
    vectors = vectors_of(mentions, tagger.space.dimension)[known]
    chosen = tagger.choose([spans[n] for n in known], [concepts[n] for n in known], vectors)
    by_row = dict(zip(known, chosen, strict=True))
    found = [by_row.get(row) for row in range(len(concepts))]
    return with_tags(
        mentions,
        [each and each.sense_id for each in found],
        [each and each.definition for each in found],
        [each.probability if each else 1 for each in found],
    )


def with_tags(
    mentions: pa.Table, sense_ids: Iterable, definitions: Iterable, probabilities: Iterable
) -> pa.Table:
    """The mentions with these three columns. One of their own is kept as `input_NAME`."""
    tags = {
        "sense_id": pa.array(sense_ids, pa.string()),
        "definition": pa.array(definitions, pa.string()),
        "probability": pa.array(probabilities, pa.float32()),
    }
    for name, column in tags.items():
        if name in mentions.column_names:
            mentions = mentions.rename_columns({name: f"input_{name}"})
        mentions = mentions.append_column(name, column)
    return mentions


def summarise(tagged: pa.Table, glossary: "Glossary | None" = None) -> list[dict[str, Any]]:
    """For each word, its senses' shares and the groups among its unexplained mentions.

    `tagged` holds every mention of these words, with its embedding. Given the glossary, the senses
    that no mention uses are listed too. Shares are fractions of the word's mentions.
    """
    rows = rows_by_concept(tagged)
    known = {word: glossary.senses_of(word) for word in rows if glossary}
    return [_summary(word, tagged.take(rows[word]), known.get(word, [])) for word in sorted(rows)]


def _summary(word: str, tagged: pa.Table, known: list[Sense]) -> dict[str, Any]:
    def describe(rows: np.ndarray) -> dict[str, Any]:
        """These rows, which come clearest first."""
        columns = [name for name in EXAMPLE_COLUMNS if name in tagged.column_names]
        examples = tagged.select(columns).take(rows[:EXAMPLES]).to_pylist()
        return {"count": len(rows), "share": len(rows) / tagged.num_rows, "examples": examples}

    members: dict[tuple, list[int]] = {(sense.sense_id, sense.definition): [] for sense in known}
    labels = list(
        zip(tagged["sense_id"].to_pylist(), tagged["definition"].to_pylist(), strict=True)
    )
    for row in best_first(tagged["probability"].to_numpy(), tagged.num_rows):
        members.setdefault(labels[row], []).append(row)
    unexplained = np.sort(np.array(members.pop((None, None), []), int))
    senses = [
        {"sense_id": sense_id, "definition": definition} | describe(np.array(rows, int))
        for (sense_id, definition), rows in sorted(members.items(), key=lambda item: -len(item[1]))
    ]
    return {
        "concept": word,
        "mentions": tagged.num_rows,
        "senses": senses,
        "unexplained": {
            "count": len(unexplained),
            "share": len(unexplained) / tagged.num_rows,
            "groups": [describe(rows) for rows in find_groups(vectors_of(tagged), unexplained)],
        },
    }
