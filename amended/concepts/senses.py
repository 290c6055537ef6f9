"""Which sense each mention uses, and what the mentions that fit no sense have in common."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from amended.concepts.embeddings import best_first, rows_by_concept, vectors_of
from amended.concepts.glossary import Sense, encode_senses, senses_of
from amended.concepts.groups import find_groups
from amended.data.records import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

SUMMARY = "_summary.json"
EXAMPLE_COLUMNS = ("id", "text", "start", "end")
EXAMPLES = 3


def tag(space: "ConceptSpace", mentions: pa.Table, glossary: pa.Table) -> pa.Table:
    """Add `sense_id`, `definition` and `probability` to embedded mentions, in their order.

    Where no definition fits, the first two are null and `probability` is that of none fitting:
    1 for a word that the glossary lacks. An input column with one of these names is kept as
    `input_NAME`.
    """
    vectors = vectors_of(mentions, space.dimension)
    rows = rows_by_concept(mentions)
    words = {word: senses for word, senses in senses_of(rows, glossary).items() if senses}
    senses = [sense for word_senses in words.values() for sense in word_senses]
    definitions = encode_senses(space, senses)

    none = len(senses)
    chosen = np.full(mentions.num_rows, none)
    probability = np.ones(mentions.num_rows, np.float32)
    first = 0
    for word, word_senses in words.items():
        own = np.arange(first, first + len(word_senses))
        # (mentions, senses + 1); the last column is "none fits".
        probabilities = space.calibration.probabilities(vectors[rows[word]] @ definitions[own].T)
        chosen[rows[word]] = np.append(own, none)[probabilities.argmax(axis=1)]
        probability[rows[word]] = probabilities.max(axis=1)
        first += len(word_senses)

    labels = [*senses, Sense("")]
    tags = {
        "sense_id": pa.array([label.sense_id for label in labels], pa.string()).take(chosen),
        "definition": pa.array([label.definition for label in labels], pa.string()).take(chosen),
        "probability": pa.array(probability),
    }
    for name, column in tags.items():
        if name in mentions.column_names:
            mentions = mentions.rename_columns({name: f"input_{name}"})
        mentions = mentions.append_column(name, column)
    return mentions


def verify(
    space: "ConceptSpace", mention: Mention, definitions: Sequence[str], word: str | None = None
) -> dict[str, Any]:
    """For one mention, each definition's probability, best first, and that of none fitting."""
    word = word or mention.text[mention.start : mention.end]
    # A definition given twice would halve its own probability.
    distinct = list(dict.fromkeys(definitions))
    vectors = space.encode_definitions(distinct, [word] * len(distinct))
    return verdict(space, distinct, vectors @ space.encode_mentions([mention])[0])


def verdict(
    space: "ConceptSpace", definitions: Sequence[str], similarities: np.ndarray
) -> dict[str, Any]:
    """What `verify` says, from one mention's cosine to each of these distinct definitions."""
    probabilities = space.calibration.probabilities(similarities[None])[0]
    return {
        "senses": [
            {"definition": definitions[row], "probability": float(probabilities[row])}
            for row in best_first(probabilities[:-1], len(definitions))
        ],
        "none_probability": float(probabilities[-1]),
    }


def summarise(tagged: pa.Table, glossary: pa.Table | None = None) -> list[dict[str, Any]]:
    """For each word, its senses' shares and the groups among its unexplained mentions.

    `tagged` holds every mention of these words, with its embedding. Given the glossary, the senses
    that no mention uses are listed too. Shares are fractions of the word's mentions.
    """
    rows = rows_by_concept(tagged)
    known = senses_of(rows, glossary)
    return [_summary(word, tagged.take(rows[word]), known[word]) for word in sorted(rows)]


def _summary(word: str, tagged: pa.Table, known: list[Sense]) -> dict[str, Any]:
    def describe(rows: np.ndarray) -> dict[str, Any]:
        """These rows, which come clearest first."""
        columns = [name for name in EXAMPLE_COLUMNS if name in tagged.column_names]
        examples = tagged.select(columns).take(rows[:EXAMPLES]).to_pylist()
        return {"count": len(rows), "share": len(rows) / tagged.num_rows, "examples": examples}

    members: dict[Sense, list[int]] = {sense: [] for sense in known}
    labels = tagged.select(Sense._fields).to_pylist()
    for row in best_first(tagged["probability"].to_numpy(), tagged.num_rows):
        members.setdefault(Sense(**labels[row]), []).append(row)
    unexplained = np.sort(np.array(members.pop(Sense(word), []), int))
    senses = [
        {"sense_id": sense.sense_id, "definition": sense.definition} | describe(np.array(rows, int))
        for sense, rows in sorted(members.items(), key=lambda item: -len(item[1]))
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
